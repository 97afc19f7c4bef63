"""A judge: a model, the mode that it grades in, and how it is asked."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from localbench.backends.protocol import Backend, Reply, Request
from localbench.backends.requests import build_request
from localbench.errors import TooLongError
from localbench.files import digest
from localbench.grading.prompts import Mode, judge_messages
from localbench.grading.verdicts import LABELS, NO_RATING, Verdict, read_probabilities, read_rating
from localbench.models.model import Model
from localbench.suites.catalog import own_prompts
from localbench.suites.suite import Question, Suite

MAX_TOKENS = 2048

_RATING_OPENS = "Rating: [["
# No brackets: after them, small judges put much of their probability on words.
_DIGIT_COMES = "Rating: "
_UNFINISHED = Verdict(None, "the judge ran out of tokens before it finished")
# A server cannot be given the start of its reply, so it needs room to write that itself.
_TOKENS_TO_REACH_THE_RATING = 16
# Below this, whether a "1" was the start of "10" moves the grade too little to ask.
_WORTH_ASKING = 0.02


@dataclass(frozen=True)
class Judge:
    model: Model
    mode: Mode

    @cached_property
    def key(self) -> str:
        """Grades are comparable where this is the same."""
        blank = Question(0, "", ("",))
        prompts = [asdict(x) for name, x in own_prompts().items() if name.startswith(self.mode)]
        request = self.request(Suite("", ()), blank, [""])
        return digest(self.model.fingerprint, self.mode, asdict(request), prompts)

    @property
    def labels(self) -> Sequence[str]:
        return LABELS if self.mode == "direct" else ()

    def request(self, suite: Suite, question: Question, answers: Sequence[str]) -> Request:
        messages = judge_messages(suite, question, answers, self.mode)
        if self.mode == "direct":
            tokens = 1 if self.model.local else _TOKENS_TO_REACH_THE_RATING
            return Request(messages, tokens, thinking=False, prefill=_DIGIT_COMES)
        return build_request(self.model, messages, temperature=0.0, max_tokens=MAX_TOKENS, seed=0)

    async def grade(self, backend: Backend, request: Request) -> tuple[Reply, Verdict]:
        if self.mode == "direct":
            reply = await self._weigh(backend, request)
            return reply, read_probabilities(reply.probabilities)
        reply = await backend.generate(request)
        # A rating in a text that never ended may be a quotation, or one that was to be revised.
        verdict = _UNFINISHED if reply.cut_off else read_rating(reply.text)
        if self.model.local and reply.text and (reply.cut_off or verdict.reason == NO_RATING):
            with suppress(TooLongError):
                return await _continue_to_rating(backend, request, reply)
        return reply, verdict

    async def _weigh(self, backend: Backend, request: Request) -> Reply:
        reply = await backend.label_probabilities(request, LABELS)
        one = reply.probabilities["1"]
        if not self.model.local or one < _WORTH_ASKING:
            return reply
        # Most tokenizers spell 10 as "1", "0". A judge that meant it must not be read as 1.
        after_one = replace(request, prefill=request.prefill + "1")
        ten = (await backend.label_probabilities(after_one, ["0"])).probabilities["0"]
        return replace(reply, probabilities={**reply.probabilities, "1": one * (1 - ten)})


async def _continue_to_rating(
    backend: Backend, request: Request, reply: Reply
) -> tuple[Reply, Verdict]:
    prefill = f"{reply.text}\n\n{_RATING_OPENS}"
    ending = await backend.generate(
        Request(request.messages, max_tokens=8, thinking=False, prefill=prefill)
    )
    rating = ending.text.partition("]")[0].partition("\n")[0] + "]]"
    adaptations = (*reply.adaptations, "continued to the rating")
    continued = replace(reply, text=prefill + rating, adaptations=adaptations)
    return continued, read_rating(_RATING_OPENS + rating)
