"""Batched llama.cpp against itself on one sequence, on small random networks."""

import random
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers
from support import architectures
from support.models import ask, smol_tokenizer

from localbench.backends.gguf import library, reading
from localbench.backends.gguf.scheduler import Scheduler
from localbench.backends.rows import Row, Vocabulary
from localbench.errors import TooLongError
from localbench.models.gguf_header import read_file
from localbench.sizing import shapes

SIZES = {
    "vocab_size": 49152,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 4096,
    "initializer_range": 0.2,
}
CONFIGS = {
    "plain": lambda: transformers.LlamaConfig(**SIZES),
    "sliding": lambda: transformers.Gemma3TextConfig(**SIZES, head_dim=32, sliding_window=16),
    "recurrent": lambda: transformers.Lfm2Config(**SIZES, layer_types=["conv", "full_attention"]),
}
# Rounding the cache would make near-ties of a random network's choices.
EXACT = {"type_k": "f32", "type_v": "f32", "n_threads": 1, "n_threads_batch": 1}
VOCABULARY = Vocabulary(encode=list, decode=str, stop_tokens={-1}, context=4096)


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("networks"), smol_tokenizer()
    for name, config in CONFIGS.items():
        torch.manual_seed(0)
        network = transformers.AutoModelForCausalLM.from_config(config())
        # Tied to the output, large embeddings would make it repeat its last token in any context.
        network.get_input_embeddings().weight.data *= 0.05
        network.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    architectures.convert(folder / name for name in CONFIGS)
    return folder


@pytest.fixture(params=CONFIGS)
def path(request, converted):
    return converted / f"{request.param}.gguf"


@cache
def loaded(path):
    return library.Network([path])


class Engine:
    def __init__(self, path, cells=2048, sequences=4):
        self.context = library.Context(loaded(path), cells, sequences, EXACT)
        self.events = []
        self._scheduler = Scheduler(self.context, self.events.append)

    def run(self, prompts, lengths):
        rows = [
            Row(ask(max_tokens=n), x, VOCABULARY) for x, n in zip(prompts, lengths, strict=True)
        ]
        while waiting := [row for row in rows if not row.done]:
            self._scheduler.step(waiting)
        return rows


def alone(path, prompt, length):
    context, tokens = library.Context(loaded(path), 2048, 1, EXACT), list(prompt)
    for position in range(len(prompt) + length - 1):
        wanted = position == len(tokens) - 1
        assert context.decode([(0, position, tokens[position], wanted)])
        if wanted:
            tokens.append(int(context.logits(0).argmax()))
    context.close()
    assert length < 5 or len(set(tokens[len(prompt) :])) > 1
    return tokens


def words(count, seed):
    return random.Random(seed).choices(range(100, 40_000), k=count)


def test_rows_that_join_and_leave_write_what_they_would_alone(path):
    prompts = [words(30, 0) + words(n, n) for n in (1, 5, 600, 40, 9, 70, 2)]
    lengths = [3, 20, 8, 1, 14, 6, 11]
    engine = Engine(path)
    rows = engine.run(prompts, lengths)
    assert [x.tokens for x in rows] == [alone(path, *x) for x in zip(prompts, lengths, strict=True)]
    assert max(event.written for event in engine.events) > 2
    # A recurrent state cannot be taken back to the end of the common start.
    if engine.context.can_rewind:
        assert [row.cached for row in rows] == [0] + [30] * 6


def test_a_second_turn_reads_only_what_is_new(path):
    engine = Engine(path)
    first = engine.run([words(50, 1), words(60, 2)], [10, 10])
    engine.events.clear()
    prompts = [row.tokens + words(7, 3) for row in first]
    second = engine.run(prompts, [5, 5])
    assert [row.cached for row in second] == [59, 69]
    assert sum(event.read for event in engine.events) == 14
    assert [row.tokens for row in second] == [alone(path, prompt, 5) for prompt in prompts]


def test_a_prompt_that_is_wholly_cached_gets_the_same_answer_again(path):
    engine = Engine(path)
    [first], [second] = (engine.run([words(12, 1)], [6]) for _ in range(2))
    assert second.tokens == first.tokens
    assert second.cached == (11 if engine.context.can_rewind else 0)


def test_an_idle_conversation_stays_cached_while_others_are_defragmented(path, monkeypatch):
    engine = Engine(path)
    monkeypatch.setattr(engine.context, "defragment", Mock(wraps=engine.context.defragment))
    [first] = engine.run([words(10, 1)], [2])
    engine.run([words(5, 2), words(5, 3)], [8, 8])
    engine.context.defragment.assert_called()
    prompt = first.tokens + words(2, 4)
    [second] = engine.run([prompt], [8])
    assert (second.cached, second.tokens) == (11, alone(path, prompt, 8))


def test_a_conversation_that_was_evicted_is_read_again(path):
    engine = Engine(path, cells=256)
    [first], _ = (engine.run([words(150, seed)], [2]) for seed in range(2))
    prompt = first.tokens + words(2, 4)
    [second] = engine.run([prompt], [8])
    assert second.tokens == alone(path, prompt, 8)


def test_a_cache_that_fills_up_delays_rows_and_changes_no_answer(path):
    prompts = [words(20, seed) for seed in range(3)]
    engine = Engine(path, cells=512)
    rows = engine.run(prompts, [300] * 3)
    assert sum(event.read for event in engine.events) > 300, "a row was read again"
    assert [row.tokens for row in rows] == [alone(path, prompt, 300) for prompt in prompts]


def test_a_row_that_outgrows_the_cache_fails_alone(path):
    long, short = Engine(path, cells=256).run([words(300, 0), words(5, 1)], [2, 2])
    assert isinstance(long.error, TooLongError)
    assert short.tokens == alone(path, words(5, 1), 2)


def test_a_row_that_is_not_a_number_spoils_no_other(path, monkeypatch):
    engine = Engine(path)
    real, calls = engine.context.logits, iter(range(1000))
    monkeypatch.setattr(
        engine.context, "logits", lambda n: real(n) * (np.nan if next(calls) == 4 else 1)
    )
    monkeypatch.setattr(engine.context, "clear", Mock(wraps=engine.context.clear))
    spoiled, sound = engine.run([words(9, 0), words(9, 1)], [8, 8])
    assert "not a number" in str(spoiled.error)
    assert sound.tokens == alone(path, words(9, 1), 8)
    engine.context.clear.assert_called_once()


def test_the_cache_size_read_from_the_header_is_what_llama_cpp_stores(path):
    import llama_cpp

    context = library.Context(loaded(path), 512, 1, {})
    sizes = []
    for position in range(2):
        context.decode([(0, position, 100, True)])
        sizes.append(llama_cpp.llama_state_seq_get_size(context._handle, 0))
    # Beside keys and values, a saved cell has a few bytes of bookkeeping.
    assert (
        0
        <= sizes[1] - sizes[0] - 2 * sum(x.values for x in shapes.of_header(read_file(path)).layers)
        <= 32
    )


def test_a_start_that_has_left_a_sliding_window_is_not_taken_from_the_cache(path):
    engine = Engine(path, sequences=2)
    # The third takes the place of the first, and then cells that the second no longer looks at.
    for prompt in (words(5, 1), words(100, 0), words(60, 3)):
        engine.run([prompt], [2])
    prompt = words(100, 0)[:30] + words(3, 2)
    assert engine.run([prompt], [12])[0].tokens == alone(path, prompt, 12)


def logits_alone(path, tokens, first):
    context, found = library.Context(loaded(path), 256, 1, EXACT), []
    for position, token in enumerate(tokens):
        assert context.decode([(0, position, token, position >= first)])
        if position >= first:
            found.append(context.logits(0).copy())
    context.close()
    return np.stack(found)


def test_the_reader_gives_each_texts_own_logits_and_reuses_a_shared_start(path, monkeypatch):
    monkeypatch.setattr(reading, "OUTPUTS", 8)
    context = library.Context(loaded(path), 256, 1, {**EXACT, "n_ubatch": 32}, reading.OUTPUTS)
    monkeypatch.setattr(context, "decode", Mock(wraps=context.decode))
    reader, text, starts = reading.Reader(context), words(70, 0), []
    # A first turn, its second turn, the same prompt with a longer answer, and another question.
    texts = [(text[:60], 40), (text, 65), (text, 50), (text[:30] + words(9, 1), 35)]
    for tokens, first in texts:
        context.decode.reset_mock()
        found = np.concatenate([x.copy() for x in reader.logits(tokens, first)])
        np.testing.assert_allclose(found, logits_alone(path, tokens, first), atol=0.02)
        starts.append(context.decode.call_args_list[0].args[0][0][1])
    assert starts == ([0, 60, 50, 30] if context.can_rewind else [0, 60, 0, 0])
