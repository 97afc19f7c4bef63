"""Identifying a transformers model. Nothing here imports torch, so stored results come fast."""

import platform

from localbench.backends import install
from localbench.backends.hf import kernels, quantized, sizing
from localbench.backends.hf.environment import PACKAGES, choose_device
from localbench.backends.hf.sizing import estimate_memory, serve_command
from localbench.backends.protocol import Backend
from localbench.errors import InputError
from localbench.events import Emit
from localbench.files import digest
from localbench.models import adapter_files, hardware, weights
from localbench.models.model import Model, Spec
from localbench.models.options import BITSANDBYTES
from localbench.models.rewards import is_reward_model

__all__ = ["create", "estimate_memory", "identify", "quantization", "serve_command"]

_PARALLEL = {"cpu": 32, "mps": 16, "cuda": 80}
# Engine arguments that only place the weights. They do not change the answers.
_PLACEMENT = ("device_map", "max_memory", "offload_folder")
# Version 0.1 corrupted the answers of these, so those that it stored are not reused.
_MISMASKED = ("mamba", "falcon_mamba")


def identify(spec: Spec) -> Model:
    options = spec.options
    if options.quantization not in (None, *BITSANDBYTES):
        raise InputError(
            f"{options.quantization} is a level of llama.cpp, and {spec.name} is set to run on "
            "transformers. Leave out the hf: prefix, or quantize to int8 or nf4."
        )
    _require(spec)
    checkpoints = weights.find_checkpoints(spec)
    adapted = len(checkpoints) > 1
    _require(spec, "peft" if adapted else None, "bitsandbytes" if options.quantization else None)
    quantized.require_support(spec, checkpoints[0])
    kernels.refuse_untrusted(spec, checkpoints[0])
    device = choose_device(options)
    gpus = hardware.detect().accelerators if device != "cpu" else ()
    size = sizing.weights_size(spec, checkpoints[0], "float32")
    dtype = weights.choose_dtype(options, checkpoints[0], gpus, size)
    build = sizing.describe_quantization(spec, checkpoints[0])
    saved = weights.saved_precision(checkpoints[0])
    merged = dtype == "float32" and not (options.quantization or saved)
    precision = f"saved as {saved}" if saved and not build else dtype
    kind = checkpoints[0].settings("config.json").get("model_type")
    return Model(
        spec=spec,
        identity={
            **weights.revisions(checkpoints),
            **adapter_files.corrections(checkpoints, merged=merged),
            **({"corrected": "attention mask"} if kind in _MISMASKED else {}),
            "dtype": dtype,
            "quantization": options.quantization,
            "template_hash": digest(weights.chat_template(options, checkpoints)),
            "engine_args": {k: v for k, v in options.engine_args.items() if k not in _PLACEMENT},
        },
        description=weights.describe(checkpoints, "transformers", precision, build, device),
        local=True,
        parallel=options.parallel or _PARALLEL[device],
        checkpoints=checkpoints,
        recommended=weights.recommended_sampling(checkpoints),
    )


def create(model: Model, emit: Emit) -> Backend:
    if not model.spec.trust_remote_code:
        kernels.forbid()
    if is_reward_model(model):
        from localbench.backends.hf.rewards import TransformersRewards

        return TransformersRewards(model, emit)
    from localbench.backends.hf.backend import TransformersBackend

    return TransformersBackend(model, emit)


def quantization(model: Model) -> str | None:
    checkpoint = model.checkpoints[0]
    if saved := quantized.method_of(checkpoint):
        return saved.upper()
    return sizing.describe_quantization(model.spec, checkpoint) or str(model.identity["dtype"])


def _require(spec: Spec, *extras: str | None) -> None:
    needed = [*PACKAGES, *filter(None, extras)]
    if missing := [name for name in needed if not hardware.installed_version(name)]:
        others = ("transformers", "accelerate", "peft", "bitsandbytes")
        command = install.torch(*others) if "torch" in missing else install.packages(*missing)
        raise InputError(
            f"{spec.name} runs on transformers, which needs {', '.join(missing)} in this Python "
            f"({platform.python_version()}). Install with `{command}`, or use a model of "
            "Ollama's (ollama:NAME) or on a server (openai:NAME@URL)."
        )
