"""The KL divergence of a candidate's next-token probabilities from the base's."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from localbench.analysis import tails
from localbench.analysis.groups import by_question, grouped
from localbench.analysis.intervals import clustered_rate, log_interval
from localbench.analysis.paired import ALPHA, critical_t
from localbench.backends.logprobs import TokenLogprobs
from localbench.records import Divergence, DivergenceFigures, DivergentToken, Interval
from localbench.store.records import TurnDivergence, TurnId
from localbench.suite_names import CHAT, CODE, KINDS, LANGUAGES, LONG, MIX, TEXT, TOOLS
from localbench.suites.suite import Question, Suite

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A remaining probability below this is rounding error.
_TINY = 1e-7
# With fewer questions, a category's interval is too rough to show or to act on.
FEWEST_IN_A_CATEGORY = 5
_MOST_DIVERGENT = 10


@dataclass(frozen=True)
class MeasuredDivergence:
    figures: Divergence
    turns: Mapping[TurnId, TurnDivergence]
    suite: Suite


def token_divergences(base: TokenLogprobs, candidate: TokenLogprobs) -> "NDArray[Any]":
    """sum(p * log(p / q)) over the base's likeliest tokens, with all others pooled into one.

    Pooling hides the divergence among those others, which is up to a sixth of the whole. It is
    estimated as the divergence among the kept tokens, without their likeliest quarter.
    """
    import numpy as np

    ours, theirs = (x.log_probabilities().astype(float) for x in (base, candidate))
    theirs = np.maximum(theirs, -100)
    known = np.isfinite(ours) & ~np.isnan(theirs)
    p, q = (np.exp(x, where=known, out=np.zeros_like(x)) for x in (ours, theirs))
    p_rest, q_rest = (np.maximum(1 - x.sum(axis=1), _TINY) for x in (p, q))
    terms = p * np.subtract(ours, theirs, where=known, out=np.zeros_like(p))
    unlikely = np.argsort(-p, axis=1)[:, p.shape[1] // 4 :]
    p_sum, q_sum, total = (np.take_along_axis(x, unlikely, 1).sum(axis=1) for x in (p, q, terms))
    p_sum, q_sum = (np.maximum(x, sys.float_info.min) for x in (p_sum, q_sum))
    among_the_rest = total / p_sum - np.log(p_sum) + np.log(q_sum)
    kl = terms.sum(axis=1) + p_rest * (np.log(p_rest / q_rest) + among_the_rest)
    return np.asarray(kl).clip(0)


def turn_divergence(base: TokenLogprobs, candidate: TokenLogprobs) -> TurnDivergence:
    kl = token_divergences(base, candidate)
    same = [a == b for a, b in zip(base.best, candidate.best, strict=True)]
    return TurnDivergence(
        tokens=len(kl),
        kl=float(kl.sum()),
        same_top=sum(same),
        exact=base.exact and candidate.exact,
        same_prompt=base.prompt == candidate.prompt,
        position=candidate.position,
        each=tails.packed(kl, same),
    )


def kind_of(question: Question, suite: Suite) -> str:
    if suite.generator and suite.name in (MIX, TEXT):
        return question.category
    if question.tools:
        return TOOLS
    if question.document:
        return LONG
    if question.category in (CODE, "coding"):
        return CODE
    return CHAT if question.language[:2] in ("", "en") else LANGUAGES


def summarize(
    turns: Mapping[TurnId, TurnDivergence], suite: Suite, unread: int
) -> MeasuredDivergence | None:
    """The excerpts of a document are turns with numbers below 1."""
    if not turns:
        return None

    def split(label: Callable[[Question], str]) -> dict[str, DivergenceFigures]:
        parts = grouped((label(suite.question(k.question)), (k, x)) for k, x in turns.items())
        return {name: _figures(dict(part), suite) for name, part in parts.items()}

    by_kind, by_position = split(lambda x: kind_of(x, suite)), tails.by_position(turns)
    figures = Divergence(
        **vars(_figures(turns, suite)),
        exact=all(found.exact for found in turns.values()),
        same_prompts=all(found.same_prompt for found in turns.values()),
        unread=unread,
        by_category=split(lambda question: question.category),
        by_kind={kind: by_kind[kind] for kind in (*KINDS, TEXT) if kind in by_kind},
        by_position={name: _figures(part, suite) for name, part in by_position.items()},
        longest=max(x.position + x.tokens for x in turns.values()) if by_position else None,
        most_divergent=_most_divergent(turns),
    )
    return MeasuredDivergence(figures, turns, suite)


def _most_divergent(turns: Mapping[TurnId, TurnDivergence]) -> list[DivergentToken]:
    found = [
        DivergentToken(**vars(turn), **vars(x.peaks[0])) for turn, x in turns.items() if x.peaks
    ]
    return sorted(found, key=lambda token: -token.kl)[:_MOST_DIVERGENT]


def kl_ratio(
    one: MeasuredDivergence, other: MeasuredDivergence
) -> tuple[float, Interval | None] | None:
    """The first KL divided by the second, paired by question."""
    common = sorted(one.turns.keys() & other.turns.keys())
    ours, theirs = (
        by_question({turn: x.turns[turn] for turn in common}, x.suite) for x in (one, other)
    )
    sums = [(_kl(a), _kl(b)) for a, b in zip(ours, theirs, strict=True)]
    return log_interval(sums) if any(denominator for _, denominator in sums) else None


def most_divergent_categories(measured: MeasuredDivergence) -> list[str]:
    """The categories with the highest KL, for as long as each is clearly above all the rest."""
    categories, suite = measured.figures.by_category, measured.suite

    def stands_out(name: str) -> bool:
        own = categories[name]
        if own.questions < FEWEST_IN_A_CATEGORY or not (own.kl and own.interval):
            return False
        turns = measured.turns.items()
        rest = {k: x for k, x in turns if suite.question(k.question).category != name}
        if not (others := _figures(rest, suite).interval if rest else None):
            return False
        # The data chose the category, so its interval is widened by Bonferroni's correction.
        wide, usual = (critical_t(own.questions - 1, ALPHA / 2 / n) for n in (len(categories), 1))
        return math.pow(own.interval[0] / own.kl, wide / usual) * own.kl > others[1]

    return list(takewhile(stands_out, sorted(categories, key=lambda name: -categories[name].kl)))


def _kl(turns: Sequence[TurnDivergence]) -> float:
    return math.fsum(turn.kl for turn in turns)


def _figures(turns: Mapping[TurnId, TurnDivergence], suite: Suite) -> DivergenceFigures:
    questions = [(own, sum(x.tokens for x in own)) for own in by_question(turns, suite)]
    kl, interval = log_interval([(_kl(own), tokens) for own, tokens in questions])
    same = [(sum(x.same_top for x in own), tokens) for own, tokens in questions]
    same_top_token, same_top_token_interval = clustered_rate(same)
    median, p99, p99_interval = tails.percentiles([own for own, _ in questions])
    return DivergenceFigures(
        kl=kl,
        interval=interval,
        same_top_token=same_top_token,
        same_top_token_interval=same_top_token_interval,
        tokens=sum(tokens for _, tokens in questions),
        questions=len(questions),
        median=median,
        p99=p99,
        p99_interval=p99_interval,
    )
