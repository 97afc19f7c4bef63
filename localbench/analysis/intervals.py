"""A mean with its 95% interval, where values come in clusters that are not independent."""

import math
from collections.abc import Sequence

_TAIL = 0.025


def clustered_mean(
    clusters: Sequence[Sequence[float]], lowest: float, highest: float
) -> tuple[float, tuple[float, float] | None]:
    """The mean of all values, and a t interval that takes each cluster as one observation.

    With clusters of one size, this is the usual interval over their means. One cluster has none.
    """
    from scipy.special import stdtrit

    count, size = len(clusters), sum(map(len, clusters))
    mean = math.fsum(value for cluster in clusters for value in cluster) / size
    if count < 2:
        return mean, None
    squares = math.fsum((math.fsum(cluster) - mean * len(cluster)) ** 2 for cluster in clusters)
    error = math.sqrt(squares * count / (count - 1)) / size
    if error < 1e-9:
        # Equal clusters do not prove that all are equal. This share could differ and not be seen.
        unseen = 1 - _TAIL ** (1 / count)
        return mean, (mean - unseen * (mean - lowest), mean + unseen * (highest - mean))
    half = float(stdtrit(count - 1, 1 - _TAIL)) * error
    return mean, (max(lowest, mean - half), min(highest, mean + half))
