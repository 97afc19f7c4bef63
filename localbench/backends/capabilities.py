"""The optional functions of an engine. Each calls the engine's own, or else gives a default."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from localbench.backends.registry import find_engine
from localbench.models import weights
from localbench.models.imported import is_imported
from localbench.models.model import Model
from localbench.sizing import memory, shapes
from localbench.sizing.memory import MemoryEstimate
from localbench.sizing.placement import Placement, Room
from localbench.sizing.shapes import ModelShape

P = ParamSpec("P")
T = TypeVar("T")


def _overridable(
    default: Callable[Concatenate[Model, P], T],
) -> Callable[Concatenate[Model, P], T]:
    """Prefer the function of the same name in the model's engine."""

    @wraps(default)
    def call(model: Model, /, *args: P.args, **kwargs: P.kwargs) -> T:
        engine = None if is_imported(model) else find_engine(model.spec.engine)
        own = getattr(engine, default.__name__, None)
        # A plugin may use the name for something else, such as a module that it imports.
        function = own if callable(own) else default
        return function(model, *args, **kwargs)

    return call


@_overridable
def shape(model: Model) -> ModelShape | None:
    """The layers and widths that decide the model's memory. None where they are not known."""
    return shapes.of_checkpoint(model.checkpoints[0]) if model.checkpoints else None


@_overridable
def context_length(model: Model) -> int | None:
    """The most tokens that the model takes, whatever its options say. None if it is not known."""
    found = shape(model)
    return found.context if found else None


@_overridable
def estimate_memory(
    model: Model, shape: ModelShape, context: int, measured_disk: int | None = None
) -> MemoryEstimate:
    """The memory for one chat of `context` tokens. `measured_disk` is `Cost.disk` of a run.

    By default the weights are as large as on disk, and the rest is as llama.cpp needs it.
    """
    size = measured_disk or sum(checkpoint.weights_size() for checkpoint in model.checkpoints)
    return memory.on_llama_cpp(shape, size, context)


@_overridable
def placement(model: Model, shape: ModelShape, context: int, room: Room) -> Placement | None:
    """Where the engine would put each part of the model. None if it has no rule for that."""
    return None


@_overridable
def quantization(model: Model) -> str | None:
    """A level such as Q4_K_M or nf4, the checkpoint's own method such as AWQ, or the dtype."""
    method = weights.quantization_method(model.checkpoints[0]) if model.checkpoints else None
    found = model.identity.get("quantization") or (method or "").upper()
    return str(found or model.identity.get("dtype") or "") or None


@_overridable
def serve_command(model: Model, context: int, placement: Placement | None = None) -> str | None:
    """A shell command that serves the model as it was measured.

    Only an engine that gave a placement is given one.
    """
    return None


@_overridable
def why_no_tools(model: Model) -> str | None:
    """Why the model takes no tools, found without its weights. None if it does, or may.

    A server tells only when it is asked, with `ToolsUnsupportedError`.
    """
    from localbench.backends.calls.published import checkpoint_templates
    from localbench.backends.templates import tools_refusal

    return tools_refusal(*checkpoint_templates(model)) if model.checkpoints else None


@_overridable
def reads_answers(model: Model) -> bool:
    """Whether its backend has `token_logprobs`, which the divergence needs. A server is asked."""
    return model.local


@_overridable
def built_file(model: Model) -> Path | None:
    """The file that the engine builds from a checkpoint, whether or not it exists yet."""
    return None
