"""Reading a text in chunks, after the last one, gives the logits of one plain pass."""

import random

import numpy as np
import pytest
import torch
from support.networks import DEVICE, random_network

from localbench.backends.hf import reading
from localbench.backends.hf.packed import ARCHITECTURES

TEXT = random.Random(0).choices(range(10, 90), k=60)
# A first turn, its continuation, one that rewrites the last tokens, and another conversation.
TURNS = [(TEXT[:40], 25), (TEXT[:50], 45), ([*TEXT[:44], *TEXT[50:]], 50), (TEXT[5:20], 3)]


def read(architecture, monkeypatch):
    """The tokens that were computed for each turn, and the most logits that one pass gave."""
    monkeypatch.setattr(reading, "_CHUNK", 16)
    monkeypatch.setattr(reading, "_OUTPUTS", 8)
    network, computed, outputs = random_network(architecture), [], []
    reader = reading.Reader(network)
    for tokens, first in TURNS:
        with network.register_forward_hook(lambda _, __, x: outputs.append(x.logits.shape[1])):
            found = np.concatenate(list(reader.logits(tokens, first)))
        with torch.inference_mode():
            expected = network(torch.tensor([tokens], device=DEVICE)).logits[0, first:]
        np.testing.assert_allclose(found, expected.cpu(), atol=1e-3)
        computed.append(reader.computed)
    return computed, max(outputs)


@pytest.mark.parametrize("architecture", [*sorted(ARCHITECTURES), "gpt2", "gemma2"])
def test_a_turn_continues_from_the_last_and_few_logits_are_held(architecture, monkeypatch):
    computed, most = read(architecture, monkeypatch)
    assert computed[:2] == [40, 10]
    assert most == 8


@pytest.mark.parametrize(("architecture", "third"), [("llama", 10), ("qwen3_5_text", 54)])
def test_only_a_cache_that_holds_every_token_is_rewound(architecture, third, monkeypatch):
    assert read(architecture, monkeypatch)[0][2] == third


@pytest.mark.parametrize("architecture", ["mamba", "lfm2"])
def test_other_recurrent_networks_read_each_text_whole(architecture, monkeypatch):
    assert read(architecture, monkeypatch)[0] == [len(tokens) for tokens, _ in TURNS]


def test_a_reading_that_is_given_up_leaves_nothing_to_continue_from(monkeypatch):
    monkeypatch.setattr(reading, "_OUTPUTS", 8)
    reader = reading.Reader(random_network())
    list(reader.logits(TEXT[:20], 10))
    next(reader.logits(TEXT, 30))
    list(reader.logits(TEXT, 30))
    assert reader.computed == len(TEXT)
