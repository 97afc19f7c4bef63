"""`doctor`: what this machine can run, and how to get the rest."""

import os
import platform
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from localbench import __version__, wording
from localbench.backends import devices, install, registry
from localbench.backends.gguf import converter
from localbench.backends.gguf import installation as llama_cpp
from localbench.backends.hf.environment import PACKAGES
from localbench.backends.ollama import catalog
from localbench.backends.vllm import installation
from localbench.errors import LocalbenchError
from localbench.events import Emit
from localbench.files import cache_folder, without_home
from localbench.grading.checks import sandbox
from localbench.models import hardware, inventory
from localbench.models.config import DEFAULT_PATH, load_config
from localbench.pipeline import default_judge
from localbench.pipeline.concurrency import run_to_completion
from localbench.records.doctor import SelfTest
from localbench.selftest import runner
from localbench.suites import mt_bench


@dataclass(frozen=True)
class Finding:
    topic: str
    ok: bool
    detail: str
    remedy: str | None = None


def doctor(config: Path | None) -> list[Finding]:
    system = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    return [
        Finding("localbench", True, f"{__version__} on {system}"),
        *_machine(),
        _packages("hf: (transformers)", PACKAGES),
        _packages("LoRA adapters", ("peft",)),
        _packages("int8 and nf4", ("bitsandbytes",)),
        _llama_cpp(),
        _packages("GGUF from a checkpoint", converter.PACKAGES),
        _vllm(),
        *_ollama(),
        _servers(),
        _packages("--gpus and --ray", ("ray",)),
        _sandbox(),
        *(
            Finding(f"{name}:", True, f"plug-in {x.value}")
            for name, x in registry.plugins().items()
        ),
        *_models("Hub models here", inventory.in_hub_cache()),
        *_models("GGUF files here", inventory.in_gguf_folders()),
        Finding("mt-bench", True, "fetched on first use" if mt_bench.missing_files() else "cached"),
        _config(config),
        Finding("cache", True, without_home(cache_folder())),
    ]


def self_test(emit: Emit) -> SelfTest:
    return run_to_completion(runner.run(emit))


def _machine() -> list[Finding]:
    try:
        machine = hardware.detect()
    except LocalbenchError as error:
        return [Finding("hardware", False, str(error))]
    findings = [Finding("hardware", True, str(machine))]
    if idle := devices.idle_card("hf"):
        findings.append(Finding("GPU", False, idle.problem, idle.remedy))
    return [*findings, Finding("default judge", True, str(default_judge.best()))]


def _packages(topic: str, names: tuple[str, ...]) -> Finding:
    versions = {name: hardware.installed_version(name) for name in names}
    if missing := [name for name, version in versions.items() if not version]:
        others = [name for name in missing if name != "torch"]
        remedy = install.torch(*others) if "torch" in missing else install.packages(*others)
        return Finding(topic, False, f"needs {', '.join(missing)}", remedy)
    return Finding(topic, True, ", ".join(f"{name} {found}" for name, found in versions.items()))


def _llama_cpp() -> Finding:
    topic, version = "GGUF (llama.cpp)", hardware.installed_version(llama_cpp.PACKAGE)
    if not version or hardware.version_tuple(version) < llama_cpp.OLDEST:
        return Finding(topic, False, f"needs a recent {llama_cpp.PACKAGE}", install.llama_cpp())
    try:
        gpus = llama_cpp.usable_gpus()
    except LocalbenchError as error:
        return Finding(topic, False, str(error))
    if idle := devices.idle_card("gguf"):
        return Finding(topic, False, idle.problem, idle.remedy)
    return Finding(topic, True, f"{llama_cpp.PACKAGE} {version}, on {', '.join(gpus) or 'the CPU'}")


def _vllm() -> Finding:
    topic = "vllm: (vLLM)"
    try:
        found = installation.find()
    except LocalbenchError as error:
        return Finding(topic, False, str(error))
    if not found or found.fault:
        fault = found.fault if found else None
        return Finding(topic, False, fault or "not found", install.vllm())
    if idle := devices.idle_card("vllm"):
        return Finding(topic, False, idle.problem, idle.remedy)
    where = without_home(Path(found.python or sys.executable))
    return Finding(topic, True, f"vllm {found.version} for {found.device}, in {where}")


def _ollama() -> list[Finding]:
    topic = "ollama: (Ollama)"
    try:
        version, models = catalog.version(), catalog.models()
    except LocalbenchError as error:
        return [Finding(topic, False, str(error))]
    present = [inventory.InstalledModel(f"ollama:{x.name}", x.size) for x in models]
    found = Finding(topic, True, f"ollama {version} at {catalog.address()}")
    return [found, *_models("Ollama's models", present)]


def _models(topic: str, models: Iterable[inventory.InstalledModel]) -> list[Finding]:
    lines = [f"{model.spec} ({wording.size(model.size)})" for model in models]
    return [Finding(topic, True, wording.lines(lines))] if lines else []


def _sandbox() -> Finding:
    try:
        sandbox.verify()
    except sandbox.SandboxError as error:
        return Finding("--run-code", False, str(error))
    return Finding("--run-code", True, "bubblewrap's sandbox works")


def _servers() -> Finding:
    key = "is set" if os.environ.get("OPENAI_API_KEY") else "is not set, and only OpenAI needs it"
    return Finding("openai: (servers)", True, f"OPENAI_API_KEY {key}")


def _config(path: Path | None) -> Finding:
    if path is None and not DEFAULT_PATH.exists():
        return Finding("config", True, f"no {DEFAULT_PATH} here, and none is needed")
    try:
        models = load_config(path).models
    except LocalbenchError as error:
        return Finding("config", False, str(error))
    return Finding("config", True, f"{path or DEFAULT_PATH}: {', '.join(models) or 'no models'}")
