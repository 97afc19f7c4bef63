"""What a backend is asked, what it replies, and what an engine provides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from localbench.events import Emit
from localbench.models.model import Model, Spec

Setup = Mapping[str, str | float]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # JSON text as the model wrote it, which may be invalid.
    arguments: str


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    # The calls that an assistant message makes.
    tool_calls: tuple[ToolCall, ...] = ()
    # The call whose result a tool message holds.
    tool_call_id: str | None = None
    # The `raw` of the reply that made the calls, for a template that cannot render a call.
    raw: str = ""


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
    # None leaves it to the model's default.
    thinking: bool | None = None
    # Tokens for reasoning, on top of `max_tokens`. With None, the two share `max_tokens`.
    reasoning_budget: int | None = None
    # The start of the reply, which a local model continues without reasoning.
    prefill: str = ""
    # The tools that the model may call, in OpenAI's form.
    tools: tuple[Mapping[str, Any], ...] = ()
    # How long the model should reason, in its own words, such as "low". None is its default.
    reasoning_effort: str | None = None


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False
    reasoning: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    # The prompt tokens that the engine found in its cache.
    cached_tokens: int | None = None
    # The model that a server says it used.
    served_by: str | None = None
    # The ways in which the backend had to change the request.
    adaptations: tuple[str, ...] = ()
    # From `label_probabilities`: each label's share of the whole vocabulary's probability.
    probabilities: Mapping[str, float] = field(default_factory=dict)
    # With calls, `text` is what the model wrote around them.
    tool_calls: tuple[ToolCall, ...] = ()
    # All that a local model wrote after its reasoning, where calls were read from it.
    raw: str = ""
    # Set if the reply looks like a call and could not be parsed. All of it is then in `text`.
    # "malformed": the model broke its own form. "unknown-form": the fault may be localbench's.
    unparsed_call: Literal["malformed", "unknown-form"] | None = None
    # As a server counts them. Some count the reasoning, and do not return it.
    reasoning_tokens: int | None = None


@dataclass(frozen=True)
class Probe:
    """What one short chat costs, with no other request running. Memory is in bytes."""

    prompt_tokens: int | None
    first_token_seconds: float
    tokens_per_second: float | None
    gpu_memory: int | None = None
    partly_on_cpu: bool = False
    # As a server reports it. A local model's process is measured from outside.
    ram: int | None = None
    # The RAM that the engine has reserved for batches, and that one chat does not need.
    reserved_ram: int = 0


class Backend(Protocol):
    """Takes many requests at once, and batches them as it sees fit.

    A request that fails raises `TurnError`. Any other `LocalbenchError` ends the work.
    A backend may also have `async def probe() -> Probe`, which is called before any request.
    A local one may have `token_logprobs`, like `LocalBackend`, to have its divergence measured,
    and `answer_logprobs` for its loss on held-out conversations.
    """

    async def check(self, labels: Sequence[str]) -> None:
        """Raise if the model cannot run, or score these labels, without loading its weights.

        It is called before the weights are downloaded, and again after.
        """

    async def load(self, expected: Sequence[Request]) -> Setup:
        """Load the model, and return what is needed to repeat its results, such as versions.

        `expected` has the longest possible request of each conversation, so that an
        engine can size its context to the job. `disk_size` in the result gives the bytes of
        weights that are not the model's checkpoints.
        """

    async def generate(self, request: Request) -> Reply: ...

    async def label_probabilities(self, request: Request, labels: Sequence[str]) -> Reply:
        """The probability that the reply continues with each single-token label.

        A backend that cannot give them raises `NoProbabilitiesError`.
        """

    async def close(self) -> None: ...


class Engine(Protocol):
    """Usually a module. It must be quick to import, because even a fully stored run needs it.

    It may also define `shape`, `estimate_memory`, `quantization`, `serve_command` and
    `built_file`. Their signatures and defaults are in `localbench.backends.capabilities`.
    A local engine may define `fallback(model)`, which returns a `crashes.Fallback` or None.
    """

    def identify(self, spec: Spec) -> Model:
        """Determine the model's identity, without loading it."""

    def create(self, model: Model, emit: Emit) -> Backend:
        """For a local model, this is called in the model's own process."""
