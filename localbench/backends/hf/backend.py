"""The transformers backend."""

import gc
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch

from localbench.backends import threads
from localbench.backends.hf import environment, loading, runners, sizing
from localbench.backends.hf.adapters import adapted, with_adapter
from localbench.backends.hf.batcher import Batcher, Runner
from localbench.backends.hf.memory import return_freed_memory
from localbench.backends.hf.onednn import pack_linear_layers
from localbench.backends.hf.packed import PackedRunner
from localbench.backends.hf.padded import PaddedRunner
from localbench.backends.hf.reading import Reader
from localbench.backends.logprobs import TokenLogprobs, from_logits
from localbench.backends.overflow import LARGER_OPTION
from localbench.backends.protocol import Probe, Request, Setup
from localbench.backends.rows import Row, Vocabulary
from localbench.backends.stepping import Stepper
from localbench.backends.tokenization import CheckpointBackend
from localbench.errors import TurnError
from localbench.events import Emit, Tokens
from localbench.models import hardware
from localbench.models.model import Model


class TransformersBackend(CheckpointBackend):
    def __init__(self, model: Model, emit: Emit) -> None:
        super().__init__(model, emit)
        threads.spin_only_on_free_cores(torch.get_num_threads())
        self._keeps_base = False
        self._base: Any = None
        self._reader: Reader | None = None
        # Undoes all that belongs to the current model, and not to its base.
        self._loaded = ExitStack()

    async def switch(self, model: Model) -> bool:
        """Become another adapter of the same base, or the bare base. `load` is called again."""
        self._loaded.close()
        self._reader = None
        for name in ("tokenizer", "template", "vocabulary", "_network", "_runner", "_stepper"):
            vars(self).pop(name, None)
        gc.collect()
        self._model, self._keeps_base = model, True
        return True

    async def check(self, labels: Sequence[str]) -> None:
        _ = self.vocabulary
        self.label_tokens(labels)
        loading.require_memory(self._model)
        loading.require_whole_files(self._model)

    async def load(self, expected: Sequence[Request]) -> Setup:
        model = self._model
        network = self._load_network(self.context_for(expected))
        packed = runners.can_pack(network, model)
        self._network = network
        self._runner: Runner = PackedRunner(network) if packed else PaddedRunner(network)
        self._loaded.callback(self._runner.reset)
        if packed:
            pack_linear_layers(network)
        return_freed_memory()
        batcher = Batcher(self._runner, model.parallel, self._emit)
        self._stepper = Stepper(batcher.step, gathers=not packed)
        packages = [
            name for name in (*environment.PACKAGES, "peft", "bitsandbytes") if name in sys.modules
        ]
        return {
            "versions": ", ".join(f"{x} {hardware.installed_version(x)}" for x in packages),
            "device": environment.choose_device(model.options),
            "hardware": str(hardware.detect()),
            "template": self.template.source,
            **runners.describe(network, model),
        }

    def _load_network(self, context: int) -> Any:
        model, size = self._model, len(self.tokenizer)
        if self._base is None:
            if not (self._keeps_base and _has_room_for_base(model)):
                return loading.load_network(model, self._config, size, self._emit, context)
            bare = replace(model, checkpoints=model.checkpoints[:1])
            network = loading.load_network(bare, self._config, size, self._emit, context)
            # PEFT dispatches an offloaded network anew, which would change the base.
            if loading.is_offloaded(network):
                return with_adapter(network, model, size) if model.checkpoints[1:] else network
            self._base = network
        return self._loaded.enter_context(adapted(self._base, model, size))

    async def finish(self, row: Row) -> None:
        self._reader = None  # the batch needs the memory of its cache
        await self._stepper.finish(row)

    async def read(
        self, prompt: list[int], answer: list[int], wanted: int | TokenLogprobs
    ) -> TokenLogprobs:
        self._reader = self._reader or Reader(self._network)
        self.keeps_last_text = self._reader.in_chunks
        try:
            with self._runner.paused():
                logits = self._reader.logits(prompt + answer[:-1], len(prompt) - 1)
                found = from_logits(answer, logits, wanted)
        except torch.OutOfMemoryError:
            raise TurnError("out of memory; lower --max-tokens") from None
        self._emit(Tokens(read=self._reader.computed, written=0))
        return found

    async def probe(self) -> Probe:
        device = environment.choose_device(self._model.options)
        gpus = range(torch.cuda.device_count() if device == "cuda" else 0)
        used = [gpu for gpu in gpus if torch.cuda.memory_allocated(gpu)]
        for gpu in used:
            torch.cuda.reset_peak_memory_stats(gpu)
        probe = replace(await super().probe(), partly_on_cpu=loading.is_offloaded(self._network))
        if device == "mps":
            return replace(probe, gpu_memory=torch.mps.driver_allocated_memory())
        return replace(probe, gpu_memory=sum(map(torch.cuda.max_memory_allocated, used)) or None)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        context = _context(self._config.get_text_config(), self._model.options.context)
        found = self.vocabulary_for(context)
        is_asked = context == self._model.options.context
        return replace(found, remedy=LARGER_OPTION) if is_asked else found

    @cached_property
    def _config(self) -> Any:
        return loading.load_config(self._model)


def _has_room_for_base(model: Model) -> bool:
    """In float32 an adapter is merged and the layers are packed, which copies the weights."""
    if model.identity["dtype"] != "float32":
        return True
    size, _ = sizing.weights_and_cache(model, 1)
    on_cpu = environment.choose_device(model.options) == "cpu"
    return on_cpu and 3 * size < hardware.free_memory()


def _context(config: Any, asked: int | None) -> int:
    limit = getattr(config, "max_position_embeddings", None)
    rope = getattr(config, "rope_parameters", None) or {}
    # Past this length LongRoPE changes the frequencies of the whole batch and of cached keys.
    if rope.get("rope_type") == "longrope":
        limit = rope.get("original_max_position_embeddings") or limit
    return min(filter(None, (limit, asked)), default=sys.maxsize)
