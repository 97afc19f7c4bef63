"""How an engine's threads share the machine. benchmarks/busy.py measures the effect."""

import ctypes
import ctypes.util
import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from localbench.backends import threads
from localbench.backends.process import environment_for
from localbench.backends.vllm.settings import default_environment
from localbench.models import hardware

VARIABLES = ("OMP_NUM_THREADS", "OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME")


@pytest.fixture(autouse=True)
def nothing_set(monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def limited(monkeypatch):
    """16 cores, of which a container may use 3."""
    monkeypatch.setattr(hardware, "physical_cores", lambda: 16)
    monkeypatch.setattr("loky.cpu_count", lambda: 3)


def test_an_engine_gets_no_more_threads_than_its_container_allows(limited, monkeypatch):
    assert hardware.usable_cores() == 3
    assert environment_for(None)["OMP_NUM_THREADS"] == "3"
    assert "VLLM_CPU_OMP_THREADS_BIND" not in default_environment()
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert default_environment()["VLLM_CPU_OMP_THREADS_BIND"] == "nobind"


def test_without_a_limit_an_engine_counts_its_own_threads(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2 * hardware.physical_cores())
    assert hardware.usable_cores() == hardware.physical_cores()
    assert "OMP_NUM_THREADS" not in environment_for(None)


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux has affinity")
def test_cores_outside_the_affinity_are_not_used():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert hardware.usable_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_converter_never_spins_and_an_engine_may():
    assert threads.environment(spin=False)["OMP_WAIT_POLICY"] == "passive"
    assert "OMP_WAIT_POLICY" not in environment_for(None)


@pytest.mark.parametrize("name", VARIABLES)
@pytest.mark.parametrize("spin", [True, False])
def test_a_users_own_setting_stands(limited, monkeypatch, name, spin):
    monkeypatch.setenv(name, "8")
    found = threads.environment(spin=spin)
    assert found[name] == "8"
    assert name == "OMP_NUM_THREADS" or found.keys() & VARIABLES == {name, "OMP_NUM_THREADS"}


def machine(monkeypatch, own, idle):
    """A clock on which, in each second, this process uses `own` cores, and `idle` are unused."""
    clock, reads = SimpleNamespace(now=0.0), []

    def sleep(seconds):
        clock.now += seconds
        if clock.now > 5:
            raise TimeoutError

    def cpu_times(percpu):
        reads.append(clock.now)
        # The last CPU is outside the affinity.
        return [SimpleNamespace(idle=clock.now * x) for x in [idle / 4] * 4 + [1]]

    fake = SimpleNamespace(
        sleep=sleep, monotonic=lambda: clock.now, process_time=lambda: clock.now * own
    )
    monkeypatch.setattr(threads, "time", fake)
    monkeypatch.setattr(threads, "_cpus", lambda: {0, 1, 2, 3})
    monkeypatch.setattr(psutil, "cpu_times", cpu_times)
    return reads


@pytest.mark.parametrize(
    ("own", "idle", "free"),
    [(4, 0, 4), (1, 3, 4), (3.9, 0, 4), (3.3, 0, 3), (1, 1, 2), (0.3, 0, 0)],
)
def test_the_free_cores_are_those_that_other_programs_leave(monkeypatch, own, idle, free):
    machine(monkeypatch, own, idle)
    assert next(threads._free_cores()) == free


def test_an_idle_engine_reads_nothing_so_that_a_hang_still_shows(monkeypatch):
    reads = machine(monkeypatch, own=0.001, idle=1)
    with pytest.raises(TimeoutError):
        next(threads._free_cores())
    assert not reads


SPINS = """
import ctypes, time
from localbench.backends import threads

gomp = ctypes.CDLL("libgomp.so.1")
threads.watch_free_cores = (reports := []).append
threads.spin_only_on_free_cores(2)

def spun():
    "The CPU seconds that the second thread of a team uses while it has no work."
    time.sleep(0.5)
    before = time.process_time() - time.thread_time()
    for _ in range(5):
        gomp.GOMP_parallel(gomp.omp_get_thread_num, None, 2, 0)
        time.sleep(0.05)
    return time.process_time() - time.thread_time() - before

for free in (2, 1, 2):
    reports[0](free)
    print(spun())
"""


@pytest.mark.skipif(
    not ctypes.util.find_library("gomp") or (os.cpu_count() or 1) < 2, reason="needs GNU OpenMP"
)
def test_openmp_stops_spinning_while_a_core_is_taken_and_then_spins_again():
    printed = subprocess.check_output([sys.executable, "-c", SPINS], text=True)
    before, busy, after = map(float, printed.split())
    assert 3 * busy < min(before, after)


@pytest.mark.parametrize("name", ["OMP_WAIT_POLICY", "GOMP_SPINCOUNT"])
def test_the_spin_that_a_user_chose_is_never_shortened(monkeypatch, name):
    monkeypatch.setattr(threads, "_adapt_spin", (reports := []).append)
    monkeypatch.setenv(name, "1")
    threads.spin_only_on_free_cores(2)
    assert not reports


def test_llama_cpp_without_openmp_uses_only_the_free_cores(limited, monkeypatch):
    library = pytest.importorskip("localbench.backends.gguf.library")
    monkeypatch.setattr(library.llama_cpp, "llama_print_system_info", lambda: b"CPU : NEON = 1")
    monkeypatch.setattr(library, "watch_free_cores", (reports := []).append)
    assert library.Threads({"n_threads": 2}).counts == [2, 3]
    assert not reports
    chosen = library.Threads({})
    for free, used in ((2, 2), (0, 1), (16, 3)):
        reports[0](free)
        assert chosen.counts == [used, used]
