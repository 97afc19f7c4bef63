import threading
from pathlib import Path

import pytest
from support.server import completion, error, token

from localbench.backends.protocol import Request, Sampling
from localbench.backends.server.dialect import request_fields
from localbench.store.database import open_store

TWO_TURNS = {"turns": ["One?", "Two?"]}


def rated(*before, text=None, **message):
    """A reply that ends in a rating of 8 or 4, after these tokens."""
    tokens = [*map(token, before), token("8", {"8": 0.6, "4": 0.2, "x": 0.2})]
    return completion(text or "".join(before) + "8", logprobs=tokens, **message)


def test_sampling_is_explicit_and_neutral(server, run, suite_file):
    run("--suite", suite_file({"turns": ["Hi"], "category": "stem"}))
    expected = {"top_p": 1, "top_k": 0, "min_p": 0, "repetition_penalty": 1, "repeat_penalty": 1}
    expected |= {"presence_penalty": 0, "frequency_penalty": 0}
    model, judge = server.calls_to("model")[0].body, server.gradings()[0].body
    assert model.items() >= (expected | {"temperature": 0.1, "max_tokens": 1024}).items()
    assert judge.items() >= (expected | {"temperature": 0, "max_tokens": 2048}).items()


def test_openai_is_sent_only_its_own_fields_and_what_the_user_chose():
    plain = request_fields(Request((), 5, thinking=False), is_openai=True)
    assert set(plain) == {
        *("max_tokens", "seed", "temperature", "top_p"),
        *("presence_penalty", "frequency_penalty", "reasoning_effort"),
    }
    assert request_fields(Request((), 5, Sampling(top_k=20)), is_openai=True)["top_k"] == 20


def test_recommended_sampling_is_left_to_the_server(server, run):
    run("--limit", 1, "--set", "sampling=recommended", "--set", "top_k=20")
    body = server.calls_to("model")[0].body
    assert body["top_k"] == 20
    assert not {"temperature", "top_p", "min_p", "repetition_penalty"} & body.keys()


def test_engine_arguments_are_added_to_the_request_or_taken_from_it(server, run):
    run("--limit", 1, "--set", "engine_args={reasoning_effort: low, seed: null}")
    body = server.calls_to("model")[0].body
    assert (body["reasoning_effort"], "seed" in body) == ("low", False)


def test_thinking_has_a_switch_and_a_budget_on_top_of_the_answers_limit(server, run):
    run(
        "--limit=1", "--set=thinking=true", "--set=reasoning_budget=500", "--judge-set=thinking=off"
    )
    model, judge = server.calls_to("model")[0].body, server.gradings()[0].body
    assert (model["max_tokens"], model["thinking_token_budget"]) == (1524, 500)
    assert model["chat_template_kwargs"]["enable_thinking"] is True
    assert judge["chat_template_kwargs"]["enable_thinking"] is False
    assert (judge["max_tokens"], judge["reasoning_effort"]) == (2048, "none")


def test_requests_are_made_concurrently(server, run):
    four_at_once = threading.Barrier(4, timeout=20)
    server.model = lambda call: str(four_at_once.wait())
    assert run("--limit", 4, "--parallel", 4, "--set", "retries=0").model["scored"] == 8


@pytest.mark.parametrize(
    "reply",
    [
        completion("<think>secret</think>4"),
        completion("secret</think>4"),
        completion("4", reasoning_content="secret"),
        completion("4", reasoning="secret"),
        completion("<|channel|>analysis<|message|>secret<|end|><|channel|>final<|message|>4"),
    ],
)
def test_only_the_answer_reaches_the_next_turn_and_the_judge(server, run, suite_file, reply):
    server.model = lambda call: reply
    run("--suite", suite_file(TWO_TURNS))
    assert server.calls_to("model")[1].body["messages"][1] == {"role": "assistant", "content": "4"}
    assert "secret" not in str(server.calls)
    with open_store(Path("localbench-results"), create=False) as store:
        assert [turn.answer.reply.reasoning for turn in store.turns(1)] == ["secret"] * 2


@pytest.mark.parametrize("reply", [completion("<think>abc", "length"), completion(None)])
def test_a_reply_with_only_reasoning_is_graded_as_an_empty_cut_off_answer(
    server, run, suite_file, reply
):
    server.model = lambda call: reply if call.prompt == "hard" else "Hello."
    model = run("--suite", suite_file("hard", "easy", "simple")).model
    assert (model["cut_off"], model["scored"]) == (1, 3)
    assert "abc" not in str(server.calls)


def test_the_run_stops_and_names_the_options_when_most_replies_are_only_reasoning(server, run):
    server.model = lambda call: completion("<think>abc", "length")
    for _ in range(2):
        message = run(status=1).stderr
        assert all(x in message for x in ("reasoning_budget", "thinking=false", "--max-tokens"))
    assert len(server.calls_to("model")) < 40
    assert not server.gradings()


def test_conversations_that_are_too_long_do_not_stop_the_others(server, run, suite_file):
    too_long = error(400, "max_tokens is too large: the maximum context length is 2048 tokens")
    server.model = lambda call: "Hello." if call.prompt == "short" else too_long
    model = run("--suite", suite_file(*"abcdefg", "short"), "--parallel", 1, status=1).model
    assert (model["failed"], model["scored"]) == (7, 1)
    assert len(server.calls_to("model")) == 8


def test_a_lone_surrogate_from_a_server_does_not_break_the_next_turn(server, run, suite_file):
    server.model = lambda call: "caf\u00e9 \U0001f389 \ud83c"
    assert run("--suite", suite_file(TWO_TURNS)).model["scored"] == 2
    assert server.calls_to("model")[1].body["messages"][1]["content"].startswith("café 🎉")


@pytest.mark.parametrize(
    "reply",
    [
        rated(),
        rated("Rating", ":", " [["),
        pytest.param(rated("<think>", "2", "</think>", "[["), id="reasoning in the text"),
        pytest.param(rated("2", "</think>", "[[", text="[[8", reasoning="2"), id="own field"),
    ],
)
def test_direct_reads_a_servers_logprobs_at_the_rating(server, run, reply):
    server.judge = lambda call: reply
    model = run("--limit", 1, "--judge-mode", "direct").model
    assert (model["judge_mode"], model["score"]) == ("direct", pytest.approx(1 + 6 * 9 / 8))
    assert server.gradings()[0].body["chat_template_kwargs"]["enable_thinking"] is False


@pytest.mark.parametrize("tokens", [("[[", "1", "0", "]]"), ("The", " ", "3", " steps")])
def test_direct_does_not_take_another_number_for_the_rating(server, run, tokens):
    server.judge = lambda call: completion("".join(tokens), logprobs=list(map(token, tokens)))
    assert run("--limit", 1, "--judge-mode", "direct", status=1).model["scored"] == 0


@pytest.mark.parametrize(
    "to_logprobs",
    [
        completion("Rating: [[2]]"),
        error(400, "logprobs are not supported"),
        completion("<think>Well", "length", logprobs=[token("<think>"), token("Well")]),
    ],
)
def test_explain_is_used_where_a_server_gives_no_logprobs(server, run, to_logprobs):
    server.judge = lambda call: to_logprobs if "logprobs" in call.body else "Rating: [[7]]"
    result = run("--limit", 2, "--judge-mode", "direct")
    assert (result.model["judge_mode"], result.model["score"]) == ("explain", 7)
    assert "Using explain" in result.stderr


def test_cut_off_reasoning_with_no_marker_is_recognized_from_earlier_replies(
    server, run, suite_file
):
    server.model = lambda call: (
        "x</think>4" if call.prompt == "easy" else completion("secret", "length")
    )
    assert run("--suite", suite_file("easy", "hard"), "--parallel", 1).model["cut_off"] == 1
    assert "secret" not in str(server.calls)


def test_an_answer_that_runs_into_the_reasoning_budget_is_recorded(server, run):
    server.model = lambda call: completion("word " * 2000, usage={"completion_tokens": 2000})
    adaptations = run("--limit", 1, "--set=reasoning_effort=low").model["adaptations"]["model"]
    assert ["longer than max_tokens" in text for text in adaptations] == [True]


def test_top_k_is_turned_off_with_minus_one_where_a_server_asks_for_that(server, run):
    refusal = error(400, "top_k has to be -1 or positive")
    server.model = lambda call: "Hello." if call.body["top_k"] == -1 else refusal
    model = run("--limit", 2, "--parallel", 1).model
    assert (model["scored"], model["adaptations"]["model"]) == (4, {})
    assert len(server.calls_to("model")) == 4 + 1


def test_a_repetition_penalty_covers_the_whole_conversation(server, run, suite_file):
    run("--suite", suite_file("word " * 500), "--set=repetition_penalty=1.1")
    body = server.calls_to("model")[0].body
    assert body["repeat_last_n"] == body["repetition_context_size"] > 500 + 1024
    assert "repeat_last_n" not in server.gradings()[0].body


def test_refusing_repetition_context_size_is_not_taken_for_a_full_context(server, run):
    refusal = error(400, "Unrecognized request argument supplied: repetition_context_size")
    server.model = lambda call: refusal if "repetition_context_size" in call.body else "Hello."
    model = run("--limit", 1, "--set=repetition_penalty=1.1").model
    assert model["adaptations"]["model"] == {"repetition_context_size left out": 2}


@pytest.mark.parametrize(("written", "notes"), [(300, [True]), (1024, [])])
def test_an_answer_that_the_server_cut_off_early_is_recorded(server, run, written, notes):
    server.model = lambda call: completion("So", "length", usage={"completion_tokens": written})
    adaptations = run("--limit", 1).model["adaptations"]["model"]
    assert ["before max_tokens" in text for text in adaptations] == notes
