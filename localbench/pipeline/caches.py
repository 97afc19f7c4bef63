"""`quants --kv`: the same weights with another type of KV cache."""

from collections.abc import Sequence
from dataclasses import replace

from localbench.backends.gguf import arguments as llama_cpp
from localbench.backends.registry import identify
from localbench.backends.vllm import options as vllm
from localbench.errors import InputError
from localbench.models.model import Model

_ON_LLAMA_CPP, _ON_VLLM = ("q8_0", "q4_0"), "fp8"


def parse_types(given: Sequence[str]) -> list[str]:
    """f16 is allowed, and adds nothing: every build is measured with it anyway."""
    types = [x for x in dict.fromkeys(x.strip().lower() for x in given) if x != "f16"]
    for name in types:
        if name not in (*_ON_LLAMA_CPP, _ON_VLLM):
            raise InputError(
                f"'{name}' is no type for --kv. It takes q8_0 and q4_0, or fp8 for vLLM."
            )
    return types


def type_of(model: Model) -> str | None:
    """None where the engine has only its usual cache."""
    if model.spec.engine == "gguf":
        found = llama_cpp.choices(model.options)
        return "/".join(dict.fromkeys((found.key_type, found.value_type)))
    return vllm.arguments(model.spec).get("kv_cache_dtype") if model.spec.engine == "vllm" else None


def with_caches(model: Model, types: Sequence[str]) -> list[Model]:
    """One model for each of the types that its engine has. vLLM has fp8 in place of them all."""
    options = model.options
    if types and type_of(model) not in (None, "f16", "auto"):
        raise InputError("--kv chooses the cache's type, and so does --set. Keep one of them.")
    changes: list[dict[str, object]] = []
    if model.spec.engine == "gguf":
        changes = [{"kv_cache": name} for name in types if name in _ON_LLAMA_CPP]
    elif model.spec.engine == "vllm" and types:
        changes = [{"engine_args": {**options.engine_args, "kv_cache_dtype": _ON_VLLM}}]
    return [identify(replace(model.spec, options=options.model_copy(update=x))) for x in changes]
