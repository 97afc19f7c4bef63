"""Whole commands against a real llama-server and vLLM's real server, each started once."""

import json
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from support.models import SMOL, ask, identify, running
from support.real_servers import ENGINES, serving

from localbench.analysis.divergence import turn_divergence
from localbench.backends import capabilities, registry
from localbench.backends.vllm.settings import default_environment
from localbench.errors import TooLongError
from localbench.models.config import Config
from localbench.models.specs import parse_spec

CONTEXT = 256
QUESTION = {"turns": ["What is the capital of France?", "And of Italy?"], "temperature": 0}
# SmolLM2 is too small to answer a judge's prompt with a rating, so its template begins one.
BEGIN_RATING = "{% if 'You grade' in messages[0].content %}Rating: {% endif %}"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    own = json.loads(Path(hf_hub_download(SMOL, "tokenizer_config.json")).read_text())
    path = tmp_path_factory.mktemp("servers") / "template.jinja"
    path.write_text(own["chat_template"] + BEGIN_RATING)
    return path


@pytest.fixture(scope="module")
def on_llama(template, smol_gguf):
    command = [ENGINES / "llama-server/bin/llama-server", "--model", smol_gguf, "--alias", "smol"]
    command += ["--ctx-size", str(CONTEXT), "--context-shift", "--threads", "1", "--no-warmup"]
    with serving([*command, "--chat-template-file", template], template.with_name("llama")) as url:
        yield f"openai:smol@{url}"


@pytest.fixture(scope="module")
def on_vllm(template):
    command = [ENGINES / "vllm/bin/python", "-m", "vllm.entrypoints.openai.api_server"]
    command += ["--model", SMOL, "--served-model-name", "smol", "--dtype", "float32"]
    command += ["--max-model-len", str(CONTEXT), "--enforce-eager", "--max-num-seqs", "4"]
    command += ["--max-num-batched-tokens", str(CONTEXT), "--chat-template", template]
    command += ["--kv-cache-memory-bytes", "200000000", "--gpu-memory-utilization", "0.1"]
    with serving(command, template.with_name("vllm"), **default_environment()) as url:
        yield f"openai:smol@{url}"


@pytest.fixture(
    params=[
        pytest.param("llama", marks=pytest.mark.llama_server),
        pytest.param("vllm", marks=pytest.mark.vllm),
    ]
)
def served(request):
    return request.getfixturevalue(f"on_{request.param}")


def model_of(spec, **options):
    return registry.identify(parse_spec(spec, Config(), options))


def test_a_run_is_answered_and_judged_directly(served, cli, suite_file):
    judge = ("--judge", served, "--judge-mode=direct", "--judge-set=engine_args={max_tokens: 1}")
    suite = suite_file({"turns": QUESTION["turns"][:1], "temperature": 0})
    model = cli("run", served, "--suite", suite, "--max-tokens=8", *judge, "--json").model
    assert (model["answered"], model["judge_mode"]) == (1, "direct")
    # A mean over the ratings' probabilities, and not the one that was written.
    assert 1 < model["score"] < 10
    assert (model["score"] - 1) % 1.125
    assert capabilities.context_length(model_of(served)) == CONTEXT


def test_the_divergence_of_a_served_model_is_near_that_of_the_same_model_loaded_here(
    served, cli, suite_file
):
    models = (f"{SMOL}:Q4_K_M", served, f"{SMOL}:Q8_0")
    flags = ("--suite", suite_file(QUESTION), "--max-tokens=12", "--judge=none", "--json")
    result = cli("compare", *models, *flags, "--set=temperature=0", status=4)
    remote, local = (x["divergence"] for x in result.json["candidates"])
    assert (remote["exact"], remote["same_prompts"]) == (False, True)
    assert remote["tokens"] == local["tokens"] > 10
    assert remote["kl"] == pytest.approx(local["kl"], rel=0.4)


def test_a_served_base_scores_tokens_that_split_a_character(served, smol_gguf):
    request, answer = ask("Greet me in Japanese.", 32), "Hello is こんにちは."
    with running(model_of(served)) as remote:
        base = remote.run(remote.backend.token_logprobs(request, answer, 64))
    with running(identify(str(smol_gguf), "gguf"), [request]) as local:
        found = turn_divergence(
            base, local.run(local.session.token_logprobs(request, answer, base))
        )
    assert found.same_prompt
    assert found.kl / found.tokens < 0.02


@pytest.mark.llama_server
def test_llama_servers_context_shift_fails_the_turn(on_llama):
    model = model_of(on_llama, engine_args={"ignore_eos": True})
    with running(model) as remote:
        [failure] = remote.generate(ask("1 " * (CONTEXT // 2 - 20), 16))
    assert remote.backend.slots == 4
    assert isinstance(failure, TooLongError)
    assert "dropped part of the conversation" in str(failure)
