"""Today's architectures on llama.cpp, as tiny random networks: loading, batching, sizes, placement.

ggml's CPU device stands in for each GPU, with a made-up amount of free memory.
"""

import asyncio
import ctypes
import json
import random
import re
import shlex
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
import torch
from support import architectures
from support.architectures import TINY
from support.models import ask, identify, load, reply

from localbench.backends.gguf import library, reading, sizing, steps
from localbench.backends.gguf.arguments import check_cache
from localbench.backends.gguf.backend import LlamaCppBackend
from localbench.backends.gguf.library import llama_cpp
from localbench.backends.gguf.scheduler import Scheduler
from localbench.backends.rows import Row, Vocabulary
from localbench.errors import InputError
from localbench.models import hardware, levels
from localbench.models.cards import Card
from localbench.models.gguf_header import Header, read_file
from localbench.sizing import capacity, memory, shapes
from localbench.sizing.llama_cpp import cache_by_layer
from localbench.sizing.placement import HEADROOM, Room, place

# Rounding the cache would make near-ties of a random network's choices.
EXACT = {"type_k": "f32", "type_v": "f32", "n_threads": 1, "n_threads_batch": 1}
VOCABULARY = Vocabulary(encode=list, decode=str, stop_tokens={-1}, context=4096)
each_architecture = pytest.mark.parametrize("name", TINY)


def words(count, seed):
    return random.Random(seed).choices(range(10, 280), k=count)


TEXT = words(40, 0)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A folder with each checkpoint, its GGUF file, and transformers' logits for TEXT."""
    folder = tmp_path_factory.mktemp("architectures")
    for name, settings in TINY.items():
        network = architectures.save_tiny(settings, folder / name)
        with torch.no_grad():
            np.save(folder / f"{name}.npy", network(torch.tensor([TEXT])).logits[0].numpy())
    architectures.convert(folder / name for name in TINY)
    return folder


@pytest.fixture
def log():
    """All that llama.cpp logs."""
    lines = []
    callback = llama_cpp.llama_log_callback(
        lambda _, x, __: lines.append(x.decode(errors="ignore"))
    )
    llama_cpp.llama_log_set(callback, ctypes.c_void_p(0))
    yield lines
    llama_cpp.llama_log_set(library._log, ctypes.c_void_p(0))


def mebibytes(log, buffers):
    return sum(map(float, re.findall(rf"(?:{buffers}) buffer size = +([\d.]+) MiB", "".join(log))))


@cache
def loaded(path):
    return library.Network([path])


def logits(network, tokens):
    context = library.Context(network, 256, 1, EXACT, reading.OUTPUTS)
    found = np.concatenate([x.copy() for x in reading.Reader(context).logits(tokens, 0)])
    context.close()
    return found


def generate(scheduler, prompts, lengths):
    rows = [Row(ask(max_tokens=n), x, VOCABULARY) for x, n in zip(prompts, lengths, strict=True)]
    while waiting := [row for row in rows if not row.done]:
        scheduler.step(waiting)
    return rows


def alone(network, prompt, length):
    context = library.Context(network, 1024, 1, EXACT)
    [row] = generate(Scheduler(context, lambda _: None), [prompt], [length])
    context.close()
    return row.tokens


@each_architecture
def test_a_conversation_is_read_once_even_if_its_template_rewrites_the_last_turn(tiny, name):
    network, text = loaded(tiny / f"{name}.gguf"), words(240, 1)
    context = library.Context(network, 256, 2, EXACT, reading.OUTPUTS)
    reader = reading.Reader(context)
    rewritten = [*text[:186], *words(40, 2)]
    # Each has the tokens, the first one that is scored, and the most that may be computed.
    turns = [(text[:170], 30, 170), (text[:200], 190, 30), (rewritten, 220, 52), (TEXT, 20, 40)]
    for tokens, first, most in turns:
        found = np.concatenate([x.copy() for x in reader.logits(tokens, first)])
        expected = logits(network, tokens)[first:]
        assert (found - expected).std() < 0.02 * expected.std()
        assert reader.computed <= most
    context.close()


@each_architecture
def test_a_converted_network_gives_the_logits_of_transformers(tiny, name):
    expected = np.load(tiny / f"{name}.npy")
    error = logits(loaded(tiny / f"{name}.gguf"), TEXT) - expected
    # To multiply by MXFP4, llama.cpp rounds the activations to eight bits.
    assert error.std() < (0.05 if name == "gpt-oss" else 0.01) * expected.std()


@each_architecture
@pytest.mark.parametrize("full_windows", [True, False])
def test_a_batch_writes_what_each_row_would_alone(tiny, name, full_windows):
    network, events = loaded(tiny / f"{name}.gguf"), []
    context = library.Context(network, 2048, 3, EXACT | {"n_ubatch": 64}, full_windows=full_windows)
    scheduler = Scheduler(context, events.append)
    # The longest wraps around a cache that holds only the windows.
    prompts = [words(30, 0) + words(n, n) for n in (1, 5, 300, 40, 9)]
    lengths = [3, 12, 8, 6, 10]
    first = generate(scheduler, prompts, lengths)
    # Second turns, a prompt that leaves an earlier one in its middle, and a repeated one.
    later = [first[4].tokens + words(4, 1), first[2].tokens + words(4, 2)]
    later += [prompts[2][:100] + words(3, 3), prompts[3]]
    second = generate(scheduler, later, [6] * 4)
    wanted = zip(prompts + later, lengths + [6] * 4, strict=True)
    assert [row.tokens for row in first + second] == [alone(network, *x) for x in wanted]
    assert len({token for row in first + second for token in row.tokens[-3:]}) > 5
    assert max(event.written for event in events) == 3
    assert second[0].cached == len(first[4].tokens) - 1
    context.close()


@each_architecture
def test_the_config_and_the_header_give_the_same_shape(tiny, name):
    header = shapes.of_header(read_file(tiny / f"{name}.gguf"))
    config = shapes.of_config(json.loads((tiny / name / "config.json").read_text()))
    # Norms and convolutions are not counted from a config, and matter only at this size.
    for ours, theirs in zip(config.layers, header.layers, strict=True):
        assert (ours.values, ours.window, ours.state) == (
            theirs.values,
            theirs.window,
            theirs.state,
        )
        assert (ours.dense, ours.experts) == pytest.approx((theirs.dense, theirs.experts), rel=0.05)
    for field in ("tied", "experts", "active_experts", "expert_bits", "layer_embeddings"):
        assert getattr(config, field) == getattr(header, field)
    assert config.active_parameters == pytest.approx(header.active_parameters, rel=0.02)


@each_architecture
@pytest.mark.parametrize(
    ("kind", "value_bytes", "sequences", "full"),
    [("f16", 2, 1, True), ("q8_0", 34 / 32, 40, False)],
)
def test_the_cache_is_as_large_as_llama_cpp_makes_it(
    tiny, log, name, kind, value_bytes, sequences, full
):
    path, types = tiny / f"{name}.gguf", {"type_k": kind, "type_v": kind}
    library.Context(loaded(path), 8192, sequences, types, full_windows=full).close()
    sizes = cache_by_layer(
        shapes.of_header(read_file(path)), 8192, value_bytes, sequences, full=full
    )
    assert sum(sizes) / 2**20 == pytest.approx(mebibytes(log, "KV|RS"), abs=0.011)


@pytest.mark.parametrize("name", ["qwen3.5-moe", "gemma4-moe", "gpt-oss"])
def test_only_the_experts_of_the_first_layers_are_moved_to_ram(tiny, log, name):
    path = tiny / f"{name}.gguf"
    network, header = library.Network([path], cpu_experts=1), read_file(path)
    moved = set(re.findall(r"tensor (\S+) .* overridden to CPU", "".join(log)))
    experts = shapes.of_header(header).stored.experts[0]
    assert sum(header.tensors[tensor] for tensor in moved) == experts > 0
    np.testing.assert_array_equal(logits(network, TEXT), logits(loaded(path), TEXT))


def test_quantizing_keeps_experts_that_were_published_in_mxfp4(tiny, tmp_path):
    assert sizing.built_file(identify(f"{tiny}/gpt-oss:Q8_0", "gguf"))
    with pytest.raises(InputError, match="quantized already"):
        identify(tiny / "gpt-oss", "hf", quantization="nf4")
    steps.quantize(str(tiny / "gpt-oss.gguf"), str(path := tmp_path / "q.gguf"), "Q8_0")
    layout = read_file(path).layout
    assert layout["blk.1.ffn_up_exps.weight"].kind == levels.MXFP4_TYPE
    assert layout["blk.1.attn_output.weight"].kind == 8
    assert np.isfinite(logits(library.Network([path]), TEXT)).all()


@dataclass(frozen=True)
class MadeUpGpu(library.Device):
    free: int

    def free_memory(self):
        return self.free


@pytest.fixture
def cards(monkeypatch):
    count = library._ggml("ggml_backend_dev_count", ctypes.c_size_t)
    handle = library._ggml("ggml_backend_dev_get", ctypes.c_void_p, count - 1)
    assert library.Device(handle, "", shared=False).free_memory() > 10**9

    def install(*free):
        found = [MadeUpGpu(handle, f"card {n}", False, x) for n, x in enumerate(free)]
        monkeypatch.setattr(library, "gpus", lambda: found)

    return install


@pytest.mark.parametrize(
    ("spares", "arguments", "flags"),
    [
        ([0], {}, "-ngl 999"),
        ([-1], {}, "-ngl 999 --n-cpu-moe 1"),
        ([-150_000], {}, "-ngl 999 --n-cpu-moe 2"),
        ([-450_000], {}, "-ngl 2 --n-cpu-moe 2"),
        ([-200_000, -200_000], {}, "-ngl 999 -ts 1,2"),
        ([-(10**8), 10**8], {}, "-ngl 999 -ts 0,3"),
        ([0, 0], {"n_cpu_moe": 1, "tensor_split": [2, 1]}, "-ngl 999 --n-cpu-moe 1 -ts 2,1"),
        ([-(10**8)], {}, "-dev none"),
    ],
)
def test_the_loader_and_the_serve_command_follow_the_estimate(
    tiny, cards, log, monkeypatch, spares, arguments, flags
):
    path, options = tiny / "gemma4-moe.gguf", {"engine_args": arguments, "context": 1024}
    model, ram = identify(path, "gguf", **options), hardware.free_memory()
    shape, plain = sizing.shape(model), identify(path, "gguf")
    need = sizing.placement(plain, shape, 1024, Room(ram, [10**10])).gpus[0].total
    cards(*(free := [need + HEADROOM + spare for spare in spares]))
    estimate = sizing.placement(model, shape, 1024, Room(ram, free))
    assert shlex.split(sizing.serve_command(model, 1024, estimate))[7:] == flags.split()

    real, given = llama_cpp.llama_model_load_from_file, []

    def spy(name, settings):
        if not settings.vocab_only:
            given.append((settings.n_gpu_layers, settings.tensor_split[:2]))
        return real(name, settings)

    monkeypatch.setattr(llama_cpp, "llama_model_load_from_file", spy)
    events = []
    backend = load(path, events.append, engine="gguf", **options)
    assert given[-1] == (estimate.gpu_layers, [*filter(None, estimate.split), 0, 0][:2])
    moved = set(re.findall(r"tensor blk\.(\d+)\S+ .* overridden", "".join(log)))
    assert moved == set(map(str, range(estimate.cpu_experts)))
    assert str(estimate) in events[0].text
    on_cpu = load(path, engine="gguf", device="cpu")
    assert reply(backend, ask("abc", 4)).text == reply(on_cpu, ask("abc", 4)).text


@pytest.mark.parametrize(
    ("in_use", "context", "kind"),
    [(0.8e9, 8192, "gpu"), (0.8e9, 32_768, "layers in RAM"), (2e9, 8192, "layers in RAM")],
)
def test_a_27b_model_on_a_card_in_use_is_loaded_as_it_was_estimated(
    tiny, cards, monkeypatch, in_use, context, kind
):
    shape = shapes.of_config(architectures.FULL_SIZE["gemma-3-27b"])
    size, card = memory.gguf_size(shape, "Q6_K"), Card("RTX 4090", 24 * 2**30, used=int(in_use))
    monkeypatch.setattr(hardware, "free_memory", lambda: 32 * 10**9)
    estimate = place(shape, size, context, capacity.detect([card]).room)
    # By the time that llama.cpp asks, the driver has taken its share.
    cards(card.memory - card.used - 400_000_000)
    backend = LlamaCppBackend(identify(tiny / "gemma4-moe.gguf", "gguf"), lambda _: None)
    backend._shape, backend._header = shape, Header({}, {"all": size})
    assert (estimate.kind, backend._place(context).split) == (kind, estimate.split)


@pytest.mark.parametrize("name", ["qwen3.5", "gemma4-shared"])
def test_logprobs_are_read_through_the_chosen_cache(tiny, name):
    def read(kind, wanted):
        backend = load(tiny / f"{name}.gguf", engine="gguf", kv_cache=kind)
        return asyncio.run(backend.read(TEXT[:8], TEXT[8:], wanted))

    exact = read("f32", 8)
    f16, q8_0, q4_0 = (
        np.abs(read(kind, exact).log_probabilities() - exact.log_probabilities()).mean()
        for kind in ("f16", "q8_0", "q4_0")
    )
    assert 2 * f16 < q8_0 < q4_0 / 4


def test_the_cache_type_is_part_of_the_identity_unless_it_is_the_default(tiny):
    def fingerprint(**options):
        return identify(tiny / "gpt-oss.gguf", "gguf", **options).fingerprint

    placed = {"n_cpu_moe": 1, "tensor_split": [1, 1]}
    assert fingerprint() == fingerprint(kv_cache="f16") == fingerprint(engine_args=placed)
    assert len({fingerprint(kv_cache=kind) for kind in ("f16", "q8_0", "q4_0")}) == 3
    both = {"type_k": "q8_0", "type_v": "q8_0"}
    assert fingerprint(kv_cache="q8_0") == fingerprint(engine_args=both)
    model = identify(tiny / "gpt-oss.gguf", "gguf", kv_cache="q4_0")
    assert sizing.serve_command(model, 64).endswith("-ctk q4_0 -ctv q4_0")


@pytest.mark.parametrize(
    ("engine", "arguments", "words"),
    [
        ("hf", {}, "an option of llama.cpp"),
        ("gguf", {"type_v": "f16"}, "Keep one"),
        ("gguf", {"flash_attn": 0}, "only with flash attention"),
    ],
)
def test_a_cache_type_that_cannot_apply_is_refused(engine, arguments, words):
    with pytest.raises(InputError, match=words):
        identify("m.gguf", engine, kv_cache="q8_0", engine_args=arguments)


def test_a_quantized_cache_is_refused_where_a_head_does_not_divide_into_blocks(tiny):
    spec = identify(tiny / "gpt-oss.gguf", "gguf", kv_cache="q8_0").spec
    sizes = {"phi2.embedding_length": 2560, "phi2.attention.head_count": 32}
    with pytest.raises(InputError, match="its heads have 80 values"):
        check_cache(spec, Header({"general.architecture": "phi2", **sizes}, {}))
