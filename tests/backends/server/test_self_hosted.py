"""Servers that publish their context and slots. LM Studio's mock follows its documentation."""

import math
import threading
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.server import Response, Server, completion, error

from localbench.backends import registry
from localbench.backends.server import discovery
from localbench.backends.server.address import resolve_address
from localbench.backends.server.discovery import Published
from localbench.models.config import Config
from localbench.models.specs import parse_spec

RUN = ("--judge=none", "--json")


def listing(owner, **fields):
    return {"data": [{"id": x, "owned_by": owner, **fields} for x in ("model", "tuned")]}


def llama_server(context=4096, slots=4):
    props = {"default_generation_settings": {"n_ctx": context}, "total_slots": slots}
    return {"/v1/models": listing("llamacpp"), "/props": props}


def lm_studio(context=4096, slots=4, instance="model"):
    loaded = [{"id": instance, "config": {"context_length": context, "parallel": slots}}]
    models = [
        {"key": "other", "loaded_instances": [{"id": "other", "config": {"context_length": 9}}]},
        {"key": "model", "max_context_length": 131072, "loaded_instances": loaded * bool(context)},
    ]
    return {"/v1/models": listing("organization_owner"), "/api/v1/models": {"models": models}}


def identify(spec, **options):
    return registry.identify(parse_spec(spec, Config(), options))


def discover(spec, **options):
    model = identify(spec, **options)
    return discovery.discover(resolve_address(model.spec), model.options)


def usage(read, written):
    return {"prompt_tokens": read, "completion_tokens": written}


class Busy:
    """Answers slowly, and notes the most requests that it had at once."""

    def __init__(self, fits=math.inf):
        self.now, self.most, self._fits, self._lock = 0, 0, fits, threading.Lock()

    def __call__(self, call):
        with self._lock:
            self.now += 1
            self.most = max(self.most, self.now)
        time.sleep(0.03)
        with self._lock:
            is_full, self.now = self.now > self._fits, self.now - 1
        if is_full:
            return error(500, "Context size has been exceeded.")
        return completion("Fine.", usage={"completion_tokens": 2})


VLLM_ADAPTER = [
    {"id": "base", "owned_by": "vllm", "max_model_len": 2048},
    {"id": "model", "owned_by": "vllm", "parent": "base", "max_model_len": None},
]


@pytest.mark.parametrize(
    ("published", "found"),
    [
        (llama_server(8192, 3), Published("llama-server", 8192, 3)),
        ({"/v1/models": listing("llamacpp")}, Published("llama-server")),
        (lm_studio(), Published("LM Studio", 4096, 4)),
        (lm_studio(instance="my-name-for-it"), Published("LM Studio", 4096, 4)),
        (lm_studio(context=0), Published("LM Studio")),
        # Before 0.4, it answers an unknown path with status 200.
        (lm_studio() | {"/api/v1/models": {"error": "Unexpected"}}, Published("LM Studio")),
        ({"/v1/models": listing("vllm", max_model_len=640)}, Published("vLLM", 640)),
        ({"/v1/models": {"data": VLLM_ADAPTER}}, Published("vLLM", 2048)),
        ({"/v1/models": Response(b"<html>")}, None),
    ],
)
def test_the_context_and_the_slots_are_read_where_they_are_published(server, published, found):
    server.published = published
    assert discover(server.spec("model")) == found


@settings(max_examples=25)
@given(st.recursive(st.none() | st.integers() | st.floats() | st.just("4"), st.lists))
def test_a_published_value_is_used_only_if_it_is_a_count(server, value):
    server.published = llama_server(value, value)
    found = discover(server.spec("model"))
    assert found.slots is None or (type(found.slots) is int and 0 < found.slots <= 256)


@pytest.mark.parametrize(
    ("url", "options", "asked"),
    [
        ("https://api.example.com/v1", {}, False),
        ("https://api.example.com/v1", {"probe": True}, True),
        ("https://api.openai.com/v1", {"probe": True}, False),
        ("http://box.local:8080/v1", {}, True),
    ],
)
def test_a_hosted_service_is_not_asked_about_itself(monkeypatch, url, options, asked):
    urls = []
    monkeypatch.setattr(discovery, "_get", lambda _, url: urls.append(url))
    discover(f"openai:model@{url}", **options)
    assert urls == [f"{url}/models"] * asked


def test_an_unknown_server_is_asked_only_for_its_list_of_models(server):
    server.published = llama_server() | {"/v1/models": listing("someone")}
    assert discover(server.spec("model")) is None
    assert [call.path for call in server.lookups] == ["/v1/models"]


def test_a_look_up_carries_only_the_servers_own_key_and_follows_no_redirect(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("OWN_KEY", "for-this-server")
    other = Server()
    moved = Response({}, 307, {"Location": f"{other.url}/models"})
    server.published = llama_server() | {"/props": moved}
    discover(server.spec("model"))
    discover(server.spec("model"), api_key_env="OWN_KEY")
    other.stop()
    keys = [call.headers.get("authorization") for call in server.lookups]
    assert keys == [None, None, *["Bearer for-this-server"] * 2]
    assert other.lookups == []
    assert "autoload=false" in server.lookups[1].path


@pytest.mark.parametrize(
    ("published", "flags", "at_once"),
    [
        (llama_server(slots=3), (), 3),
        (llama_server(slots=3), ("--parallel=2",), 2),
        (lm_studio(context=32768), (), 4),
        # Two conversations of this length fit the cache that its slots share.
        (lm_studio(context=5000), (), 2),
    ],
)
def test_as_many_requests_are_sent_as_there_are_slots(
    server, cli, suite_file, published, flags, at_once
):
    server.published, server.model = published, Busy()
    suite = suite_file(*(f"Question {n}?" for n in range(8)))
    result = cli("run", server.spec("model"), "--suite", suite, "--max-tokens=2000", *RUN, *flags)
    assert server.model.most <= result.model["cost"]["batch"]["parallel"] == at_once


def test_slots_that_fill_their_shared_cache_are_used_one_at_a_time(server, cli):
    server.published, server.model = llama_server(), Busy(fits=1)
    result = cli("run", server.spec("model"), "--limit=6", "--set=retries=0", *RUN)
    assert result.model["answered"] == 12


def test_the_plan_warns_of_a_context_that_is_too_small(server, cli):
    server.published = llama_server(context=256)
    result = cli("run", server.spec("model"), "--judge=none", "--limit=2", "--dry-run")
    said = " ".join(result.output.split())
    assert "has a context of 256 tokens" in said
    assert "serve it with a larger context" in said
    assert server.calls == []


@pytest.mark.parametrize("published", [llama_server, lm_studio])
@pytest.mark.parametrize(("written", "answered"), [(212, 1), (213, 0)])
def test_an_answer_written_after_a_context_shift_is_not_graded(
    server, cli, suite_file, published, written, answered
):
    server.published = published(context=512)
    server.model = lambda call: completion("A story.", usage=usage(300, written))
    command = ("run", server.spec("model"), "--suite", suite_file("Go on."), *RUN)
    model = cli(*command, status=1 - answered).model
    assert model["answered"] == answered
    assert all("dropped part of the conversation" in x for x in model["failures"])


@pytest.mark.parametrize(("later", "answered"), [(512, 0), (1024, 1)])
def test_a_model_that_is_loaded_at_its_first_request_is_looked_up_again(
    server, cli, suite_file, later, answered
):
    def load(call):
        server.published = lm_studio(context=later)
        return completion("A story.", usage=usage(300, 300))

    server.published, server.model = lm_studio(context=0), load
    command = ("run", server.spec("model"), "--suite", suite_file("Go on."), *RUN)
    assert cli(*command, status=1 - answered).model["answered"] == answered


@pytest.mark.parametrize(("read", "answered"), [(60, 1), (460, 2)])
def test_a_turn_from_which_lm_studio_dropped_the_first_answer_is_not_graded(
    server, cli, suite_file, read, answered
):
    """The answer has too few words for their count to give the loss away."""
    replies = iter([completion("x=1;" * 400, usage=usage(40, 400))])
    server.published = lm_studio(context=512)
    server.model = lambda call: next(replies, None) or completion("Done.", usage=usage(read, 2))
    suite = suite_file({"turns": ["Write code.", "Now shorten it."]})
    model = cli("run", server.spec("model"), "--suite", suite, *RUN, status=2 - answered).model
    assert model["answered"] == answered
    assert all("LM Studio left out earlier messages" in x for x in model["failures"])


def test_ollama_behind_its_openai_endpoint_is_pointed_to_its_own_spec(server, cli):
    server.published = {"/v1/models": listing("library")}
    assert "ollama:NAME" in cli("run", server.spec("model"), "--limit=1", *RUN).stderr


class Vllm:
    """Its vocabulary is the bytes. At each position a model gives token 0 this share."""

    def __init__(self, server):
        self.shares, self.offset = {"model": 0.5, "tuned": 0.25}, {"model": 0, "tuned": 0}
        server.published, server.handler = {"/v1/models": listing("vllm")}, self

    def __call__(self, call):
        body, share = call.body, self.shares[call.model]
        if call.path == "/tokenize":
            text = body.get("prompt") or call.prompt
            return Response({"tokens": [x + self.offset[call.model] for x in text.encode()]})
        if call.path == "/v1/completions":
            top = {"0": {"logprob": math.log(share)}, "1": {"logprob": math.log(abs(1 - share))}}
            places = [None] + [top] * (len(body["prompt"]) - 1)
            return Response({"choices": [{"prompt_logprobs": places}]})
        return f"An answer by {call.model}."


@pytest.fixture
def compare(server, cli):
    def divergence(*flags):
        specs = (server.spec("model"), server.spec("tuned"))
        result = cli("compare", *specs, "--limit=2", *RUN, *flags, status=4)
        with suppress(TypeError):
            return result.json["candidates"][0]["divergence"]["kl"]

    return divergence


def test_a_served_model_that_changes_under_its_name_is_measured_again(server, compare):
    vllm = Vllm(server)
    assert compare() == pytest.approx(0.5 * math.log(2) + 0.5 * math.log(2 / 3), rel=1e-3)
    vllm.shares["tuned"] = 0.5
    assert compare() == pytest.approx(0, abs=1e-6)


def test_another_tokenizer_gives_no_divergence_for_as_long_as_it_is_served(server, compare):
    vllm = Vllm(server)
    vllm.offset["tuned"] = 1
    assert compare() is None
    vllm.offset["tuned"] = 0
    assert compare() > 0


def test_logits_are_not_taken_for_logprobs(server, compare):
    Vllm(server).shares["tuned"] = 7
    assert compare() is None


@pytest.mark.parametrize("flags", [("--no-divergence",), ("--set=probe=false",)])
def test_a_server_reads_no_answers_when_the_user_says_so(server, compare, flags):
    Vllm(server)
    assert compare(*flags) is None
    assert {call.path for call in server.calls} == {"/v1/chat/completions"}


def test_lm_studio_is_not_asked_for_a_divergence(server, compare):
    server.published = lm_studio()
    assert compare() is None
    assert {call.path for call in server.calls} == {"/v1/chat/completions"}
