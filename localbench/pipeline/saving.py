"""`quants --save`: a lasting copy of a GGUF build, which never replaces another file."""

import filecmp
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from localbench.disk import cannot_write
from localbench.errors import InputError
from localbench.models.checkpoint import Checkpoint
from localbench.models.gguf_files import level_of
from localbench.models.model import Model


def check_folder(folder: Path) -> None:
    """Call it before the work, which can take hours."""
    folder = folder.expanduser()
    nearest = next(x for x in (folder, *folder.absolute().parents) if os.path.lexists(x))
    if not nearest.is_dir():
        raise InputError(f"--save takes a folder, and {nearest} is a file. Name another.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"--save cannot write to {nearest}, which is read-only. Name another.")


def file_stem(model: str, level: str) -> str:
    """As GGUF files are usually named: SmolLM2-135M-Instruct-Q4_K_M."""
    name = re.sub(r"(?i)[-_.]gguf$", "", model.rstrip("/").rpartition("/")[2])
    return re.sub(r"[^\w.-]+", "-", f"{name}-{level}").strip(".-")


def published_stem(first: Path) -> str | None:
    """A file's own name without the number of its part, if that name says what it holds."""
    stem = re.sub(r"(?i)(-\d{5}-of-\d{5})?\.gguf$", "", first.name)
    level = level_of(stem)
    return stem if level and stem.upper() not in (level, f"MODEL-{level}") else None


def save(parts: Sequence[Path], folder: Path, stem: str) -> list[Path]:
    """Copies a file, or the parts of a split one. A name that is taken gets a number."""
    folder = folder.expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stems = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
        names = ([folder / x for x in _names(own, len(parts))] for own in stems)
        targets = next(x for x in names if all(map(_may_be_used, parts, x)))
        for source, target in zip(parts, targets, strict=True):
            if not target.exists():
                _copy(source, target)
    except OSError as error:
        raise cannot_write(folder, error, "--save") from None
    return targets


def as_saved(model: Model, parts: Sequence[Path]) -> Model:
    """The model as loaded from its copy, for the command that runs it."""
    folder, sizes = parts[0].parent, {x.name: x.stat().st_size for x in parts}
    identity = {name: x for name, x in model.identity.items() if name != "converter"}
    return replace(
        model, identity=identity, checkpoints=(Checkpoint(str(folder), "", folder, sizes),)
    )


def _names(stem: str, parts: int) -> list[str]:
    if parts == 1:
        return [f"{stem}.gguf"]
    return [f"{stem}-{n:05}-of-{parts:05}.gguf" for n in range(1, parts + 1)]


def _may_be_used(source: Path, target: Path) -> bool:
    """Whether the name is free, or holds this very content from an earlier run."""
    if not os.path.lexists(target):
        return True
    return target.is_file() and filecmp.cmp(source, target, shallow=False)


def _copy(source: Path, target: Path) -> None:
    """An interrupted copy leaves no half of a model under a proper name."""
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
        draft = Path(shutil.copyfile(source, Path(scratch, "draft")))
        # This fails if another program has taken the name meanwhile.
        target.touch(exist_ok=False)
        draft.replace(target)
