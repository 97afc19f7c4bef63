"""One request to a server: bounded retries, and each failure sorted by what it means."""

import asyncio
import json
import random
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import openai
from pydantic import ValidationError

from localbench import wording
from localbench.backends.protocol import Message
from localbench.backends.server.engine import Address
from localbench.backends.server.responses import Completion
from localbench.errors import LocalbenchError, RejectedError, TooLongError, TurnError
from localbench.models.options import Options

FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 120

# Providers report these under 400, 402, 429 and even 200.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credits?|balance|funds)|credit balance|exceeded your current quota",
    re.I,
)
_NO_KEY = re.compile(r"(invalid|incorrect)[_ ]api[_ ]key|api key (is )?(not valid|invalid)", re.I)
_NO_MODEL = re.compile(r"model_not_found|not a valid model|invalid model|unknown model", re.I)
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|(prompt|input) is too long", re.I)


class RefusedFieldsError(RejectedError):
    def __init__(self, complaint: str) -> None:
        super().__init__(f"the server refused the request: {wording.one_line(complaint)}")
        self.complaint = complaint


class _PassingError(Exception):
    def __init__(self, reason: str, pause: float | None = None, *, unreachable: bool = False):
        super().__init__(reason)
        self.pause, self.unreachable = pause, unreachable


class Transport:
    def __init__(self, address: Address, options: Options) -> None:
        self._address, self._options = address, options
        self._client = openai.AsyncOpenAI(
            base_url=address.url,
            # Never empty: the client would then look for a key in the environment.
            api_key=address.key or "none",
            timeout=openai.Timeout(options.timeout, connect=min(10, options.timeout)),
            max_retries=0,
        )
        # The client also takes these from the environment, where they were set for OpenAI.
        if address.key_variable != "OPENAI_API_KEY":
            self._client.organization = self._client.project = None
            self._client._custom_headers = {}

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, messages: Sequence[Message], body: Mapping[str, Any]) -> Completion:
        attempt = 0
        while True:
            try:
                return await self._attempt(messages, body)
            except _PassingError as failure:
                attempt += 1
                if attempt > self._options.retries:
                    raise self._given_up(failure, attempt) from None
                backoff = FIRST_PAUSE * 2 ** (attempt - 1) * random.uniform(1, 1.5)
                await asyncio.sleep(min(max(failure.pause or 0, backoff), _LONGEST_PAUSE))

    async def _attempt(self, messages: Sequence[Message], body: Mapping[str, Any]) -> Completion:
        turns: Any = [{"role": message.role, "content": message.content} for message in messages]
        try:
            # The client's timeout is for each read, which a server that drips never reaches.
            async with asyncio.timeout(self._options.timeout):
                raw = await self._client.chat.completions.with_raw_response.create(
                    model=self._address.served_name, messages=turns, extra_body=body
                )
        except openai.APIStatusError as error:
            response = error.response
            pause = _seconds(response.headers.get("retry-after", ""))
            raise self._failure(response.status_code, response.text, pause) from None
        except (TimeoutError, openai.APITimeoutError):
            reason = f"no reply within {self._options.timeout:g} s (the timeout option)"
            raise _PassingError(reason) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__
            reason = self._scrub(f"the connection failed: {str(cause) or type(cause).__name__}")
            raise _PassingError(
                reason, unreachable=type(cause).__name__ == "ConnectError"
            ) from None
        try:
            # Through `json`, which takes the lone surrogates and infinities that servers send.
            whole = json.dumps(json.loads(raw.text), ensure_ascii=False).encode(errors="replace")
            completion = Completion.model_validate(json.loads(whole))
        except (ValueError, ValidationError):
            raise self._failure(200, raw.text, None) from None
        if completion.finish_reason in ("error", "abort"):
            raise _PassingError("the server broke off its reply")
        return completion

    def _failure(self, status: int, body: str, pause: float | None) -> Exception:
        address, body = self._address, self._scrub(body)
        complaint = _complaint(body)
        said = f"HTTP {status}: {wording.one_line(complaint)}"
        stop = f"{address.url} refused {address.served_name} with {said}."
        if status == 402 or (_NO_CREDIT.search(body) and "retry in" not in body.lower()):
            return LocalbenchError(f"{stop} Add credit or raise the quota, then run again.")
        if status in (401, 403) or _NO_KEY.search(body):
            remedy = (
                f"Check the key in {address.key_variable}."
                if address.key_variable
                else "No key was sent. Name the variable that holds one in the api_key_env option."
            )
            return LocalbenchError(f"{stop} {remedy}")
        if status in (404, 405) or _NO_MODEL.search(body):
            return LocalbenchError(
                f"{stop} Check the model's name, and the URL, which usually ends in /v1."
            )
        if status == 413 or (status != 429 and _TOO_LONG.search(body)):
            return TooLongError(
                f"the conversation does not fit the server's context ({said}); serve the model "
                "with more, or lower max_tokens"
            )
        if status in (400, 422):
            return RefusedFieldsError(complaint)
        if status == 200:
            return _PassingError(f"the reply was not a completion: {wording.one_line(complaint)}")
        if status in (408, 409, 425, 429) or status >= 500:
            return _PassingError(said, pause)
        return RejectedError(said)

    def _given_up(self, failure: _PassingError, attempts: int) -> LocalbenchError:
        if failure.unreachable:
            return LocalbenchError(
                f"Cannot reach {self._address.url}: {wording.one_line(failure)}. Check the URL "
                "and that the server is running, then run again."
            )
        return TurnError(f"{failure}, after {wording.count(attempts, 'attempt')}")

    def _scrub(self, text: str) -> str:
        key = self._address.key
        # A placeholder such as "x" or "ollama" is no secret, and is part of many words.
        return text.replace(key, "[key]") if len(key) >= 8 else text


def _complaint(body: str) -> str:
    """The message in an error body, after the field that it blames."""
    with suppress(ValueError, AttributeError, IndexError):
        parsed = json.loads(body)
        parsed = parsed[0] if isinstance(parsed, list) else parsed
        error = parsed.get("error") or parsed
        if isinstance(error, str):
            return error
        if message := error.get("message"):
            # OpenRouter passes the provider's own words on here.
            if raw := (error.get("metadata") or {}).get("raw"):
                message = f"{message}: {raw}"
            blamed = error.get("param")
            first = not blamed or str(blamed) in str(message)[:40]
            return str(message) if first else f"{blamed}: {message}"
    return re.sub(r"</?[a-zA-Z!][^>]*>", " ", body) or "no message"


def _seconds(retry_after: str) -> float | None:
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return None
