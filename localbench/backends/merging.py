"""Merging an adapter into a copy of its base, for an engine that cannot apply it as it runs."""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from localbench import wording
from localbench.backends import threads
from localbench.errors import InputError
from localbench.files import link
from localbench.models import adapter_files, hardware
from localbench.models.checkpoint import Checkpoint, is_weights
from localbench.models.model import Model

_PACKAGES = ("torch", "transformers", "peft")
_ON_TRANSFORMERS = "With no level and the hf: prefix, it runs on transformers."


def check(model: Model) -> None:
    """Raise if it could not be merged here. Needs no weights on disk."""
    adapter = model.checkpoints[1]
    if missing := [name for name in _PACKAGES if not hardware.installed_version(name)]:
        raise InputError(
            f"Merging {adapter.origin} into its base needs {', '.join(missing)}. Install with "
            f"`pip install {' '.join(missing)}`."
        )
    if adapter.settings(adapter_files.CONFIG).get("layer_replication"):
        raise InputError(
            f"{adapter.origin} repeats layers of its base, so PEFT cannot merge it. "
            + _ON_TRANSFORMERS
        )


def merge(model: Model, target: Path, dtype: str = "auto") -> None:
    """Fill `target`, in a scratch folder. A process does it, so that its memory is freed."""
    base, adapter = model.checkpoints
    source, trusted = target.with_name(f"{target.name}.base"), model.spec.trust_remote_code
    gather(base, source, base.own_files(), trusted=trusted)
    tokenizer = adapter if adapter.has_tokenizer else base
    gather(tokenizer, target, filter(_is_of_tokenizer, tokenizer.own_files()), trusted=trusted)
    processors = (x for x in base.sizes if "processor" in x and not (target / x).exists())
    gather(base, target, processors, trusted=trusted)
    arguments = (source, adapter.folder, target, dtype, "trusted" if trusted else "untrusted")
    done = subprocess.run(
        [sys.executable, "-P", "-m", "localbench.backends.hf.merge", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=threads.environment(spin=False),
    )
    if done.returncode:
        killed = "the process was killed, most likely for want of memory"
        reason = killed if done.returncode < 0 else wording.last_line(done.stdout).rstrip(".")
        untrusted = not trusted and any(name.endswith(".py") for name in base.sizes)
        raise InputError(
            f"Cannot merge {adapter.origin} into {base.origin}: {reason}. "
            + "The base brings Python code, which runs only with --trust-remote-code. " * untrusted
            + "Check that their files are whole and belong together."
        )


def gather(checkpoint: Checkpoint, folder: Path, names: Iterable[str], *, trusted: bool) -> None:
    """Link to some of its files. Its code is left out unless it is trusted."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        # For some architectures llama.cpp's converter runs a model's own code without asking.
        if name.endswith(".py") and not trusted:
            continue
        # Written, not linked: `save_pretrained` would write code through a link.
        if name.endswith(".py"):
            (folder / name).write_bytes((checkpoint.folder / name).read_bytes())
        elif name.endswith("config.json") and not trusted:
            settings = {k: v for k, v in checkpoint.settings(name).items() if k != "auto_map"}
            (folder / name).write_text(json.dumps(settings))
        else:
            link(checkpoint.folder / name, folder / name)


def _is_of_tokenizer(name: str) -> bool:
    describes_weights = name in ("config.json", "generation_config.json")
    return not (is_weights(name) or describes_weights or name.endswith(".index.json"))
