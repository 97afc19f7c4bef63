"""The backend for a server of the user's own, which may publish its context and its slots."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from localbench import wording
from localbench.backends.logprobs import TokenLogprobs
from localbench.backends.protocol import Message, Reply, Request, Setup
from localbench.backends.retries import CacheFullError
from localbench.backends.server.address import Address
from localbench.backends.server.backend import ServerBackend
from localbench.backends.server.discovery import Published, discover
from localbench.backends.server.reading import LlamaServerReader, VllmReader
from localbench.errors import TooLongError, TurnError
from localbench.events import Emit, Notice
from localbench.models.model import Model

# Low for English, so that a conversation's tokens are overestimated.
_BYTES_PER_TOKEN = 3
# An answer may take fewer tokens when it is read than it did when it was written.
_RETOKENIZED = 0.9


class SelfHostedBackend(ServerBackend):
    def __init__(self, model: Model, address: Address, emit: Emit) -> None:
        super().__init__(model, address, emit)
        self.slots: int | None = None
        self._published: Published | None = None
        self._looked_again = False
        self._one_at_a_time: asyncio.Lock | None = None
        # The fewest tokens that a conversation can have, by the hash of its messages.
        self._fewest_tokens: dict[int, float] = {}

    async def load(self, expected: Sequence[Request]) -> Setup:
        setup = await super().load(expected)
        if not (found := await self._look_up()):
            return setup
        self.slots = found.slots
        if found.server == "LM Studio":
            # Its slots share one cache, and it ends answers in silence when they have filled it.
            longest = max(map(_most_tokens, expected), default=1)
            self.slots = max(1, min(found.slots or 1, (found.context or 0) // longest))
        if found.server == "Ollama":
            cuts = "Through its /v1, Ollama cuts long conversations without saying so."
            self._emit(Notice(f"{cuts} To have the context set, {found.remedy}.", warning=True))
        elif found.context and len(expected) > 1:
            self._emit(Notice(self._summary(found)))
        return setup

    async def generate(self, request: Request) -> Reply:
        return await self._checked(request, partial(super().generate, request))

    async def label_probabilities(self, request: Request, labels: Sequence[str]) -> Reply:
        return await self._checked(request, partial(super().label_probabilities, request, labels))

    async def token_logprobs(
        self, request: Request, answer: str, wanted: int | TokenLogprobs
    ) -> TokenLogprobs:
        if not (self._published and self._published.reads_answers):
            raise TurnError("its server no longer says what it is")
        reader = VllmReader if self._published.server == "vLLM" else LlamaServerReader
        return await reader(self._transport, self._address).token_logprobs(
            request.messages, self._fields(request), answer, wanted
        )

    def _summary(self, found: Published) -> str:
        text = f"{found.server} gives {self._model.name} a context of {found.context:,} tokens"
        if not found.slots:
            return f"{text}."
        text += f" and {wording.count(found.slots, 'slot')}."
        if self.slots != found.slots and not self._model.options.parallel:
            text += f" They share it, so it is sent {self.slots} at a time. For more, "
            text += f"{found.remedy}."
        elif found.slots == 1 and found.server == "llama-server":
            text += " It is usually faster with more, which its --parallel sets."
        return text

    async def _look_up(self) -> Published | None:
        found = await asyncio.to_thread(discover, self._address, self._model.options)
        self._published = found or self._published
        return self._published

    async def _checked(self, request: Request, ask: Callable[[], Awaitable[Reply]]) -> Reply:
        reply = await self._within_the_cache(ask)
        if not self._published:
            return reply
        # A server may load the model only when it is first asked, or again with another context.
        if self._loss(request, reply) or not (self._published.context or self._looked_again):
            await self._look_up()
            self._looked_again = True
        if loss := self._loss(request, reply):
            raise TooLongError(
                f"{self._published.server} {loss} to fit its context of "
                f"{self._published.context:,} tokens; {self._published.remedy}"
            )
        if reply.prompt_tokens and not (reply.reasoning or reply.tool_calls or request.tools):
            # Stripped white space counts among the written tokens, and is not sent back.
            written = min(reply.completion_tokens or 0, len(reply.text) / _BYTES_PER_TOKEN)
            conversation = (*request.messages, Message("assistant", reply.text))
            self._fewest_tokens[hash(conversation)] = reply.prompt_tokens + _RETOKENIZED * written
        return reply

    def _loss(self, request: Request, reply: Reply) -> str | None:
        """What the server did to a conversation that outgrew its context, going by its counts."""
        context, read = self._published and self._published.context, reply.prompt_tokens
        if not (context and read):
            return None
        if read + (reply.completion_tokens or 0) > context:
            return "dropped part of the conversation while it answered,"
        *earlier, last = request.messages
        fewest = self._fewest_tokens.get(hash(tuple(earlier)), 0) + len(last.content.split())
        if read < _RETOKENIZED * fewest and _most_tokens(request) > context:
            return "left out earlier messages"
        return None

    async def _within_the_cache(self, ask: Callable[[], Awaitable[Reply]]) -> Reply:
        """By default llama-server's slots share one cache, which it does not publish."""
        if not self._one_at_a_time:
            with suppress(CacheFullError):
                return await ask()
        if not self._one_at_a_time:
            self._one_at_a_time = asyncio.Lock()
            full = f"The slots of {self._model.name} have filled the cache that they share"
            self._emit(Notice(f"{full}, so it gets one request at a time. Raise its --ctx-size."))
        async with self._one_at_a_time:
            return await ask()


def _most_tokens(request: Request) -> int:
    read = sum(len(x.content.encode()) // _BYTES_PER_TOKEN + 32 for x in request.messages)
    return read + request.max_tokens + (request.reasoning_budget or 0)
