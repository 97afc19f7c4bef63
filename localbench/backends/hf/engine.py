"""Identifying a transformers model. Nothing here imports torch, so stored results come fast."""

import platform
from pathlib import Path
from typing import Any

from localbench.backends.protocol import Backend
from localbench.errors import InputError
from localbench.events import Emit
from localbench.files import digest, read_text
from localbench.models import hardware
from localbench.models.checkpoint import Checkpoint, open_folder
from localbench.models.model import Model, Spec
from localbench.models.options import SAMPLING_OPTIONS, Options
from localbench.models.specs import is_local

PACKAGES = ("torch", "transformers", "accelerate")
INSTALL = "pip install torch transformers accelerate peft bitsandbytes"

_PARALLEL = {"cpu": 32, "mps": 16, "cuda": 80}
# Engine arguments that decide where the weights go, and not what they say.
_PLACEMENT = ("device_map", "max_memory", "offload_folder")


def identify(spec: Spec) -> Model:
    options = spec.options
    weights, adapter = _checkpoints(spec)
    _require(spec, "peft" if adapter else None, "bitsandbytes" if options.quantization else None)
    checkpoints = (weights, adapter) if adapter else (weights,)
    config = weights.settings("config.json")
    _refuse_unloadable(weights, config, options)
    device = choose_device(options)
    dtype = _choose_dtype(options, device, weights, config)
    build = ", ".join(filter(None, ["transformers", dtype, options.quantization, device]))
    sources = " + ".join(f"{found.origin} at {found.revision[:10]}" for found in checkpoints)
    return Model(
        spec=spec,
        identity={
            "revision": weights.revision,
            "adapter": adapter.revision if adapter else None,
            "dtype": dtype,
            "quantization": options.quantization,
            "template_hash": digest(chat_template(options, checkpoints)),
            "engine_args": {k: v for k, v in options.engine_args.items() if k not in _PLACEMENT},
        },
        description=f"{sources} ({build})",
        local=True,
        parallel=options.parallel or _PARALLEL[device],
        checkpoints=checkpoints,
        recommended=_recommended_sampling(generation_config(checkpoints)),
    )


def create(model: Model, emit: Emit) -> Backend:
    from localbench.backends.hf.backend import TransformersBackend

    return TransformersBackend(model, emit)


def chat_template(options: Options, checkpoints: tuple[Checkpoint, ...]) -> str:
    """The template in the options, else the adapter's, else the model's own."""
    if given := options.chat_template:
        inline = "{{" in given or "{%" in given
        return given if inline else read_text(Path(given).expanduser())
    for checkpoint in reversed(checkpoints):
        if "chat_template.jinja" in checkpoint.sizes:
            return read_text(checkpoint.folder / "chat_template.jinja")
        for name in ("tokenizer_config.json", "chat_template.json"):
            found = checkpoint.settings(name).get("chat_template")
            if isinstance(found, list):
                found = {entry["name"]: entry["template"] for entry in found}.get("default")
            if found:
                return str(found)
    raise InputError(
        f"{checkpoints[-1].origin} has no chat template, so it is probably a base model, and any "
        "guess at a format would decide its score. Use its instruction-tuned version, or give the "
        "template that it was trained with: --set chat_template=FILE."
    )


def generation_config(checkpoints: tuple[Checkpoint, ...]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for checkpoint in checkpoints:
        merged |= checkpoint.settings("generation_config.json")
    return merged


def choose_device(options: Options) -> str:
    found = hardware.detect().accelerators
    device = found[0].kind if found else "cpu"
    if options.device not in ("auto", "cpu", device):
        raise InputError(
            f"torch finds no '{options.device}' device here. Run `localbench doctor`, or leave "
            "the device option out."
        )
    if options.gpus and (device != "cuda" or max(options.gpus) >= len(found)):
        raise InputError(
            f"The gpus option names GPU {max(options.gpus)}, which torch does not see. GPUs are "
            "counted from 0; `localbench doctor` lists them."
        )
    return device if options.device == "auto" else options.device


def loaded_size(weights: Checkpoint, dtype: str) -> float:
    """The memory that the weights take at `dtype`, before any quantization of ours."""
    config = weights.settings("config.json")
    if quantization := config.get("quantization_config"):
        # Without CUDA and the `kernels` package, transformers unpacks MXFP4 to 16 bits.
        has_cuda = any(gpu.kind == "cuda" for gpu in hardware.detect().accelerators)
        unpacked = quantization.get("quant_method") == "mxfp4" and not (
            has_cuda and hardware.installed_version("kernels")
        )
        return weights.weights_size() * (3.3 if unpacked else 1)
    stored_bytes = 4 if _stored_dtype(config) == "float32" else 2
    return weights.weights_size() / stored_bytes * (4 if dtype == "float32" else 2)


def _stored_dtype(config: dict[str, Any]) -> str | None:
    return config.get("dtype") or config.get("torch_dtype")


def _choose_dtype(
    options: Options, device: str, weights: Checkpoint, config: dict[str, Any]
) -> str:
    if options.dtype != "auto":
        return options.dtype
    machine = hardware.detect()
    if device == "cpu":
        # Without instructions for it, bfloat16 is several times slower than float32 in a batch.
        fits = options.quantization or loaded_size(weights, "float32") < 0.6 * machine.memory
        return "float32" if fits and not machine.bfloat16 else "bfloat16"
    fast = all(gpu.bfloat16 for gpu in machine.accelerators)
    return "bfloat16" if fast and _stored_dtype(config) != "float16" else "float16"


def _open(target: str, revision: str | None) -> Checkpoint:
    if is_local(target):
        return open_folder(Path(target))
    from localbench.models.hub import open_repository

    return open_repository(target, revision)


def _checkpoints(spec: Spec) -> tuple[Checkpoint, Checkpoint | None]:
    """The full weights, and the adapter on top of them if there is one."""
    _require(spec)
    named = _open(spec.target, spec.options.revision)
    if spec.options.adapter:
        adapter = _open(spec.options.adapter, None)
        if "adapter_config.json" not in adapter.sizes:
            raise InputError(f"{adapter.origin} has no adapter_config.json. Give a PEFT adapter.")
        return named, adapter
    has_own_weights = any(name.startswith(("model", "pytorch_model")) for name in named.sizes)
    if "adapter_config.json" not in named.sizes or has_own_weights:
        return named, None
    settings = named.settings("adapter_config.json")
    try:
        base = settings.get("base_model_name_or_path") or "./unnamed-base"
        return _open(base, settings.get("revision")), named
    except InputError as error:
        raise InputError(
            f"{named.origin} is an adapter whose base model cannot be opened. {error} To name "
            f"the base yourself: localbench run BASE --set adapter={spec.target}"
        ) from None


def _require(spec: Spec, *extras: str | None) -> None:
    needed = [*PACKAGES, *filter(None, extras)]
    if missing := [name for name in needed if not hardware.installed_version(name)]:
        raise InputError(
            f"{spec.name} runs on transformers, which needs {', '.join(missing)} in this Python "
            f"({platform.python_version()}). Install with `{INSTALL}`, or serve the model and "
            "use openai:NAME@URL."
        )


def _refuse_unloadable(weights: Checkpoint, config: dict[str, Any], options: Options) -> None:
    quantization = config.get("quantization")
    if weights.origin.startswith("mlx-community/") or (
        isinstance(quantization, dict) and "group_size" in quantization
    ):
        raise InputError(
            f"{weights.origin} is an MLX model. Serve it with `mlx_lm.server --model "
            f"{weights.origin}` and use openai:{weights.origin}@http://localhost:8080/v1."
        )
    if not config or not weights.weights_size():
        lacking = "weights (model*.safetensors)" if config else "config.json"
        raise InputError(
            f"{weights.origin} has no {lacking}. Give the folder that `save_pretrained` wrote, "
            "or one checkpoint of a training run."
        )
    if options.quantization and config.get("quantization_config"):
        raise InputError(
            f"{weights.origin} is quantized already. Leave the quantization option out, or give "
            "the full-precision model."
        )


def _recommended_sampling(config: dict[str, Any]) -> dict[str, float]:
    given = {name: config[name] for name in SAMPLING_OPTIONS if config.get(name) is not None}
    if config.get("do_sample") is False:
        return given | {"temperature": 0.0}
    samples = config.get("do_sample") or {"temperature", "top_p", "top_k"} & given.keys()
    return {"temperature": 1.0} | given if samples else given
