"""Behaviour that a real Ollama cannot be made to show, tested against a mock."""

import itertools

import pytest
from support.server import DROP, Response, token

RUN = ("run", "ollama:tiny", "--judge=none", "--limit=1", "--set=probe=false", "--json")


def answer(content="Hello.", read=20, **message):
    counts = {"prompt_eval_count": read, "eval_count": 3}
    return Response({"message": {"content": content, **message}, "done": True, **counts})


class MockOllama:
    def __init__(self):
        self.version, self.capabilities = "0.24.0", ["completion"]
        self.chat, self.chats = lambda body: answer(), []

    def __call__(self, call):
        if call.body.get("messages"):
            self.chats.append(call.body)
            return self.chat(call.body)
        facts = {"general.architecture": "llama", "llama.context_length": 8192}
        replies = {
            "/api/version": {"version": self.version},
            "/api/tags": {"models": [{"name": "tiny:latest", "digest": "ab" * 32, "size": 1}]},
            "/api/show": {"model_info": facts, "capabilities": self.capabilities},
        }
        return Response(replies.get(call.path, {"done": True}))


@pytest.fixture
def mock(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.origin)
    server.handler = MockOllama()
    return server.handler


def test_every_sampling_option_is_set_and_the_model_is_unloaded(mock, server, cli):
    cli(*RUN)
    options = mock.chats[0]["options"]
    assert {"temperature", "top_k", "top_p", "min_p", "repeat_penalty", "seed"} <= options.keys()
    assert (options["top_k"], options["repeat_penalty"]) == (0, 1)
    assert "typical_p" not in options
    assert 2048 < options["num_ctx"] <= 3072
    assert {"model": "tiny", "keep_alive": 0} in [call.body for call in server.calls[-2:]]


def test_a_prompt_that_fills_the_context_is_never_an_answer(mock, cli):
    mock.chat = lambda body: answer(read=body["options"]["num_ctx"])
    model = cli(*RUN, status=1).model
    assert model["answered"] == 0
    assert "does not fit the context of 8,192" in next(iter(model["failures"]))


def test_thinking_is_switched_only_where_the_model_has_it(mock, cli):
    cli(*RUN, "--set=thinking=false")
    assert "think" not in mock.chats[-1]
    mock.capabilities.append("thinking")
    mock.chat = lambda body: answer("4", thinking="two and two")
    cli(*RUN, "--set=thinking=true")
    assert mock.chats[-1]["think"] is True
    assert mock.chats[-1]["messages"][1]["content"] == "4"


def test_direct_judging_reads_ollamas_logprobs(mock, cli):
    rating = Response(answer("8").body | {"logprobs": [token("8", {"8": 0.5, "4": 0.5})]})
    mock.chat = lambda body: rating if body.get("logprobs") else answer()
    model = cli(*RUN, "--judge=ollama:tiny", "--judge-mode=direct").model
    assert (model["judge_mode"], model["score"]) == ("direct", pytest.approx(1 + 5 * 9 / 8))


def test_transient_failures_are_retried(mock, cli):
    broken = Response({"message": {"content": "Hel"}, "done": False})
    faults = iter([DROP, Response({"error": "busy"}, 503), Response(b"<html>"), broken])
    mock.chat = lambda body: next(faults, None) or answer()
    assert cli(*RUN).model["answered"] == 2
    assert mock.chats[-1]["messages"][1]["content"] == "Hello."


@pytest.mark.parametrize(
    "message",
    [
        {"content": "It is" + " very" * 31},
        {"content": "Well" + "\n" * 31},
        {"content": "", "thinking": "So 1" + "0" * 31},
    ],
)
def test_an_answer_stopped_for_repeating_a_token_is_a_cut_off_answer(mock, cli, message):
    looping = Response({"message": message, "done": False})
    mock.chat = lambda body: looping if len(body["messages"]) > 1 else answer()
    model = cli(*RUN).model
    assert (model["answered"], model["cut_off"], len(mock.chats)) == (2, 1, 2)
    assert "repeating one token" in next(iter(model["adaptations"]["model"]))


def test_the_run_stops_when_ollama_goes_away(mock, server, cli):
    mock.chat = lambda body: server.stop() or DROP
    assert "No Ollama answers" in cli(*RUN, status=1).stderr


def test_a_model_too_large_for_the_memory_stops_at_once(mock, cli):
    said = "model requires more system memory (40 GiB) than is available (9 GiB)"
    mock.chat = lambda body: Response({"error": said}, 500)
    assert f"{said}. Use a smaller model" in cli(*RUN, status=1).stderr
    assert len(mock.chats) == 1


def test_an_ollama_that_would_cut_prompts_is_refused(mock, cli):
    mock.version = "0.9.6"
    assert "Upgrade it" in cli(*RUN, status=2).stderr


def test_the_error_says_how_to_start_ollama_when_it_is_not_running(cli):
    assert "`ollama serve`" in cli(*RUN, status=1).stderr


def test_a_reply_that_never_ends_fails_its_turn_at_the_limit(mock, cli):
    mock.chat = lambda body: Response(itertools.repeat(b" " * 1_000_000))
    assert "16 MB" in next(iter(cli(*RUN, status=1).model["failures"]))
    assert len(mock.chats) == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"eval_count": 10**400},
        {"prompt_eval_count": "many"},
        {"message": "Hello."},
        {"message": {"content": "", "tool_calls": [7]}},
        {"logprobs": "none"},
        {"error": "a lone \ud800"},
    ],
)
def test_a_malformed_reply_fails_its_turn(mock, cli, fields):
    mock.chat = lambda body: Response(answer().body | fields)
    assert cli(*RUN, "--set=retries=0", status=1).model["answered"] == 0
