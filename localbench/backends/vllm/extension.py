"""Methods that vLLM adds to each of its workers, for what its engine does not report."""

from typing import Any

import torch


class Extension:
    model_runner: Any
    device: torch.device

    def localbench_reset_peak(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(self.device)

    def localbench_memory(self) -> tuple[int, int]:
        """The bytes of the reserved cache, and the most that tensors held on the GPU."""
        layers = self.model_runner.kv_caches
        tensors = [x for layer in layers for x in (layer if isinstance(layer, list) else [layer])]
        storages = {x.untyped_storage().data_ptr(): x.untyped_storage().nbytes() for x in tensors}
        peak = torch.cuda.max_memory_allocated(self.device) if self.device.type == "cuda" else 0
        return sum(storages.values()), peak

    def localbench_adapted_layers(self, number: int) -> int:
        manager = self.model_runner.lora_manager._adapter_manager
        adapter = manager.get_adapter(number)
        return sum(bool(manager._get_lora_layer_weights(adapter, x)) for x in manager.modules)
