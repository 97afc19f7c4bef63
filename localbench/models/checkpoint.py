"""A model's files, in a folder or in the Hub's cache, and the hash of their content."""

import hashlib
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from localbench.errors import InputError
from localbench.files import digest, read_json, read_text, recall, remember, without_home

_WEIGHTS = (".safetensors", ".bin", ".gguf")
_SETTINGS = (".json", ".jinja", ".model", ".tiktoken", ".txt", ".py")
# Written by trainers, and never read when the model answers.
_TRAINING = ("trainer_state", "training_args", "optimizer", "scheduler", "rng_state")
_TOOL_TEMPLATE = "additional_chat_templates/tool_use.jinja"


@dataclass(frozen=True)
class Checkpoint:
    origin: str  # a Hub id, or a path
    revision: str  # a commit, or a hash of the content
    folder: Path
    sizes: Mapping[str, int]
    on_hub: bool = False
    # The GGUF files beside these, by path, with their sizes where the listing gave them.
    gguf_files: Mapping[str, int] = field(default_factory=dict)

    @property
    def has_tokenizer(self) -> bool:
        return bool({"tokenizer.json", "tokenizer_config.json"} & self.sizes.keys())

    @cached_property
    def tool_template(self) -> str | None:
        """It is no part of a folder's `revision`, since it changes only requests with tools."""
        path = self.folder / _TOOL_TEMPLATE
        return read_text(path) if path.is_file() else None

    def settings(self, name: str) -> dict[str, Any]:
        """The content of one of its JSON files, or an empty dict if it has no such file."""
        found = read_json(self.folder / name) if name in self.sizes else {}
        if not isinstance(found, dict):
            raise InputError(f"{name} of {self.origin} is damaged. Save or download it again.")
        return found

    def own_files(self) -> list[str]:
        """Its files, but for those of an adapter, and the template for tools."""
        return [name for name in self.sizes if not name.startswith(("adapter_", _TOOL_TEMPLATE))]

    def weights_size(self) -> int:
        return sum(size for name, size in self.sizes.items() if is_weights(name))

    def missing(self) -> list[str]:
        return [name for name in self.sizes if not (self.folder / name).exists()]

    def download_size(self) -> int:
        return sum(self.sizes[name] for name in self.missing())


def is_weights(name: str) -> bool:
    return name.endswith(_WEIGHTS)


def needed_files(names: Iterable[str]) -> list[str]:
    """The files of a repository or folder that loading the model reads."""
    names = [
        name
        for name in names
        if ("/" not in name or name == _TOOL_TEMPLATE)
        and not name.startswith(_TRAINING)
        and not name.endswith("_results.json")
    ]
    weights = [name for name in names if name.startswith(("model", "adapter_model"))]
    weights = [name for name in weights if name.endswith(".safetensors")] or [
        name
        for name in names
        if name.startswith(("pytorch_model", "adapter_model")) and name.endswith(".bin")
    ]
    return sorted(weights + [name for name in names if name.endswith(_SETTINGS)])


def file_sizes(folder: Path) -> dict[str, int]:
    names = needed_files(path.name for path in folder.iterdir() if path.is_file())
    return {name: (folder / name).stat().st_size for name in names}


def gguf_sizes(folder: Path) -> dict[str, int]:
    """Looks one folder down too, where repositories keep the parts of a split file."""
    paths = [path for path in (*folder.glob("*.gguf"), *folder.glob("*/*.gguf")) if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in paths}


def open_folder(folder: Path) -> Checkpoint:
    folder = folder.expanduser().resolve()
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Give the folder that holds the model's config.json."
        )
    sizes = file_sizes(folder)
    content = digest({name: hash_file(folder / name) for name in sizes})
    return Checkpoint(without_home(folder), content, folder, sizes, False, gguf_sizes(folder))


def hash_file(path: Path) -> str:
    """The file's SHA-256, remembered until the file changes: weights take minutes to read."""
    status = path.stat()
    key = digest(str(path), status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    if known := recall("hashes", key):
        return str(known)
    # A file written within the clock's resolution could change again under the same times.
    settled = time.time() - status.st_ctime > 2
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if settled:
        remember("hashes", key, found)
    return found
