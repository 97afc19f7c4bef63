"""Bounds on what a server sends, however it is compressed, and whether or not it ever ends.

Give a client `event_hooks={"response": [limit_async]}`, or `limit_sync`. Reading a reply that is
too large then raises `ReplyTooLargeError`. An error is only cut short: its status counts.
"""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from typing import Any

import httpx2

from localbench import limits, wording
from localbench.errors import RejectedError


class ReplyTooLargeError(RejectedError):
    """It is not retried, since the server would most likely send the same again."""


def limit_sync(response: httpx2.Response) -> None:
    # Both are counted, because compressed data can grow a thousandfold, or decode to nothing.
    sent = httpx2.Response(response.status_code, stream=response.stream)
    encoding = {"content-encoding": response.headers.pop("content-encoding", "identity")}
    decoded = httpx2.Response(response.status_code, headers=encoding, stream=_Limited(sent))
    response.stream = _Limited(decoded)


async def limit_async(response: httpx2.Response) -> None:
    limit_sync(response)


def parse_json(text: str | bytes) -> Any:
    """Lone surrogates become "?". Raises ValueError if the text is not JSON."""
    text = text if isinstance(text, str) else text.decode(errors="replace")
    # Parsed, a text of tiny values takes thirty times its size.
    if sum(map(text.count, ",[{")) > limits.REPLY_VALUES:
        raise ReplyTooLargeError(f"the reply has over {limits.REPLY_VALUES:,} values, the limit")
    try:
        # Unlike pydantic, `json` accepts the lone surrogates and infinities that servers send.
        return json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


class _Limited(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, source: httpx2.Response) -> None:
        self._source = source
        self._left = limits.REPLY_BYTES if source.is_success else limits.ERROR_BYTES

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._source.iter_bytes():
            yield self._take(chunk)
            if self._left < 0:
                return

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async with aclosing(self._source.aiter_bytes()) as chunks:
            async for chunk in chunks:
                yield self._take(chunk)
                if self._left < 0:
                    return

    def close(self) -> None:
        self._source.close()

    async def aclose(self) -> None:
        await self._source.aclose()

    def _take(self, chunk: bytes) -> bytes:
        allowed, self._left = self._left, self._left - len(chunk)
        if self._left < 0 and self._source.is_success:
            limit = wording.size(limits.REPLY_BYTES)
            raise ReplyTooLargeError(f"the reply is larger than {limit}, the limit")
        return chunk[:allowed]
