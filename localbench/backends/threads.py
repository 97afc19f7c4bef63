"""Keeping an engine's threads from slowing each other on a busy machine.

A thread that waits for another spins for milliseconds before it sleeps. That is fastest while each
has a core. Once two share a core, each spins away the time that the other needs, hundreds of times
a token. A short spin cures that, but costs up to a third of the speed on a quiet machine. So the
spin is shortened only while other programs take the cores.
"""

import ctypes
import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import psutil

from localbench.models import hardware

_INTERVAL = 0.25
# Another program counts as taking a core once it uses this share of it.
_TAKEN = 0.4
# Below this share of a core, an engine is not computing.
_COMPUTING = 0.05
_WAITING_VARIABLES = {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME"}


def environment(*, spin: bool) -> dict[str, str]:
    """For a process that computes. Without `spin`, its threads always sleep as they wait."""
    defaults = {}
    # torch and BLAS count the machine's cores, whatever a container allows.
    if (cores := hardware.usable_cores()) < hardware.physical_cores():
        defaults["OMP_NUM_THREADS"] = str(cores)
    if not _WAITING_VARIABLES & os.environ.keys():
        # The OpenMP of LLVM and Intel would spin for 200 ms. GNU's ignores this variable.
        defaults |= {"KMP_BLOCKTIME": "1"} if spin else {"OMP_WAIT_POLICY": "passive"}
    return {**defaults, **os.environ}


def spin_only_on_free_cores(threads: int) -> None:
    """From now on, for the GNU OpenMP that this process has loaded, unless the user has chosen."""
    if threads < 2 or not psutil.LINUX or {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"} & os.environ.keys():
        return
    _adapt_spin(threads)


@cache
def _adapt_spin(threads: int) -> None:
    # Each wheel may bring a copy under a name of its own.
    paths = set(re.findall(r" (/.*/libgomp[^/\s]*)$", Path("/proc/self/maps").read_text(), re.M))
    if paths:
        spin = _Spin([ctypes.CDLL(path) for path in paths])
        watch_free_cores(lambda free: spin.shorten() if free < threads else spin.restore())


def watch_free_cores(report: Callable[[int], None]) -> None:
    """Report, several times a second while this process computes, what other programs leave."""

    def watch() -> None:
        for free in _free_cores():
            report(free)

    threading.Thread(target=watch, daemon=True).start()


def _free_cores() -> Iterator[int]:
    cpus, before = _cpus(), None
    while True:
        own = time.process_time()
        time.sleep(_INTERVAL)
        # The watchdog would take the reading of /proc for a hung engine's work.
        if time.process_time() - own < _COMPUTING * _INTERVAL:
            before = None
            continue
        times = [x for cpu, x in enumerate(psutil.cpu_times(percpu=True)) if cpu in cpus]
        # Time that a virtual machine's host takes is no other program's.
        idle = sum(x.idle + getattr(x, "iowait", 0) + getattr(x, "steal", 0) for x in times)
        now = time.monotonic(), idle + time.process_time()
        if before:
            yield int((now[1] - before[1]) / (now[0] - before[0]) + _TAKEN)
        before = now


def _cpus() -> set[int]:
    """The parent's, because OpenMP may have pinned this thread to one of them."""
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(os.getppid())
    return set(range(os.cpu_count() or 1))


class _Spin:
    """GNU OpenMP reads its settings only once. But it spins just 100 times while it has more
    threads than CPUs (see GOMP_SPINCOUNT in its manual), and an idle team of threads brings that
    about. The engine keeps its number of threads, on which its rounding depends.
    """

    def __init__(self, libraries: Sequence[ctypes.CDLL]) -> None:
        self._libraries = libraries
        self._dismissed: threading.Event | None = None

    def shorten(self) -> None:
        if not self._dismissed:
            self._dismissed = threading.Event()
            threading.Thread(target=self._keep_team, args=[self._dismissed], daemon=True).start()

    def restore(self) -> None:
        if self._dismissed:
            self._dismissed.set()
            self._dismissed = None

    def _keep_team(self, dismissed: threading.Event) -> None:
        """A team lasts as long as the thread that started it. Any harmless function is its work."""
        for library in self._libraries:
            library.GOMP_parallel(library.omp_get_thread_num, None, len(_cpus()) + 1, 0)
        dismissed.wait()
