"""Against a real Ollama, whose default context is 128 tokens."""

import asyncio
import json
from contextlib import closing
from dataclasses import replace

import pytest
from support.models import ask, built, identify, running
from support.ollama import Ollama
from support.real_servers import ENGINES

from localbench.backends.ollama import catalog
from localbench.backends.protocol import Message, Request, Sampling
from localbench.backends.session import Session

pytestmark = pytest.mark.ollama

HEAVY = ("torch", "transformers", "llama_cpp", "vllm", "openai")


def create_judge(ollama, scripted):
    """A scripted judge that always replies with a rating, which SmolLM2 is too small to do."""
    template = "{{ range .Messages }}{{ .Content }}{{ end }} "
    ollama.create("judge", f'FROM {built(f"{scripted}:F32")}\nTEMPLATE """{template}"""')
    return "ollama:judge"


@pytest.fixture(scope="module")
def judge(ollama, scripted):
    return create_judge(ollama, scripted)


def converse(request, expected=(), **options):
    async def run():
        async with Session(identify("smol", "ollama", **options), lambda _: None) as session:
            return await (await session.load(expected)).generate(request)

    return asyncio.run(run())


def test_a_run_imports_no_other_engine_and_leaves_no_model_loaded(ollama, judge, spawn, cli):
    command = ("run", "ollama:smol", "--judge", judge, "--limit=1", "--max-tokens=16", "--json")
    process = spawn(*command, "--judge-mode=direct", python=("-X", "importtime"))
    output, log = process.communicate()
    assert process.returncode == 0, log
    assert not [x for x in log.splitlines() if x.rpartition("|")[2].strip() in HEAVY]
    assert ollama.loaded() == []
    [model] = json.loads(output)["models"]
    assert (model["judge_mode"], model["score"]) == ("direct", pytest.approx(7.75, abs=0.05))
    cost = model["cost"]
    assert (
        100e6
        < cost["disk_bytes"]
        <= cost["one_user"]["ram_bytes"] + (cost["one_user"]["gpu_bytes"] or 0)
    )
    assert cost["one_user"]["tokens_per_second"] > 0
    assert "can change under its name" not in cli(*command, "--judge-mode=direct").stderr


def test_a_conversation_longer_than_expected_is_read_whole(ollama):
    messages = (
        Message("user", "My dog is called Biscuit."),
        Message("assistant", "Noted. " + "1 " * 400),
        Message("user", "What is my dog called?"),
    )
    outgrown, roomy = (converse(Request(messages, 4), context=x) for x in (None, 2048))
    assert outgrown.prompt_tokens == roomy.prompt_tokens > 800


def test_an_answer_that_reaches_the_end_of_the_context_is_not_cut_there(ollama):
    reply = converse(ask("1 " * 230 + "Now write a long story about a lighthouse.", 40))
    assert reply.prompt_tokens < 512 < reply.prompt_tokens + reply.completion_tokens
    assert reply.completion_tokens == 40


def test_a_penalty_that_is_asked_for_applies(ollama):
    plain = ask("What is the capital of France?", 12)
    penalized = replace(plain, sampling=Sampling(repetition_penalty=3))
    assert converse(penalized).text != converse(plain).text


def test_replacing_a_model_under_the_same_name_changes_its_fingerprint(ollama):
    fingerprints = set()
    for system in ("One.", "Two."):
        ollama.create("changing", f"FROM smol\nSYSTEM {system}")
        fingerprints.add(identify("changing", "ollama").fingerprint)
    assert len(fingerprints) == 2


def test_a_model_with_no_template_is_refused(ollama, cli):
    ollama.create("bare", 'FROM smol\nTEMPLATE "{{ .Prompt }}"')
    assert "no chat template" in cli("run", "ollama:bare", "--judge=none", status=2).stderr


def test_an_unknown_model_gets_a_pull_command_and_doctor_lists_known_models(ollama, cli):
    assert "`ollama pull smoll`" in cli("run", "ollama:smoll", "--judge=none", status=2).stderr
    assert "ollama:smol:latest (145 MB)" in cli("doctor").stdout


def test_two_models_are_compared_and_judged_directly(ollama, judge, cli):
    ollama.create("tuned", "FROM smol\nSYSTEM Answer in French.")
    flags = ("--judge", judge, "--judge-mode=direct", "--limit=2", "--max-tokens=4", "--json")
    result = cli("compare", "ollama:smol", "ollama:tuned", *flags, "--set=probe=false", status=4)
    [candidate] = result.json["candidates"]
    assert (candidate["verdict"], candidate["divergence"]) == ("inconclusive", None)
    assert candidate["score"]["candidate"] == pytest.approx(7.75, abs=0.05)


def test_the_default_of_one_slot_is_found(ollama):
    with running(identify("smol", "ollama"), [ask()] * 4) as model:
        assert model.backend.slots == 1


def test_the_oldest_supported_release_has_slots_logprobs_and_whole_prompts(
    smol_gguf, scripted, tmp_path, monkeypatch, cli
):
    with closing(Ollama(ENGINES / "ollama-oldest/bin/ollama", tmp_path, slots=3)) as oldest:
        monkeypatch.setenv("OLLAMA_HOST", oldest.host)
        assert catalog.version() == "0.13.0"
        oldest.create("smol", f"FROM {smol_gguf}")
        with running(identify("smol", "ollama"), [ask()] * 5) as model:
            assert model.backend.slots == 3
            assert model.generate(ask("1 " * 270, 2))[0].prompt_tokens > 540
        flags = ("--judge", create_judge(oldest, scripted), "--judge-mode=direct", "--limit=1")
        result = cli("run", "ollama:smol", *flags, "--max-tokens=4", "--set=probe=false", "--json")
        assert result.model["score"] == pytest.approx(7.75, abs=0.05)
        assert oldest.loaded() == []
