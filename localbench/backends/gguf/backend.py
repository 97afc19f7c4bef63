"""The llama.cpp backend."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from localbench import wording
from localbench.backends import install
from localbench.backends.calls.published import checkpoint_templates, gguf_templates
from localbench.backends.gguf import arguments, building, library, reading
from localbench.backends.gguf.library import llama_cpp
from localbench.backends.gguf.scheduler import Scheduler
from localbench.backends.gguf.tokens import Tokenization
from localbench.backends.local import LocalBackend
from localbench.backends.logprobs import TokenLogprobs, from_logits
from localbench.backends.overflow import LARGER_OPTION
from localbench.backends.probe import PROBE_CONTEXT
from localbench.backends.protocol import Probe, Request, Setup
from localbench.backends.rows import Row, Vocabulary
from localbench.backends.stepping import Stepper
from localbench.backends.templates import ChatTemplate
from localbench.errors import InputError, LocalbenchError
from localbench.events import Emit, Notice
from localbench.models import gguf_files, gguf_header, hardware, levels, weights
from localbench.models.model import Model
from localbench.sizing import shapes
from localbench.sizing.placement import HEADROOM, Placement, Room, for_batches, place

# ggml's AMX kernels are used only for two tokens or more, and its repacked GEMM for four.
_TRIAL_TOKENS = 4


class LlamaCppBackend(LocalBackend):
    def __init__(self, model: Model, emit: Emit) -> None:
        self._model, self._emit = model, emit
        self._arguments: dict[str, Any] = arguments.of(model.options)
        self._build = building.BuiltFile(model) if "converter" in model.identity else None
        self._threads = library.Threads(self._arguments)
        self._limit = 0
        self._context: library.Context | None = None
        self._reader: reading.Reader | None = None
        self._stepper = Stepper(lambda rows: self._scheduler.step(rows))

    async def check(self, labels: Sequence[str]) -> None:
        model, build = self._model, self._build
        downloaded = not model.download_size()
        if build and not build.path.exists():
            build.check()
            if not downloaded:
                return
            build.run(self._emit)
        elif not (build or downloaded):
            if (size := model.checkpoints[0].weights_size()) > self._free_memory():
                raise self._too_large(size)
            return
        self._place(PROBE_CONTEXT)
        self.label_tokens(labels)

    async def load(self, expected: Sequence[Request]) -> Setup:
        shape, given = self._shape, self._model.options.context
        wanted = given or max(self.context_for(expected), PROBE_CONTEXT)
        self._placement = found = self._place(min(wanted, shape.context))
        self._free_before = sum(gpu.free_memory() for gpu in self._gpus)
        extra_kernels = bool(self._arguments.get("use_extra_bufts", True))
        self._network = library.Network(
            self._paths,
            layers=dict(zip(self._gpus, found.split, strict=True)),
            cpu_experts=found.cpu_experts,
            extra_kernels=extra_kernels,
        )
        self._limit = min(given or shape.context, shape.context)
        self._try_kernels()
        self._open(PROBE_CONTEXT, 1)
        self._report()
        return {
            "versions": f"llama-cpp-python {llama_cpp.__version__}",
            "device": ", ".join(gpu.name for gpu in self._used_gpus) or "cpu",
            "gpu_layers": f"{found.gpu_layers} of {found.layers}",
            **({"placement": str(found)} if found.gpu_layers else {}),
            "hardware": str(hardware.detect()),
            "disk_size": sum(path.stat().st_size for path in self._paths),
            "bits_per_weight": levels.bits_per_weight(self._header),
            "fallback_share": levels.fallback_share(
                self._header, gguf_files.level_of(self._paths[0].name)
            ),
            "template": self.template.source,
            **({} if extra_kernels else {"use_extra_bufts": "off"}),
        }

    async def probe(self) -> Probe:
        found = await super().probe()
        used = self._free_before - sum(gpu.free_memory() for gpu in self._gpus)
        return replace(
            found,
            gpu_memory=used if self._placement.gpu_layers and used > 0 else None,
            partly_on_cpu=self._placement.offloaded,
        )

    async def finish(self, row: Row) -> None:
        # The large cache is made only now, so that the probe does not measure its memory.
        if not row.is_probe and not self._batching:
            self._open_for_batches()
        await self._stepper.finish(row)

    async def read(
        self, prompt: list[int], answer: list[int], wanted: int | TokenLogprobs
    ) -> TokenLogprobs:
        if not self._reader:
            sequences = 1 if self._network.can_rewind else 2
            self._reader = reading.Reader(self._open(self._least_cells, sequences, reading.OUTPUTS))
        return from_logits(
            answer, self._reader.logits(prompt + answer[:-1], len(prompt) - 1), wanted
        )

    async def close(self) -> None:
        """Nothing to do: the process ends, which frees the model."""

    @property
    def template(self) -> ChatTemplate:
        return self._tokenization.template

    @property
    def vocabulary(self) -> Vocabulary:
        limit = min(self._placement.cells, self._limit)
        found = self._tokenization.vocabulary(limit)
        return replace(found, remedy=LARGER_OPTION) if limit < self._shape.context else found

    def vocabulary_for(self, context: int) -> Vocabulary:
        return self._tokenization.vocabulary(context)

    def _try_kernels(self) -> None:
        """Decode a few tokens, so that a faulty build crashes before it has taken any request."""
        context = self._open(PROBE_CONTEXT, 1, _TRIAL_TOKENS)
        positions = range(min(_TRIAL_TOKENS, context.micro_batch))
        context.decode([(0, position, 0, True) for position in positions])

    def _open(self, cells: int, sequences: int, outputs: int = 0) -> library.Context:
        """Replace the context with an empty one."""
        if self._context:
            self._context.close()
            self._context = None
        self._batching, self._reader = False, None
        full = self._placement.full_windows
        try:
            self._context = library.Context(
                self._network,
                cells,
                sequences,
                self._arguments,
                outputs,
                full_windows=full,
                threads=self._threads,
            )
        except MemoryError as error:
            raise LocalbenchError(
                f"llama.cpp cannot make a context of {cells:,} tokens for {self._model.name}: "
                f"{error}. Lower --max-tokens, use a smaller level, or check engine_args."
            ) from None
        self._scheduler = Scheduler(self._context, self._emit)
        return self._context

    def _open_for_batches(self) -> None:
        """The placement is an estimate, so a cache that fails or fills the GPU is halved."""
        while True:
            found = self._placement
            last_try = found.cells <= self._least_cells and not found.full_windows
            try:
                self._open(found.cells, found.sequences)
                free = [gpu.free_memory() for gpu in self._used_gpus]
                if last_try or min(free, default=HEADROOM) >= HEADROOM / 2:
                    break
            except LocalbenchError:
                if last_try:
                    raise
            cells, sequences = max(self._least_cells, found.cells // 2), -(-found.sequences // 2)
            self._placement = replace(found, cells=cells, sequences=sequences, full_windows=False)
        self._batching = True

    def _place(self, context: int) -> Placement:
        shape, gpus, choices = self._shape, self._gpus, arguments.choices(self._model.options)
        arguments.check_cache(self._model.spec, self._header)
        free = [gpu.free_memory() for gpu in gpus]
        room = Room(hardware.free_memory(), free, any(gpu.shared for gpu in gpus))
        parallel = min(self._model.parallel, llama_cpp.llama_max_parallel_sequences())
        size = sum(self._header.tensors.values())
        one = place(shape, size, context, room, choices)
        if one.fit == "does not fit":
            raise self._too_large(sum(use.total for use in (one.ram, *one.gpus)))
        found = for_batches(one, shape, size, room, choices, parallel)
        cells = self._arguments.get("n_ctx") or found.cells
        if "rope_factors_long.weight" in self._header.tensors:
            cells = min(cells, shape.context)
        self._least_cells = min(context, cells)
        return replace(found, cells=cells)

    @property
    def _used_gpus(self) -> list[library.Device]:
        return [
            gpu for gpu, layers in zip(self._gpus, self._placement.split, strict=True) if layers
        ]

    def _free_memory(self) -> int:
        return hardware.free_memory() + sum(x.free_memory() for x in self._gpus if not x.shared)

    def _too_large(self, need: int) -> LocalbenchError:
        return LocalbenchError(
            f"{self._model.name} needs about {wording.size(need)} of memory, and "
            f"{wording.size(self._free_memory())} is free{' with the GPU' * bool(self._gpus)}. "
            "Use a smaller level or model, lower --max-tokens, or close other programs."
        )

    def _report(self) -> None:
        if not self._gpus:
            return
        found, names = self._placement, ", ".join(gpu.name for gpu in self._used_gpus)
        text = f"{self._model.name} is loaded: {found}" + (f" ({names})." if names else ".")
        chosen = {"n_gpu_layers", "n_cpu_moe"} & self._arguments.keys()
        slow = found.gpu_layers < found.layers and not chosen
        advice = " Layers in RAM are much slower; a smaller level, or kv_cache=q8_0, may fit."
        self._emit(Notice(text + advice * slow, warning=slow))

    @cached_property
    def _gpus(self) -> list[library.Device]:
        options = self._model.options
        found = [] if options.device == "cpu" else library.gpus()
        if (options.device not in ("auto", "cpu") and not found) or (
            options.gpus and max(options.gpus) >= len(found)
        ):
            raise InputError(
                f"llama.cpp sees {wording.count(len(found), 'GPU')}, and the options of "
                f"{self._model.name} ask for one that it does not see. GPUs are counted from 0; "
                f"for a build that uses them, run `{install.llama_cpp()}`."
            )
        return [found[index] for index in sorted(options.gpus)] or found

    @cached_property
    def _paths(self) -> list[Path]:
        files = self._model.checkpoints[0]
        return [self._build.path] if self._build else [files.folder / x for x in files.sizes]

    @cached_property
    def _header(self) -> gguf_header.Header:
        if self._build:
            return gguf_header.read_file(self._build.path)
        return gguf_files.read_header(self._model.checkpoints[0])

    @cached_property
    def _shape(self) -> shapes.ModelShape:
        header, name = self._header, self._model.name
        kind = header.metadata.get("general.type", "model")
        if (
            kind != "model"
            or not header.tensors
            or not header.of_architecture("block_count")
            or header.of_architecture("attention.causal", True) is False
            or header.of_architecture("decoder_start_token_id", None) is not None
        ):
            what = header.metadata.get("general.architecture") if kind == "model" else kind
            raise InputError(
                f"{name} is a GGUF file of the kind '{what}', and not a model that continues "
                "text. Give a chat model's own file."
            )
        shape = shapes.of_header(header)
        # Past this length LongRoPE changes its frequencies, for every sequence in the cache.
        if "rope_factors_long.weight" in header.tensors:
            original = header.of_architecture("rope.scaling.original_context_length")
            shape = replace(shape, context=original or shape.context)
        stretched = {"rope_freq_scale", "rope_scaling_type"} & self._arguments.keys()
        given = self._model.options.context
        return replace(shape, context=given) if stretched and given else shape

    @cached_property
    def _tokenization(self) -> Tokenization:
        model = self._model
        if self._build:
            stops = weights.stop_tokens(model.checkpoints)
            return Tokenization(self._paths, *checkpoint_templates(model), stops, adds_bos=False)
        found = gguf_templates(model, self._header.metadata)
        return Tokenization(self._paths, *found, (), adds_bos=True)
