"""Checkpoints on the Hugging Face Hub: pinning a revision, and downloading what it needs."""

import io
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors

from localbench import disk, wording
from localbench.errors import InputError, LocalbenchError
from localbench.events import Emit, Progress
from localbench.files import digest, free_disk, recall, remember, write_atomically
from localbench.models import hub_internals, integrity
from localbench.models.checkpoint import (
    Checkpoint,
    file_sizes,
    gguf_sizes,
    is_weights,
    needed_files,
)
from localbench.models.integrity import TIMEOUT, file_metadata

# Choosing a model's engine and identifying the model both open its repository, so it is cached.
_SECONDS_FRESH = 5
# Raised when more of a repository's files are needed, so that remembered listings are made again.
_LISTING = 2
_opened: dict[tuple[str, str | None], tuple[float, Checkpoint]] = {}


def open_repository(repository: str, revision: str | None) -> Checkpoint:
    """The repository at a fixed commit, with its small files fetched and its weights not."""
    when, checkpoint = _opened.get((repository, revision), (0.0, None))
    if checkpoint and time.monotonic() - when < _SECONDS_FRESH:
        return checkpoint
    with _hub_errors(repository):
        checkpoint = _pin(repository, revision)
        integrity.drop_damaged(checkpoint)
        for name in checkpoint.missing():
            if not is_weights(name):
                _fetch(checkpoint, name, lambda _: None)
    _write_reference(checkpoint, revision or "main")
    _opened[repository, revision] = time.monotonic(), checkpoint
    return checkpoint


def with_files(repository: Checkpoint, names: Sequence[str]) -> Checkpoint:
    """The repository, narrowed to some of its GGUF files."""

    def size(name: str) -> int:
        if listed := repository.gguf_files[name]:
            return listed
        if (path := repository.folder / name).exists():
            return path.stat().st_size
        return _fetch_size(repository.origin, name, repository.revision)

    with _hub_errors(repository.origin):
        chosen = replace(repository, sizes={name: size(name) for name in names})
        integrity.drop_damaged(chosen)
    return chosen


@contextmanager
def stream(checkpoint: Checkpoint, name: str) -> Iterator[Iterator[bytes]]:
    """A file's bytes. Only as much is downloaded as the caller reads."""
    url = hub.hf_hub_url(checkpoint.origin, name, revision=checkpoint.revision)
    headers = hub_internals.request_headers()
    with (
        _hub_errors(checkpoint.origin),
        hub.get_session().stream(
            "GET", url, headers=headers, follow_redirects=True, timeout=TIMEOUT
        ) as response,
    ):
        hub.hf_raise_for_status(response)
        yield response.iter_bytes()


def _write_reference(checkpoint: Checkpoint, revision: str) -> None:
    """Records the revision's commit in the Hub's cache, so that it can be found offline."""
    reference = hub_internals.repository_folder(checkpoint.origin) / "refs" / revision
    is_name = ".." not in revision and not Path(revision).anchor
    if revision != checkpoint.revision and is_name and checkpoint.folder.is_dir():
        with suppress(OSError):
            # An existing one is not updated, because other programs rely on it.
            if not reference.exists():
                write_atomically(reference, checkpoint.revision.encode())


def _pin(repository: str, revision: str | None) -> Checkpoint:
    key = digest(hub.HfApi().endpoint, repository, revision)
    known = recall("repositories", key)
    try:
        info = hub.model_info(repository, revision=revision, files_metadata=True, timeout=TIMEOUT)
    except Exception as error:
        if not _is_outage(error):
            raise
        if not known:
            return _from_hub_cache(repository, revision, error)
    else:
        if not known or known["commit"] != info.sha or known.get("listing") != _LISTING:
            listed = {file.rfilename: file.size for file in info.siblings or ()}
            sizes = {
                name: listed[name] or _fetch_size(repository, name, info.sha)
                for name in needed_files(listed)
            }
            gguf = {name: size or 0 for name, size in listed.items() if name.endswith(".gguf")}
            known = {"commit": info.sha, "sizes": sizes, "gguf": gguf, "listing": _LISTING}
            remember("repositories", key, known)
    folder = hub_internals.repository_folder(repository)
    commit, gguf = known["commit"], known.get("gguf", {})
    return Checkpoint(repository, commit, folder / "snapshots" / commit, known["sizes"], True, gguf)


def _from_hub_cache(repository: str, revision: str | None, outage: Exception) -> Checkpoint:
    cache, revision = hub_internals.repository_folder(repository), revision or "main"
    reference = cache / "refs" / revision
    commit = reference.read_text().strip() if reference.is_file() else revision
    if not (folder := cache / "snapshots" / commit).is_dir():
        raise outage
    return Checkpoint(repository, commit, folder, file_sizes(folder), True, gguf_sizes(folder))


def _fetch_size(repository: str, name: str, commit: str | None) -> int:
    """Mirrors often leave sizes out of their listings."""
    return (file_metadata(repository, name, commit).size or 0) if is_weights(name) else 0


def download(checkpoint: Checkpoint, emit: Emit) -> None:
    hub_internals.remove_abandoned_downloads(checkpoint.origin)
    total, done = checkpoint.download_size(), 0
    if total and total > (free := free_disk(checkpoint.folder)):
        raise LocalbenchError(
            f"{checkpoint.origin} needs {wording.size(total)} of disk, and {wording.size(free)} "
            "is free. Make room, or point HF_HOME at a larger disk."
        )
    task = f"Downloading {checkpoint.origin}"

    def advance(received: int) -> None:
        emit(Progress(task, min(done + received, total - 1), total, "bytes"))

    with _hub_errors(checkpoint.origin):
        for name in checkpoint.missing():
            _fetch(checkpoint, name, advance)
            done += checkpoint.sizes[name]
    if total:
        emit(Progress(task, total, total, "bytes"))


def _fetch(checkpoint: Checkpoint, name: str, advance: Callable[[int], None]) -> None:
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            super().__init__(initial=options.get("initial", 0), file=io.StringIO(), disable=False)

        def display(self, *_: Any, **__: Any) -> None:
            advance(int(self.n))

    origin, commit = checkpoint.origin, checkpoint.revision
    with integrity.checked(checkpoint, name):
        hub.hf_hub_download(origin, name, revision=commit, tqdm_class=Reporter)


def _is_outage(error: BaseException) -> bool:
    if isinstance(error, errors.HfHubHTTPError):
        return error.response.status_code == 429 or error.response.status_code >= 500
    # A network's sign-in page came in place of the Hub's reply.
    if isinstance(error, json.JSONDecodeError):
        return True
    # The Hub's client has changed its HTTP library before, so these are known by name.
    kinds = {kind.__name__ for kind in type(error).__mro__}
    return bool(kinds & {"TransportError", "OfflineModeIsEnabled", "LocalEntryNotFoundError"})


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError:
        raise InputError(
            f"{repository} is gated. Accept its licence at https://huggingface.co/{repository}, "
            "then log in with `hf auth login` or set HF_TOKEN."
        ) from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{repository} has no such revision. Check the option.") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f"'{repository}' is neither a folder here nor a model on the Hugging Face Hub. "
            "Check the spelling; if it is private, log in with `hf auth login`."
        ) from None
    except Exception as error:
        if isinstance(error, OSError) and disk.is_disk_error(error):
            raise disk.cannot_write(hub_internals.cache_root(), error, "HF_HOME") from None
        if not (_is_outage(error) or isinstance(error, errors.HfHubHTTPError | OSError)):
            raise
        # The client's own advice is about its Python arguments.
        short = str(error).startswith("Consistency check failed")
        reason = "a download was cut short" if short else wording.one_line(error)
        raise LocalbenchError(
            f"Cannot get {repository} from the Hugging Face Hub: {reason}. Check the name, the "
            "network and HF_HUB_OFFLINE and run again, or give a local folder."
        ) from None
