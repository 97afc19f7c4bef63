"""The quick choice of the likeliest tokens agrees with sorting the whole vocabulary."""

import numpy as np
import pytest
from scipy.special import log_softmax

from localbench.backends.logprobs import from_logits


@pytest.mark.parametrize("size", [5, 1023, 1025, 5000, 100_352])
@pytest.mark.parametrize("width", [1, 64, 256])
def test_the_kept_logprobs_are_the_largest_of_a_full_softmax(size, width):
    noise = 4 * np.random.default_rng(size).standard_normal(size, np.float32)
    masked = np.where(np.arange(size) % 100 == 0, noise, -np.inf)
    logits = np.stack([noise, np.sort(noise), noise.round(), 0 * noise, masked])
    before, expected = logits.copy(), log_softmax(logits.astype(float), axis=1)
    found = from_logits(range(5), np.split(logits, [2]), width)
    values, ids = found.log_probabilities(), found.token_ids()
    np.testing.assert_allclose(np.sort(values), np.sort(expected)[:, -width:], atol=1e-5)
    np.testing.assert_allclose(values, np.take_along_axis(expected, ids, 1), atol=1e-5)
    assert all(len(set(row)) == min(width, size) for row in ids)
    assert found.best == logits.argmax(axis=1).tolist()
    assert (logits == before).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_logits_that_are_not_numbers_are_refused(bad):
    with pytest.raises(FloatingPointError):
        from_logits([0], [np.array([[0, bad, 1]], np.float32)], 2)
