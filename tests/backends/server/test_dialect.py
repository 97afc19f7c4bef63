import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.server import error
from support.services import anthropic, gemini, mistral, openai, through_openrouter

from localbench.backends.protocol import Message, Request
from localbench.backends.server.dialect import Dialect, request_fields

BOTH = anthropic(
    400,
    "invalid_request_error",
    "`temperature` and `top_p` cannot both be specified for this model. Please use only one.",
)
ONLY_DEFAULT = openai(400, "Only the default (1) is supported.", "unsupported_value", "temperature")
PENALTIES = {"presence_penalty", "frequency_penalty", "repetition_penalty", "repeat_penalty"}
NEUTRAL = {"top_p", "top_k", "min_p", *PENALTIES}


@pytest.fixture
def judged(server, run, suite_file):
    """Runs with a judge that gives `refusal` for each body that it `refuses`."""

    def judge(refuses, refusal, *options):
        def reply(call):
            if not refuses(call.body):
                return "Rating: [[7]]"
            return refusal(call.body) if callable(refusal) else refusal

        server.judge = reply
        result = run("--suite", suite_file("Hi", "Bye"), "--parallel", 1, *options)
        assert result.model["score"] == 7
        first, second = server.calls_to("judge")[-2:]
        assert not refuses(first.body), "the refusal was not remembered"
        result.sent, result.changes = second.body, set(result.model["adaptations"]["judge"])
        return result

    return judge


@pytest.mark.parametrize(
    ("refusal", "options"),
    [(BOTH, ()), (through_openrouter(BOTH), ()), (BOTH, ("--judge-set", "top_p=0.9"))],
)
def test_temperature_0_is_kept_where_another_field_can_go(judged, refusal, options):
    result = judged(lambda body: {"temperature", "top_p"} <= body.keys(), refusal, *options)
    assert (result.sent["temperature"], result.changes) == (0, {"top_p left out"})


def unknown_to_gemini(body):
    lines = [f'Unknown name "{x}": Cannot find field.' for x in ("top_k", "seed") if x in body]
    return gemini(400, "INVALID_ARGUMENT", "Invalid JSON payload received. " + "\n".join(lines))


@pytest.mark.parametrize(
    ("refused", "refusal", "left_out"),
    [
        ({"presence_penalty"}, error(400, "Argument not supported: presencePenalty"), None),
        ({"top_k", "seed"}, unknown_to_gemini, None),
        ({"min_p", "seed"}, lambda body: mistral(*{"min_p", "seed"} & body.keys()), None),
        ({"seed"}, lambda body: error(400, f"seed is not allowed, in {body}"), None),
        (PENALTIES, gemini(400, "INVALID_ARGUMENT", "Penalty is not enabled for this model"), None),
        ({"min_p"}, gemini(400, "INVALID_ARGUMENT", "Request has an invalid argument."), NEUTRAL),
    ],
)
def test_a_refused_field_is_left_out_however_it_is_named(judged, refused, refusal, left_out):
    result = judged(lambda body: refused & body.keys(), refusal)
    assert result.changes == {f"{name} left out" for name in left_out or refused}
    assert result.sent["temperature"] == 0


def test_a_temperature_that_must_be_positive_stays_near_0(judged):
    refusal = error(422, "`temperature` must be strictly positive")
    result = judged(lambda body: body.get("temperature") == 0, refusal)
    assert (result.sent["temperature"], result.changes) == (0.01, {"temperature 0.0 sent as 0.01"})


def test_a_judge_that_takes_no_temperature_gets_top_k_1_and_a_warning(judged):
    result = judged(lambda body: "temperature" in body, ONLY_DEFAULT)
    assert result.changes == {"temperature left out", "top_k 0 sent as 1"}
    assert result.sent["top_k"] == 1
    assert result.stderr.count("refuses temperature 0") == 1


def test_stored_grades_still_say_that_the_judge_took_no_temperature(server, cli, suite_file):
    server.judge = lambda call: ONLY_DEFAULT if "temperature" in call.body else "Rating: [[7]]"
    server.model = lambda call: f"I am {call.body['model']}."
    models = (server.spec("model"), server.spec("model-2"))
    flags = ("--judge", server.spec("judge"), "--suite", suite_file("Hi"))
    cli("run", *models, *flags)
    for result in (cli("show"), cli("compare", *models, *flags, status=4)):
        assert "refused the temperature" in " ".join(result.stdout.split())


def test_a_model_that_must_reason_reasons_as_little_as_it_can(judged):
    refusal = openai(400, "Supported values are: 'low' and 'high'.", param="reasoning_effort")
    result = judged(
        lambda body: body.get("reasoning_effort") == "none", refusal, "--judge-set=thinking=false"
    )
    assert result.changes == {"reasoning_effort none sent as low"}


def test_a_limit_above_the_models_own_is_lowered_and_not_renamed(judged):
    refusal = error(400, "max_tokens: 2048 > 1000, which is the maximum for model-20240229")
    result = judged(lambda body: body.get("max_tokens", 0) > 1000, refusal)
    assert (result.sent["max_tokens"], result.changes) == (1000, {"max_tokens 2048 sent as 1000"})


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "System role not supported"),
        error(500, "Conversation roles must alternate user/assistant/user/assistant/..."),
        openai(400, "'messages[0].role' does not support 'system' with this model."),
        gemini(400, "INVALID_ARGUMENT", "Developer instruction is not enabled for models/gemma"),
    ],
)
def test_the_system_text_opens_the_users_message_where_its_role_is_refused(server, judged, refusal):
    result = judged(lambda body: body["messages"][0]["role"] == "system", refusal)
    [message] = result.sent["messages"]
    system = server.calls_to("judge")[0].body["messages"][0]["content"]
    assert message["content"].startswith(f"{system}\n\n")
    assert "Bye" in message["content"]
    assert result.changes == {"the system text sent in the user's message"}


MESSAGES = (Message("system", "Be brief."), Message("user", "Hi"))
FIELDS = request_fields(Request(MESSAGES, 512, thinking=False), is_openai=False)
WORDS = [*FIELDS, "-1", "low", "at most 300", "at most 200", "invalid argument", "penalty"]


@given(st.lists(st.sampled_from([*WORDS, "System role not supported"])).map(" ".join))
def test_any_complaint_ends_the_negotiation_and_costs_temperature_0_last(complaint):
    dialect, bodies = Dialect(), []
    while dialect:
        bodies.append(body := dialect.body(FIELDS))
        assert len(bodies) < 25
        assert body.get("max_tokens") or body.get("max_completion_tokens")
        if body.get("temperature") != 0:
            assert not {"top_p", "min_p", "seed"} & body.keys() & set(complaint.split())
        dialect = dialect.after_refusal(body, MESSAGES, complaint)
