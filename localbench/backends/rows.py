"""One row of a batch: a request's tokens so far, its limits, and why it ended."""

import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from localbench.backends.overflow import LARGER_MODEL, too_long
from localbench.backends.protocol import Request
from localbench.backends.reasoning import Markers, before_calls, opened_by
from localbench.backends.requests import seeded_random
from localbench.errors import TurnError

# No reasoning marker takes more tokens than this, even spelled letter by letter.
_MARKER_TOKENS = 32


@dataclass(frozen=True)
class Vocabulary:
    """What a row needs to know of the model: its tokenizer, stop tokens and context length."""

    encode: Callable[[str], list[int]]
    decode: Callable[[Sequence[int]], str]
    stop_tokens: Collection[int]
    context: int
    # The advice in the error for a conversation that does not fit the context.
    remedy: str = LARGER_MODEL
    # Those of `stop_tokens` that only the template implies. Other programs would not stop there.
    inferred_stop_tokens: Collection[int] = ()


class Row:
    def __init__(
        self,
        request: Request,
        prompt: list[int],
        vocabulary: Vocabulary,
        *,
        reasoning: Markers | None = None,
        markers: Sequence[Markers] = (),
        labels: Sequence[int] = (),
    ) -> None:
        """`reasoning` is given if the prompt ends inside a reasoning block, and `markers` are
        the model's own.

        A row with `labels` generates nothing: it gets their `probabilities` as the next token.
        """
        self.request = request
        self.tokens = list(prompt)
        self.prompt_length = len(prompt)
        self.labels = labels
        self.random = seeded_random(request)

        self.done = False
        self.cut_off = False
        self.error: TurnError | None = None
        self.probabilities: list[float] = []
        # The prompt's tokens that came from the engine's cache. None until the row starts.
        self.cached: int | None = None
        self.first_token_at = self.last_token_at = 0.0

        self._vocabulary = vocabulary
        self._budget = 0 if request.thinking is False else request.reasoning_budget
        self._markers = markers
        self._reasoning = before_calls(reasoning) if reasoning and request.tools else reasoning
        self._answer_start = len(prompt)
        self._forced: deque[int] = deque()
        if len(prompt) >= vocabulary.context:
            self._overflow()
        self._close_spent_reasoning()

    @property
    def written(self) -> list[int]:
        return self.tokens[self.prompt_length :]

    @property
    def is_probe(self) -> bool:
        """Whether this row belongs to the speed probe, which has no stop tokens."""
        return not self.stop_tokens

    @property
    def stop_tokens(self) -> Collection[int]:
        return self._vocabulary.stop_tokens

    @property
    def has_reasoning_budget(self) -> bool:
        return self._budget is not None

    @property
    def forcing(self) -> bool:
        """Whether the next token closes the reasoning, whatever `accept` is given."""
        return bool(self._forced)

    def accept(self, token: int) -> None:
        """Add the next token, and end the row at a stop token or a limit."""
        self.last_token_at = time.perf_counter()
        self.first_token_at = self.first_token_at or self.last_token_at
        if self._forced:
            self.tokens.append(self._forced.popleft())
            self._answer_start = len(self.tokens)
        elif token in self._vocabulary.stop_tokens and not self._closes_reasoning(token):
            self.done = True
            return
        else:
            self.tokens.append(token)
            if self._budget is not None or self._markers:
                self._follow_reasoning()
        if self._budget is None:
            answer_length = len(self.tokens) - self.prompt_length
        else:
            answer_length = 0 if self._reasoning else len(self.tokens) - self._answer_start
        if answer_length >= self.request.max_tokens:
            self.done = self.cut_off = True
        elif len(self.tokens) >= self._vocabulary.context:
            self._overflow()

    def fail(self, error: TurnError) -> None:
        self.done, self.error = True, error

    def _closes_reasoning(self, token: int) -> bool:
        """Some models end their reasoning with the token that also ends their answer."""
        text = self._vocabulary.decode([token]).strip() if self._reasoning else ""
        return bool(self._reasoning and text and text in self._reasoning.closing)

    def _follow_reasoning(self) -> None:
        written = len(self.tokens) - self.prompt_length
        could_begin = self._answer_start == self.prompt_length and written <= _MARKER_TOKENS
        if not (self._reasoning or could_begin):
            return
        tail = self._vocabulary.decode(self.tokens[-min(written, _MARKER_TOKENS) :])
        self._reasoning = self._reasoning or opened_by(tail, self._markers)
        if self._reasoning and self.request.tools:
            self._reasoning = before_calls(self._reasoning)
        if self._reasoning and self._reasoning.closing in tail:
            self._reasoning, self._answer_start = None, len(self.tokens)
        self._close_spent_reasoning()

    def _close_spent_reasoning(self) -> None:
        written = len(self.tokens) - self.prompt_length
        if self._reasoning and self._budget is not None and written >= self._budget:
            self._forced.extend(self._vocabulary.encode(self._reasoning.exit))
            self._reasoning, self._answer_start = None, len(self.tokens)

    def _overflow(self) -> None:
        context, remedy = self._vocabulary.context, self._vocabulary.remedy
        self.fail(too_long(self.request, self.prompt_length, context, remedy))


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))
