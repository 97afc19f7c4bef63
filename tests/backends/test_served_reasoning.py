"""Reasoning and its options on servers and Ollama, and what the results say about it."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.server import Response, completion

TWO_TURNS = {"turns": ["Sum?", "Again?"]}
PROMPT = "<user>Sum?<assistant>"


def said(result):
    return " ".join((result.stdout + result.stderr).split())


def replayed(calls):
    return [x["content"] for x in calls[-1]["messages"] if x["role"] == "assistant"]


class Ollama:
    """Streams `thinking` and `content` a token at a time, up to the request's limit."""

    def __init__(self):
        self.thinking, self.content, self.prompt = [], ["4"], PROMPT
        self.capabilities = ["completion", "thinking"]
        self.chats, self.continued = [], []

    def __call__(self, call):
        body = call.body
        if body.get("_debug_render_only"):
            last = body["messages"][-1]
            turn = f"<t>{last['thinking']}</t>{last['content']}" if "thinking" in last else ""
            return Response({"_debug_info": {"rendered_template": self.prompt + turn}})
        if body.get("raw"):
            self.continued.append(body)
            return Response({"response": " Four.", "done": True, "eval_count": 2})
        if body.get("messages"):
            self.chats.append(body)
            return self._stream(body["options"]["num_predict"])
        replies = {
            "/api/version": {"version": "0.24.0"},
            "/api/tags": {"models": [{"name": "tiny:latest", "digest": "a" * 64}]},
            "/api/show": {"capabilities": self.capabilities, "template": "{{ .Messages }}"},
        }
        return Response(replies.get(call.path, {"done": True}))

    def _stream(self, limit):
        tokens = [{"thinking": x} for x in self.thinking] + [{"content": x} for x in self.content]
        chunks = [{"message": x, "done": False} for x in tokens[:limit]]
        reason = "length" if len(tokens) > limit else "stop"
        chunks.append({"done": True, "done_reason": reason, "eval_count": len(chunks)})
        return Response("\n".join(map(json.dumps, chunks)).encode())


@pytest.fixture
def mock(server, monkeypatch, own_cache):
    monkeypatch.setenv("OLLAMA_HOST", server.origin)
    server.handler = Ollama()
    return server.handler


@pytest.fixture
def on_ollama(mock, cli, suite_file):
    command = ("run", "ollama:tiny", "--judge=none", "--suite", suite_file(TWO_TURNS))
    return lambda *flags, **more: cli(*command, "--set=probe=false", *flags, **more)


def test_a_model_that_thinks_with_thinking_off_is_recorded(mock, on_ollama):
    mock.prompt, mock.content = PROMPT + "<think>\n", ["Hm.", "</think>", " 4"]
    result = on_ollama("--set=thinking=false")
    assert "It reasoned in 2 of 2 turns, although thinking is off." in said(result)
    assert (mock.chats[0]["think"], replayed(mock.chats)) == (False, ["4"])
    assert on_ollama("--set=thinking=false", "--json").model["reasoned"]["model"] == 2


def test_ollamas_prompt_shows_that_a_cut_off_reply_is_reasoning(mock, on_ollama):
    mock.prompt, mock.content = PROMPT + "<think>\n", ["Hm. "] * 20
    result = on_ollama("--set=thinking=false", "--max-tokens=9", status=1)
    assert "ran out of tokens before saying anything" in said(result)

    mock.prompt = PROMPT
    model = on_ollama("--set=thinking=false", "--max-tokens=8", "--json").model
    assert (model["cut_off"], model["reasoned"]["model"]) == (2, 0)


def test_thinking_that_ollama_cannot_turn_on_is_recorded(mock, on_ollama):
    mock.capabilities = ["completion"]
    output = said(on_ollama("--set=thinking=true"))
    assert "It showed no reasoning, although thinking is on." in output
    assert "thinking left out (2 turns)" in output

    mock.capabilities = ["completion", "thinking"]
    assert "reasoning_effort left out (2 turns)" in said(on_ollama("--set=reasoning_effort=low"))


def test_an_answer_on_ollama_does_not_get_what_the_reasoning_left(mock, on_ollama):
    mock.thinking, mock.content = ["Hm."], [" a", " b", " c", " d", " e"]
    model = on_ollama("--set=thinking=true", "--max-tokens=3", "--json").model
    assert (replayed(mock.chats), model["cut_off"]) == (["a b c"], 2)
    model = on_ollama("--set=thinking=true", "--max-tokens=5", "--json").model
    assert (replayed(mock.chats), model["cut_off"]) == (["a b c d e"], 0)


@pytest.mark.parametrize(
    ("thinking", "content", "opened", "continued"),
    [
        (["a", "b", "c", "d"], ["4"], "", "<t>abc</t>"),
        ([], ["<think>", "a", "b", "c", "</think>", "4"], "", "<think>ab\n</think>\n\n"),
        ([], ["a"] * 99, "<think>", "<think>aaa\n</think>\n\n"),
    ],
)
def test_reasoning_on_ollama_is_closed_at_its_budget(
    mock, on_ollama, thinking, content, opened, continued
):
    mock.thinking, mock.content, mock.prompt = thinking, content, PROMPT + opened
    mock.capabilities = ["completion", *["thinking"] * bool(thinking)]
    model = on_ollama("--set=reasoning_budget=3", "--max-tokens=7", "--json").model
    first = mock.continued[0]
    assert (first["prompt"], first["options"]["num_predict"]) == (PROMPT + continued, 7)
    assert (replayed(mock.chats), model["cut_off"]) == (["Four."], 0)
    assert (model["reasoned"]["model"], model["adaptations"]["model"]) == (2, {})


def test_reasoning_within_its_budget_is_asked_for_once(mock, on_ollama):
    mock.content = ["<think>", "a", "</think>", "4", "0"]
    on_ollama("--set=reasoning_effort=low", "--set=reasoning_budget=3")
    assert (mock.continued, replayed(mock.chats), mock.chats[0]["think"]) == ([], ["40"], "low")


@pytest.mark.parametrize("written", [1024, 300, None])
def test_a_trivial_question_shows_that_a_servers_cut_off_replies_are_reasoning(
    server, run, suite_file, written
):
    cut_off = completion("secret", "length", usage={"completion_tokens": written})
    server.model = lambda call: "Hm.</think>OK" if call.prompt == "Say OK." else cut_off
    result = run("--suite", suite_file("a", "b", "c"), status=1)
    assert "ran out of tokens before saying anything" in said(result)
    assert [x.prompt for x in server.calls].count("Say OK.") == 1
    assert "secret" not in str(server.calls)


def test_one_stray_closing_tag_does_not_make_cut_off_answers_reasoning(server, run, suite_file):
    replies = {"stray": "Hm.</think>4", "long": completion("Once upon", "length")}
    server.model = lambda call: replies.get(call.prompt, "4")
    model = run("--suite", suite_file("plain", "stray", "long"), "--parallel=1").model
    assert (model["reasoned"]["model"], model["only_reasoned"]) == (1, {})


@pytest.mark.parametrize(
    "reply",
    [
        completion(" 4", usage={"completion_tokens_details": {"reasoning_tokens": 90}}),
        completion("<response>4</response>", reasoning_content="Hm."),
        completion("<thought>Hm.</thought>4"),
        completion(
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
                {"type": "text", "text": "4"},
            ]
        ),
    ],
)
def test_a_servers_reasoning_is_counted_however_it_comes(server, run, suite_file, reply):
    server.model = lambda call: reply
    assert run("--suite", suite_file(TWO_TURNS)).model["reasoned"] == {"model": 2, "judge": 0}
    assert replayed([x.body for x in server.calls_to("model")]) == ["4"]


def test_a_first_reply_with_no_answer_after_its_reasoning_is_graded(server, run, suite_file):
    server.model = lambda call: completion(
        None if call.prompt == "silent" else "OK", reasoning_content="Hm."
    )
    model = run("--suite", suite_file("silent")).model
    assert (model["only_reasoned"], model["scored"]) == ({"ended": 1}, 1)


def test_an_effort_that_ollama_refuses_stops_the_run_and_names_the_option(mock, server, on_ollama):
    refusal = Response({"error": 'invalid think value: "xhigh" (must be "high" or "low")'}, 400)
    server.handler = lambda call: refusal if "xhigh" in str(call.body) else mock(call)
    result = on_ollama("--set=reasoning_effort=xhigh", status=2)
    assert "Change or remove reasoning_effort." in said(result)


def test_the_results_say_why_no_answer_followed_the_reasoning(server, run, cli, suite_file):
    replies = {
        "long": completion(None, "length", reasoning_content="Hm."),
        "silent": completion(None, reasoning_content="Hm."),
    }
    server.model = lambda call: replies.get(call.prompt, completion("4", reasoning_content="Hm."))
    model = run("--suite", suite_file("fine", "long", "silent"), "--parallel=1").model
    assert (model["only_reasoned"], model["failed"]) == ({"out-of-tokens": 1, "ended": 1}, 0)
    output = said(cli("show"))
    assert "In 1 turn it stopped with no answer after its reasoning" in output
    assert "1 answer ran out of tokens before saying anything" in output


def test_reasoning_past_its_budget_on_a_server_is_recorded(server, run):
    usage = {"completion_tokens": 500}
    server.model = lambda call: completion("4", reasoning_content="word " * 500, usage=usage)
    adaptations = run("--limit=1", "--set=reasoning_budget=100").model["adaptations"]["model"]
    assert ["longer than reasoning_budget" in text for text in adaptations] == [True]


def test_each_question_has_a_seed_of_its_own_that_repeats(server, run, suite_file):
    def seeds(*flags):
        server.calls.clear()
        run("--suite", suite_file("a", "b", "c"), "--rerun", *flags)
        return {x.body["seed"] for x in server.calls_to("model")}

    first = seeds()
    assert (len(first), seeds(), first & seeds("--seed=1")) == (3, first, set())


def test_an_effort_that_only_a_server_is_given_is_recorded(server, run):
    def sent(option):
        model = run("--limit=1", f"--set={option}").model
        return server.calls_to("model")[-1].body["reasoning_effort"], model["adaptations"]["model"]

    assert sent("thinking=true") == ("medium", {"thinking sent with reasoning_effort=medium": 2})
    assert sent("reasoning_effort=high") == ("high", {})


def test_a_comparison_says_that_only_one_model_thought(server, cli, suite_file):
    server.model = lambda call: "<think>Hm.</think>4" if call.model == "tuned" else "4"
    specs = (server.spec("base"), server.spec("tuned"), "--judge", server.spec("judge"))
    result = cli("compare", *specs, "--suite", suite_file("a", "b"), "--json", status=4)
    differences = result.json["candidates"][0]["differences"]
    assert differences == ["thinking (before 0% and 100% of the answers)"]


def test_a_comparison_says_where_two_engines_apply_an_option_in_other_ways(
    server, mock, cli, suite_file
):
    server.handler = lambda call: mock(call) if call.path.startswith("/api/") else "4"

    def differences(penalty):
        specs = ("ollama:tiny", server.spec("model"), "--judge", server.spec("judge"))
        flags = ("--suite", suite_file("a"), "--set=probe=false", "--judge-mode=explain", "--json")
        result = cli("compare", *specs, *flags, f"--set=presence_penalty={penalty}", status=4)
        return result.json["candidates"][0]["differences"]

    assert "ways of applying presence_penalty" in differences(1)
    assert "ways of applying presence_penalty" not in differences(0)


def test_an_answer_that_was_stored_with_its_reasoning_is_replaced(server, run, cli, suite_file):
    flags = ("--suite", suite_file(TWO_TURNS, "other"))
    server.model = lambda call: "OLD" if call.prompt == "Sum?" else "Fine."
    run(*flags)
    with closing(sqlite3.connect("localbench-results/results.sqlite")) as db, db:
        db.execute("UPDATE replies SET reply = replace(reply, 'OLD', '<thought>Hm.</thought>4')")
    assert "An earlier version left the reasoning in 1 answer" in said(cli("show"))

    server.calls.clear()
    server.model = lambda call: "<thought>Hm.</thought>4"
    assert run(*flags).model["scored"] == 3
    assert [x.prompt for x in server.calls_to("model")] == ["Sum?", "Again?"]
    assert (len(server.gradings()), "Hm." in str(server.calls)) == (2, False)
    assert "earlier version" not in said(cli("show"))
