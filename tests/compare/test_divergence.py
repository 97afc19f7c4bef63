import asyncio

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax
from support.models import SMOL, ask, built, byte_tokenizer, load, random_model

from localbench.analysis.divergence import token_divergences, turn_divergence
from localbench.backends.logprobs import from_likeliest, from_logits
from localbench.errors import NoProbabilitiesError
from localbench.store import logprob_cache

QUESTION = ask("Why do boats float?")
ANSWER = (
    "A boat floats because it pushes aside water that weighs as much as the boat does. The water "
    "pushes back, and that holds it up. A steel ship is mostly air, so it is lighter than 1,000 kg "
    "for each cubic metre."
)


def exact_kl(ours, theirs):
    p, q = log_softmax(ours.astype(float), axis=1), log_softmax(theirs.astype(float), axis=1)
    return (np.exp(p) * (p - q)).sum()


def token_logprobs(backend, wanted):
    return asyncio.run(backend.token_logprobs(QUESTION, ANSWER, wanted))


@given(st.integers(0, 1000))
def test_keeping_every_token_gives_the_exact_divergence(seed):
    ours, noise = np.random.default_rng(seed).normal(size=(2, 6, 40)).astype("f4") * 2
    base = from_logits(range(6), np.split(ours, 2), 40)
    found = turn_divergence(base, from_logits(range(6), np.split(ours + noise, 3), base))
    assert found.kl == pytest.approx(exact_kl(ours, ours + noise), rel=1e-3)
    assert found.same_top == (ours.argmax(1) == (ours + noise).argmax(1)).sum()


@pytest.mark.parametrize("noise", [0.03, 0.3, 1.0])
def test_keeping_the_likeliest_tokens_does_not_flatten_the_divergence(noise):
    # By Zipf's law, a third of the probability lies beyond the 256 likeliest tokens.
    rng = np.random.default_rng(0)
    ours = np.tile(-np.log(rng.permutation(5000) + 1.0), (100, 1)).astype("f4")
    theirs = ours + (noise * rng.normal(size=ours.shape)).astype("f4")
    base = from_logits(range(100), [ours], 256)
    found = token_divergences(base, from_logits(range(100), [theirs], base))
    exact = [exact_kl(a[None], b[None]) for a, b in zip(ours, theirs, strict=True)]
    assert found.mean() == pytest.approx(np.mean(exact), rel=0.03)
    assert np.quantile(found, [0.5, 0.99]) == pytest.approx(np.quantile(exact, [0.5, 0.99]), 0.1)


def test_a_token_that_one_side_does_not_report_joins_the_rest():
    base = from_logits([0], [np.log([[0.5, 0.3, 0.2]]).astype("f4")], 3)
    found = turn_divergence(base, from_likeliest([0], [{0: np.log(0.8)}], base))
    assert found.kl == pytest.approx(0.5 * np.log(0.5 / 0.8) + 0.5 * np.log(0.5 / 0.2), rel=1e-4)
    assert not found.exact


def test_the_bases_side_stays_within_its_budget(monkeypatch):
    monkeypatch.setattr(logprob_cache, "_BUDGET", 1_000_000)
    kept = logprob_cache.LogprobCache("budgeted", "suite")
    logits = np.random.default_rng(0).normal(size=(200, 300)).astype("f4")
    one = from_logits(range(200), [logits], kept.make_room(10 * 200, []))
    stored = [kept.put(f"turn{n}", one) for n in range(12)]
    assert stored[:9] == [True] * 9
    assert not stored[-1]
    assert kept.get("turn0").values == one.values
    assert kept.get("turn11") is None
    assert kept.make_room(200, ["turn0"]) == 256
    assert (kept.has("turn0"), kept.has("turn1")) == (True, False)


def test_a_model_does_not_diverge_from_itself_on_either_engine(noisy):
    transformers, llama_cpp = load(noisy, dtype="float32"), load(f"{noisy}:F16", engine="gguf")
    base = token_logprobs(transformers, 256)
    for backend, most in ((transformers, 1e-6), (llama_cpp, 1e-3), (llama_cpp, 1e-3)):
        found = turn_divergence(base, token_logprobs(backend, base))
        assert found.kl / found.tokens < most
        assert found.same_top >= found.tokens - 2


def test_another_tokenizer_gives_no_divergence(noisy, tmp_path):
    other = load(random_model(tmp_path / "other", tokenizer=byte_tokenizer()))
    with pytest.raises(NoProbabilitiesError, match="tokenizer"):
        token_logprobs(other, token_logprobs(load(noisy), 8))


@pytest.mark.slow
def test_a_quantized_builds_kl_is_within_3_percent_of_that_over_the_whole_vocabulary(smol_gguf):
    ours, theirs = load(smol_gguf, engine="gguf"), load(built(f"{SMOL}:Q4_0"), engine="gguf")
    everything, narrow = token_logprobs(ours, 10**6), token_logprobs(ours, 256)
    exact = exact_kl(
        everything.log_probabilities(), token_logprobs(theirs, everything).log_probabilities()
    )
    assert exact / len(narrow.tokens) > 0.01
    found = turn_divergence(narrow, token_logprobs(theirs, narrow))
    assert found.kl == pytest.approx(exact, rel=0.03)
