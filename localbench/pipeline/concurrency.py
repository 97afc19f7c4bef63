"""Making many requests at once, and stopping when they keep failing."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from localbench.errors import FlaggedError, LocalbenchError, TooLongError, TurnError

T = TypeVar("T")

_FAILURES_AT_THE_START = 5
_FAILURES_IN_A_ROW = 12


# Ctrl-C reaches only the main thread. Work on another thread is cancelled through this future.
STOP: ContextVar[Future[None] | None] = ContextVar("STOP", default=None)
# Set where something must outlive one piece of work. Otherwise each gets a new event loop.
RUNNER: ContextVar[asyncio.Runner | None] = ContextVar("RUNNER", default=None)


def run_to_completion(work: Coroutine[Any, Any, T]) -> T:
    async def watched() -> T:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task

        def cancel(_: object) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(task.cancel)

        if stop := STOP.get():
            stop.add_done_callback(cancel)
        return await work

    runner = RUNNER.get()
    return runner.run(watched(), context=copy_context()) if runner else asyncio.run(watched())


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


class CircuitBreaker:
    """Stops the work after several failures in a row."""

    def __init__(self, subject: str, remedy: str) -> None:
        self._subject, self._remedy = subject, remedy
        self._allowed, self._failures = _FAILURES_AT_THE_START, 0

    def succeeded(self) -> None:
        self._allowed, self._failures = _FAILURES_IN_A_ROW, 0

    def failed(self, error: TurnError) -> None:
        # A conversation that is too long, or flagged, says nothing about the others.
        if isinstance(error, TooLongError | FlaggedError):
            return
        self._failures += 1
        if self._failures >= self._allowed:
            raise LocalbenchError(
                f"Stopped, because {self._subject} failed {self._failures} times in a row: "
                f"{error}. {self._remedy}"
            )
