"""The machine: its processor, its memory and the accelerators that torch can use."""

import json
import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import psutil

from localbench import wording
from localbench.errors import LocalbenchError
from localbench.files import digest, recall, remember
from localbench.models import cards

# A script that lists torch's accelerators in `found`, for `ask_python`.
FIND_ACCELERATORS = """
import json, re, torch
count = torch.cuda.device_count() if torch.cuda.is_available() else 0
gpus = [torch.cuda.get_device_properties(index) for index in range(count)]
found = [["cuda", gpu.name, gpu.total_memory, gpu.major >= 8] for gpu in gpus]
# A CUDA build also lists a card that is too old or too new for all its kernels.
targets = " ".join(torch.cuda.get_arch_list()) if gpus and torch.version.cuda else ""
if targets and not any(
    (int(major), int(minor)) <= (gpu.major, gpu.minor)
    and (kind == "compute" or int(major) == gpu.major)
    for kind, major, minor in re.findall("(sm|compute)_([0-9]+)([0-9])", targets)
    for gpu in gpus
):
    found = []
if torch.backends.mps.is_available():
    fast = torch.backends.mps.is_macos_or_newer(14, 0)
    found.append(["mps", "Apple GPU", torch.mps.recommended_max_memory(), fast])
"""


@dataclass(frozen=True)
class Accelerator:
    kind: Literal["cuda", "mps"]
    name: str
    memory: int
    bfloat16: bool


@dataclass(frozen=True)
class Hardware:
    processor: str
    cores: int
    memory: int
    bfloat16: bool  # whether the processor has instructions for it
    accelerators: tuple[Accelerator, ...] = ()

    def __str__(self) -> str:
        parts = [f"{self.processor}, {self.cores} cores, {wording.size(self.memory)} of memory"]
        parts += [f"{gpu.name} ({wording.size(gpu.memory)})" for gpu in self.accelerators]
        return "; ".join(parts if self.accelerators else [*parts, *graphics_cards()])


@cache
def detect() -> Hardware:
    cpu = {}
    with suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
        cpu = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    return Hardware(
        processor=cpu.get("model name") or platform.processor() or platform.machine(),
        cores=physical_cores(),
        memory=total_memory(),
        bfloat16=bool({"avx512_bf16", "amx_bf16"} & set(cpu.get("flags", "").split())),
        accelerators=_accelerators(),
    )


def total_memory() -> int:
    return min(psutil.virtual_memory().total, _container_limit())


def free_memory() -> int:
    """The RAM that this process could still allocate."""
    own = psutil.Process().memory_info().rss
    return min(psutil.virtual_memory().available, _container_limit() - own)


def installed_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def version_tuple(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


@cache
def graphics_cards() -> tuple[str, ...]:
    """The GPUs that the system reports, whether or not any engine was built for them."""
    if any(os.environ.get(f"{x}_VISIBLE_DEVICES") in ("", "-1") for x in ("CUDA", "HIP")):
        return ()
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return ("Apple GPU",)
    return tuple(card.name for card in cards.nvidia() + cards.amd())


def physical_cores() -> int:
    return psutil.cpu_count(logical=False) or os.cpu_count() or 1


def usable_cores() -> int:
    """The most threads to give an engine: the physical cores, within affinity and CPU quota."""
    import loky  # late, because vLLM's environment lacks it

    cores = min(physical_cores(), int(loky.cpu_count()))
    # Ray sets this variable to a worker's share of the cores.
    threads = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(threads) or cores) if threads.isdecimal() else cores


def _container_limit() -> int:
    for path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            return int(Path(path).read_text())
    return sys.maxsize


def _accelerators() -> tuple[Accelerator, ...]:
    if not (version := installed_version("torch")):
        return ()
    script = FIND_ACCELERATORS + "print(json.dumps(found))"
    return tuple(Accelerator(*x) for x in ask_python(sys.executable, script, "torch", version))


def ask_python(python: str, script: str, package: str, release: object) -> Any:
    """The last JSON list that a script prints, cached until reboot: its imports take seconds."""
    visible = {name: value for name, value in os.environ.items() if "VISIBLE_DEVICES" in name}
    key = digest(python, script, release, platform.node(), psutil.boot_time() // 60, visible)
    if (found := recall("hardware", key)) is None:
        # Another environment must not be given our search path.
        flags = ["-P"] if python == sys.executable else ["-P", "-E"]
        probe = subprocess.run(
            [python, *flags, "-c", script], stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        printed = [line for line in probe.stdout.splitlines() if line.startswith("[")]
        if probe.returncode or not printed:
            reason = wording.last_line(probe.stderr)
            raise LocalbenchError(
                f"{package} is installed but does not start: {reason}. Reinstall it."
            )
        remember("hardware", key, found := json.loads(printed[-1]))
    return found
