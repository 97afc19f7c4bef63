"""Every use of vLLM's private attributes, for two things that it has no public call for.

They are the size of the reserved KV cache, and whether a LoRA adapter matched any layer. Each
function returns None if the attributes have changed. Checked against vLLM 0.32 and 0.36.
"""

import traceback
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch

from localbench.backends import threads


@dataclass(frozen=True)
class MemoryUse:
    """Sums over all workers. vLLM reserves a cache for whole batches, and one chat needs little."""

    unused_cache: int
    # The most bytes that tensors took on the GPUs, without the unused cache. None on other devices.
    on_gpus: int | None


async def reset_gpu_peak(llm: Any) -> None:
    with suppress(Exception):
        await llm.collective_rpc("localbench_reset_peak")


async def memory_use(llm: Any, context: int) -> MemoryUse | None:
    """For one chat of `context` tokens."""
    try:
        caches, others = zip(*await llm.collective_rpc("localbench_memory"), strict=True)
        tokens = llm.vllm_config.cache_config.kv_cache_size_tokens
    except Exception:
        traceback.print_exc()
        return None
    used = int(sum(caches) * min(1, context / tokens)) if tokens else 0
    if None in others:
        return MemoryUse(sum(caches) - used, None)
    # Nothing is left for the weights if a release keeps its cache somewhere new.
    return MemoryUse(sum(caches) - used, sum(others) + used) if min(others) > 0 else None


async def adapted_layers(llm: Any, adapter_id: int) -> int | None:
    counts = await llm.collective_rpc("localbench_adapted_layers", args=(adapter_id,))
    return None if None in counts else sum(counts)


class WorkerExtension:
    """vLLM adds these methods to each worker. They never raise, which could end the engine."""

    model_runner: Any
    device: torch.device

    def localbench_share_cores(self) -> None:
        with suppress(Exception):
            threads.spin_only_on_free_cores(torch.get_num_threads())

    def localbench_reset_peak(self) -> None:
        with suppress(Exception):
            if self.device.type == "cuda":
                torch.cuda.reset_peak_memory_stats(self.device)

    def localbench_memory(self) -> tuple[int, int | None] | None:
        """The bytes of the KV cache, and the peak of all other tensors if they are on a GPU."""
        try:
            peak = torch.cuda.max_memory_allocated(self.device) if self.device.type == "cuda" else 0
            # Since 0.34 a GPU's cache is mapped by the driver, so torch's peak leaves it out.
            if (mapped := getattr(self.model_runner, "extensible_kv_cache", None)) is not None:
                return mapped.physical_bytes, peak
            layers = [x if isinstance(x, list) else [x] for x in self.model_runner.kv_caches]
            storages = [tensor.untyped_storage() for layer in layers for tensor in layer]
            # Layers can share one buffer.
            cache = sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())
            return cache, peak - cache if peak else None
        except Exception:
            traceback.print_exc()
            return None

    def localbench_adapted_layers(self, adapter_id: int) -> int | None:
        try:
            manager = self.model_runner.lora_manager._adapter_manager
            adapter = manager.get_adapter(adapter_id)
            return sum(bool(adapter.get_lora(name)) for name in manager.modules)
        except Exception:
            traceback.print_exc()
            return None
