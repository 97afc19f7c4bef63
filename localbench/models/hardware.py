"""The machine: its processor, its memory and the accelerators that torch can use."""

import json
import os
import platform
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Literal

import psutil

from localbench import wording
from localbench.errors import LocalbenchError
from localbench.files import digest, recall, remember

_PROBE = """
import json, torch
found = []
for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
    gpu = torch.cuda.get_device_properties(index)
    found.append(["cuda", gpu.name, gpu.total_memory, gpu.major >= 8])
if torch.backends.mps.is_available():
    fast = torch.backends.mps.is_macos_or_newer(14, 0)
    found.append(["mps", "Apple GPU", torch.mps.recommended_max_memory(), fast])
print(json.dumps(found))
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
        return "; ".join(parts)


@cache
def detect() -> Hardware:
    cpu = {}
    with suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
        cpu = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    return Hardware(
        processor=cpu.get("model name") or platform.processor() or platform.machine(),
        cores=psutil.cpu_count(logical=False) or os.cpu_count() or 1,
        memory=min(psutil.virtual_memory().total, _container_limit()),
        bfloat16=bool({"avx512_bf16", "amx_bf16"} & set(cpu.get("flags", "").split())),
        accelerators=_accelerators(),
    )


def free_memory() -> int:
    """What this process could still take."""
    own = psutil.Process().memory_info().rss
    return min(psutil.virtual_memory().available, _container_limit() - own)


def installed_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _container_limit() -> int:
    for path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            return int(Path(path).read_text())
    return sys.maxsize


def _accelerators() -> tuple[Accelerator, ...]:
    """Asks torch, in another process and once a boot, because importing it takes seconds."""
    if not (version := installed_version("torch")):
        return ()
    visible = {name: value for name, value in os.environ.items() if "VISIBLE_DEVICES" in name}
    key = digest(sys.executable, version, platform.node(), psutil.boot_time() // 60, visible)
    found = recall("hardware", key)
    if found is None:
        probe = subprocess.run(
            [sys.executable, "-P", "-c", _PROBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if probe.returncode:
            reason = wording.one_line(probe.stderr.strip().rpartition("\n")[2])
            raise LocalbenchError(f"torch is installed but does not start: {reason}. Reinstall it.")
        found = json.loads(probe.stdout.splitlines()[-1])
        remember("hardware", key, found)
    return tuple(Accelerator(*fields) for fields in found)
