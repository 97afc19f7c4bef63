"""What llama-server, vLLM and LM Studio publish about a model that they serve.

Only a server at a private address is asked, unless the `probe` option is true. The requests go to
the model's own origin, with the key that its completions carry, and follow no redirect.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import httpx2

from localbench.backends.loopback import is_loopback, is_private
from localbench.backends.reply_size import ReplyTooLargeError, limit_sync, parse_json
from localbench.backends.server.address import Address
from localbench.models.options import Options

_TIMEOUT = httpx2.Timeout(5, connect=2)
_MOST_SLOTS = 256
_LONGEST_CONTEXT = 10**9
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Published:
    server: Literal["llama-server", "vLLM", "LM Studio", "Ollama"]
    # For one conversation. Like the slots, it is unknown until the server has loaded the model.
    context: int | None = None
    slots: int | None = None

    @property
    def reads_answers(self) -> bool:
        """Whether it gives logprobs, by token id, for a text that it did not write."""
        return self.server in ("llama-server", "vLLM")

    @property
    def remedy(self) -> str:
        return {
            "llama-server": "start llama-server with a larger --ctx-size",
            "vLLM": "start vLLM with a larger --max-model-len",
            "LM Studio": "load the model in LM Studio with a larger context length",
            "Ollama": "give the model as ollama:NAME",
        }[self.server]


def root(address: Address) -> str:
    """Where the server's own endpoints begin."""
    return address.base_url.removesuffix("/v1")


def may_ask(address: Address, options: Options) -> bool:
    is_hosted = address.is_openai or bool(address.query)
    return not is_hosted and (is_private(address.url) or options.probe is True)


def discover(address: Address, options: Options) -> Published | None:
    """None for any other server, and for any failure: the first completion will explain that."""
    if not may_ask(address, options):
        return None
    with suppress(*_MALFORMED):
        listed = _get(address, f"{address.base_url}/models")["data"]
        name = address.served_name
        own: dict[str, Any] = next(
            (x for x in listed if name in (x["id"], *(x.get("aliases") or ()))), {}
        )
        match (own or listed[0])["owned_by"]:
            case "llamacpp":
                return _llama_server(address)
            case "vllm":
                # An adapter's entry leaves the context to its parent's.
                parent = next((x for x in listed if x["id"] == own.get("parent")), own)
                return Published("vLLM", _number(parent.get("max_model_len"), _LONGEST_CONTEXT))
            case "organization_owner":
                return _lm_studio(address)
            case "library":
                return Published("Ollama")
    return None


def _llama_server(address: Address) -> Published:
    # A server with several models would otherwise load this one, even for a dry run.
    query = httpx2.QueryParams(model=address.served_name, autoload="false")
    with suppress(*_MALFORMED):
        props = _get(address, f"{root(address)}/props?{query}")
        context = _number(props["default_generation_settings"]["n_ctx"], _LONGEST_CONTEXT)
        return Published("llama-server", context, _number(props["total_slots"], _MOST_SLOTS))
    return Published("llama-server")


def _lm_studio(address: Address) -> Published:
    with suppress(*_MALFORMED):
        for model in _get(address, f"{root(address)}/api/v1/models")["models"]:
            loaded = {x["id"]: x["config"] for x in model["loaded_instances"]}
            if address.served_name == model["key"] and len(loaded) == 1:
                loaded = dict.fromkeys([model["key"]], *loaded.values())
            if config := loaded.get(address.served_name):
                context = _number(config["context_length"], _LONGEST_CONTEXT)
                return Published("LM Studio", context, _number(config.get("parallel"), _MOST_SLOTS))
    return Published("LM Studio")


def _number(value: object, most: int) -> int | None:
    return min(value, most) if type(value) is int and value > 0 else None


def _get(address: Address, url: str) -> Any:
    failures = (httpx2.HTTPError, httpx2.InvalidURL, ReplyTooLargeError, ImportError, OSError)
    with (
        suppress(*failures),
        httpx2.Client(
            headers={"authorization": f"Bearer {address.key}"} if address.key else {},
            timeout=_TIMEOUT,
            trust_env=not is_loopback(url),
            # Loading the certificates takes 60 ms, and plain HTTP has no use for them.
            verify=not url.startswith("http://"),
            event_hooks={"response": [limit_sync]},
        ) as http,
    ):
        return parse_json(http.get(url).raise_for_status().content)
    return None
