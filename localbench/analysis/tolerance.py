"""When a build's divergence is within a tolerance or beyond it, and how many questions to read."""

import math
from collections.abc import Awaitable, Callable, Sequence
from statistics import fmean

from localbench.analysis.divergence import MeasuredDivergence, kl_ratio
from localbench.analysis.groups import by_question
from localbench.analysis.intervals import log_interval
from localbench.analysis.quantiles import t_quantile
from localbench.records import DivergenceFigures

# In nats for each token. llama.cpp publishes 0.031 for Llama-3-8B at Q4_K_M, and 0.10 at Q3_K_M.
TOLERANCE = 0.05
# With fewer questions than the first, nothing is recommended; than the second, only provisionally.
FEWEST_QUESTIONS, ENOUGH_QUESTIONS = 8, 80
SHORT_READING = 16
# The bound allows for an unread conversation that diverges this many times as much as the mean.
_OUTLIER = 10


def round_sizes(questions: int) -> list[int]:
    """16, 32, 64, ... up to half of the questions, and then all of them."""
    doubled = (SHORT_READING << n for n in range(questions.bit_length()))
    return [*(size for size in doubled if 2 * size <= questions), questions]


def is_beyond(figures: DivergenceFigures | None, tolerance: float) -> bool:
    """Whether the whole interval is above the tolerance. Only this ends a reading early."""
    return bool(figures and figures.interval and figures.interval[0] > tolerance)


def upper_bound(measured: MeasuredDivergence) -> float | None:
    """The top of the KL's interval, had there been one more conversation, twice as bad as any.

    A t interval is too low wherever the sample misses the rare conversations that diverge most.
    As in Fay and Feuer's interval for rates, its excess over the mean is added to the estimate,
    and the square of that to the variance. It diverges at least `_OUTLIER` times the mean.
    """
    figures, questions = measured.figures, by_question(measured.turns, measured.suite)
    if not figures.interval or len(questions) < FEWEST_QUESTIONS:
        return None
    if not (mean := figures.kl):
        return 0.0
    t = t_quantile(len(questions) - 1, 0.975)
    error = mean * math.log(figures.interval[1] / mean) / t
    worst = max(math.fsum(x.kl - mean * x.tokens for x in own) for own in questions)
    # A provisional reading says that it is one, in place of a larger allowance.
    unseen = (_OUTLIER - 1) * mean / max(len(questions), ENOUGH_QUESTIONS)
    added = max(2 * worst / figures.tokens, unseen)
    return (mean + added) * math.exp(t * math.hypot(error, added) / (mean + added))


def is_within(measured: MeasuredDivergence | None, tolerance: float) -> bool:
    """Whether it read all that it was given, and its upper bound is within the tolerance."""
    bound = upper_bound(measured) if measured and not measured.figures.unread else None
    return bound is not None and bound <= tolerance


def is_closer(one: MeasuredDivergence, other: MeasuredDivergence) -> bool:
    """Whether the first clearly diverges less, on the conversations that both read."""
    _, interval = kl_ratio(one, other) or (None, None)
    return bool(interval and interval[1] < 1)


def is_at_floor(measured: MeasuredDivergence, floor: MeasuredDivergence) -> bool:
    """Not clearly above the floor, and clearly under twice it."""
    # The floor scores only the start of each answer, so means are compared, and not sums.
    pairs = {x: (own, floor.turns[x]) for x, own in measured.turns.items() if x in floor.turns}
    means = [
        (fmean(x.kl / x.tokens for x, _ in own), fmean(x.kl / x.tokens for _, x in own))
        for own in by_question(pairs, measured.suite)
    ]
    interval = log_interval(means)[1] if any(theirs for _, theirs in means) else None
    return not measured.figures.kl or bool(interval and interval[0] <= 1 and interval[1] < 2)


async def read_in_rounds(
    sizes: Sequence[int],
    read: Callable[[int], Awaitable[MeasuredDivergence | None]],
    tolerance: float,
) -> tuple[MeasuredDivergence | None, int]:
    """The divergence where the reading stopped, and the questions that it had been given."""
    for size in sizes:
        measured = await read(size)
        if not measured or is_beyond(measured.figures, tolerance):
            break
    return measured, size
