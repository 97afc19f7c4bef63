"""The vLLM backend. It gives vLLM tokens, so prompts are those of the other engines.

It runs on vLLM 0.32 in the tests, and every call is checked against the source of 0.36.
"""

import itertools
import math
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import vllm
from vllm.config import LoadConfig, VllmConfig
from vllm.inputs import tokens_input
from vllm.lora.request import LoRARequest
from vllm.platforms import current_platform
from vllm.sampling_params import RequestOutputKind

from localbench import wording
from localbench.backends.logprobs import TokenLogprobs
from localbench.backends.probe import PROBE_CONTEXT
from localbench.backends.protocol import Probe, Request, Setup
from localbench.backends.rows import Row, Vocabulary
from localbench.backends.tokenization import CheckpointBackend
from localbench.backends.vllm import adapters, internals, options, settings
from localbench.backends.vllm.installation import TESTED_VERSIONS
from localbench.backends.vllm.reading import Reader
from localbench.errors import (
    EngineError,
    InputError,
    LocalbenchError,
    TooLongError,
    TurnError,
    suggest,
)
from localbench.events import Emit, Notice, Tokens
from localbench.models import hardware, weights
from localbench.models.checkpoint import Checkpoint
from localbench.models.model import Model

_SECONDS_BETWEEN_EVENTS = 0.2
_RECURRENT_SEQUENCES = 32
_ADAPTER_ID = 1
_IF_LOADING_FAILS = "Check the checkpoint and engine_args, or try the hf: prefix."


class VllmBackend(CheckpointBackend):
    # vLLM skips its prefix cache when it gives a prompt's logprobs.
    keeps_last_text = False

    def __init__(self, model: Model, emit: Emit) -> None:
        super().__init__(model, emit)
        self._on_cpu = current_platform.device_type == "cpu"
        self._llm: Any = None
        self._lora = None
        self._numbers = itertools.count()
        self._unreported, self._reported_at = Tokens(0, 0), 0.0

    async def check(self, labels: Sequence[str]) -> None:
        model, given = self._model, options.arguments(self._model.spec)
        known = [field.name for field in fields(vllm.AsyncEngineArgs)]
        if unknown := min(given.keys() - set(known), default=None):
            raise InputError(
                f"{model.name}: vLLM takes no '{unknown}' in engine_args. "
                + (suggest(unknown, known) or "They are the flags of `vllm serve`.")
            )
        self.vocabulary_for(PROBE_CONTEXT)
        self.label_tokens(labels)
        with _failing_with(_IF_LOADING_FAILS):
            self._placement(PROBE_CONTEXT)
        self._check_quantization()

    async def load(self, expected: Sequence[Request]) -> Setup:
        model, config = self._model, self._config
        wanted = model.options.context or max(self.context_for(expected), PROBE_CONTEXT)
        context = min(wanted, config.max_model_len)
        gpus, placement = self._placement(context)
        if gpus:
            settings.show_only(gpus)
        arguments = {
            **settings.model_arguments(model),
            **placement,
            "max_model_len": context,
            **options.arguments(model.spec),
        }
        with _failing_with(_IF_LOADING_FAILS):
            self._llm = vllm.AsyncLLMEngine.from_engine_args(vllm.AsyncEngineArgs(**arguments))
            if self._on_cpu:
                await self._llm.collective_rpc("localbench_share_cores")
            if lora := adapters.lora(model):
                await self._add_adapter(lora)
        context = self._llm.model_config.max_model_len
        self._vocabulary = self.vocabulary_for(context)
        if context < config.max_model_len:
            remedy = "ask for more with the context option"
            self._vocabulary = replace(self._vocabulary, remedy=remedy)
        workers = self._llm.vllm_config.parallel_config.world_size
        packages = [f"{x} {hardware.installed_version(x)}" for x in ("torch", "transformers")]
        return {
            "versions": ", ".join([f"vllm {vllm.__version__}", *packages]),
            "device": current_platform.device_type + (f" x {workers}" if workers > 1 else ""),
            "context": context,
            "hardware": str(hardware.detect()),
            "template": self.template.source,
        }

    async def finish(self, row: Row) -> None:
        with _failing_with("Finished work is stored, and running again continues from it."):
            while not row.done:
                # These tokens close the reasoning. The prefix cache makes the restart cheap.
                if row.forcing:
                    row.accept(-1)
                else:
                    await self._stream(row)

    async def read(
        self, prompt: list[int], answer: list[int], wanted: int | TokenLogprobs
    ) -> TokenLogprobs:
        if len(prompt + answer) >= self._vocabulary.context:
            raise TooLongError("the conversation does not fit the context")
        reader = Reader.of(hardware.version_tuple(vllm.__version__), self._llm)
        with _failing_with("Leave the divergence out with --no-divergence, or use the hf: prefix."):
            sampling = vllm.SamplingParams(
                max_tokens=1,
                temperature=0,
                detokenize=False,
                **reader.arguments(len(prompt), wanted),
            )
            asked = (tokens_input(prompt + answer), sampling, str(next(self._numbers)))
            outputs = [x async for x in self._llm.generate(*asked, lora_request=self._lora)]
        return reader.result(answer, outputs[-1], wanted)

    async def probe(self) -> Probe:
        await internals.reset_gpu_peak(self._llm)
        found = await super().probe()
        if not (memory := await internals.memory_use(self._llm, PROBE_CONTEXT)):
            outcome = "includes vLLM's whole cache" if self._on_cpu else "was not measured"
            text = f"The memory of {self._model.name} {outcome}. {_version_advice()}"
            self._emit(Notice(text, warning=True))
            return found
        if self._on_cpu:
            return replace(found, reserved_ram=memory.unused_cache)
        return replace(found, gpu_memory=memory.on_gpus)

    async def close(self) -> None:
        if self._llm:
            self._llm.shutdown()

    @property
    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    def _check_quantization(self) -> None:
        """vLLM itself finds these faults only when it starts, which is after the download."""
        try:
            VllmConfig.get_quantization_config(self._config, LoadConfig())
        except Exception as error:
            # Any other error may be for want of the weights. If it is not, loading reports it.
            if isinstance(error, ImportError) or "is not supported for" in str(error):
                raise InputError(
                    f"vLLM cannot run {self._model.name} here: {wording.one_line(error)}. Try the "
                    "hf: prefix, or a build for llama.cpp, such as :Q4_K_M."
                ) from None

    async def _add_adapter(self, adapter: Checkpoint) -> None:
        self._lora = LoRARequest("adapter", _ADAPTER_ID, str(adapter.folder))
        await self._llm.add_lora(self._lora)
        # If no layer's name matches, vLLM silently runs the base model.
        layers = await internals.adapted_layers(self._llm, _ADAPTER_ID)
        if layers is None:
            raise LocalbenchError(
                f"localbench cannot check that vLLM applies {adapter.origin}. "
                f"{_version_advice()} Or run it on transformers, with the hf: prefix."
            )
        if not layers:
            raise InputError(
                f"No layer of {adapter.origin} has a name that vLLM's model has, so it would "
                "change nothing. Run it on transformers, with the hf: prefix, or merge it."
            )

    async def _stream(self, row: Row) -> None:
        """Generate until the row is done, or its reasoning has to be closed."""
        prompt, number = tokens_input(list(row.tokens)), str(next(self._numbers))
        outputs = self._llm.generate(prompt, self._sampling(row), number, lora_request=self._lora)
        async with aclosing(outputs):
            async for output in outputs:
                written = output.outputs[0]
                if row.cached is None:
                    row.cached = output.num_cached_tokens or 0
                    self._count(read=row.prompt_length - row.cached)
                if written.finish_reason not in (None, "stop", "length"):
                    row.fail(TurnError(f"vLLM ended the request ({written.finish_reason})"))
                elif row.labels and written.logprobs:
                    _read_labels(row, written.logprobs[0])
                for token in written.token_ids:
                    if not (row.done or row.forcing):
                        row.accept(token)
                        self._count(written=1)
                if (row.done or row.forcing) and not output.finished:
                    return

    def _sampling(self, row: Row) -> Any:
        if row.labels:
            # Not `prompt_logprobs`, which would keep vLLM from reading its prefix cache.
            asked = {"temperature": 0, "max_tokens": 1, "logprob_token_ids": list(row.labels)}
        else:
            request, room = row.request, self._vocabulary.context - len(row.tokens)
            asked = {k: v for k, v in vars(request.sampling).items() if v is not None}
            wanted = room if row.has_reasoning_budget else request.max_tokens
            asked["max_tokens"] = min(room, wanted)
            asked["seed"] = row.random.getrandbits(63)
        return vllm.SamplingParams(
            **asked,
            ignore_eos=True,
            stop_token_ids=list(row.stop_tokens),
            detokenize=False,
            output_kind=RequestOutputKind.DELTA,
        )

    def _count(self, read: int = 0, written: int = 0) -> None:
        self._unreported = Tokens(self._unreported.read + read, self._unreported.written + written)
        if (now := time.monotonic()) - self._reported_at > _SECONDS_BETWEEN_EVENTS:
            self._emit(self._unreported)
            self._unreported, self._reported_at = Tokens(0, 0), now

    def _placement(self, context: int) -> tuple[list[int], dict[str, Any]]:
        model, config = self._model, self._config
        key_heads = config.get_total_num_kv_heads()
        if self._on_cpu:
            values = 2 * config.get_total_num_hidden_layers() * key_heads * config.get_head_size()
            return [], settings.for_cpu(model, values * config.dtype.itemsize, context)
        if not self._gpu_memory:
            return [], {}
        heads = getattr(config.hf_text_config, "num_attention_heads", 1)
        gpus, arguments = settings.for_gpus(model, self._gpu_memory, heads, key_heads or 1)
        # Each sequence of such a model needs a block of its own, or vLLM does not start.
        if (config.is_hybrid or config.is_attention_free) and not model.options.parallel:
            arguments["max_num_seqs"] = _RECURRENT_SEQUENCES
        return gpus, arguments

    @cached_property
    def _gpu_memory(self) -> list[list[int]]:
        return settings.gpu_memory()

    @cached_property
    def _config(self) -> Any:
        """vLLM's `ModelConfig`, which has the model's longest context."""
        arguments = settings.model_arguments(self._model) | options.arguments(self._model.spec)
        with _failing_with(_IF_LOADING_FAILS):
            try:
                return vllm.AsyncEngineArgs(**arguments).create_model_config()
            except Exception as error:
                if "trust_remote_code" in str(error):
                    raise weights.untrusted_code(self._model.name) from None
                raise


def _read_labels(row: Row, logprobs: dict[int, Any]) -> None:
    row.probabilities = [math.exp(logprobs[label].logprob) for label in row.labels]
    row.done = True
    if any(map(math.isnan, row.probabilities)):
        row.fail(TurnError("the model's output is not a number; try another dtype"))


def _version_advice() -> str:
    return f"The interface of vLLM {vllm.__version__} may have changed; {TESTED_VERSIONS}"


@contextmanager
def _failing_with(remedy: str) -> Iterator[None]:
    """The cause is usually in another of vLLM's processes, so the parent reads it from the log."""
    try:
        yield
    except LocalbenchError:
        raise
    except Exception as error:
        traceback.print_exc()
        if isinstance(error, AttributeError | TypeError | ImportError):
            remedy += f" {_version_advice()}"
        raise EngineError(remedy) from None
