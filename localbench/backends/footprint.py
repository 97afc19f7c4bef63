"""The memory of a process and its children, watched from outside."""

import threading
from contextlib import suppress
from typing import Self

import psutil

# Often enough for memory that is held for a whole answer, and too seldom to slow the engine.
_SECONDS_BETWEEN_LOOKS = 0.25


class Footprint:
    """`peak` is the most that they held together within the block."""

    def __init__(self, pid: int | None) -> None:
        self.peak: int | None = None
        self._family: list[psutil.Process] = []
        with suppress(psutil.Error):
            if pid is not None:
                process = psutil.Process(pid)
                self._family = [process, *process.children(recursive=True)]
        self._ended = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._watcher.join()
        self._look()

    def _watch(self) -> None:
        while not self._ended.wait(_SECONDS_BETWEEN_LOOKS):
            self._look()

    def _look(self) -> None:
        own, shared = 0, 0
        for process in self._family:
            with suppress(psutil.Error):
                memory = process.memory_info()
                # The libraries that they all map are in memory once.
                mapped = getattr(memory, "shared", 0)
                own, shared = own + memory.rss - mapped, max(shared, mapped)
        self.peak = max(self.peak or 0, own + shared) or None
