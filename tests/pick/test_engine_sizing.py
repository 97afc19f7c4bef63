"""What each built-in engine says about a model's size and how to serve it. No engine is loaded."""

from pathlib import Path

import pytest

from localbench.backends import capabilities
from localbench.models.checkpoint import Checkpoint
from localbench.models.model import Model, Spec
from localbench.models.options import Options
from localbench.sizing.shapes import ModelShape

SHAPE = ModelShape(1000, 0, tied=True, width=8, feed_forward=8, layers=[], context=64)
BASE = Checkpoint("org/base", "a", Path("base"), {"model.safetensors": 4000}, on_hub=True)
ADAPTER = Checkpoint("./lora", "b", Path("lora"), {"adapter_model.safetensors": 10})
GGUF = Checkpoint("./m-Q8_0.gguf", "c", Path(), {"m-Q8_0.gguf": 1100})


def model(engine, *checkpoints, **options):
    spec = Spec("m", engine, "m", options=Options(**options))
    return Model(spec, {"dtype": "bfloat16"}, "", True, 1, checkpoints)


@pytest.mark.parametrize(
    ("engine", "files", "unmeasured", "measured"),
    [("hf", BASE, 2000, 2000), ("vllm", BASE, 2000, 2000), ("gguf", GGUF, 1100, 1234)],
)
def test_the_size_on_disk_is_the_size_of_the_weights_only_for_gguf(
    engine, files, unmeasured, measured
):
    sized = model(engine, files)
    assert capabilities.estimate_memory(sized, SHAPE, 64).weights == unmeasured
    assert capabilities.estimate_memory(sized, SHAPE, 64, measured_disk=1234).weights == measured


@pytest.mark.parametrize(
    ("served", "command"),
    [
        (model("hf", BASE), "hf download org/base"),
        (model("gguf", GGUF), "llama-server -m m-Q8_0.gguf -c 64 -np 1"),
        (
            model("vllm", BASE, ADAPTER),
            "vllm serve org/base --max-model-len 64 --enable-lora --lora-modules tuned=lora",
        ),
        (model("ollama"), "ollama run m"),
        (model("openai"), None),
        (model("imported"), None),
    ],
    ids=lambda x: x.spec.engine if isinstance(x, Model) else "",
)
def test_each_engine_gives_its_own_serve_command(served, command):
    assert capabilities.serve_command(served, 64) == command


@pytest.mark.parametrize(
    ("engine", "options", "ending"),
    [
        ("gguf", {"chat_template": "/t.jinja"}, "--jinja --chat-template-file /t.jinja"),
        ("gguf", {"chat_template": "{{ x }}"}, "--jinja --chat-template '{{ x }}'"),
        ("gguf", {"chat_template": "{{ x }}\n"}, "--chat-template-file FILE-WITH-YOUR-TEMPLATE"),
        ("vllm", {"chat_template": "/t.jinja"}, "--chat-template /t.jinja"),
        (
            "gguf",
            {"engine_args": {"flash_attn": False, "rope_scaling_type": 2, "rope_freq_scale": 0.25}},
            "-fa off --rope-scaling yarn --rope-freq-scale 0.25",
        ),
    ],
)
def test_the_serve_command_has_the_options_that_change_the_answers(engine, options, ending):
    served = model(engine, GGUF if engine == "gguf" else BASE, **options)
    assert capabilities.serve_command(served, 64).endswith(ending)
