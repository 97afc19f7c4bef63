"""The `openai` client for one server, set up to send it only the headers that are meant for it."""

import os
import re
from collections.abc import Mapping

import httpx2
import openai

from localbench import __version__, wording
from localbench.backends.loopback import is_loopback
from localbench.backends.reply_size import ReplyTooLargeError, limit_async
from localbench.backends.server.address import AZURE_TOKEN, OPENAI_KEY, Address
from localbench.errors import InputError

_OWN_HEADERS = {"content-type": "application/json", "user-agent": f"localbench/{__version__}"}
_ACCOUNT_HEADERS = ("openai-organization", "openai-project")
_VALID_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+:[\t -~]*", re.ASCII)
# The `parallel` option is the limit.
_POOL = httpx2.Limits(max_connections=None, max_keepalive_connections=None)


class Client:
    def __init__(self, address: Address) -> None:
        self._address = address
        try:
            self._base_url = httpx2.URL(address.base_url)
            http = httpx2.AsyncClient(
                follow_redirects=True,
                event_hooks={
                    "request": [self._drop_credentials_on_redirect],
                    "response": [limit_async],
                },
                limits=_POOL,
                # A client that is given its transport takes no proxy from the environment.
                transport=httpx2.AsyncHTTPTransport(limits=_POOL)
                if is_loopback(address.url)
                else None,
            )
        except (httpx2.InvalidURL, ValueError, ImportError, OSError) as error:
            raise InputError(
                f"Cannot set up a connection to {address.url}: {wording.one_line(error)}. Check "
                "the URL, and the variables HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
            ) from None
        self._openai = openai.AsyncOpenAI(
            base_url=self._base_url,
            api_key="set by _choose_headers",
            http_client=http,
            # `with_retries` does both, for Ollama too.
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=10),
        )
        self._headers = _choose_headers(address, self._openai.default_headers)

    async def send(
        self, body: str | None, *, stream: bool = False, url: str = ""
    ) -> httpx2.Response:
        """Returns the response whatever its status, and raises OSError if there is none.

        `url` is another path of the same server.

        The typed `chat.completions.create` takes half as much CPU time again, and does not
        validate replies.
        """
        try:
            if body is None:
                return await self._openai.get(
                    url, options={"headers": self._headers}, cast_to=httpx2.Response
                )
            return await self._openai.post(
                url or f"{self._address.base_url}/chat/completions{self._address.query}",
                content=body.encode(),
                options={"headers": self._headers},
                cast_to=httpx2.Response,
                stream=stream,
            )
        except openai.APIStatusError as error:
            return error.response
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ or error
            if isinstance(cause, ReplyTooLargeError):
                raise cause from None
            kind = ConnectionRefusedError if isinstance(cause, httpx2.ConnectError) else OSError
            raise kind(str(cause) or type(cause).__name__) from None

    async def close(self) -> None:
        await self._openai.close()

    def redact(self, text: str) -> str:
        """Hides the key and the custom headers' values, which a server may quote in an error."""
        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "") if self._address.is_default else ""
        for secret in (self._address.key, *re.sub(r"(?m)^[^:\n]*:", "", custom).split()):
            # A placeholder such as "x" or "ollama" is no secret, and is part of many words.
            if len(secret) >= 8:
                text = text.replace(secret, "[key]")
        return text

    async def _drop_credentials_on_redirect(self, request: httpx2.Request) -> None:
        """httpx2 drops only `Authorization` when it is redirected to another server."""
        url, base = request.url, self._base_url
        if (url.host, url.port) != (base.host, base.port) or url.scheme not in (
            base.scheme,
            "https",
        ):
            for name in request.headers.keys() - {"host", "content-length", *_OWN_HEADERS}:
                del request.headers[name]


def _choose_headers(
    address: Address, defaults: Mapping[str, str | openai.Omit]
) -> dict[str, str | openai.Omit]:
    """The package would send its `defaults`, which it reads from the environment, to any server."""
    custom = {name.lower(): x.strip() for name, x in defaults.items() if isinstance(x, str)}
    account = {name: custom.pop(name, "") for name in _ACCOUNT_HEADERS}
    custom = custom if address.is_default else {}
    account = account if address.key_variable == OPENAI_KEY else {}
    if not all(_VALID_HEADER.fullmatch(f"{name}:{x}") for name, x in (account | custom).items()):
        raise InputError(
            "OPENAI_CUSTOM_HEADERS, OPENAI_ORG_ID or OPENAI_PROJECT_ID cannot be sent as a header. "
            "Use only ASCII, and write each custom header as `Name: value` on a line of its own."
        )
    if address.query and address.key_variable != AZURE_TOKEN:
        key = {"api-key": address.key}
    else:
        key = {"authorization": address.key and f"Bearer {address.key}"}
    # As in the package, a custom header overrides OPENAI_API_KEY. Any other key overrides it.
    chosen = key | account | custom if address.key_variable == OPENAI_KEY else custom | key
    sent = {name: value for name, value in (chosen | _OWN_HEADERS).items() if value}
    return {name: openai.omit for name in ("Authorization", *defaults) if name not in sent} | sent
