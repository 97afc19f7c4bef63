"""The memory of a model on vLLM, and the `vllm serve` command for it."""

import re
import shlex
from dataclasses import replace

from localbench.backends.vllm.adapters import merged_folder
from localbench.backends.vllm.options import arguments
from localbench.models.model import Model
from localbench.models.options import template_argument
from localbench.sizing import memory, shapes
from localbench.sizing.memory import MemoryEstimate
from localbench.sizing.shapes import ModelShape

# vLLM 0.36 starts only if a sliding-window layer also has room for two steps of 2,048 tokens.
_TOKENS_IN_FLIGHT = 4096


def estimate_memory(
    model: Model, shape: ModelShape, context: int, measured_disk: int | None = None
) -> MemoryEstimate:
    """The least that vLLM can run in. The size on disk is ignored, as its dtype may differ."""
    layers = [replace(x, window=x.window and x.window + _TOKENS_IN_FLIGHT) for x in shape.layers]
    found = memory.of_torch_model(model, replace(shape, layers=layers), context)
    if not _cache_type(model).startswith("fp8"):
        return found
    width = 4 if model.identity["dtype"] == "float32" else 2
    return replace(found, cache=(found.cache - shape.state) // width + shape.state)


def _cache_type(model: Model) -> str:
    return str(arguments(model.spec).get("kv_cache_dtype", "auto"))


def context_length(model: Model) -> int | None:
    """Not known where vLLM stretches the checkpoint's own length by its RoPE scaling."""
    if isinstance(given := arguments(model.spec).get("max_model_len"), int) and given > 0:
        return given
    config = model.checkpoints[0].settings("config.json")
    if "hf_overrides" in arguments(model.spec) or re.search("'(yarn|linear|dynamic)'", str(config)):
        return None
    return shapes.of_checkpoint(model.checkpoints[0]).context


def serve_command(model: Model, context: int) -> str:
    base, *adapters = model.checkpoints
    source = base.origin if base.on_hub else str(base.folder)
    if merged := merged_folder(model):
        source, adapters = str(merged), []
    words = ["vllm", "serve", source, "--max-model-len", str(context)]
    if (cache_type := _cache_type(model)) != "auto":
        words += ["--kv-cache-dtype", cache_type]
    if template := template_argument(model.options):
        words += ["--chat-template", template[0]]
    for adapter in adapters:
        words += ["--enable-lora", "--lora-modules", f"tuned={adapter.folder}"]
    return shlex.join(words)
