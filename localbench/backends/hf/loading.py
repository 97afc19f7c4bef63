"""Loading a checkpoint's configuration and weights, and refusing a partial load."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import safetensors
import torch
import transformers

from localbench import wording
from localbench.backends.hf import quantized, sizing
from localbench.backends.hf.adapters import with_adapter
from localbench.backends.hf.environment import choose_device
from localbench.backends.tokenization import explained
from localbench.errors import InputError, LocalbenchError
from localbench.events import Emit, Notice
from localbench.models import hardware, weights
from localbench.models.model import Model
from localbench.models.rewards import is_reward_model


def load_config(model: Model) -> Any:
    with _explained(model):
        config = transformers.AutoConfig.from_pretrained(
            model.checkpoints[0].folder, trust_remote_code=model.spec.trust_remote_code
        )
    if not (
        type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        or "AutoModelForCausalLM" in getattr(config, "auto_map", {})
        or type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    ):
        raise InputError(
            f"{model.name} is a '{config.model_type}' model, which does not continue text. "
            "Give a chat model."
        )
    return config


def require_memory(model: Model) -> None:
    """Refuse weights that cannot fit, before the kernel kills the process for trying."""
    machine = hardware.detect()
    room, holder = machine.memory, "this machine has"
    if choose_device(model.options) == "cuda":
        on_gpus = sum(gpu.memory for gpu in machine.accelerators)
        room += on_gpus
        if not sizing.can_offload(model):
            room, holder = on_gpus, "they must all be in GPU memory, of which there is"
    need, _ = sizing.weights_and_cache(model, 1)
    if need > room and "offload_folder" not in model.options.engine_args:
        raise LocalbenchError(
            f"{model.name} needs about {wording.size(need)} for its weights, and {holder} "
            f"{wording.size(room)}. {sizing.way_to_shrink(model)}"
        )


def require_whole_files(model: Model) -> None:
    """Opening a safetensors file checks its length against its header, and reads no weights."""
    for checkpoint in model.checkpoints:
        for name in checkpoint.sizes.keys() - checkpoint.missing():
            if name.endswith(".safetensors"):
                with _explained(model), safetensors.safe_open(checkpoint.folder / name, "pt"):
                    pass


def load_network(
    model: Model, config: Any, vocabulary_size: int, emit: Emit, context: int = 2048
) -> Any:
    """The weights are placed so that a conversation of `context` tokens fits beside them."""
    # torch 2.13 prefers cuDNN's attention on Hopper and Blackwell. It builds a plan for each new
    # length of the keys, so at every step, and has corrupted output. vLLM 0.32 turns it off too.
    torch.backends.cuda.enable_cudnn_sdp(False)
    transformers.logging.disable_progress_bar()
    dtype = getattr(torch, str(model.identity["dtype"]))
    arguments = {"dtype": dtype, **_placement(model, context), **_quantization(model, dtype)}
    # Kernels round differently, so they are used only on request, which is part of the identity.
    arguments["use_kernels"] = False
    arguments |= model.options.engine_args
    if isinstance(limits := arguments.get("max_memory"), dict):
        arguments["max_memory"] = {int(k) if str(k).isdigit() else k: v for k, v in limits.items()}
    text_only = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or hasattr(
        config, "auto_map"
    )
    loader: Any = (
        transformers.AutoModelForCausalLM if text_only else transformers.AutoModelForImageTextToText
    )
    if is_reward_model(model):
        loader = transformers.AutoModelForSequenceClassification
    with _explained(model):
        network, report = loader.from_pretrained(
            weights.folder_to_load(model.checkpoints[0]),
            trust_remote_code=model.spec.trust_remote_code,
            output_loading_info=True,
            **arguments,
        )
        if missing := sorted(report["missing_keys"]):
            raise InputError(
                f"{model.name} lacks {wording.count(len(missing), 'weight')}, such as "
                f"{missing[0]}, which would be random. Save or download the checkpoint again."
            )
        if scales := [key for key in report["unexpected_keys"] if "weight_scale" in key]:
            raise InputError(
                f"{model.name} is quantized in a way that transformers does not apply (it would "
                f"ignore {min(scales)}). Run it on vLLM, with the vllm: prefix."
            )
        if is_offloaded(network):
            advice = sizing.way_to_shrink(model)
            emit(Notice(f"{model.name} overflows the GPU and will be slow. {advice}", True))
        if len(model.checkpoints) > 1:
            network = with_adapter(network, model, vocabulary_size)
    return network.eval()


def is_offloaded(network: Any) -> bool:
    """Whether some layers did not fit, and are in RAM or on disk instead."""
    devices = set(getattr(network, "hf_device_map", {}).values())
    return len(devices) > 1 and bool(devices & {"cpu", "disk"})


def _placement(model: Model, context: int) -> dict[str, Any]:
    device = choose_device(model.options)
    if device != "cuda":
        return {"device_map": {"": device}}
    indexes = model.options.gpus or range(torch.cuda.device_count())
    free = {index: torch.cuda.mem_get_info(index)[0] for index in indexes}
    limits = sizing.gpu_limits(model, context, free)
    if isinstance(limits, int):
        return {"device_map": {"": limits}}
    size, _ = sizing.weights_and_cache(model, context)
    if size > sum(limits.values()) and not sizing.can_offload(model):
        raise _does_not_fit(model)
    return {"device_map": "auto", "max_memory": {**limits, "cpu": hardware.free_memory()}}


def _quantization(model: Model, dtype: torch.dtype) -> dict[str, Any]:
    checkpoint = model.checkpoints[0]
    if quantized.needs_a_kernel(checkpoint) and quantized.is_unpacked(model.spec, checkpoint):
        is_mxfp4 = quantized.method_of(checkpoint) == "mxfp4"
        kind = transformers.Mxfp4Config if is_mxfp4 else transformers.FineGrainedFP8Config
        return {"quantization_config": kind(dequantize=True)}
    if model.options.quantization is None:
        return {}
    settings = (
        {"load_in_8bit": True}
        if model.options.quantization == "int8"
        else {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_compute_dtype": dtype}
    )
    return {"quantization_config": transformers.BitsAndBytesConfig(**settings)}


@contextmanager
def _explained(model: Model) -> Iterator[None]:
    with explained(model):
        try:
            yield
        except (torch.OutOfMemoryError, MemoryError):
            raise _does_not_fit(model) from None


def _does_not_fit(model: Model) -> LocalbenchError:
    advice = sizing.way_to_shrink(model)
    return LocalbenchError(f"{model.name} does not fit in the free memory. {advice}")
