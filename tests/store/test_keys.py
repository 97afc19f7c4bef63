"""Stored results are found by these keys, so a change to one makes every user measure anew.

Several are hashes of whole records. A new field must stay out of the key while it has its default.
"""

from pathlib import Path

import pytest

from localbench.backends.ollama import catalog
from localbench.backends.registry import identify
from localbench.backends.requests import request_key
from localbench.backends.vllm import installation
from localbench.grading.judge import Judge
from localbench.models import hardware
from localbench.models.model import Model, Spec
from localbench.models.options import Options
from localbench.pipeline.job import Conversation, evaluation_of
from localbench.pipeline.passages import Passage
from localbench.pipeline.transcripts import answer_request
from localbench.suites.catalog import load_suite
from localbench.suites.suite import Question

CONVERSATION = Conversation(Question(1, "writing", ("Caf\u00e9?", "Why?")), sample=0, seed=3)
ASKING = {"system": "Be brief.", "thinking": True, "max_tokens": 64, "top_k": 20, "min_p": 0.05}


def model(**options):
    spec = Spec("name", "hf", "org/repo", Options(**options))
    return Model(spec, {"revision": "abc"}, "", local=True, parallel=1)


@pytest.fixture
def every_engine(monkeypatch):
    """A checkpoint, and enough of each engine to identify a model."""
    files = {"config.json": '{"a": 1}', "model.safetensors": "x", "chat_template.jinja": "{{ x }}"}
    Path("model").mkdir()
    for name, text in files.items():
        Path("model", name).write_text(text)
    Path("model.gguf").write_text("GGUF")
    vllm = installation.Installation(None, "9.0.0", "cpu", frozenset(), ())
    monkeypatch.setattr(installation, "find", lambda: vllm)
    monkeypatch.setattr(hardware, "installed_version", lambda _: "9.0.0")
    monkeypatch.setattr(hardware, "detect", lambda: hardware.Hardware("", 1, 2**33, False))
    monkeypatch.setattr(catalog, "version", lambda: "9.0.0")
    monkeypatch.setattr(catalog, "_request", lambda *_: [{"name": "m", "digest": "abc"}])
    monkeypatch.setattr("localbench.backends.gguf.engine._recommended", lambda _: {})


@pytest.mark.parametrize(
    ("engine", "target", "key"),
    [
        ("hf", "./model", "e40fa4116c33c157"),
        ("vllm", "./model", "55f46dc2af14e7a8"),
        ("gguf", "./model:Q4_K_M", "ce80f2825bc4f36e"),
        ("gguf", "./model.gguf", "2030571fa33a9802"),
        ("ollama", "m", "09d1edb5b97e2c04"),
        ("openai", "m@http://models.invalid/v1", "2bc8d767474948e8"),
    ],
)
@pytest.mark.usefixtures("every_engine")
def test_a_model_keeps_its_fingerprint(engine, target, key):
    assert identify(Spec("name", engine, target)).fingerprint[:16] == key


@pytest.mark.parametrize(
    ("options", "key"), [({}, "67ddcc1c94ecabc2"), (ASKING, "8e907feccdd21b5e")]
)
def test_an_answer_keeps_its_key(options, key):
    asked = model(**options)
    assert request_key(asked, answer_request(asked, CONVERSATION, ["Yes."]))[:16] == key


def test_a_model_with_options_keeps_its_place_in_the_results():
    suite = load_suite("fresh", print, size=1)
    assert evaluation_of(suite, model(**ASKING), None, 0).model.key[:16] == "cfd3d847067c57d5"


@pytest.mark.parametrize(
    ("mode", "pairwise", "key"),
    [
        ("explain", False, "fa086e58a87cf4a9"),
        ("explain", True, "9c72f0d3953e940a"),
        ("direct", False, "05043ff1be11f43f"),
        ("direct", True, "a9df6aff41f5e774"),
    ],
)
def test_a_local_judge_keeps_the_key_of_its_audit(mode, pairwise, key):
    assert Judge(model(), mode, pairwise).key[:16] == key


@pytest.mark.parametrize(
    ("name", "key"),
    [("core", "32abb842bcab0e2a"), ("fresh", "554e3e9421e72c4a"), ("long", "1cba7e0db9566ccc")],
)
def test_a_built_in_suite_keeps_its_key(name, key):
    assert load_suite(name, print, size=1).key[:16] == key


def test_a_divergence_keeps_its_key():
    passage = Passage(CONVERSATION, ["Yes.", "Because."])
    assert passage.key(model(), model(**ASKING))[:16] == "a95fb2798a8fcdf8"
