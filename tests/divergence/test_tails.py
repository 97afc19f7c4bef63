"""The percentiles of single tokens' divergence, and its parts by kind and by position."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from localbench.analysis import tails
from localbench.analysis.divergence import summarize
from localbench.store.encoding import dump, load
from localbench.store.records import TurnDivergence, TurnId
from localbench.suites.suite import Question, Suite

SUITE = Suite("s", tuple(Question(n, ("math", "coding")[n % 2], (f"{n}?",)) for n in range(80)))
RELEASED = '{"tokens": 10, "kl": 0.5, "same_top": 9, "exact": true, "same_prompt": true}'


def turn(kl, position=10, same=None):
    kl = np.array(kl, "f4")
    same = [True] * len(kl) if same is None else same
    total, each = float(kl.sum(dtype=float)), tails.packed(kl, same)
    return TurnDivergence(len(kl), total, int(sum(same)), True, True, position, each)


def figures(turns):
    return summarize({TurnId(str(n), 0, 1): x for n, x in enumerate(turns)}, SUITE, 0).figures


@settings(max_examples=20)
@given(st.integers(0, 1000))
def test_the_parts_by_position_hold_each_token_once(seed):
    rng = np.random.default_rng(seed)
    positions = [rng.integers(1, 4000) + np.arange(rng.integers(1, 900)) for _ in range(3)]
    kl = [rng.exponential(size=len(x)) * rng.integers(2, size=len(x)) for x in positions]
    same = [rng.random(len(x)) < 0.8 for x in positions]
    made = (turn(a, int(at[0]), b) for a, at, b in zip(kl, positions, same, strict=True))
    found = figures([load(TurnDivergence, dump(x)) for x in made])
    positions, kl, same = map(np.concatenate, (positions, kl, same))
    assert (found.median, found.p99) == pytest.approx(tuple(np.quantile(kl, [0.5, 0.99])), 1e-5)
    assert found.longest == positions.max() + 1
    assert sum(x.tokens for x in found.by_position.values()) == found.tokens
    for name, part in found.by_position.items():
        first, last = map(int, name.split("-"))
        own = (first <= positions) & (positions <= last)
        assert (part.kl, part.same_top_token) == pytest.approx((kl[own].mean(), same[own].mean()))


def test_the_interval_of_the_99th_percentile_holds_when_conversations_differ():
    rng, true = np.random.default_rng(0), stats.lognorm.ppf(0.99, 2**0.5)

    def covers():
        logs = rng.normal(size=(80, 1)) + rng.normal(size=(80, 100))
        low, high = tails.percentiles([[turn(np.exp(x))] for x in logs])[2]
        return low <= true <= high

    # Taking the tokens as independent would cover it in about 45% of these.
    assert 0.85 <= np.mean([covers() for _ in range(150)]) < 1


def test_a_suites_questions_are_sorted_into_kinds():
    found = figures([turn([0.1 + 0.8 * (n % 2)] * 4) for n in range(10)])
    assert {k: x.median for k, x in found.by_kind.items()} == pytest.approx(
        {"chat": 0.1, "code": 0.9}
    )


def test_sums_that_the_first_release_stored_give_a_mean_and_no_tails():
    found = figures([load(TurnDivergence, RELEASED), turn([0.05] * 10)])
    assert found.kl == pytest.approx(0.05)
    assert (found.median, found.p99, found.longest, found.by_position) == (None, None, None, {})
