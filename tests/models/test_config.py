import re
from pathlib import Path

import pytest

from localbench.errors import InputError
from localbench.models.config import load_config, parse_assignments
from localbench.models.hardware import Accelerator, Hardware
from localbench.models.presets import choose_judge
from localbench.models.specs import parse_spec

EXAMPLE = Path(__file__).parents[2] / "models.yaml"


def config(text, name="models.yaml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return load_config(Path(name))


def test_the_example_config_is_valid_with_every_comment_in_force():
    assert list(load_config(EXAMPLE).models) == ["smol-135m", "smol-360m"]
    everything = config(re.sub(r"(?m)^( *)# ( *[\w-]+:( |$))", r"\1\2", EXAMPLE.read_text()))
    assert everything.judge in everything.models
    assert everything.models["qwen-nf4"].reasoning_budget == 4096


def test_names_and_revisions_stay_text():
    models = config("models:\n  1.10: {model: a/b, revision: 1.10, system: no}").models
    assert (models["1.10"].revision, models["1.10"].system) == ("1.10", "no")
    assert parse_assignments(["revision=1.10", "thinking=no"], "--set") == {
        "revision": "1.10",
        "thinking": False,
    }


def test_entries_can_share_options_through_yaml_anchors():
    models = config("models:\n  a: &a {model: a/b, revision: 1.10}\n  b: {<<: *a, top_k: 5}").models
    assert (models["b"].model, models["b"].revision, models["b"].top_k) == ("a/b", "1.10", 5)


def test_paths_are_relative_to_the_file(tmp_path):
    found = config("suite: ./s.jsonl\nmodels:\n  a: {model: ./m, adapter: ~/l}", "sub/models.yaml")
    assert found.suite == str(tmp_path / "sub/s.jsonl")
    assert found.models["a"].model == str(tmp_path / "sub/m")
    assert found.models["a"].adapter == str(Path.home() / "l")


def test_set_beats_the_entry_and_leaves_its_other_options():
    found = config("models:\n  a: {model: a/b, top_k: 5, dtype: float16}")
    spec = parse_spec("a", found, parse_assignments(["top_k=9"], "--set"))
    assert (spec.name, spec.target, spec.options.top_k, spec.options.dtype) == (
        "a",
        "a/b",
        9,
        "float16",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "models:\n  a: {model: a/b, dtpye: x}",
            "model 'a': unknown key 'dtpye'. Did you mean 'dtype'",
        ),
        ("models:\n  a: {modle: a/b}", "Did you mean 'model'"),
        ("models:\n  a: {model: a/b, dtype: int3}", "'dtype' should be 'auto'"),
        ("models:\n  a:", "'model' is missing"),
        ("models:\n  a: a/b\n  a: c/d", "line 3: 'a' is given twice"),
        ("models: [a/b]", "'models' should be"),
        ("judge: a: b", "line 1: not valid YAML"),
        ("- a/b", "expected keys with values"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(InputError, match=f"models.yaml.*{message}"):
        config(text)


@pytest.mark.parametrize(
    ("kind", "gigabytes", "judge", "quantization"),
    [
        ("cuda", [80], "gemma-4-31B-it", None),
        ("cuda", [24, 24], "gemma-4-31B-it", "nf4"),
        ("cuda", [24], "Qwen3-14B", "nf4"),
        ("cuda", [12], "Qwen3-8B", "nf4"),
        ("cuda", [8], "Qwen3-4B", "nf4"),
        ("cuda", [4], "SmolLM2-1.7B-Instruct", None),
        ("mps", [21], "Qwen3-8B", None),
        ("cuda", [], "SmolLM2-1.7B-Instruct", None),
    ],
)
def test_the_default_judge_is_the_best_that_fits(kind, gigabytes, judge, quantization):
    gpus = tuple(Accelerator(kind, "GPU", size * 2**30, True) for size in gigabytes)
    preset, chosen = choose_judge(Hardware("CPU", 8, 64 * 2**30, False, gpus))
    assert (preset.repository.partition("/")[2], chosen) == (judge, quantization)
