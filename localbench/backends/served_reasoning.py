"""Reasoning in the replies of a server or Ollama, whose template and tokens cannot be seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from localbench.backends.protocol import Reply, Request
from localbench.backends.reasoning import only_closed, set_apart
from localbench.errors import RejectedError

# Token counts are estimated from lengths, so only a clear excess is recorded.
_SLACK = 1.1
_CHARACTERS_PER_TOKEN = 4


class ServedReasoning:
    """Makes one model's replies like those of a local engine, or records how they differ."""

    def __init__(self, *, parser_is_the_models: bool = False) -> None:
        """Ollama's parser comes with the model, so an answer that it withholds is a bad answer."""
        # Whether the template opens the reasoning. One that is cut off then has no marker at all.
        self.opened_by_template = False
        self._parser_works = parser_is_the_models

    def settle(
        self, reply: Reply, request: Request, content: str, pieces: Sequence[str] = ()
    ) -> Reply:
        """`content` is the message's text as it came, and `pieces` its tokens, where streamed."""
        parsed_by_server = bool(reply.reasoning) and not content.strip()
        self.opened_by_template |= only_closed(content)
        reply = set_apart(reply, request)
        if self.opened_by_template and reply.cut_off and content.strip() == reply.text:
            reply = reply if reply.reasoning else replace(reply, text="", reasoning=reply.text)
        self._parser_works |= bool(reply.reasoning and (reply.text or reply.tool_calls))
        if parsed_by_server and not (self._parser_works or reply.cut_off):
            raise RejectedError(
                "the server returned the whole reply as reasoning; check that its reasoning "
                "parser suits this model and its thinking option"
            )
        if request.reasoning_budget is None:
            return reply
        if pieces:
            reply = _within_limit(reply, request.max_tokens, pieces)
        departures = _departures(reply, request, is_cut=bool(pieces))
        return replace(reply, adaptations=(*reply.adaptations, *departures))


def _within_limit(reply: Reply, limit: int, pieces: Sequence[str]) -> Reply:
    """The server had the sum of both limits. The answer ends where a local engine would end it."""
    start = "".join(pieces).rfind(reply.text)
    ends = [end - start for end in accumulate(map(len, pieces)) if end > start]
    if start < 0 or len(ends) <= limit or ends[limit - 1] >= len(reply.text):
        return reply
    return replace(reply, text=reply.text[: ends[limit - 1]].rstrip(), cut_off=True)


def _departures(reply: Reply, request: Request, *, is_cut: bool) -> Iterator[str]:
    def tokens(text: str) -> float:
        """A low estimate, since a server's count includes reasoning that it may not return."""
        share = len(text) / max(1, len(reply.text) + len(reply.reasoning))
        return min(share * (reply.completion_tokens or 0), len(text) / _CHARACTERS_PER_TOKEN)

    budget = request.reasoning_budget or 0
    if budget and not is_cut and tokens(reply.text) > _SLACK * request.max_tokens:
        yield "an answer longer than max_tokens, out of the reasoning budget"
    reasoned = reply.reasoning_tokens or tokens(reply.reasoning)
    spent_all = reply.cut_off and not reply.text and (reply.completion_tokens or 0) > budget
    if reasoned > _SLACK * budget or (reasoned and spent_all):
        yield "reasoning longer than reasoning_budget, out of the answer's tokens"
