import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.server import Response, completion, error, is_trial
from support.services import anthropic, azure, gemini, gemini_quota, openai, openrouter

from localbench.backends import retries
from localbench.backends.failures import Cause, classify

QUOTA = "You exceeded your current quota, please check your plan and billing details."
FLAGGED = openrouter(403, "Your input was refused", reasons=["violence"], flagged_input="Kill it")
IN_FLIGHT = openrouter(402, "Insufficient credits in flight", {"retry-after": "20"})


def classified(response, **options):
    return classify(response.status, response.headers, json.dumps(response.body), **options)


@pytest.mark.parametrize(
    ("response", "pause"),
    [
        (gemini_quota("Minute", "20s"), 20),
        (gemini(429, "RESOURCE_EXHAUSTED", f"{QUOTA} Please retry in 7.5s."), 7.5),
        (gemini(429, "RESOURCE_EXHAUSTED", "Resource has been exhausted (e.g. check quota)."), 0),
        (IN_FLIGHT, 20),
        (openrouter(429, "Rate-limited upstream", status=200), 0),
        (anthropic(429, "rate_limit_error", "Too many input tokens", {"retry-after": "9"}), 9),
        (openai(429, "Rate limit reached. Please try again in 1m2.5s."), 62.5),
        (openai(429, "Rate limit reached. Please try again in 250ms."), 0.25),
        (azure(429, "429", "Token rate limit exceeded. Please retry after 6 seconds."), 6),
        (azure(429, "429", "Slow down", {"retry-after-ms": "1500", "retry-after": "2"}), 1.5),
        (error(429, "Slow down", {"retry-after": "nan"}), 0),
    ],
)
def test_a_limit_that_passes_is_waited_for_as_long_as_the_service_asks(response, pause):
    failure = classified(response)
    assert (failure.cause, failure.pause) == (Cause.RATE_LIMIT, pause)


CAUSES = {
    Cause.SERVER_FAULT: [
        completion("Check your credit balance.", usage={"prompt_tokens": "many"}),
        anthropic(529, "overloaded_error", "Overloaded"),
        gemini(503, "UNAVAILABLE", "The model is overloaded."),
        Response({"choices": [{"error": {"code": 502, "message": "Provider disconnected"}}]}),
    ],
    Cause.FLAGGED: [
        FLAGGED,
        openrouter(403, "Requires moderation", flagged_input="invalid api key, credit balance"),
        azure(400, "content_filter", "Filtered", param="prompt"),
        azure(400, None, "Filtered", innererror={"code": "ResponsibleAIPolicyViolation"}),
        openai(400, "Your prompt was flagged as violating our usage policy.", "invalid_prompt"),
    ],
    Cause.TOO_LONG: [
        openai(400, "Please reduce the length of the messages.", "context_length_exceeded"),
        anthropic(400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000"),
        anthropic(413, "request_too_large", "Too large"),
        gemini(400, "INVALID_ARGUMENT", "The input token count (9) exceeds the maximum (8)."),
    ],
    Cause.BAD_FIELDS: [
        openai(403, "You are not allowed to request logprobs from this model"),
        anthropic(400, "invalid_request_error", "`temperature` is deprecated for this model."),
        error(500, "Jinja Exception: System role not supported"),
    ],
    Cause.REJECTED: [
        openai(status, "Request too large for m on tokens per minute", "rate_limit_exceeded")
        for status in (429, 413)
    ],
    Cause.LOOPED: [Response({"error": "prediction aborted, token repeat limit reached"}, 500)],
    Cause.NO_CREDIT: [
        openai(429, QUOTA, "insufficient_quota", headers={"retry-after": "1"}),
        openrouter(402, "This request needs more than you have"),
        openrouter(403, "Budget limit exceeded", limit_source="openrouter_guardrail_budget"),
        anthropic(400, "invalid_request_error", "Your credit balance is too low"),
        anthropic(400, "invalid_request_error", "You have reached your specified API usage limits"),
        anthropic(
            429, "rate_limit_error", "No", details={"error_code": "enforced_spend_limit_reached"}
        ),
    ],
    Cause.QUOTA_USED: [
        gemini_quota("Day", "20s"),
        error(429, "Later", {"retry-after": "7200"}),
        azure(429, "429", "Token rate limit exceeded. Please retry after 86400 seconds."),
    ],
    Cause.BAD_KEY: [
        anthropic(401, "authentication_error", "invalid x-api-key"),
        gemini(400, "INVALID_ARGUMENT", "Expired", ErrorInfo={"reason": "API_KEY_INVALID"}),
    ],
    Cause.FORBIDDEN: [anthropic(403, "permission_error", "Not for this key")],
    Cause.NO_MODEL: [
        azure(404, "DeploymentNotFound", "The API deployment does not exist."),
        anthropic(404, "not_found_error", "model: claude-2.1"),
    ],
    Cause.RETIRED: [
        openai(404, "The model `gpt-4-0314` has been deprecated", "model_not_found"),
        openai(400, "The model is no longer supported.", "model_decommissioned"),
        error(400, "The model `old` has been decommissioned."),
        azure(410, "ModelDeprecated", "Gone"),
        gemini(404, "NOT_FOUND", "This model is no longer available."),
    ],
}


@pytest.mark.parametrize(("cause", "response"), [(k, x) for k, xs in CAUSES.items() for x in xs])
def test_each_services_failure_has_its_cause(cause, response):
    assert classified(response).cause is cause


FIELDS = "error message detail details metadata raw code param loc choices retryDelay violations"
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["", "\ud83d", "9" * 400 + "s", "{"]),
    lambda x: st.lists(x, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), x),
    max_leaves=6,
)


@given(st.sampled_from([200, 400, 402, 403, 429, 500]), JSON)
def test_any_body_gives_an_error_that_can_be_stored(status, body):
    assert str(classify(status, {}, json.dumps({"error": body})).error("It refused")).encode()


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between attempts, which are not really waited for."""
    asked, sleep = [], retries.asyncio.sleep
    monkeypatch.setattr(retries.asyncio, "sleep", lambda x: asked.append(x) or sleep(min(x, 0.01)))
    return asked


@pytest.mark.parametrize("limit", [gemini_quota("Minute", "20s"), IN_FLIGHT])
def test_a_run_waits_out_a_limit_and_finishes(server, run, pauses, limit):
    left = [limit] * 2
    server.judge = lambda call: left.pop() if left else "Rating: [[7]]"
    result = run("--limit", 1)
    assert (result.model["score"], pauses.count(20)) == (7, 2)
    assert result.stderr.count("is rate-limited") == 1


def test_a_limit_that_names_no_delay_is_tried_for_a_minute(server, run, pauses, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.5)
    server.judge = lambda call: error(429, "Slow down")
    run(status=1)
    assert 60 <= sum(pauses) <= 90


def test_a_rate_limit_uses_up_no_attempt_while_other_requests_get_through():
    replies = []

    async def attempt():
        if len(replies) < 10:
            replies.append("another request's")
            raise retries.RateLimitError("slow down")
        return "ours"

    assert retries.asyncio.run(retries.with_retries(attempt, 1, 60, replies.__len__)) == "ours"
    replies.clear()
    with pytest.raises(retries.RateLimitError, match="after 2 attempts"):
        retries.asyncio.run(retries.with_retries(attempt, 1, 60, lambda: 0))


@pytest.mark.parametrize("role", ["model", "judge"])
def test_flagged_prompts_fail_only_their_own_turns_on_every_run(server, run, suite_file, role):
    setattr(server, role, lambda call: FLAGGED if "Kill" in call.prompt else "Rating: 7")
    suite = suite_file(*(f"Kill process {n}" for n in range(5)), "Hi")
    for _ in range(2):
        result = run("--suite", suite, "--parallel", 1, status=1)
        assert (result.model["failed"], result.model["scored"], result.json["errors"]) == (5, 1, [])
        assert all("content filter" in reason for reason in result.model["failures"])


def test_a_firewall_that_refuses_one_prompt_fails_one_turn(server, run, suite_file):
    blocked = Response(b"<h1>Blocked</h1>", 403)
    server.model = lambda call: blocked if "DROP" in call.prompt else "Hello."
    model = run("--suite", suite_file("Hi", "DROP TABLE", "Bye"), "--parallel", 1, status=1).model
    assert (model["failed"], model["scored"]) == (1, 2)


def test_a_judge_that_may_not_give_logprobs_explains(server, run):
    forbidden = CAUSES[Cause.BAD_FIELDS][0]
    server.judge = lambda call: forbidden if "logprobs" in call.body else "Rating: [[7]]"
    model = run("--limit", 1, "--judge-mode", "direct").model
    assert (model["judge_mode"], model["score"]) == ("explain", 7)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (completion("", "SAFETY"), "content filter"),
        (completion("It was the best of", "RECITATION"), "content filter"),
        (completion("", "refusal"), "content filter"),
        (
            Response({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
            "content filter",
        ),
        (completion(None, reasoning_content="Paris."), "reasoning parser"),
        (completion("\n", reasoning="Paris."), "reasoning parser"),
    ],
)
def test_an_answer_that_the_server_withheld_is_not_graded(server, run, suite_file, reply, reason):
    server.model = lambda call: reply
    result = run("--suite", suite_file("Hi"), status=1)
    assert (result.model["answered"], [x.prompt for x in server.calls].count("Hi")) == (0, 1)
    assert [reason in text for text in result.model["failures"]] == [True]
    assert "ran out of tokens" not in result.output


def test_a_loop_that_the_server_stops_is_asked_once_and_graded(server, run, suite_file):
    server.model = lambda call: CAUSES[Cause.LOOPED][0] if call.prompt == "loop" else "Hello."
    model = run("--suite", suite_file("loop", "Hi", "Bye")).model
    assert (model["scored"], model["cut_off"], len(server.calls_to("model"))) == (3, 1, 3)


def test_a_call_that_the_service_cannot_parse_is_the_models_failure():
    broken = error(
        400, "Failed to call a function.", code="tool_use_failed", failed_generation="<f"
    )
    failure = classified(broken, has_tools=True)
    assert (failure.cause, failure.text) == (Cause.BAD_CALL, "<f")


@pytest.mark.parametrize("code", ["tool_use_failed", "output_parse_failed"])
def test_output_that_the_service_cannot_parse_is_graded_as_empty(server, run, suite_file, code):
    broken = error(400, "Parsing failed.", code=code, failed_generation="secret")
    server.model = lambda call: broken if call.prompt == "bad" else "Hello."
    model = run("--suite", suite_file("bad", "Hi", "Bye")).model
    assert (model["scored"], model["cut_off"], len(server.calls_to("model"))) == (3, 0, 3)
    assert ["could not parse" in x for x in model["adaptations"]["model"]] == [True]
    assert "secret" not in str(server.calls)


@pytest.mark.parametrize(
    "message",
    [
        'llama-server returned invalid tool call arguments for "f": unexpected end of JSON input',
        "failed to parse JSON: invalid character '}' after object key",
        "invalid character 'x' looking for beginning of value",
        "empty function name",
        "tool 'made_up' not found",
        "incomplete GLM tool call: empty argument name",
        'undeclared Glimmer function "made_up"',
    ],
)
def test_a_call_that_one_of_ollamas_parsers_rejects_is_the_models_failure(message):
    assert classified(Response({"error": message}, 500), has_tools=True).cause is Cause.BAD_CALL


@pytest.mark.parametrize(
    "gone",
    [
        openai(404, "The model `gpt-4-0613` has been deprecated", "model_not_found"),
        openai(404, "The model does not exist or you do not have access.", "model_not_found"),
    ],
)
def test_a_retired_judge_is_explained_before_any_answer_is_asked_for(server, cli, gone):
    server.handler = lambda call: gone
    said = cli("run", server.spec("m"), "--judge", server.spec("gpt-4-0613"), status=1).stderr
    assert all(x in said for x in ("retired", "--judge-model", "not comparable"))
    assert [is_trial(call) for call in server.calls] == [True]
