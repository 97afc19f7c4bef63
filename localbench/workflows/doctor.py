"""`doctor`: what this machine can run, and how to get the rest."""

import os
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

from localbench import __version__, wording
from localbench.backends import registry
from localbench.backends.hf.engine import INSTALL, PACKAGES
from localbench.errors import LocalbenchError
from localbench.files import cache_folder, without_home
from localbench.models import hardware, presets
from localbench.models.config import DEFAULT_PATH, load_config
from localbench.suites import mt_bench


@dataclass(frozen=True)
class Finding:
    topic: str
    ok: bool
    detail: str
    remedy: str | None = None


def examine(config: Path | None) -> list[Finding]:
    system = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    return [
        Finding("localbench", True, f"{__version__} on {system}"),
        *_machine(),
        _packages("hf: (transformers)", PACKAGES, INSTALL),
        _packages("LoRA adapters", ("peft",), "pip install peft"),
        _packages("int8 and nf4", ("bitsandbytes",), "pip install bitsandbytes"),
        _servers(),
        *(
            Finding(f"{name}:", True, f"plug-in {x.value}")
            for name, x in registry.plugins().items()
        ),
        Finding("mt-bench", True, "fetched on first use" if mt_bench.missing_files() else "cached"),
        _config(config),
        Finding("cache", True, without_home(cache_folder())),
    ]


def _machine() -> list[Finding]:
    try:
        machine = hardware.detect()
    except LocalbenchError as error:
        return [Finding("hardware", False, str(error))]
    findings = [Finding("hardware", True, str(machine))]
    if not machine.accelerators and shutil.which("nvidia-smi"):
        findings.append(
            Finding(
                "GPU",
                False,
                "NVIDIA's tools are installed, but torch can use no GPU",
                "check that `nvidia-smi` lists one, and install a CUDA build of torch",
            )
        )
    preset, quantization = presets.choose_judge(machine)
    build = f" in {quantization}" if quantization else ""
    download = f"{wording.size(preset.weights_size)} to download once"
    detail = f"{preset.repository}{build}, {download}; {preset.evidence}"
    return [*findings, Finding("default judge", True, detail)]


def _packages(topic: str, names: tuple[str, ...], install: str) -> Finding:
    versions = {name: hardware.installed_version(name) for name in names}
    if missing := [name for name, version in versions.items() if not version]:
        return Finding(topic, False, f"needs {', '.join(missing)}", install)
    return Finding(topic, True, ", ".join(f"{name} {found}" for name, found in versions.items()))


def _servers() -> Finding:
    key = "is set" if os.environ.get("OPENAI_API_KEY") else "is not set, and only OpenAI needs it"
    client = hardware.installed_version("openai")
    return Finding("openai: (servers)", True, f"openai {client}; OPENAI_API_KEY {key}")


def _config(path: Path | None) -> Finding:
    if path is None and not DEFAULT_PATH.exists():
        return Finding("config", True, f"no {DEFAULT_PATH} here, and none is needed")
    try:
        models = load_config(path).models
    except LocalbenchError as error:
        return Finding("config", False, str(error))
    return Finding("config", True, f"{path or DEFAULT_PATH}: {', '.join(models) or 'no models'}")
