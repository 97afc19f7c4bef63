"""The transformers backend: requests become rows of a batch, and rows become replies."""

import asyncio
import sys
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import transformers

from localbench.backends.hf import engine, loading
from localbench.backends.hf.batcher import Batcher, Runner
from localbench.backends.hf.onednn import pack_linear_layers
from localbench.backends.hf.packed import ARCHITECTURES, PackedRunner
from localbench.backends.hf.padded import PaddedRunner
from localbench.backends.hf.rows import Row, Vocabulary
from localbench.backends.protocol import Reply, Request
from localbench.backends.reasoning import left_open, split_reasoning
from localbench.backends.templates import ChatTemplate
from localbench.errors import NoProbabilitiesError
from localbench.events import Emit
from localbench.models import hardware
from localbench.models.model import Model

# Requests come in bursts. Waiting for the rest of one lets a padded batch start full.
_GATHERING_SECONDS = 0.05


class TransformersBackend:
    def __init__(self, model: Model, emit: Emit) -> None:
        transformers.logging.disable_progress_bar()
        self._model, self._emit = model, emit
        self._batcher: Batcher
        self._waiting: dict[Row, asyncio.Future[None]] = {}
        self._loop: asyncio.Task[None] | None = None

    async def check(self, labels: Sequence[str]) -> None:
        _ = self._vocabulary
        self._label_tokens(labels)
        loading.require_memory(self._model)
        loading.require_whole_files(self._model)

    async def load(self) -> Mapping[str, str]:
        model = self._model
        network = loading.load_network(model, self._config, len(self._tokenizer), self._emit)
        runner: Runner
        own_attention = "attn_implementation" in model.options.engine_args
        built_in = type(network).__module__.startswith("transformers.models.")
        if network.config.model_type in ARCHITECTURES and built_in and not own_attention:
            runner = PackedRunner(network)
            pack_linear_layers(network)
        else:
            runner = PaddedRunner(network)
        self._batcher = Batcher(runner, model.parallel, self._emit)
        packages = [
            name for name in (*engine.PACKAGES, "peft", "bitsandbytes") if name in sys.modules
        ]
        return {
            "versions": ", ".join(f"{x} {hardware.installed_version(x)}" for x in packages),
            "device": engine.choose_device(model.options),
            "hardware": str(hardware.detect()),
            "template": self._template.source,
        }

    async def generate(self, request: Request) -> Reply:
        prompt = self._template.prompt(request)
        opened = None if request.prefill else left_open(prompt)
        row = Row(request, self._template.tokenize(prompt), self._vocabulary, reasoning=opened)
        await self._run(row)
        text = self._vocabulary.decode(row.written)
        if row.cut_off:
            text = text.rstrip("\ufffd")  # the first bytes of a character that never came
        reasoning, answer = split_reasoning(opened.opening + text if opened else text)
        return Reply(
            text=answer.strip(),
            cut_off=row.cut_off,
            reasoning=reasoning,
            prompt_tokens=row.prompt_length,
            completion_tokens=len(row.written),
        )

    async def label_probabilities(self, request: Request, labels: Sequence[str]) -> Reply:
        tokens = self._template.tokenize(self._template.prompt(request))
        row = Row(request, tokens, self._vocabulary, labels=self._label_tokens(labels))
        await self._run(row)
        return Reply(
            text="",
            prompt_tokens=row.prompt_length,
            completion_tokens=0,
            probabilities=dict(zip(labels, row.probabilities, strict=True)),
        )

    async def close(self) -> None:
        if self._loop:
            self._loop.cancel()

    async def _run(self, row: Row) -> None:
        if not row.done:
            self._waiting[row] = finished = asyncio.get_running_loop().create_future()
            self._batcher.rows.append(row)
            if self._loop is None or self._loop.done():
                self._loop = asyncio.create_task(self._step_until_idle())
            await finished
        if row.error:
            raise row.error

    async def _step_until_idle(self) -> None:
        await asyncio.sleep(_GATHERING_SECONDS)
        try:
            while self._batcher.rows:
                started = time.monotonic()
                finished = self._batcher.step()
                for row in finished:
                    self._waiting.pop(row).set_result(None)
                # A reply often brings a follow-up, which should arrive before its cache is reused.
                pause = min((time.monotonic() - started) / 4, _GATHERING_SECONDS)
                await asyncio.sleep(pause if finished else 0)
        except Exception as error:
            self._batcher.rows.clear()
            while self._waiting:
                self._waiting.popitem()[1].set_exception(error)

    def _label_tokens(self, labels: Sequence[str]) -> list[int]:
        encoded = [self._template.continuation(label, after="[[") for label in labels]
        if any(len(tokens) != 1 for tokens in encoded):
            raise NoProbabilitiesError("its tokenizer has no single token for each rating")
        return [tokens[0] for tokens in encoded]

    @cached_property
    def _config(self) -> Any:
        return loading.load_config(self._model)

    @cached_property
    def _tokenizer(self) -> Any:
        return loading.load_tokenizer(self._model)

    @cached_property
    def _template(self) -> ChatTemplate:
        tokenizer = self._tokenizer
        source = engine.chat_template(self._model.options, self._model.checkpoints)
        return ChatTemplate(
            source,
            encode=lambda text: tokenizer.encode(text, add_special_tokens=False),
            variables={k: v for k, v in tokenizer.special_tokens_map.items() if isinstance(v, str)},
            # Some models' role tokens are not flagged as special, but their templates write them.
            special_tokens=[
                token.content
                for token in tokenizer.added_tokens_decoder.values()
                if token.special
                or (token.content.startswith(("<", "[")) and token.content in source)
            ],
        )

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        config, tokenizer = self._config.get_text_config(), self._tokenizer
        end_of_turn = self._template.end_of_turn()
        listed = [
            engine.generation_config(self._model.checkpoints).get("eos_token_id"),
            getattr(config, "eos_token_id", None),
            tokenizer.eos_token_id,
            tokenizer.convert_tokens_to_ids(end_of_turn) if end_of_turn else None,
        ]
        stops = {token for x in listed for token in (x if isinstance(x, list) else [x])}
        return Vocabulary(
            encode=self._template.continuation,
            # Special tokens stay: they mark reasoning, and a leaked one is the model's mistake.
            decode=lambda tokens: tokenizer.decode(tokens, clean_up_tokenization_spaces=False),
            stop_tokens={token for token in stops if token is not None},
            context=_context(config, self._model.options.context),
        )


def _context(config: Any, asked: int | None) -> int:
    limit = getattr(config, "max_position_embeddings", None)
    rope = getattr(config, "rope_parameters", None) or {}
    # Past this length LongRoPE changes its frequencies, for every row and under cached keys.
    if rope.get("rope_type") == "longrope":
        limit = rope.get("original_max_position_embeddings") or limit
    return min(filter(None, (limit, asked)), default=sys.maxsize)
