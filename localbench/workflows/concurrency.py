"""Working through many requests at once, and knowing when to give up."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from localbench.errors import LocalbenchError, TooLongError, TurnError

T = TypeVar("T")

_FAILURES_AT_THE_START = 5
_FAILURES_IN_A_ROW = 12


async def for_each(items: Iterable[T], work: Callable[[T], Awaitable[None]], parallel: int) -> None:
    """Starts the items in order. The first error cancels the rest, and is raised as it is."""
    queue = iter(items)

    async def worker() -> None:
        for item in queue:
            await work(item)

    try:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(parallel):
                tasks.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


class Breaker:
    """Stops work that is plainly not going to succeed."""

    def __init__(self, subject: str, remedy: str) -> None:
        self._subject, self._remedy = subject, remedy
        self._allowed, self._failures = _FAILURES_AT_THE_START, 0

    def succeeded(self) -> None:
        self._allowed, self._failures = _FAILURES_IN_A_ROW, 0

    def failed(self, error: TurnError) -> None:
        # These fail first and cost nothing, and say nothing about the shorter ones.
        if isinstance(error, TooLongError):
            return
        self._failures += 1
        if self._failures >= self._allowed:
            raise LocalbenchError(
                f"Stopped, because {self._subject} failed {self._failures} times in a row: "
                f"{error}. {self._remedy}"
            )
