"""Pass rates on `long` by length and depth, and the longest length that keeps the short score."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from statistics import median_low
from typing import TypeVar, get_args

from localbench.analysis.assessments import Assessment, pass_figures
from localbench.analysis.groups import grouped
from localbench.records import LengthFigures, LongContext, PassFigures
from localbench.records.results import Retention
from localbench.store.records import Turn, TurnId
from localbench.suite_names import MIX
from localbench.suites.document import SHORTEST, Depth, Kind
from localbench.suites.suite import Suite

K = TypeVar("K")

KEPT_SHARE = 0.85
# Guessing among the values that a document offers passes about this share.
FLOOR = 0.25


def long_context(
    suite: Suite, turns: Sequence[Turn], assessments: Mapping[TurnId, Assessment]
) -> LongContext | None:
    """None unless the questions are those of `long`."""
    documents = {x.id: y for x in turns if (y := suite.question(x.id.question).document)}
    # The few documents of `mix` have one length and one question each.
    if not documents or suite.name == MIX:
        return None

    def figures(own: Iterable[Turn]) -> PassFigures:
        return pass_figures({x.id: assessments[x.id].check or "unanswered" for x in own}, suite)

    def split(pairs: Iterable[tuple[K | None, Turn]], order: Sequence[K]) -> dict[K, PassFigures]:
        parts = grouped(pairs)
        return {key: figures(parts[key]) for key in order if key in parts}

    def by_depth(own: Sequence[Turn]) -> dict[str, PassFigures]:
        return split(((documents[x.id].depths[x.id.turn - 1], x) for x in own), get_args(Depth))

    lengths = grouped((documents[x.id].length, x) for x in turns)
    rates = {length: figures(lengths[length]) for length in sorted(lengths)}
    short = rates.get(SHORTEST)
    by_length = {
        length: LengthFigures(
            **vars(rate),
            retention=None if length == SHORTEST else retention(short, rate),
            prompt_tokens=_prompt_tokens(lengths[length]),
            by_depth=by_depth(lengths[length]),
        )
        for length, rate in rates.items()
    }
    longer = [length for length in by_length if length != SHORTEST]
    # Testing the lengths in order, up to the first that is not kept, needs no correction.
    kept = list(takewhile(lambda length: by_length[length].retention == "kept", longer))
    kinds = ((documents[x.id].kinds[x.id.turn - 1], x) for x in turns)
    return LongContext(
        effective_length=max(kept, default=None),
        by_length=by_length,
        by_depth=by_depth(turns),
        by_kind=split(kinds, get_args(Kind)),
    )


def is_above_floor(short: PassFigures) -> bool:
    return bool(short.interval and short.interval[0] > FLOOR)


def retention(short: PassFigures | None, long: PassFigures) -> Retention:
    """Where the 95% interval of `long - 0.85 * short` lies, beside zero.

    That interval combines the two rates' own by the method of variance estimates recovery (MOVER).
    """
    if long.rate is None:
        return "unmeasured"
    if not (short and short.rate and short.interval and long.interval and is_above_floor(short)):
        return "undecided"
    bar, lowest, highest = (KEPT_SHARE * x for x in (short.rate, *short.interval))
    if long.rate - bar >= math.hypot(long.rate - long.interval[0], highest - bar):
        return "kept"
    is_lost = bar - long.rate > math.hypot(long.interval[1] - long.rate, bar - lowest)
    return "lost" if is_lost else "undecided"


def _prompt_tokens(turns: Sequence[Turn]) -> int | None:
    """The median over the conversations of their longest prompt."""
    counts = grouped(
        ((x.id.question, x.id.sample), x.answer.reply.prompt_tokens)
        for x in turns
        if x.answer and x.answer.reply.prompt_tokens
    )
    return median_low(map(max, counts.values())) if counts else None
