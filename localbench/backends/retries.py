"""The one retry layer for requests to a server, with a time limit on each attempt."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from localbench import wording
from localbench.errors import LocalbenchError, TurnError

T = TypeVar("T")

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 120


class TransientError(TurnError):
    """Worth another attempt. If it was the last one, `fatal` is raised to end the whole run."""

    def __init__(self, reason: str, pause: float = 0, fatal: LocalbenchError | None = None) -> None:
        super().__init__(reason)
        self.pause, self.fatal = pause, fatal


class RateLimitError(TransientError):
    """The server works, and wants fewer requests."""


class CacheFullError(TransientError):
    """The requests that ran together have filled the server's cache."""


async def with_retries(
    attempt: Callable[[], Awaitable[T]],
    retries: int,
    timeout: float,
    answered: Callable[[], int] = lambda: 0,
) -> T:
    """Retries with exponential backoff, and fails the turn when no attempt is left.

    `answered` counts the server's replies. While it grows, a rate limit uses up no attempt,
    since this request is only waiting for its turn.
    """
    attempts, seen = 0, answered()
    while True:
        try:
            # An HTTP client's timeout is for each read, so a reply that trickles never meets it.
            async with asyncio.timeout(timeout):
                return await attempt()
        except TimeoutError:
            failure = TransientError(f"no reply within {timeout:g} s (the timeout option)")
        except TransientError as error:
            failure = error
        if not (retries and isinstance(failure, RateLimitError) and answered() > seen):
            attempts += 1
        seen = answered()
        if attempts > retries:
            tried = wording.count(attempts, "attempt")
            raise failure.fatal or type(failure)(f"{failure}, after {tried}")
        backoff = FIRST_PAUSE * 2 ** (attempts - 1) * random.uniform(1, 1.5)
        if isinstance(failure, RateLimitError) and not failure.pause:
            # Limits are usually for a minute, which four such pauses outlast.
            backoff *= 8
        await asyncio.sleep(min(max(backoff, failure.pause), LONGEST_PAUSE))
