"""Identifying an Ollama model by its digest."""

import os

from localbench.backends.ollama import catalog
from localbench.backends.ollama.sizing import (
    context_length,
    estimate_memory,
    quantization,
    serve_command,
    shape,
)
from localbench.backends.protocol import Backend
from localbench.errors import InputError
from localbench.events import Emit
from localbench.models import hardware
from localbench.models.model import Model, Spec

__all__ = [
    "context_length",
    "create",
    "estimate_memory",
    "identify",
    "quantization",
    "serve_command",
    "shape",
    "why_no_tools",
]

# Older versions silently truncate a long conversation, or give no logprobs.
_OLDEST_VERSION = (0, 13)

_UNUSABLE = ("revision", "dtype", "quantization", "adapter", "chat_template", "gpus", "api_key_env")
# Ollama options that localbench sets, each with the option to use instead.
_RESERVED = {"num_ctx": "context", "num_predict": "max_tokens", "seed": "--seed"}
# Ollama options that affect where and how fast a model runs, but not its answers.
_PLACEMENT = ("num_gpu", "main_gpu", "num_thread", "num_batch", "use_mmap")


def identify(spec: Spec) -> Model:
    options = spec.options
    if unusable := options.changed(*_UNUSABLE):
        raise InputError(
            f"{spec.name} runs on Ollama, which takes no {next(iter(unusable))} option. Pull "
            "another tag, or make a model with `ollama create`."
        )
    if name := min(options.engine_args.keys() & _RESERVED.keys(), default=None):
        raise InputError(f"{spec.name}: take {name} out of engine_args, and use {_RESERVED[name]}.")
    version = catalog.version()
    # A build from source calls itself 0.0.0.
    if (0, 0, 0) < hardware.version_tuple(version) < _OLDEST_VERSION:
        raise InputError(
            f"Ollama {version} cuts long conversations without saying so. Upgrade it to "
            f"{'.'.join(map(str, _OLDEST_VERSION))} or later."
        )
    found = catalog.listed(spec.target)
    build = ", ".join(filter(None, ["Ollama", found.level]))
    # This serves only where the backend cannot count the slots: the server's setting may differ.
    slots = os.environ.get("OLLAMA_NUM_PARALLEL", "")
    return Model(
        spec=spec,
        identity={
            "revision": found.revision,
            "engine_args": {k: v for k, v in options.engine_args.items() if k not in _PLACEMENT},
        },
        description=f"{found.name} at {found.revision[:10]} ({build})",
        local=False,
        vouched_for=not found.remote,
        parallel=options.parallel or (int(slots) if slots.isdecimal() else 0) or 1,
    )


def why_no_tools(model: Model) -> str | None:
    found = catalog.capabilities(model.spec.target)
    return catalog.NO_TOOLS if found and "tools" not in found else None


def create(model: Model, emit: Emit) -> Backend:
    from localbench.backends.ollama.backend import OllamaBackend

    return OllamaBackend(model, emit)
