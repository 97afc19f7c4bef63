"""Reading a server's error, in the shapes that services give it. Any part may be missing."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from localbench import limits

_CODE_FIELDS = ("code", "type", "status", "error_code", "error_type", "reason", "quotaId")
# Where an error keeps more about itself. Other fields may quote the request.
_NESTED_FIELDS = ("details", "violations", "metadata", "innererror", "inner_error")
_WAIT_IN_WORDS = re.compile(r"(?:retry|try again) (?:in|after) ((?:[\d.]{1,20} ?[a-z]+ ?){1,3})")
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hou": 3600}
_YEAR = 365 * 24 * 3600


@dataclass(frozen=True)
class ErrorBody:
    # It starts with the field that the server blames, if it blames one.
    message: str
    # The service's names for the failure, in lower case and without punctuation.
    codes: frozenset[str] = frozenset()
    status: int | None = None
    pause: float = 0
    # What the model wrote, where the error has a field for it.
    generated: str = ""


def read_error(body: str) -> ErrorBody:
    body = body[: limits.ERROR_BYTES]
    error = _error_object(body)
    parts = list(_parts(error))
    if "choices" in error:
        # The model's own words must not be read as the server's.
        return ErrorBody("a field is missing, or has an impossible value")
    message = _message(error) or re.sub(r"</?[a-zA-Z!][^<>]*>", " ", body).strip() or "no message"
    codes = {x for part in parts for name in _CODE_FIELDS if isinstance(x := part.get(name), str)}
    if any("flagged_input" in part for part in parts):
        codes.add("flagged")
    delays = [str(part["retryDelay"]) for part in parts if "retryDelay" in part]
    status = error.get("code")
    return ErrorBody(
        _storable(message),
        frozenset(re.sub(r"[\W_]", "", code.lower()) for code in codes),
        status if isinstance(status, int) and 400 <= status < 600 else None,
        _seconds(next(iter(delays or _WAIT_IN_WORDS.findall(message.lower())), "")),
        _storable(str(error.get("failed_generation") or "")),
    )


def requested_pause(headers: Mapping[str, str]) -> float:
    """`Retry-After` holds seconds or a date. Azure and OpenAI also send milliseconds."""
    after = headers.get("retry-after", "")
    with suppress(ValueError):
        return _bounded(float(headers.get("retry-after-ms", "")) / 1000)
    with suppress(ValueError):
        return _bounded(float(after))
    with suppress(ValueError, OverflowError):
        return _bounded(parsedate_to_datetime(after).timestamp() - time.time())
    return 0


def _error_object(body: str) -> Mapping[str, Any]:
    with suppress(ValueError, AttributeError, LookupError, TypeError, RecursionError):
        parsed = json.loads(body)
        # Gemini wraps its error in a list, and OpenRouter may put it in a choice.
        parsed = parsed[0] if isinstance(parsed, list) else parsed
        error = parsed.get("error") or (parsed.get("choices") or [{}])[0].get("error") or parsed
        return error if isinstance(error, dict) else {**parsed, "message": error}
    return {}


def _parts(value: object, depth: int = 0) -> Iterator[Mapping[str, Any]]:
    for part in value if isinstance(value, list) else [value]:
        if isinstance(part, dict) and depth < 4:
            yield part
            for name in _NESTED_FIELDS:
                yield from _parts(part.get(name), depth + 1)


def _message(error: Mapping[str, Any]) -> str:
    message = error.get("message") or error.get("detail") or ""
    # FastAPI lists each field's fault, and Mistral puts that list in the message.
    message = message.get("detail", message) if isinstance(message, dict) else message
    if isinstance(message, list):
        message = "; ".join(map(_field_fault, message))
    # OpenRouter passes on the provider's own error.
    if isinstance(more := error.get("metadata"), dict) and (raw := more.get("raw")):
        message = f"{message}: {_error_object(str(raw)).get('message') or raw}"
    blamed = str(error.get("param") or "")
    return str(message) if blamed in str(message)[:40] else f"{blamed}: {message}"


def _field_fault(fault: object) -> str:
    if isinstance(fault, dict) and isinstance(place := fault.get("loc"), list):
        return f"{'.'.join(str(x) for x in place if x != 'body')}: {fault.get('msg')}"
    return str(fault)


def _seconds(text: str) -> float:
    """Such as "20s", "1m30.5s" or "6 seconds"."""
    amounts = re.findall(r"(\d+(?:\.\d+)?) ?([a-z]+)", text[:80])
    return _bounded(sum(float(x) * _SECONDS.get(unit[:3], 0) for x, unit in amounts))


def _bounded(seconds: float) -> float:
    return min(seconds, _YEAR) if seconds > 0 else 0


def _storable(text: str) -> str:
    """An escape in JSON can give half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()
