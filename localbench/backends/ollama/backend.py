"""The Ollama backend. It sets the context and all sampling options, and unloads the model after.

It runs on Ollama 0.24 in the tests. Its calls are checked against the source of 0.33, and against
the files of 0.40's development branch that list, convert and chat with a model.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from localbench.backends.calls import replies, wire
from localbench.backends.loopback import is_loopback
from localbench.backends.ollama import catalog, conversions, slots, thinking
from localbench.backends.ollama.client import Client
from localbench.backends.ollama.prompt_format import read_format
from localbench.backends.overflow import LARGER_MODEL, LARGER_OPTION, too_long
from localbench.backends.probe import PROBE_CONTEXT, Timing, time_one_user
from localbench.backends.prompt_format import PromptFormat
from localbench.backends.protocol import Message, Probe, Reply, Request, Setup
from localbench.backends.reasoning import left_open, set_apart
from localbench.backends.requests import server_seed
from localbench.backends.served_reasoning import ServedReasoning
from localbench.backends.server.responses import LOGPROB_FIELDS, Completion
from localbench.errors import InputError, LocalbenchError, TooLongError, TurnError
from localbench.events import Emit, Notice, Tokens
from localbench.models import hardware
from localbench.models.model import Model

# Short, so that Ollama frees the model by itself if localbench is killed.
_KEEP_ALIVE = "10s"
# Low for English. If the context still turns out too small, `_chat` doubles it.
_BYTES_PER_TOKEN = 3
_CONTEXT_STEP = 512
# The tokens in which a template explains how to call tools.
_TOOL_INSTRUCTIONS = 256


class OllamaBackend:
    def __init__(self, model: Model, emit: Emit) -> None:
        self._model, self._emit = model, emit
        self._name = self._listed_name = model.spec.target
        self._client = Client(model)
        self._context = self._limit = 0
        self._thinks = self._loaded = False
        self.slots: int | None = None
        self._ignores_effort: bool | None = None
        self._reasoning = ServedReasoning(self._template_opens)

    async def check(self, labels: Sequence[str]) -> None:
        shown = await self._client.call("show", {"model": self._name})
        info, capabilities = shown.get("model_info") or {}, shown.get("capabilities") or ()
        self._thinks = "thinking" in capabilities
        trained = info.get(f"{info.get('general.architecture')}.context_length")
        self._limit = min(filter(None, (trained, self._model.options.context)), default=1 << 17)
        if capabilities and "completion" not in capabilities:
            raise InputError(f"{self._model.name} does not continue text. Give a chat model.")
        # Newer models have no template, because Ollama has a built-in renderer for them.
        has_renderer = "\nRENDERER " in shown.get("modelfile", "")
        bare = shown.get("template", "").replace(" ", "").strip() == "{{.Prompt}}"
        if bare and not has_renderer and not await self._wraps_messages():
            raise InputError(
                f"{self._model.name} has no chat template in Ollama, which would give it bare "
                "text, and that would decide its score. Use an instruction-tuned tag, or add a "
                "TEMPLATE to its Modelfile."
            )

    async def load(self, expected: Sequence[Request]) -> Setup:
        listed = catalog.listed(self._name)
        self._listed_name = listed.name
        if listed.revision != self._model.identity["revision"]:
            raise LocalbenchError(f"{self._name} changed in Ollama during the run. Run again.")
        needed = max(map(_context_needed, expected), default=PROBE_CONTEXT)
        self._context = min(self._model.options.context or needed, self._limit)
        await self._client.call("chat", self._body([], self._context))
        if listed.runner == conversions.OLD_RUNNER:
            now = catalog.listed(self._name)
            # That request has converted it, and the old version may be gone already.
            if now.runner == conversions.NEW_RUNNER:
                conversions.link(now.digest, listed.revision)
        memory = await self._memory_use()
        if 0 < (on_gpu := memory.get("size_vram", 0)) < memory.get("size", 0):
            share = f"{on_gpu / memory['size']:.0%} of {self._model.name} on the GPU"
            self._emit(Notice(f"Ollama has room for only {share}, so it will be slow.", True))
        if self._model.options.changed("repetition_penalty", "presence_penalty"):
            self._emit(Notice("Ollama ignores penalties for some newer architectures.", True))
        if not listed.remote:
            await self._find_slots(len(expected))
        here = is_loopback(self._client.url) and not listed.remote
        return {
            "versions": f"ollama {catalog.version()}",
            "device": "gpu" if on_gpu else "cpu",
            "disk_size": listed.size,
            **({"hardware": str(hardware.detect())} if here else {}),
        }

    async def generate(self, request: Request) -> Reply:
        answer = await self._chat(request)
        content = str((answer.get("message") or {}).get("content") or "")
        pieces = thinking.pieces(answer, "content")
        reply = await self._reasoning.settle(_reply(answer), request, content, pieces)
        reply = await self._after_budget(request, answer, reply) or reply
        if option := await self._ignored_option(request):
            reply = replace(reply, adaptations=(*reply.adaptations, f"{option} left out"))
        if answer.get("done") is False:
            return reply
        return replies.from_server(reply, request, answer.get("done_reason"))

    async def _ignored_option(self, request: Request) -> str | None:
        if request.thinking and not self._thinks:
            return "thinking"
        if request.reasoning_effort and self._ignores_effort is None:
            efforts = [replace(request, reasoning_effort=x) for x in ("low", "high")]
            low, high = [await self._prompt(x, []) for x in efforts]
            self._ignores_effort = bool(low) and low == high
        return "reasoning_effort" if request.reasoning_effort and self._ignores_effort else None

    async def _template_opens(self, request: Request) -> bool:
        """Ollama sets reasoning apart only with thinking on, but a template may always open it."""
        is_parsed = self._thinks and request.thinking is not False
        return not is_parsed and bool(left_open(await self._prompt(request, [])))

    async def _after_budget(
        self, request: Request, answer: Mapping[str, Any], reply: Reply
    ) -> Reply | None:
        """The answer that follows the reasoning's budget, if the reasoning ran past that."""
        budget, context = request.reasoning_budget, self._context
        # Ollama finds no tool calls in the continuation of a raw prompt.
        if budget is None or not reply.reasoning or request.tools:
            return None
        if not (closed := await thinking.closed_at(budget, answer, partial(self._prompt, request))):
            return None
        options = {"num_predict": request.max_tokens, **_sampling(request, context)}
        body = self._body([], context, **options) | {"prompt": closed[0], "raw": True}
        del body["messages"]
        with suppress(TooLongError):
            rest = await self._client.call("generate", body)
            read, written = rest.get("prompt_eval_count", 0), rest.get("eval_count", 0)
            self._emit(Tokens(read, written))
            if read + written < context:
                continued = _reply(rest | {"message": {"content": rest.get("response", "")}})
                continued = replace(
                    continued,
                    reasoning="\n".join(filter(None, (closed[1], continued.reasoning))),
                    prompt_tokens=reply.prompt_tokens,
                    completion_tokens=budget + written,
                )
                return set_apart(continued, request)
        return None

    async def _prompt(self, request: Request, more: Sequence[Mapping[str, str]]) -> str:
        body = self._body(request.messages, self._context, num_predict=1)
        body |= self._think(request)
        body |= {"messages": [*body["messages"], *more], "_debug_render_only": True}
        with suppress(TurnError):
            shown = await self._client.call("chat", body)
            return str((shown.get("_debug_info") or {}).get("rendered_template") or "")
        return ""

    def _think(self, request: Request) -> dict[str, bool | str]:
        if request.thinking is None or not self._thinks:
            return {}
        return {"think": request.thinking and (request.reasoning_effort or True)}

    async def label_probabilities(self, request: Request, labels: Sequence[str]) -> Reply:
        completion = _completion(await self._chat(request, **LOGPROB_FIELDS))
        return replace(completion.reply(), probabilities=completion.label_probabilities(labels))

    async def probe(self) -> Probe:
        """Uses a small context, since Ollama counts the whole context as the model's memory."""
        context, self._context = self._context, min(PROBE_CONTEXT, self._limit)
        try:
            found = await time_one_user(self._time)
            memory = await self._memory_use()
        finally:
            self._context = context
        await self._client.call("chat", self._body([], context))
        size, on_gpu = memory.get("size", 0), memory.get("size_vram", 0)
        return replace(
            found,
            ram=size - on_gpu or None,
            gpu_memory=on_gpu or None,
            partly_on_cpu=0 < on_gpu < size,
        )

    async def prompt_format(self) -> PromptFormat | None:
        context = self._context or min(PROBE_CONTEXT, self._limit)
        return await read_format(self._client, lambda x: self._body(x, context, num_predict=1))

    async def close(self) -> None:
        with suppress(LocalbenchError, TimeoutError):
            async with asyncio.timeout(5):
                if self._loaded:
                    await self._client.attempt("generate", {"model": self._name, "keep_alive": 0})
                    # Wait for the unloading, because the next model is sized to the free memory.
                    while await self._memory_use():
                        await asyncio.sleep(0.1)
        await self._client.close()

    async def _chat(self, request: Request, **extra: Any) -> dict[str, Any]:
        """Doubles the context and asks again until the conversation fits."""
        limit = request.max_tokens + (request.reasoning_budget or 0)
        # Without streaming, newer versions withhold the text of an answer that they stop.
        extra["stream"] = True
        extra |= self._think(request)
        if request.tools:
            extra["tools"] = list(map(dict, request.tools))
        while True:
            context = self._context
            body = self._body(
                request.messages, context, num_predict=limit, **_sampling(request, context)
            )
            read = None
            with suppress(TooLongError):
                answer = await self._client.call("chat", body | extra)
                read, written = answer.get("prompt_eval_count", 0), answer.get("eval_count", 0)
                # A full context means that the prompt or the answer was cut short.
                if read + written < context:
                    self._emit(Tokens(read, written))
                    return answer
            if context >= self._limit:
                remedy = LARGER_OPTION if context == self._model.options.context else LARGER_MODEL
                raise too_long(request, read, context, remedy)
            self._context = max(self._context, min(2 * context, self._limit))

    def _body(self, messages: Sequence[Message], context: int, **options: Any) -> dict[str, Any]:
        self._loaded = True
        placement = {"num_gpu": 0} if self._model.options.device == "cpu" else {}
        return {
            "model": self._name,
            "messages": wire.listed(messages, arguments_as_text=False, name_key="tool_name"),
            "stream": False,
            "keep_alive": _KEEP_ALIVE,
            # By default, Ollama silently drops early messages and tokens.
            "truncate": False,
            "shift": False,
            "options": {
                **options,
                **placement,
                **self._model.options.engine_args,
                "num_ctx": context,
            },
        }

    async def _time(self, request: Request) -> Timing:
        started = time.perf_counter()
        answer = await self._chat(request)
        if answer.get("done") is False:
            raise TurnError("Ollama gives no times for an answer that it stopped")
        writing, written = answer.get("eval_duration", 0) / 1e9, answer.get("eval_count", 1)
        waited = time.perf_counter() - started - writing
        return Timing(answer.get("prompt_eval_count"), waited, written - 1, writing)

    async def _find_slots(self, requests: int) -> None:
        options = self._model.options
        if options.parallel or options.probe is False or requests < 2:
            return
        body = self._body([], self._context, num_predict=slots.TOKENS, temperature=0)
        self.slots = await slots.count(self._client, body, requests, options.timeout)
        if self.slots and self.slots > 1:
            self._emit(Notice(f"Ollama answers {self.slots} requests at a time."))
        elif self.slots and requests >= slots.WORTH_ADVICE:
            self._emit(Notice(slots.ADVICE))

    async def _memory_use(self) -> Mapping[str, Any]:
        """The model's entry in `ollama ps`, which is empty unless it is loaded."""
        running = (await self._client.call("ps")).get("models") or ()
        # A conversion changes the digest, and a copy of a model may be loaded under another name.
        ours = (self._listed_name, self._model.identity["revision"])
        return next((x for x in running if x.get("name") in ours or x["digest"] in ours), {})

    async def _wraps_messages(self) -> bool:
        """Whether a one-word message reaches the model as more than that word."""
        body = self._body([Message("user", "a")], min(PROBE_CONTEXT, self._limit), num_predict=1)
        return bool((await self._client.call("chat", body)).get("prompt_eval_count", 0) > 3)


def _context_needed(request: Request) -> int:
    read = sum(len(x.content.encode()) // _BYTES_PER_TOKEN + 32 for x in request.messages)
    if tool_text := wire.tool_text(request):
        read += len(tool_text.encode()) // _BYTES_PER_TOKEN + _TOOL_INSTRUCTIONS
    total = read + request.max_tokens + (request.reasoning_budget or 0)
    return (total // _CONTEXT_STEP + 1) * _CONTEXT_STEP


def _sampling(request: Request, context: int) -> dict[str, Any]:
    """An option that is left out comes from the Modelfile or from Ollama's defaults."""
    options = {k: v for k, v in vars(request.sampling).items() if v is not None}
    if "repetition_penalty" in options:
        options["repeat_penalty"] = options.pop("repetition_penalty")
        # typical_p is left out: Ollama 0.34 refuses it at any value.
        options["frequency_penalty"] = 0.0
        # The whole conversation, as on the other engines. Ollama's -1 turns penalties off.
        options["repeat_last_n"] = context
    return options | {"seed": server_seed(request)}


def _reply(answer: Mapping[str, Any]) -> Reply:
    reply = _completion(answer).reply()
    if answer.get("done") is False:
        stopped = "an answer that Ollama stopped for repeating one token"
        return replace(reply, cut_off=True, adaptations=(stopped,))
    return reply


def _completion(answer: Mapping[str, Any]) -> Completion:
    """Ollama's reply in OpenAI's form, so that the same code reads both."""
    message = answer.get("message") or {}
    choice = {
        "message": {
            "content": message.get("content", ""),
            "reasoning": message.get("thinking"),
            "tool_calls": message.get("tool_calls"),
        },
        "finish_reason": answer.get("done_reason"),
        "logprobs": {"content": answer.get("logprobs")},
    }
    usage = {
        "prompt_tokens": answer.get("prompt_eval_count"),
        "completion_tokens": answer.get("eval_count"),
    }
    try:
        return Completion.model_validate({"choices": [choice], "usage": usage})
    except ValueError:
        raise TurnError("Ollama's reply was malformed") from None
