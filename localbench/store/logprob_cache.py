"""A base model's token logprobs. They are large and can be recomputed, so they go in the cache."""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path

from localbench.backends.logprobs import BYTES_PER_ENTRY, TokenLogprobs
from localbench.disk import writing_to_cache
from localbench.files import cache_folder, digest, write_atomically

FOLDER = "divergence"

# The likeliest 256 tokens give 99% of the KL over the whole vocabulary, and 20 about 95%.
WIDTH, _MIN_WIDTH = 256, 20
_BUDGET = 950_000_000


class LogprobCache:
    """The logprobs of one model on one suite, in one file for each turn."""

    def __init__(self, fingerprint: str, suite_key: str) -> None:
        self._folder = cache_folder() / FOLDER / digest(fingerprint, suite_key)[:20]
        self._used = sum(path.stat().st_size for path in self._folder.glob("*.npz"))

    def make_room(self, tokens: int, needed: Iterable[str]) -> int:
        """Returns how many logprobs to keep for each token, if `tokens` more are to be stored.

        If space is short, it first deletes the files whose keys are not `needed`.
        """
        if self._width(tokens) < WIDTH:
            for path in set(self._folder.glob("*.npz")) - set(map(self._path, needed)):
                self._used -= path.stat().st_size
                path.unlink(missing_ok=True)
        return max(_MIN_WIDTH, min(WIDTH, self._width(tokens)))

    def _width(self, tokens: int) -> int:
        return (_BUDGET - self._used) // (BYTES_PER_ENTRY * max(1, tokens)) - 1

    def has(self, key: str) -> bool:
        return zipfile.is_zipfile(self._path(key))

    def get(self, key: str) -> TokenLogprobs | None:
        import numpy as np

        try:
            with np.load(self._path(key)) as file:
                tables = file["ids"].tobytes(), file["values"].tobytes()
                return TokenLogprobs(
                    file["tokens"].tolist(),
                    file["best"].tolist(),
                    *tables,
                    bool(file["exact"]),
                    str(file["prompt"]),
                    before=file["before"].tolist() if "before" in file else (),
                )
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def put(self, key: str, logprobs: TokenLogprobs) -> bool:
        """Returns False, and writes nothing, if the file would exceed the budget."""
        import numpy as np

        np.savez(
            data := io.BytesIO(),
            tokens=np.array(logprobs.tokens, "<i4"),
            best=np.array(logprobs.best, "<i4"),
            ids=logprobs.token_ids(),
            values=logprobs.log_probabilities(),
            exact=logprobs.exact,
            prompt=logprobs.prompt,
            before=np.array(logprobs.before, "<i4"),
        )
        if self._used + data.tell() > _BUDGET:
            return False
        with writing_to_cache():
            write_atomically(self._path(key), data.getvalue())
        self._used += data.tell()
        return True

    def _path(self, key: str) -> Path:
        return self._folder / f"{key[:32]}.npz"
