"""One request to a server, and the error that each kind of failure raises."""

import asyncio
import json
import time
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

import httpx2

from localbench import wording
from localbench.backends.calls import wire
from localbench.backends.error_body import read_error
from localbench.backends.failures import Cause, Failure, classify
from localbench.backends.probe import Timing
from localbench.backends.protocol import Message
from localbench.backends.reply_size import parse_json
from localbench.backends.retries import TransientError, with_retries
from localbench.backends.server.address import Address
from localbench.backends.server.client import Client
from localbench.backends.server.remedies import remedies
from localbench.backends.server.responses import LOOPED, UNREADABLE, Chunk, Completion, Usage
from localbench.errors import (
    LocalbenchError,
    RejectedError,
    TurnError,
)
from localbench.events import Charge, Emit, Notice
from localbench.models import prices
from localbench.models.model import Spec

_NOTICEABLE_PAUSE = 5
_STREAMING = {"stream": True, "stream_options": {"include_usage": True}}


class Transport:
    def __init__(self, address: Address, spec: Spec, emit: Emit) -> None:
        self._address, self._spec, self._options, self._emit = address, spec, spec.options, emit
        self._answered, self._warned = 0, False
        self._client = Client(address)

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, messages: Sequence[Message], body: Mapping[str, Any]) -> Completion:
        text, options = self._json(messages, body), self._options
        attempt = partial(self._attempt, text, has_tools="tools" in body)
        return await with_retries(attempt, options.retries, options.timeout, lambda: self._answered)

    async def call(self, url: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """A request to another path of this server, which is a GET if there is no body."""

        async def attempt() -> dict[str, Any]:
            raw = await self._send(None if body is None else json.dumps(body), url)
            with suppress(ValueError):
                found = parse_json(raw.text) if raw.is_success else None
                if isinstance(found, dict) and not found.get("error"):
                    return found
            raise self._error(self._classify(raw))

        return await with_retries(attempt, self._options.retries, self._options.timeout)

    async def time_stream(self, messages: Sequence[Message], body: Mapping[str, Any]) -> Timing:
        text = self._json(messages, _STREAMING | dict(body))
        started, arrivals, usage = time.perf_counter(), [], None
        try:
            async with (
                asyncio.timeout(self._options.timeout),
                aclosing(await self._client.send(text, stream=True)) as raw,
            ):
                if not raw.is_success:
                    raise ValueError(f"HTTP {raw.status_code}: {read_error(raw.text).message}")
                async for event in httpx2.EventSource(raw):
                    if event.data.strip() in ("", "[DONE]"):
                        continue
                    chunk = Chunk.model_validate(parse_json(event.data))
                    if chunk.error:
                        raise ValueError(read_error(event.data).message)
                    usage = chunk.usage or usage
                    arrivals += [time.perf_counter()] * chunk.has_text
        except httpx2.SSEError:
            arrivals = []
        except (OSError, httpx2.HTTPError, ValueError) as error:
            reason = self._client.redact(str(error) or type(error).__name__)
            raise TurnError(wording.one_line(reason)) from None
        if not arrivals:
            raise TurnError("the server does not stream")
        self._charge(usage)
        # A chunk may hold several tokens, so only the server's count gives a speed.
        written = (usage.completion_tokens or 0) if usage and len(arrivals) > 2 else 0
        later = round(written * (1 - 1 / len(arrivals)))
        read = usage.prompt_tokens if usage else None
        return Timing(read, arrivals[0] - started, later, arrivals[-1] - arrivals[0])

    async def _send(self, text: str | None, url: str = "") -> httpx2.Response:
        try:
            return await self._client.send(text, url=url)
        except (OSError, httpx2.InvalidURL) as error:
            reason = wording.one_line(self._client.redact(f"the connection failed: {error}"))
            unreachable = LocalbenchError(
                f"Cannot reach {self._address.url}: {reason}. Check the URL and that the server "
                "is running, then run again."
            )
            fatal = unreachable if isinstance(error, ConnectionRefusedError) else None
            raise TransientError(reason, fatal=fatal) from None

    async def _attempt(self, text: str, has_tools: bool) -> Completion:
        raw = await self._send(text)
        if not raw.is_success:
            return self._failed(raw, has_tools)
        try:
            completion = Completion.model_validate(parse_json(raw.text))
        except ValueError:
            return self._failed(raw, has_tools)
        self._charge(completion.usage)
        if completion.broke_off:
            raise TransientError("the server broke off its reply")
        if not completion.finish_reason and completion.is_blank:
            raise TransientError("the reply was empty, and gave no reason for ending")
        self._answered += 1
        return completion

    def _charge(self, usage: Usage | None) -> None:
        usage = usage or Usage()
        counts = (usage.prompt_tokens, usage.written, usage.cached_tokens)
        if (dollars := prices.cost(self._spec, *(max(0, x or 0) for x in counts))) is not None:
            self._emit(Charge(self._spec.name, dollars if usage.prompt_tokens else None))

    def _json(self, messages: Sequence[Message], body: Mapping[str, Any]) -> str:
        turns = wire.listed(messages, arguments_as_text=True)
        return json.dumps({"model": self._address.served_name, "messages": turns, **body})

    def _failed(self, raw: httpx2.Response, has_tools: bool) -> Completion:
        """What the model wrote, if the failure is the model's own. Any other failure is raised."""
        failure = self._classify(raw, has_tools)
        if failure.cause not in (Cause.LOOPED, Cause.BAD_CALL):
            raise self._error(failure)
        unparsed = wire.UNPARSED if has_tools else UNREADABLE
        reason = LOOPED if failure.cause is Cause.LOOPED else unparsed
        choice = {"message": {"content": failure.text}, "finish_reason": reason}
        return Completion.model_validate({"choices": [choice]})

    def _classify(self, raw: httpx2.Response, has_tools: bool = False) -> Failure:
        body = self._client.redact(raw.text)
        return classify(raw.status_code, raw.headers, body, has_tools=has_tools)

    def _error(self, failure: Failure) -> LocalbenchError:
        address, cause = self._address, failure.cause
        if cause is Cause.SERVER_FAULT and failure.status == 200:
            shown = wording.one_line(failure.message)
            return TransientError(f"the reply was not a completion: {shown}")
        if cause is Cause.RATE_LIMIT and failure.pause >= _NOTICEABLE_PAUSE and not self._warned:
            self._warned, wait = True, wording.duration(failure.pause)
            self._emit(Notice(f"{address.served_name} is rate-limited. Waiting {wait} at a time."))
        error = failure.error(f"{address.url} refused {address.served_name}", remedies(address))
        # After an answer, the name, the URL and the key are right.
        if self._answered and cause is Cause.NO_MEMORY:
            # The model fits, so only this conversation may be too large.
            return TransientError(failure.summary, failure.pause)
        if self._answered and cause in (Cause.NO_MODEL, Cause.NO_LOAD):
            # A server behind a proxy is restarting.
            return TransientError(failure.summary, failure.pause, fatal=error)
        if self._answered and cause is Cause.FORBIDDEN:
            # A firewall objects to this prompt.
            return RejectedError(failure.summary)
        return error
