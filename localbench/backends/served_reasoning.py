"""Reasoning in the replies of a server or Ollama, whose template and tokens cannot be seen."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from localbench.backends.protocol import Reply, Request
from localbench.backends.reasoning import only_closed, set_apart

# Token counts are estimated from lengths, so only a clear excess is recorded.
_SLACK = 1.1
_CHARACTERS_PER_TOKEN = 4


class ServedReasoning:
    """Makes one model's replies like those of a local engine, or records how they differ."""

    def __init__(self, template_opens: Callable[[Request], Awaitable[bool]]) -> None:
        """`template_opens` finds out whether the prompt ends inside a block of reasoning.

        Reasoning that is cut off then has no marker at all. It is called at most once.
        """
        self._template_opens = template_opens
        self._finding_out = asyncio.Lock()
        # The evidence that the template opens the reasoning (True), and that it does not.
        self._evidence: Counter[bool] = Counter()
        self.has_answered_after_reasoning = False

    async def settle(
        self, reply: Reply, request: Request, content: str, pieces: Sequence[str] = ()
    ) -> Reply:
        """`content` is the message's text as it came, and `pieces` its tokens, where streamed."""
        reply = set_apart(reply, request)
        is_unmarked = not reply.reasoning and reply.text == content.strip()
        if not (is_unmarked and reply.cut_off):
            self._evidence[only_closed(content)] += 1
        elif reply.text and await self._is_inside_reasoning(request):
            reply = replace(reply, text="", reasoning=reply.text)
        self.has_answered_after_reasoning |= bool(reply.reasoning and reply.text)
        if request.reasoning_budget is None:
            return reply
        if pieces:
            reply = _within_limit(reply, request.max_tokens, pieces)
        departures = _departures(reply, request, is_cut=bool(pieces))
        return replace(reply, adaptations=(*reply.adaptations, *departures))

    async def _is_inside_reasoning(self, request: Request) -> bool:
        async with self._finding_out:
            if not self._evidence:
                self._evidence[await self._template_opens(request)] += 1
        return self._evidence[True] > self._evidence[False]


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
