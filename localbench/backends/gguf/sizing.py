"""The size of a GGUF model, and the llama-server command that serves it."""

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from localbench.backends.gguf import arguments
from localbench.backends.gguf.building import BuiltFile
from localbench.models import gguf_files, gguf_header
from localbench.models.model import Model
from localbench.models.options import Options, template_argument
from localbench.sizing import memory, shapes
from localbench.sizing.memory import MemoryEstimate
from localbench.sizing.placement import Placement, Room, place
from localbench.sizing.shapes import ModelShape

# llama-server's words for the numbers that `engine_args` takes. Other numbers mean its default.
_NAMED_VALUES: dict[str, tuple[str, dict[object, str]]] = {
    "flash_attn": ("-fa", {0: "off", 1: "on"}),
    "rope_scaling_type": ("--rope-scaling", {0: "none", 1: "linear", 2: "yarn"}),
}


def built_file(model: Model) -> Path | None:
    return BuiltFile(model).path if "converter" in model.identity else None


def shape(model: Model) -> ModelShape:
    """This may read the start of a GGUF file from the Hub."""
    if built_file(model):
        return shapes.of_checkpoint(model.checkpoints[0])
    return shapes.of_header(gguf_files.read_header(model.checkpoints[0]))


def quantization(model: Model) -> str | None:
    if level := model.identity.get("quantization"):
        return str(level)
    return gguf_files.level_of(next(iter(model.checkpoints[0].sizes)))


def estimate_memory(
    model: Model, shape: ModelShape, context: int, measured_disk: int | None = None
) -> MemoryEstimate:
    file_size = measured_disk or _file_size(model, shape)
    cache_bytes = arguments.choices(model.options).value_bytes
    return memory.on_llama_cpp(shape, file_size, context, cache_bytes)


def placement(model: Model, shape: ModelShape, context: int, room: Room) -> Placement:
    """Where the loader would put the model in this much free memory.

    A file that is not on disk yet is taken to divide its bytes as `shape` divides its parameters.
    """
    files, built = model.checkpoints[0], built_file(model)
    if built and built.exists():
        shape = shapes.of_header(gguf_header.read_file(built))
    elif not built and all((files.folder / name).exists() for name in files.sizes):
        shape = shapes.of_header(gguf_files.read_header(files))
    options, gpus = model.options, room.gpus
    if options.device == "cpu":
        gpus = ()
    elif options.gpus:
        gpus = [gpus[n] if n < len(gpus) else 0 for n in sorted(options.gpus)] if gpus else ()
    choices = arguments.choices(options)
    return place(shape, _file_size(model, shape), context, replace(room, gpus=gpus), choices)


def placement_flags(found: Placement) -> list[str]:
    """llama-server's flags for a placement. With -ngl given, its own --fit changes nothing."""
    if not found.gpu_layers:
        return ["-dev", "none"] if found.split else []
    # A file may have a draft layer that the shape lacks, so all layers are not counted out.
    words = ["-ngl", "999" if found.gpu_layers == found.layers else str(found.gpu_layers)]
    if found.cpu_experts:
        words += ["--n-cpu-moe", str(found.cpu_experts)]
    if len(found.split) > 1:
        words += ["-ts", ",".join(map(str, found.split))]
    return words


def serve_command(model: Model, context: int, placement: Placement | None = None) -> str:
    """With the placement, and every option of the engine that the estimate and scores assume."""
    options = model.options
    words = ["llama-server", *_model_flags(model), "-c", str(context), "-np", "1"]
    if options.device == "cpu":
        words += ["-dev", "none"]
    elif placement:
        if options.gpus:
            placement = replace(placement, split=_by_number(placement.split, options.gpus))
        words += placement_flags(placement)
    return shlex.join([*words, *_output_flags(options), *_template_flags(options)])


def _output_flags(options: Options) -> Iterator[str]:
    given = arguments.of(options)
    for part in "kv":
        if cache_type := given.get(f"type_{part}"):
            yield from (f"-ct{part}", str(cache_type))
    for name, (flag, values) in _NAMED_VALUES.items():
        if value := values.get(given.get(name)):
            yield from (flag, value)
    for name in ("rope_freq_base", "rope_freq_scale", "yarn_orig_ctx"):
        if given.get(name):
            yield from (f"--{name.replace('_', '-')}", str(given[name]))


def _template_flags(options: Options) -> list[str]:
    words = []
    if found := template_argument(options):
        template, is_file = found
        words += ["--chat-template-file" if is_file else "--chat-template", template]
    if options.thinking is not None:
        words += ["--chat-template-kwargs", json.dumps({"enable_thinking": options.thinking})]
    return ["--jinja", *words] if words else []


def _by_number(split: Sequence[int], gpus: Sequence[int]) -> tuple[int, ...]:
    """The layers on each of the machine's GPUs, from those on the chosen ones.

    It has two entries or more, since without -ts llama-server spreads over every GPU.
    """
    layers = dict(zip(sorted(gpus), split, strict=False))
    return tuple(layers.get(n, 0) for n in range(max(1, *gpus) + 1)) if split else ()


def _file_size(model: Model, shape: ModelShape) -> int:
    if not (path := built_file(model)):
        return model.checkpoints[0].weights_size()
    if path.exists():
        return path.stat().st_size
    return memory.gguf_size(shape, str(model.identity["quantization"]))


def _model_flags(model: Model) -> list[str]:
    if path := built_file(model):
        return ["-m", str(path)]
    files = model.checkpoints[0]
    first = next(iter(files.sizes))
    if not files.on_hub:
        return ["-m", str(files.folder / first)]
    flags = ["--hf-repo", files.origin, "--hf-file", first]
    if any("mmproj" in name for name in files.gguf_files):
        flags.append("--no-mmproj")
    return flags
