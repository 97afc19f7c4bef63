"""What a backend is asked, what it replies, and what an engine provides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from localbench.events import Emit
from localbench.models.model import Model, Spec


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Sampling:
    """The defaults are neutral. None leaves a value to the server."""

    temperature: float | None = 0.0
    top_p: float | None = 1.0
    top_k: int | None = 0
    min_p: float | None = 0.0
    repetition_penalty: float | None = 1.0
    presence_penalty: float | None = 0.0


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    max_tokens: int
    sampling: Sampling = Sampling()
    seed: int = 0
    # None is the model's own habit.
    thinking: bool | None = None
    # Tokens for reasoning, on top of `max_tokens`. With None, the two share `max_tokens`.
    reasoning_budget: int | None = None
    # The start of the reply, which a local model continues without reasoning.
    prefill: str = ""


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False
    reasoning: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    # The model that a server says it used.
    served_by: str | None = None
    # Where the backend had to depart from the request.
    adaptations: tuple[str, ...] = ()
    # From `label_probabilities`: each label's share of the whole vocabulary's probability.
    probabilities: Mapping[str, float] = field(default_factory=dict)


class Backend(Protocol):
    """Takes many requests at once, and batches them as it sees fit.

    A request that fails raises `TurnError`. Any other `LocalbenchError` ends the work.
    """

    async def check(self, labels: Sequence[str]) -> None:
        """Raise if the model cannot run, or score these labels, without loading its weights."""

    async def load(self) -> Mapping[str, str]:
        """Get ready, and return what it takes to repeat the results: versions, template, device."""

    async def generate(self, request: Request) -> Reply: ...

    async def label_probabilities(self, request: Request, labels: Sequence[str]) -> Reply:
        """How likely the reply is to go on with each single-token label.

        A backend that cannot tell raises `NoProbabilitiesError`.
        """

    async def close(self) -> None: ...


class Engine(Protocol):
    """A module, usually, that is quick to import: stored results are found through it."""

    def identify(self, spec: Spec) -> Model:
        """Settle the model's identity, without loading it."""

    def create(self, model: Model, emit: Emit) -> Backend:
        """For a local model, this is called in the model's own process."""
