"""A model's next-token log-probabilities at each position of a given answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

BYTES_PER_ENTRY = 8


@dataclass(frozen=True)
class TokenLogprobs:
    """At each position of `tokens`, a set of candidate tokens and their log-probabilities.

    The tables are bytes, because an engine's own environment may have another NumPy.
    """

    tokens: Sequence[int]
    # The likeliest token at each position.
    best: Sequence[int]
    ids: bytes
    # NaN for a token that the engine did not report.
    values: bytes
    exact: bool = True
    # A hash of the prompt's tokens.
    prompt: str = ""
    # The prompt's length in tokens, or 0 if the engine does not say.
    position: int = 0
    # For an excerpt, the prompt's tokens themselves.
    before: Sequence[int] = ()

    def part(self, start: int, end: int) -> "TokenLogprobs":
        ids, values = (x[start:end].tobytes() for x in (self.token_ids(), self.log_probabilities()))
        tokens, best = self.tokens[start:end], self.best[start:end]
        return replace(self, tokens=tokens, best=best, ids=ids, values=values)

    def token_ids(self) -> "NDArray[Any]":
        import numpy as np

        return np.frombuffer(self.ids, "<i4").reshape(len(self.tokens), -1)

    def log_probabilities(self) -> "NDArray[Any]":
        import numpy as np

        return np.frombuffer(self.values, "<f4").reshape(len(self.tokens), -1)


def joined(parts: Sequence[TokenLogprobs]) -> TokenLogprobs:
    return replace(
        parts[0],
        tokens=[token for part in parts for token in part.tokens],
        best=[token for part in parts for token in part.best],
        ids=b"".join(part.ids for part in parts),
        values=b"".join(part.values for part in parts),
    )


def from_logits(
    tokens: Sequence[int], chunks: Iterable["NDArray[Any]"], wanted: int | TokenLogprobs
) -> TokenLogprobs:
    """Keeps the `wanted` likeliest tokens, or the same tokens as the `wanted` logprobs."""
    import numpy as np

    given = wanted.token_ids() if isinstance(wanted, TokenLogprobs) else np.empty(0)
    best: list[int] = []
    ids, values = [], []
    # Row by row, because a row stays in the processor's cache, which is several times faster.
    for logits in (row for chunk in chunks for row in chunk):
        size, top = len(logits), int(logits.argmax())
        if not np.isfinite(logits[top]):
            raise FloatingPointError
        kept = _likeliest(logits, wanted) if isinstance(wanted, int) else given[len(best)]
        shifted = logits - logits[top]
        found = shifted.take(kept, mode="clip").astype(float)
        found -= np.log(np.exp(shifted, out=shifted).sum(dtype=float))
        # The two models' vocabularies can differ in size, by added tokens or padding.
        values.append(np.where((kept >= 0) & (kept < size), found, np.nan).astype("<f4").tobytes())
        ids.append(kept.astype("<i4").tobytes())
        best.append(top)
    return TokenLogprobs(tokens, best, b"".join(ids), b"".join(values))


def _likeliest(logits: "NDArray[Any]", count: int) -> "NDArray[Any]":
    """In no order. The `count` largest of some groups' maxima bound them, which saves most work."""
    import numpy as np

    count = min(count, len(logits))
    groups = min(len(logits), max(8 * count, 1024))
    maxima = logits[: len(logits) // groups * groups].reshape(-1, groups).max(axis=0)
    candidates = np.flatnonzero(logits >= np.partition(maxima, -count)[-count])
    return candidates[np.argpartition(logits[candidates], -count)[-count:]]


def from_likeliest(
    tokens: Sequence[int], places: Sequence[dict[int, float]], wanted: int | TokenLogprobs
) -> TokenLogprobs:
    """For an engine that reports only its own likeliest tokens at each position."""
    import numpy as np

    ranked = [sorted(top, key=top.__getitem__, reverse=True) for top in places]
    if isinstance(wanted, TokenLogprobs):
        ids = wanted.token_ids().tolist()
    else:
        ids = [(own + [-1] * wanted)[:wanted] for own in ranked]
    values = [[top.get(x, np.nan) for x in own] for top, own in zip(places, ids, strict=True)]
    tables = np.array(ids, "<i4").tobytes(), np.array(values, "<f4").tobytes()
    return TokenLogprobs(tokens, [own[0] for own in ranked], *tables, exact=False)
