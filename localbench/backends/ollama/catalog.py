"""Where Ollama is, and which models it has."""

import ipaddress
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

import httpx2

from localbench import wording
from localbench.backends.loopback import is_loopback
from localbench.backends.ollama import conversions
from localbench.backends.ollama.conversions import NEW_RUNNER, OLD_RUNNER
from localbench.backends.reply_size import ReplyTooLargeError, limit_sync, parse_json
from localbench.errors import InputError, LocalbenchError, suggest

NO_TOOLS = "its template in Ollama takes no tools"
_PORT = 11434
_TIMEOUT = httpx2.Timeout(60, connect=3)


@dataclass(frozen=True)
class Listed:
    name: str
    digest: str
    size: int
    level: str | None
    # Whether Ollama passes its requests on to a hosted service.
    remote: bool
    # Since 0.40 a name can hold a version of the model for each runner.
    runner: str | None
    # What its results are stored under: the digest, or the one that it had before a conversion.
    revision: str


def address() -> str:
    """OLLAMA_HOST, read as Ollama reads it. Where Ollama ignores a bad port, this refuses it."""
    text = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'").strip()
    text = "https://ollama.com" if text == "ollama.com" else text
    scheme, has_scheme, rest = text.rpartition("://")
    place, slash, path = rest.partition("/")
    with suppress(ValueError):
        place = f"[{ipaddress.IPv6Address(place)}]"
    try:
        parts = urlsplit(f"{scheme or 'http'}://{place}{slash}{path}")
        port = parts.port or (None if has_scheme else _PORT)
        host = parts.hostname or "127.0.0.1"
        # The same variable tells the server where to listen, so it may mean every interface.
        with suppress(ValueError):
            if (number := ipaddress.ip_address(host)).is_unspecified:
                host = "127.0.0.1" if number.version == 4 else "::1"
        place = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
        url = f"{parts.scheme}://{place}{parts.path.rstrip('/')}"
        if parts.scheme not in ("http", "https") or "@" in text or not text.isprintable():
            raise ValueError
        httpx2.URL(url)
    except (ValueError, httpx2.InvalidURL):
        raise InputError("Write OLLAMA_HOST as HOST:PORT or a URL, with no password.") from None
    return url


def version() -> str:
    return str(_request("version", "version"))


def models() -> list[Listed]:
    """Each name once."""
    return list({row.name: row for row in _rows() if not _is_for_rollback(row)}.values())


def listed(name: str) -> Listed:
    """The version of the model that Ollama runs."""
    rows = _rows()
    known = {row.name.lower(): row.name for row in rows}
    if not (exact := known.get(name.lower()) or known.get(f"{name.lower()}:latest")):
        names = [row.name.lower() for row in rows if not _is_for_rollback(row)]
        raise InputError(
            f"Ollama has no model '{name}'. Get it with `ollama pull {name}`. "
            + suggest(name, names)
        )
    versions = {row.runner: row for row in rows if row.name == exact}
    found = next(iter(versions.values()))
    if len(versions) > 1:
        selected = (x.get("runner") for x in _shown(exact, "manifests") or () if x.get("selected"))
        found = versions.get(next(selected, NEW_RUNNER), found)
    if found.runner == OLD_RUNNER:
        conversions.remember_source(_shown(exact, "modelfile") or "", found.digest)
    elif found.runner == NEW_RUNNER and found.revision == found.digest:
        old = versions.get(OLD_RUNNER)
        # A conversion leaves a tag for rolling back, or else hides the old version from the list.
        if not old or any(_is_for_rollback(x) and x.digest == found.digest for x in rows):
            source = conversions.recall_source(_shown(exact, "modelfile", OLD_RUNNER) or "")
            if original := source or (old and old.digest):
                conversions.link(found.digest, original)
                return replace(found, revision=original)
    return found


def _rows() -> list[Listed]:
    return [
        Listed(
            entry["name"],
            entry["digest"],
            entry.get("size", 0),
            (entry.get("details") or {}).get("quantization_level"),
            bool(entry.get("remote_host")),
            (entry.get("details") or {}).get("runner"),
            conversions.original_of(entry["digest"]) or entry["digest"],
        )
        for entry in _request("tags", "models") or ()
    ]


def _is_for_rollback(row: Listed) -> bool:
    return row.name == f"{NEW_RUNNER}:{row.digest}"


def _shown(name: str, key: str, runner: str | None = None) -> Any:
    """None where Ollama has no such field, or no version of the model for that runner."""
    with suppress(LocalbenchError):
        return _request("show", key, {"model": name} | ({"runner": runner} if runner else {}))
    return None


def metadata(name: str) -> dict[str, Any]:
    """The metadata in the model's GGUF header."""
    return dict(_request("show", "model_info", {"model": name}))


def capabilities(name: str) -> list[str]:
    """Empty where Ollama does not say."""
    return list(_shown(name, "capabilities") or ())


def unreachable(url: str, reason: object) -> LocalbenchError:
    return LocalbenchError(
        f"No Ollama answers at {url} ({wording.one_line(reason)}). Start it with `ollama serve`, "
        "or set OLLAMA_HOST to where it runs."
    )


def _request(path: str, key: str, body: object = None) -> Any:
    url = address()
    try:
        with httpx2.Client(
            timeout=_TIMEOUT,
            trust_env=not is_loopback(url),
            # Loading the certificates takes 60 ms, and plain HTTP has no use for them.
            verify=not url.startswith("http://"),
            event_hooks={"response": [limit_sync]},
        ) as http:
            response = http.request("POST" if body else "GET", f"{url}/api/{path}", json=body)
        return parse_json(response.raise_for_status().content)[key]
    except httpx2.TransportError as error:
        raise unreachable(url, error) from None
    except (httpx2.HTTPError, ReplyTooLargeError, ValueError, KeyError, TypeError):
        raise unreachable(url, "the server there is not Ollama") from None
