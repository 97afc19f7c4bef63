"""Counting the requests that Ollama answers at a time.

No endpoint gives the number, and OLLAMA_NUM_PARALLEL does not settle it: the server has its own
environment, and gives some architectures one slot regardless. So several requests are sent
together, and those that start writing before any has ended are counted.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import aclosing, suppress
from typing import Any

import httpx2

from localbench.backends.ollama.client import Client
from localbench.errors import TurnError

TOKENS = 128
WORTH_ADVICE = 8
ADVICE = (
    "Ollama answers one request at a time. It is usually faster with OLLAMA_NUM_PARALLEL=4 in the "
    "environment of `ollama serve`. Each slot takes memory for a context of its own."
)

_MOST = 16
# Any model goes on counting, and this is quick to read.
_PROMPT = "1, 2, 3,"
# A free slot would have been taken within this time, and within this many tokens of the others.
_SETTLED_SECONDS, _SETTLED_TOKENS = 1.0, 4


async def count(
    client: Client, chat: Mapping[str, Any], requests: int, timeout: float
) -> int | None:
    """At most `requests`, or None if it could not tell. `chat` is a request that loads nothing."""
    body = {name: value for name, value in chat.items() if name != "messages"}
    body |= {"prompt": _PROMPT, "raw": True, "stream": True}
    started: list[float] = []
    since_last_start, settled = 0, asyncio.Event()

    async def ask() -> None:
        nonlocal since_last_start
        is_writing = False
        with suppress(httpx2.HTTPError, TurnError, ValueError, TypeError):
            async with aclosing(client.stream("generate", body)) as chunks:
                async for chunk in chunks:
                    if settled.is_set() or chunk.get("done") is not False:
                        break
                    if not is_writing:
                        started.append(time.monotonic())
                        is_writing, since_last_start = True, 0
                    since_last_start += 1
                    waited = time.monotonic() - started[-1] > _SETTLED_SECONDS
                    if waited and since_last_start > _SETTLED_TOKENS * len(started):
                        break
        settled.set()

    tasks = [asyncio.create_task(ask()) for _ in range(min(requests, _MOST))]
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(settled.wait(), timeout)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return len(started) or None
