"""The divergence of single tokens: its percentiles, and its parts by depth in the context."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from localbench.analysis.intervals import clustered_rate
from localbench.records import Interval
from localbench.store.records import TurnDivergence, TurnId

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The first range of positions ends here. Each later one ends at twice its start.
_FIRST_RANGE = 512


def packed(kl: "NDArray[Any]", same_top: Sequence[bool]) -> str:
    """For `TurnDivergence.each`."""
    import numpy as np

    return _as_text(np.where(same_top, abs(kl), -abs(kl)))


def each_token(turn: TurnDivergence) -> "NDArray[Any]":
    return abs(_signed(turn))


def percentiles(
    conversations: Sequence[Sequence[TurnDivergence]],
) -> tuple[float | None, float | None, Interval | None]:
    """The median, and the 99th percentile with Woodruff's interval.

    That takes the interval, by conversation, of the share of tokens above the percentile, and
    reads its two ends off the distribution.
    """
    if not all(turn.each for turns in conversations for turn in turns):
        return None, None, None
    import numpy as np

    clusters = [np.concatenate(list(map(each_token, turns))) for turns in conversations]
    values = np.concatenate(clusters).astype(float)
    median, p99 = np.quantile(values, [0.5, 0.99]).tolist()
    _, share = clustered_rate([(int((x > p99).sum()), len(x)) for x in clusters])
    if not share:
        return median, p99, None
    high, low = np.quantile(values, [1 - x for x in share]).tolist()
    return median, p99, (min(low, p99), max(high, p99))


def by_position(
    turns: Mapping[TurnId, TurnDivergence],
) -> dict[str, dict[TurnId, TurnDivergence]]:
    """The turns, cut where they cross into the next range. Empty if any has no position."""
    if not all(turn.each and turn.position for turn in turns.values()):
        return {}
    ranges, start, end = {}, 0, _FIRST_RANGE
    while start < max(turn.position + turn.tokens for turn in turns.values()):
        if parts := {k: part for k, x in turns.items() if (part := _between(x, start, end))}:
            ranges[f"{start}-{end - 1}"] = parts
        start, end = end, 2 * end
    return ranges


def _between(turn: TurnDivergence, start: int, end: int) -> TurnDivergence | None:
    import numpy as np

    first, last = max(0, start - turn.position), min(turn.tokens, end - turn.position)
    if first >= last:
        return None
    own = _signed(turn)[first:last]
    kl, same = float(abs(own).sum(dtype=float)), int((~np.signbit(own)).sum())
    return replace(turn, tokens=len(own), kl=kl, same_top=same, each=_as_text(own))


def _signed(turn: TurnDivergence) -> "NDArray[Any]":
    import numpy as np

    return np.frombuffer(base64.b64decode(turn.each), "<f4")


def _as_text(values: "NDArray[Any]") -> str:
    return base64.b64encode(values.astype("<f4").tobytes()).decode()
