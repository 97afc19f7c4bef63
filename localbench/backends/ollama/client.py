"""One request to Ollama, and the error that each kind of failure raises."""

import re
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Annotated, Any

import httpx2
from pydantic import BaseModel, Field

from localbench import wording
from localbench.backends.calls import wire
from localbench.backends.failures import Cause, Failure, classify
from localbench.backends.loopback import is_loopback
from localbench.backends.ollama import catalog
from localbench.backends.reply_size import limit_async, parse_json
from localbench.backends.retries import TransientError, with_retries
from localbench.errors import InputError, LocalbenchError, ToolsUnsupportedError
from localbench.models.model import Model

_SIGN_IN = "For a cloud model, sign in with `ollama signin`."
_REMEDIES = {
    Cause.BAD_KEY: _SIGN_IN,
    Cause.FORBIDDEN: _SIGN_IN,
    Cause.NO_MODEL: "Check it with `ollama show`.",
    Cause.NO_LOAD: "Pull it again, or upgrade Ollama.",
    Cause.NO_MEMORY: "Use a smaller model or tag, lower --max-tokens or the server's "
    "OLLAMA_NUM_PARALLEL, or close other programs.",
}
# These mean that the user named a model that cannot be used.
_BAD_INPUT = (Cause.BAD_KEY, Cause.FORBIDDEN, Cause.NO_MODEL, Cause.NO_LOAD)
# Matched against a reversed text: one token 30 times in a row, with any white space between.
_LOOP = re.compile(r"\s{30}|\s*(\S.{0,63}?)(?:\s*\1){29}")
_Count = Annotated[int, Field(strict=True, ge=0, le=10**9)]


class _Message(BaseModel):
    content: str = ""
    thinking: str = ""


class _Chat(BaseModel):
    """The fields that the backend computes with."""

    message: _Message | None = None
    prompt_eval_count: _Count = 0
    eval_count: _Count = 0


class Client:
    def __init__(self, model: Model) -> None:
        self.url, self._model = catalog.address(), model
        self._http = httpx2.AsyncClient(
            base_url=f"{self.url}/api/",
            timeout=httpx2.Timeout(None, connect=10),
            trust_env=not is_loopback(self.url),
            event_hooks={"response": [limit_async]},
        )

    async def call(self, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        options = self._model.options
        # A request may wait in Ollama's queue behind all our others.
        timeout = options.timeout * self._model.parallel
        return await with_retries(lambda: self.attempt(path, body), options.retries, timeout)

    async def attempt(self, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        try:
            response = await self._http.request("POST" if body else "GET", path, json=body)
        except httpx2.ConnectError as error:
            raise TransientError(str(error), fatal=catalog.unreachable(self.url, error)) from None
        except httpx2.RequestError as error:
            raise TransientError(str(error) or "Ollama closed the connection") from None
        lines = response.content.splitlines()
        try:
            answer = _joined(parse_json(b"[" + b",".join(lines) + b"]"))
        except (ValueError, TypeError, AttributeError):
            answer = {}
        if not answer or answer.get("error") or not response.is_success:
            said = lines[-1].decode(errors="replace") if answer else response.text
            has_tools = "tools" in (body or ())
            failure = classify(response.status_code, response.headers, said, has_tools=has_tools)
            if failure.cause is Cause.LOOPED:
                return {"message": answer.get("message"), "done": False}
            if failure.cause is Cause.BAD_CALL:
                return {"message": {"content": failure.text}, "done_reason": wire.UNPARSED}
            raise self._error(failure)
        unfinished = answer.get("done") is False and "_debug_info" not in answer
        if unfinished and not _ends_in_a_loop(answer.get("message") or {}):
            raise TransientError("Ollama broke off its reply")
        return answer

    async def stream(
        self, path: str, body: Mapping[str, Any]
    ) -> AsyncGenerator[dict[str, Any], None]:
        """Each chunk as it arrives, with no retry. Closing the iterator cancels the request."""
        async with self._http.stream("POST", path, json=body) as response:
            async for line in response.raise_for_status().aiter_lines():
                yield dict(parse_json(line))

    async def close(self) -> None:
        await self._http.aclose()

    def _error(self, failure: Failure) -> LocalbenchError:
        if failure.cause is Cause.NO_TOOLS:
            return ToolsUnsupportedError(catalog.NO_TOOLS)
        refused = f"Ollama refused {self._model.name}"
        if "think value" in failure.message:
            reason = wording.one_line(failure.message)
            return InputError(f"{refused}: {reason}. Change or remove reasoning_effort.")
        if "does not support" in failure.message:
            reason = wording.one_line(failure.message)
            return InputError(f"{refused}: {reason}. {_REMEDIES[Cause.NO_MODEL]}")
        error = failure.error(refused, _REMEDIES)
        return InputError(str(error)) if failure.cause in _BAD_INPUT else error


def _joined(chunks: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A stream's chunks as the one reply that they add up to. The last may be an error."""
    answer = {name: value for chunk in chunks for name, value in chunk.items()}
    if len(chunks) > 1:
        messages = [chunk.get("message") or {} for chunk in chunks]
        answer["pieces"] = messages
        answer["message"] = {
            **{x: "".join(part.get(x, "") for part in messages) for x in ("content", "thinking")},
            "tool_calls": [call for part in messages for call in part.get("tool_calls") or ()],
        }
        answer["logprobs"] = [token for chunk in chunks for token in chunk.get("logprobs") or ()]
    # Raises ValidationError, a ValueError, so that no malformed reply is read further.
    _Chat.model_validate(answer)
    return answer


def _ends_in_a_loop(message: Mapping[str, Any]) -> bool:
    """Older versions stop a looping answer with `done` false. It is graded, and not retried."""
    return bool(_LOOP.match((message.get("content") or message.get("thinking") or "")[::-1]))
