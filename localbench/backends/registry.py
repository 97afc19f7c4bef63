"""Finding the engine behind a spec's prefix. Only that one is imported."""

from importlib import import_module, metadata
from typing import cast

from localbench.backends.protocol import Engine
from localbench.errors import InputError, suggest

ENTRY_POINT_GROUP = "localbench.backends"

_BUILT_IN = {"hf": "localbench.backends.hf.engine", "openai": "localbench.backends.server.engine"}
_SERVED_AT = {"vllm": "http://localhost:8000/v1", "ollama": "http://localhost:11434/v1"}


def plugins() -> dict[str, metadata.EntryPoint]:
    return {point.name: point for point in metadata.entry_points(group=ENTRY_POINT_GROUP)}


def find_engine(name: str) -> Engine:
    if name in _BUILT_IN:
        return cast(Engine, import_module(_BUILT_IN[name]))
    if plugin := plugins().get(name):
        return cast(Engine, plugin.load())
    if name in _SERVED_AT:
        raise InputError(
            f"localbench does not drive {name} itself. Start its server, and use "
            f"openai:NAME@{_SERVED_AT[name]}."
        )
    raise InputError(f"There is no engine '{name}'. {suggest(name, [*_BUILT_IN, *plugins()])}")
