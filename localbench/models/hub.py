"""Checkpoints on the Hugging Face Hub: pinning a revision, and downloading what it needs."""

import io
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import constants, errors

from localbench import wording
from localbench.errors import InputError, LocalbenchError
from localbench.events import Emit, Progress
from localbench.files import digest, recall, remember
from localbench.models.checkpoint import Checkpoint, file_sizes, is_weights, needed_files

_TIMEOUT = 15


def open_repository(repository: str, revision: str | None) -> Checkpoint:
    """The repository at a fixed commit, with its small files fetched and its weights not."""
    with _explained(repository):
        checkpoint = _pin(repository, revision)
        for name in checkpoint.missing():
            if not is_weights(name):
                _fetch(checkpoint, name, lambda _: None)
    return checkpoint


def _pin(repository: str, revision: str | None) -> Checkpoint:
    key = digest(constants.ENDPOINT, repository, revision)
    known = recall("repositories", key)
    try:
        info = hub.model_info(repository, revision=revision, files_metadata=True, timeout=_TIMEOUT)
    except Exception as error:
        if not _is_outage(error):
            raise
        if not known:
            return _downloaded_elsewhere(repository, revision, error)
    else:
        if not known or known["commit"] != info.sha:
            listed = {file.rfilename: file.size for file in info.siblings or ()}
            _refuse_gguf(repository, list(listed))
            sizes = {
                name: listed[name] or _ask_size(repository, name, info.sha)
                for name in needed_files(listed)
            }
            known = {"commit": info.sha, "sizes": sizes}
            remember("repositories", key, known)
    folder = Path(constants.HF_HUB_CACHE, "--".join(["models", *repository.split("/")]))
    commit = known["commit"]
    return Checkpoint(repository, commit, folder / "snapshots" / commit, known["sizes"], True)


def _downloaded_elsewhere(repository: str, revision: str | None, outage: Exception) -> Checkpoint:
    config = hub.try_to_load_from_cache(repository, "config.json", revision=revision)
    if not isinstance(config, str):
        raise outage
    folder = Path(config).parent
    return Checkpoint(repository, folder.name, folder, file_sizes(folder), on_hub=True)


def _refuse_gguf(repository: str, names: list[str]) -> None:
    if any(name.endswith(".gguf") for name in names) and not any(map(is_weights, names)):
        raise InputError(
            f"{repository} holds GGUF files, which localbench does not load. Serve one with "
            f"`llama-server -hf {repository}` and use openai:NAME@http://localhost:8080/v1."
        )


def _ask_size(repository: str, name: str, commit: str | None) -> int:
    """Mirrors often leave sizes out of their listings."""
    if not is_weights(name):
        return 0
    url = hub.hf_hub_url(repository, name, revision=commit)
    return hub.get_hf_file_metadata(url, timeout=_TIMEOUT).size or 0


def download(checkpoint: Checkpoint, emit: Emit) -> None:
    total, done = checkpoint.download_size(), 0
    if total and total > (free := shutil.disk_usage(checkpoint.folder).free):
        raise LocalbenchError(
            f"{checkpoint.origin} needs {wording.size(total)} of disk, and {wording.size(free)} "
            "is free. Make room, or point HF_HOME at a larger disk."
        )
    task = f"Downloading {checkpoint.origin}"

    def advance(received: int) -> None:
        emit(Progress(task, min(done + received, total - 1), total, "bytes"))

    with _explained(checkpoint.origin):
        for name in checkpoint.missing():
            _fetch(checkpoint, name, advance)
            done += checkpoint.sizes[name]
    if total:
        emit(Progress(task, total, total, "bytes"))


def _fetch(checkpoint: Checkpoint, name: str, advance: Callable[[int], None]) -> None:
    from tqdm import tqdm

    class Silent(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            super().__init__(initial=options.get("initial", 0), file=io.StringIO(), disable=False)

        def display(self, *_: Any, **__: Any) -> None:
            advance(int(self.n))

    hub.hf_hub_download(checkpoint.origin, name, revision=checkpoint.revision, tqdm_class=Silent)


def _is_outage(error: BaseException) -> bool:
    if isinstance(error, errors.HfHubHTTPError):
        return error.response.status_code == 429 or error.response.status_code >= 500
    # The Hub's client has changed its HTTP library before, so these are known by name.
    kinds = {kind.__name__ for kind in type(error).__mro__}
    return bool(kinds & {"TransportError", "OfflineModeIsEnabled", "LocalEntryNotFoundError"})


@contextmanager
def _explained(repository: str) -> Iterator[None]:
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
        if not (_is_outage(error) or isinstance(error, errors.HfHubHTTPError | OSError)):
            raise
        raise LocalbenchError(
            f"Cannot get {repository} from the Hugging Face Hub: {wording.one_line(error)}. "
            "Check the name, the network and HF_HUB_OFFLINE, or give a local folder."
        ) from None
