"""The backend for servers. It adapts to the fields each accepts, and detects truncated prompts."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from localbench.backends.calls import replies, wire
from localbench.backends.failures import RefusedFieldsError
from localbench.backends.probe import Timing, time_one_user
from localbench.backends.protocol import Message, Probe, Reply, Request, Setup
from localbench.backends.reasoning import only_closed
from localbench.backends.served_reasoning import ServedReasoning
from localbench.backends.server.address import Address
from localbench.backends.server.dialect import Dialect, request_fields
from localbench.backends.server.responses import LOGPROB_FIELDS, Completion
from localbench.backends.server.transport import Transport
from localbench.errors import (
    InputError,
    LocalbenchError,
    NoProbabilitiesError,
    RejectedError,
    ToolsUnsupportedError,
    TurnError,
)
from localbench.events import Emit, Notice, Tokens
from localbench.models.model import Model

# Other requests wait this long for the first one, which finds out what fields are refused.
_HEAD_START_SECONDS = 2
_PADDING_WORDS = 64
# High for JSON, so that a prompt with fewer tokens than this implies may lack its tools.
_CHARACTERS_PER_TOKEN = 4


class ServerBackend:
    def __init__(self, model: Model, address: Address, emit: Emit) -> None:
        self._model, self._address, self._emit = model, address, emit
        self._transport = Transport(address, model.spec, emit)
        self._dialect = Dialect()
        self._first_reply: asyncio.Event | None = None
        self._prompt_counts: dict[int, int] = {}  # by the hash of the tools and messages
        self._reasoning = ServedReasoning(self._template_opens)
        self._reads_tools = self._warned_of_sampling = self._tried_parser = False
        self._trying_parser = asyncio.Lock()

    async def check(self, labels: Sequence[str]) -> None:
        address, named = self._address, self._model.options.api_key_env
        if not address.key and (named or address.is_openai):
            # Shown only if it looks like a name, because people paste the key itself here.
            variable = address.key_variable or "OPENAI_API_KEY"
            if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
                variable = "the variable that api_key_env names"
            raise InputError(f"{self._model.name} needs an API key. Set {variable}.")
        if not address.key.isascii() or not address.key.isprintable():
            raise InputError(
                f"{address.key_variable} has characters that a key cannot have. Set it again."
            )

    async def load(self, expected: Sequence[Request]) -> Setup:
        return {}

    async def generate(self, request: Request) -> Reply:
        completion, reply = await self._ask(request, {})
        # If the parser works, such a reply is the model's own failure.
        if completion.has_only_reasoning and not await self._parser_works(request):
            raise RejectedError(
                "the server returned the whole reply as reasoning, with no answer, though no limit "
                "was reached; check that its reasoning parser fits the model (--reasoning-parser "
                "in vLLM and SGLang, --reasoning-format in llama-server)"
            )
        if request.tools:
            await self._require_tools_read(request, reply)
        fields = self._fields(request)
        effort = self._dialect.body(fields).get("reasoning_effort")
        is_chosen = (
            request.reasoning_effort or "reasoning_effort" in self._model.options.engine_args
        )
        if request.thinking and effort and not is_chosen:
            # Some services reason only at a given effort. A local engine would use the model's own.
            added = f"thinking sent with reasoning_effort={effort}"
            reply = replace(reply, adaptations=(*reply.adaptations, added))
        allowed = fields["max_tokens"] or 0
        # llama-server ends an answer at a full context just as it does at max_tokens.
        if completion.finish_reason == "length" and 0 < (reply.completion_tokens or 0) < allowed:
            early = "an answer cut off before max_tokens, by the server's context or its own limit"
            reply = replace(reply, adaptations=(*reply.adaptations, early))
        reply = await self._reasoning.settle(reply, request, completion.content)
        return replies.from_server(reply, request, completion.finish_reason)

    async def _template_opens(self, request: Request) -> bool:
        """The reasoning for a trivial question is short enough to show its end."""
        if self._address.is_openai:
            return False
        with suppress(TurnError):
            return only_closed((await self._ask(_trivial(request), {}))[0].content)
        return False

    async def _parser_works(self, request: Request) -> bool:
        """A run that retries only such turns would otherwise never see the parser work."""
        seen = self._reasoning
        async with self._trying_parser:
            if not (seen.has_answered_after_reasoning or self._tried_parser):
                self._tried_parser = True
                with suppress(TurnError):
                    _, reply = await self._ask(_trivial(request), {})
                    if reply.reasoning and reply.text.strip():
                        seen.has_answered_after_reasoning = True
        return seen.has_answered_after_reasoning

    async def label_probabilities(self, request: Request, labels: Sequence[str]) -> Reply:
        try:
            completion, reply = await self._ask(request, LOGPROB_FIELDS)
        except RefusedFieldsError as error:
            if "logprob" in error.complaint.lower():
                raise NoProbabilitiesError(str(error)) from None
            raise
        return replace(reply, probabilities=completion.label_probabilities(labels))

    async def probe(self) -> Probe:
        async def time(request: Request) -> Timing:
            fields = self._fields(request)
            if not self._first_reply:
                await self._ask(request, {})  # finds out which fields the server refuses
            return await self._transport.time_stream(request.messages, self._dialect.body(fields))

        return await time_one_user(time)

    async def close(self) -> None:
        await self._transport.close()

    def _fields(self, request: Request) -> dict[str, Any]:
        fields = request_fields(request, is_openai=self._address.is_openai)
        return fields | self._model.options.engine_args

    async def _ask(self, request: Request, extra: Mapping[str, Any]) -> tuple[Completion, Reply]:
        fields = {**extra, **self._fields(request)}
        if self._first_reply:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._first_reply.wait(), _HEAD_START_SECONDS)
            self._first_reply.set()
        self._first_reply = self._first_reply or asyncio.Event()
        try:
            completion, dialect = await self._negotiate(request.messages, fields)
        finally:
            self._first_reply.set()
        reply, changes = completion.reply(), dialect.adaptations(fields, request.messages)
        if fields.get("temperature") == 0 and "temperature" in dialect.refused:
            self._warn_of_sampling(request)
        reply = replace(reply, adaptations=(*changes, *reply.adaptations))
        await self._require_whole_prompt(request.messages, fields, reply.prompt_tokens or 0)
        self._emit(Tokens(reply.prompt_tokens or 0, reply.completion_tokens or 0))
        return completion, reply

    async def _negotiate(
        self, messages: Sequence[Message], fields: Mapping[str, Any]
    ) -> tuple[Completion, Dialect]:
        """Adapts refused fields until the request succeeds, and only then remembers how."""
        dialect = self._dialect
        while True:
            body = dialect.body(fields)
            try:
                completion = await self._transport.complete(dialect.messages(messages), body)
            except RefusedFieldsError as error:
                if (narrower := dialect.after_refusal(body, messages, error.complaint)) is None:
                    raise
                dialect = narrower
            else:
                self._dialect = self._dialect | dialect
                return completion, dialect

    def _warn_of_sampling(self, request: Request) -> None:
        if not self._warned_of_sampling:
            self._warned_of_sampling = True
            advice = " Some models take it with the option thinking=false."
            text = f"{self._model.name} refuses temperature 0, so its replies may vary by chance."
            self._emit(Notice(text + advice * (request.thinking is not False), warning=True))

    async def _first_token(self, messages: Sequence[Message], fields: Mapping[str, Any]) -> Reply:
        body = self._dialect.body({**fields, "max_tokens": 1})
        return (await self._transport.complete(self._dialect.messages(messages), body)).reply()

    async def _require_whole_prompt(
        self, messages: Sequence[Message], fields: Mapping[str, Any], read: int
    ) -> None:
        """Some servers silently truncate a long prompt, which shows in their token count."""
        if not read or self._address.is_openai:
            return
        counts = self._prompt_counts
        tools = repr(fields.get("tools"))
        counts[hash((tools, *messages))] = read
        # A server that reports one small number for every prompt is not counting.
        really_counts = read >= 256 or any(count != read for count in counts.values())
        # A word is at least one token, and a turn's prompt includes the previous turn's.
        before = counts.get(hash((tools, *messages[:-2])), 0)
        cut = really_counts and read < 0.9 * max(_words(messages), before + _words(messages[-2:]))
        # A slight truncation passes that test, but stops at a power of two, or one short of it.
        at_round_number = read >= 511 and 1 in (read.bit_count(), (read + 1).bit_count())
        if not cut and at_round_number and read == max(counts.values()):
            cut = await self._ignores_padding(messages, fields, read)
        if cut:
            raise LocalbenchError(
                f"{self._address.url} read only {read:,} tokens of a longer prompt for "
                f"{self._model.name}, and answered without the rest. Serve it with a larger "
                "context (for Ollama, set OLLAMA_CONTEXT_LENGTH=8192 on the server)."
            )

    async def _require_tools_read(self, request: Request, reply: Reply) -> None:
        """A server may accept tools that its template leaves out, which shows in its count."""
        self._reads_tools |= bool(reply.tool_calls)
        size = len(wire.tool_text(request)) + sum(len(x.content) for x in request.messages)
        read = reply.prompt_tokens or 0
        if self._reads_tools or not 0 < read < size / _CHARACTERS_PER_TOKEN:
            return
        fields = self._fields(replace(request, tools=()))
        try:
            without = await self._first_token(request.messages, fields)
        except TurnError:
            return
        # A server that reports the same number for a longer prompt too is not counting.
        same = without.prompt_tokens == read
        if same and not await self._ignores_padding(request.messages, fields, read):
            raise ToolsUnsupportedError("its server leaves the tools out of the prompt")
        self._reads_tools = True

    async def _ignores_padding(
        self, messages: Sequence[Message], fields: Mapping[str, Any], read: int
    ) -> bool:
        """Whether the server's token count stays the same when the prompt is made longer."""
        *earlier, last = messages
        padded = [*earlier, replace(last, content=last.content + " more" * _PADDING_WORDS)]
        try:
            reply = await self._first_token(padded, fields)
        except TurnError:
            return False
        return (reply.prompt_tokens or 0) <= read


def _trivial(request: Request) -> Request:
    return replace(request, messages=(Message("user", "Say OK."),), tools=())


def _words(messages: Sequence[Message]) -> int:
    return sum(any(map(str.isalnum, x)) for message in messages for x in message.content.split())
