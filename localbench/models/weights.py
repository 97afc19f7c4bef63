"""A model in transformers' format, with its adapter: finding it and reading its settings."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from localbench.errors import InputError
from localbench.files import (
    building_once,
    cache_folder,
    digest,
    link,
    read_text,
    refuse_lfs_pointer,
)
from localbench.models import adapter_files, hardware
from localbench.models.checkpoint import Checkpoint, is_weights, open_folder
from localbench.models.model import Spec
from localbench.models.options import BITSANDBYTES, SAMPLING_OPTIONS, Options
from localbench.models.rewards import refuse_other_classifiers
from localbench.models.specs import is_local


def open_checkpoint(target: str, revision: str | None) -> Checkpoint:
    if is_local(target):
        found = open_folder(Path(target))
    else:
        from localbench.models.hub import open_repository

        found = open_repository(target, revision)
    _refuse_mlx_adapter(found)
    return found


def find_checkpoints(spec: Spec) -> tuple[Checkpoint, ...]:
    """The full weights, then the adapter on top of them if there is one."""
    checkpoints = _with_base(spec, open_checkpoint(spec.target, spec.options.revision))
    for checkpoint in checkpoints:
        _refuse_lfs_pointers(checkpoint)
    for adapter in checkpoints[1:]:
        adapter_files.refuse_unusable(adapter)
    _refuse_unloadable(checkpoints, spec.options)
    refuse_other_classifiers(spec, checkpoints)
    return checkpoints


def is_adapter(found: Checkpoint) -> bool:
    """Full weights with an adapter's files beside them are taken for the merged model."""
    has_own_weights = any(name.startswith(("model", "pytorch_model")) for name in found.sizes)
    return adapter_files.CONFIG in found.sizes and not has_own_weights


def named_base(adapter: Checkpoint) -> tuple[str | None, str | None]:
    """The base that an adapter's files name, and its revision."""
    settings = adapter.settings(adapter_files.CONFIG)
    return settings.get("base_model_name_or_path") or None, settings.get("revision")


def folder_to_load(weights: Checkpoint) -> Path:
    """A folder of its files with no adapter's among them, which transformers would apply."""
    if adapter_files.CONFIG not in weights.sizes:
        return weights.folder
    names = [name for name in weights.own_files() if (weights.folder / name).exists()]
    folder = cache_folder() / "links" / digest(str(weights.folder), weights.revision, names)[:16]
    with building_once(folder) as scratch:
        if scratch:
            for name in names:
                link(weights.folder / name, scratch / name)
            scratch.replace(folder)
    return folder


def describe(checkpoints: Sequence[Checkpoint], *build: str | None) -> str:
    sources = " + ".join(f"{found.origin} at {found.revision[:10]}" for found in checkpoints)
    if adapter_files.CONFIG in checkpoints[0].sizes:
        build = (*build, "taken as merged, so the adapter beside the weights is left out")
    return f"{sources} ({', '.join(filter(None, build))})"


def revisions(checkpoints: Sequence[Checkpoint]) -> dict[str, str | None]:
    base, *adapters = checkpoints
    return {"revision": base.revision, "adapter": adapters[0].revision if adapters else None}


def given_template(options: Options) -> str | None:
    if not (given := options.chat_template):
        return None
    return given if "{{" in given or "{%" in given else read_text(Path(given).expanduser())


def chat_template(options: Options, checkpoints: Sequence[Checkpoint]) -> str:
    """The template in the options, else the adapter's, else the model's own."""
    if given := given_template(options):
        return given
    for checkpoint in reversed(checkpoints):
        if "chat_template.jinja" in checkpoint.sizes:
            return read_text(checkpoint.folder / "chat_template.jinja")
        for name in ("tokenizer_config.json", "chat_template.json"):
            found = checkpoint.settings(name).get("chat_template")
            if isinstance(found, list):
                found = {entry["name"]: entry["template"] for entry in found}.get("default")
            if found:
                return str(found)
    raise no_template(checkpoints[-1].origin)


def no_template(name: str) -> InputError:
    return InputError(
        f"{name} has no chat template, so it is probably a base model, and any guess at a format "
        "would decide its score. Use its instruction-tuned version, or give the template that it "
        "was trained with: --set chat_template=FILE."
    )


def no_tokenizer(name: str) -> InputError:
    return InputError(
        f"{name} has no tokenizer. Save one beside it with `tokenizer.save_pretrained`."
    )


def untrusted_code(name: str) -> InputError:
    return InputError(
        f"{name} brings Python code of its own, which would run on this machine. "
        "If you have read it and trust it, add --trust-remote-code."
    )


def generation_config(checkpoints: Sequence[Checkpoint]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for checkpoint in checkpoints:
        merged |= checkpoint.settings("generation_config.json")
    return merged


def stop_tokens(checkpoints: Sequence[Checkpoint]) -> set[int]:
    config = checkpoints[0].settings("config.json")
    files = (generation_config(checkpoints), config, config.get("text_config") or {})
    listed = [file.get("eos_token_id") for file in files]
    return {x for ids in listed for x in (ids if isinstance(ids, list) else [ids]) if x is not None}


def recommended_sampling(checkpoints: Sequence[Checkpoint]) -> dict[str, float]:
    config = generation_config(checkpoints)
    given = {name: config[name] for name in SAMPLING_OPTIONS if config.get(name) is not None}
    if config.get("do_sample") is False:
        return given | {"temperature": 0.0}
    samples = config.get("do_sample") or {"temperature", "top_p", "top_k"} & given.keys()
    return {"temperature": 1.0} | given if samples else given


def choose_dtype(
    options: Options,
    checkpoint: Checkpoint,
    gpus: Sequence[hardware.Accelerator],
    size_in_float32: float | None = None,
) -> str:
    if options.dtype != "auto":
        return options.dtype
    if not gpus:
        machine, size = hardware.detect(), size_in_float32 or size_at(checkpoint, "float32")
        # Without instructions for it, bfloat16 is several times slower than float32 in a batch.
        fits = options.quantization or size < 0.6 * machine.memory
        return "float32" if fits and not machine.bfloat16 else "bfloat16"
    stored = stored_dtype(checkpoint.settings("config.json"))
    return "bfloat16" if all(x.bfloat16 for x in gpus) and stored != "float16" else "float16"


def quantization_method(checkpoint: Checkpoint) -> str | None:
    """The method of weights that were saved quantized, such as awq. None for others."""
    settings = checkpoint.settings("config.json").get("quantization_config")
    return str(settings.get("quant_method", "bitsandbytes")) if settings else None


def saved_precision(checkpoint: Checkpoint) -> str | None:
    """As `quantization_method`, but with bitsandbytes' own names: nf4, fp4 or int8."""
    if (method := quantization_method(checkpoint)) != "bitsandbytes":
        return method
    settings = checkpoint.settings("config.json")["quantization_config"]
    in_8_bits = settings.get("load_in_8bit") or settings.get("_load_in_8bit")
    return "int8" if in_8_bits else str(settings.get("bnb_4bit_quant_type", "fp4"))


def stored_dtype(config: Mapping[str, Any]) -> str | None:
    return config.get("dtype") or config.get("torch_dtype")


def size_at(weights: Checkpoint, dtype: str) -> float:
    """The bytes of the weights at `dtype`. Quantized weights keep their size."""
    config = weights.settings("config.json")
    if config.get("quantization_config"):
        return weights.weights_size()
    stored_bytes = 4 if stored_dtype(config) == "float32" else 2
    return weights.weights_size() / stored_bytes * (4 if dtype == "float32" else 2)


def _with_base(spec: Spec, named: Checkpoint) -> tuple[Checkpoint, ...]:
    if spec.options.adapter:
        adapter = open_checkpoint(spec.options.adapter, None)
        if adapter_files.CONFIG not in adapter.sizes:
            raise InputError(f"{adapter.origin} has no adapter_config.json. Give a PEFT adapter.")
        if is_adapter(named):
            raise InputError(
                f"{named.origin} is an adapter, so it cannot be the base of {adapter.origin}. "
                "Give a whole model as the base."
            )
        return named, adapter
    base, revision = named_base(named)
    if not is_adapter(named):
        if base and is_local(base) and Path(base).expanduser().resolve() == named.folder:
            raise InputError(
                f"{named.origin} holds both full weights and an adapter that was trained on this "
                "very folder, so the weights may or may not have it merged in. Move the adapter_* "
                "files to a folder of their own. Give that folder if the weights are still the "
                "base's, and this one if they are merged."
            )
        return (named,)
    remedy = f"Name the base yourself: {_how_to_name_a_base(spec.target)}"
    if not base:
        raise InputError(f"{named.origin} is an adapter that names no base model. {remedy}")
    try:
        return open_checkpoint(base, revision), named
    except InputError as error:
        raise InputError(
            f"{named.origin} is an adapter whose base model cannot be opened. {error} {remedy}"
        ) from None


def _how_to_name_a_base(adapter: str) -> str:
    return f"--base BASE in compare and quants, or `localbench run BASE --set adapter={adapter}`."


def _refuse_mlx_adapter(found: Checkpoint) -> None:
    settings = found.settings(adapter_files.CONFIG)
    is_mlx = "peft_type" not in settings and {"lora_parameters", "fine_tune_type"} & settings.keys()
    if is_mlx and is_adapter(found):
        given = f"--model {settings.get('model') or 'BASE'} --adapter-path {found.origin}"
        raise InputError(
            f"{found.origin} is an adapter from MLX (mlx_lm.lora), and localbench reads only "
            f"PEFT's. Merge it with `mlx_lm.fuse {given} --dequantize`, and give the folder that "
            f"this writes; or serve it with `mlx_lm.server {given}`, and use openai:NAME@URL."
        )


def _refuse_lfs_pointers(found: Checkpoint) -> None:
    """Only in files that are read: a clone may have left the others out on purpose."""
    vocabulary = ["tokenizer.json"] if "tokenizer.json" in found.sizes else ["tokenizer.model"]
    for name in found.sizes:
        if is_weights(name) or name in vocabulary or name.endswith(".index.json"):
            refuse_lfs_pointer(found.folder / name)


def _refuse_unloadable(checkpoints: Sequence[Checkpoint], options: Options) -> None:
    weights, *adapters = checkpoints
    config = weights.settings("config.json")
    quantization = config.get("quantization")
    if weights.origin.startswith("mlx-community/") or (
        isinstance(quantization, dict) and "group_size" in quantization
    ):
        raise InputError(
            f"{weights.origin} is an MLX model. Serve it with `mlx_lm.server --model "
            f"{weights.origin}` and use openai:{weights.origin}@http://localhost:8080/v1."
        )
    if weights.gguf_files and not weights.weights_size():
        raise InputError(
            f"{weights.origin} holds GGUF files, which run on llama.cpp. Leave out the engine's "
            f"prefix, and name a level, as in {weights.origin}:Q4_K_M."
        )
    if not config or not weights.weights_size():
        lacking = "weights (model*.safetensors)" if config else "config.json"
        raise InputError(
            f"{weights.origin} has no {lacking}. Give the folder that `save_pretrained` wrote, "
            "or one checkpoint of a training run."
        )
    # gpt-oss is published only with its experts in MXFP4, which llama.cpp keeps as they are.
    in_gguf = options.quantization not in BITSANDBYTES and not adapters
    converts = in_gguf and quantization_method(weights) == "mxfp4"
    if options.quantization and not converts and (saved := saved_precision(weights)):
        # Unsloth names each of its quantized copies after the original.
        original = re.sub(r"(-unsloth)?-bnb-[48]bit$", "", weights.origin)
        guess = f" (probably {original})" * (weights.on_hub and original != weights.origin)
        fault = f"is quantized already ({saved}), so no other build can be made from it"
        if adapters:
            raise InputError(
                f"The base of {adapters[0].origin}, {weights.origin}, {fault}. Name the "
                f"full-precision base{guess}: "
                + _how_to_name_a_base(options.adapter or adapters[0].origin)
            )
        raise InputError(
            f"{weights.origin} {fault}. Give the full-precision model{guess}, or run this one as "
            "it is, with no level or quantization."
        )
