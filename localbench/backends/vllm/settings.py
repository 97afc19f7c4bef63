"""How vLLM is started: its environment and arguments, sized to the job and the machine."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from localbench import wording
from localbench.backends.vllm import adapters
from localbench.backends.vllm.options import arguments
from localbench.backends.vllm.reading import MOST_LOGPROBS
from localbench.errors import LocalbenchError
from localbench.models import hardware, weights
from localbench.models.model import Model

_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
_LEAST_CACHE_ON_A_CPU = 2_500_000_000
# GPU memory that is left free, for the CUDA contexts of vLLM's processes and for a desktop.
_HEADROOM = 1_000_000_000
_GPU_MEMORY = """
import json, torch
print(json.dumps([torch.cuda.mem_get_info(n) for n in range(torch.cuda.device_count())]))
"""


def default_environment() -> dict[str, str]:
    defaults = {
        "VLLM_NO_USAGE_STATS": "1",
        # Otherwise a model that overflows its dtype writes junk, which would be graded.
        "VLLM_RAISE_ON_LOGIT_NANS": "1",
        # Its processes talk over sockets, which would listen on every interface.
        "VLLM_HOST_IP": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "NCCL_SOCKET_IFNAME": "lo",
    }
    if hardware.physical_cores() <= 4:
        defaults["VLLM_CPU_NUM_OF_RESERVED_CPU"] = "0"
    # Otherwise vLLM pins a thread to each core, whatever this variable or a container allows.
    if "OMP_NUM_THREADS" in os.environ:
        defaults["VLLM_CPU_OMP_THREADS_BIND"] = "nobind"
    return defaults


def prepare_environment(model: Model) -> None:
    """Must be called before vLLM is imported."""
    for name, value in default_environment().items():
        os.environ.setdefault(name, value)
    # A forked process would hold our pipes open, so the parent would not notice our exit.
    os.environ["VLLM_WORKER_MULTIPROC_METHOD"] = "spawn"
    # vLLM compiles kernels with tools from its own environment, which is not activated.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    if gpus := model.options.gpus:
        show_only(gpus)


def show_only(gpus: Sequence[int]) -> None:
    """Hide all other GPUs. The indexes count the GPUs that are visible now."""
    import torch

    # On ROCm the variable of HIP comes first, and vLLM 0.36 refuses to start if the two differ.
    variables = ["HIP_VISIBLE_DEVICES"] * bool(torch.version.hip) + ["CUDA_VISIBLE_DEVICES"]
    visible = next(filter(None, map(os.environ.get, variables)), None)
    names = [visible.split(",")[index] if visible else str(index) for index in gpus]
    os.environ.update(dict.fromkeys(variables, ",".join(names)))


def model_arguments(model: Model) -> dict[str, Any]:
    found = {
        "model": str(adapters.folder(model)),
        "tokenizer": str(next(x for x in model.checkpoints if x.has_tokenizer).folder),
        "dtype": model.identity["dtype"],
        "trust_remote_code": model.spec.trust_remote_code,
        "generation_config": "vllm",
        "language_model_only": True,
        "max_num_seqs": model.parallel,
        "max_logprobs": MOST_LOGPROBS,
        "disable_log_stats": True,
        "worker_extension_cls": "localbench.backends.vllm.internals.WorkerExtension",
    }
    if lora := adapters.lora(model):
        rank = lora.settings("adapter_config.json").get("r", 8)
        largest = next((allowed for allowed in _LORA_RANKS if allowed >= rank), rank)
        found |= {"enable_lora": True, "max_lora_rank": largest}
    return found


def for_cpu(model: Model, cache_per_token: int, context: int) -> dict[str, Any]:
    """Arguments for a CPU. By default vLLM takes nearly all the RAM, and compiles for minutes."""
    size = weights_size(model)
    spare = hardware.free_memory() - size
    if spare < cache_per_token * context:
        raise too_large(model, hardware.free_memory())
    useful = min(spare // 2, max(_LEAST_CACHE_ON_A_CPU, size))
    # vLLM keeps a block back, and rounds each conversation up to whole ones.
    one = cache_per_token * (context + 512)
    return {
        "enforce_eager": True,
        "kv_cache_memory_bytes": int(max(one, min(useful, one * model.parallel))),
    }


def for_gpus(
    model: Model, memory: Sequence[Sequence[int]], heads: int, key_heads: int
) -> tuple[list[int], dict[str, Any]]:
    """The fewest GPUs that hold the model, and the arguments for them.

    `memory` has the free and the total bytes of each GPU.
    """
    given, size = arguments(model.spec), weights_size(model)
    roomiest = sorted(range(len(memory)), key=lambda index: -memory[index][0])
    stages = given.get("pipeline_parallel_size", 1)

    def room(width: int) -> int:
        chosen = roomiest[: width * stages]
        return len(chosen) * (memory[chosen[-1]][0] - _HEADROOM)

    widths = [
        n
        for n in range(1, max(1, len(memory) // stages) + 1)
        if heads % n == 0 and (key_heads % n == 0 or n % key_heads == 0)
    ]
    roomy = next((n for n in widths if size < 0.8 * room(n)), max(widths, key=room))
    width = given.get("tensor_parallel_size") or (widths[-1] if model.options.gpus else roomy)
    # These two make the weights on the GPU smaller than the files.
    if size > room(width) and not {"cpu_offload_gb", "quantization"} & given.keys():
        raise too_large(model, max(0, room(width)))
    gpus = roomiest if "data_parallel_size" in given else roomiest[: width * stages]
    share = min((memory[index][0] - _HEADROOM) / memory[index][1] for index in gpus)
    return gpus, {
        "tensor_parallel_size": width,
        "gpu_memory_utilization": round(min(share, 0.92), 3),
    }


def gpu_memory() -> list[list[int]]:
    """Asked in a short-lived process, because asking creates a CUDA context on every GPU."""
    output = subprocess.check_output([sys.executable, "-c", _GPU_MEMORY], text=True)
    return list(json.loads(output.splitlines()[-1]))


def weights_size(model: Model) -> float:
    return weights.size_at(model.checkpoints[0], str(model.identity["dtype"]))


def too_large(model: Model, free: int) -> LocalbenchError:
    return LocalbenchError(
        f"{model.name} needs about {wording.size(weights_size(model))} for its weights, and more "
        f"for its cache, and vLLM has {wording.size(free)}. Use a smaller or a quantized "
        "checkpoint (AWQ, GPTQ, FP8), or a level of llama.cpp, such as :Q4_K_M."
    )
