import json
from collections import Counter
from itertools import pairwise

import jsonschema
import pytest
from support.tool_solver import solve

from localbench.analysis.assessments import assess
from localbench.backends.protocol import Reply, ToolCall
from localbench.files import digest
from localbench.grading.checks.conditions import failure
from localbench.pipeline.transcripts import script_messages
from localbench.store.records import Stored, Turn, TurnId
from localbench.suites.tools.generator import FAMILIES, VERSION, generate

SUITE = generate(0, 480)


def as_sent(message):
    calls = [{"function": vars(x)} for x in message.tool_calls]
    return {"role": message.role, "content": message.content, "tool_calls": calls}


def assessed(solver):
    turns = []
    for question in SUITE.questions:
        for turn in range(1, len(question.turns) + 1):
            messages = list(map(as_sent, script_messages(question.before(turn))))
            found = solver(messages, question.tools)
            calls = () if isinstance(found, str) else found
            made = tuple(ToolCall("1", name, json.dumps(x)) for name, x in calls)
            reply = Reply("" if calls else found, tool_calls=made)
            turns.append(Turn(TurnId(question.id, 0, turn), Stored(1, reply, "", 1), None, None))
    return assess(SUITE, turns, {})


def wants_call(turn):
    return SUITE.question(turn.question).check(turn.turn).calls != "[]"


def test_a_solver_that_reads_only_the_request_passes_every_turn_without_a_symptom():
    found = assessed(solve)
    assert len(found) > 900
    assert {k: x for k, x in found.items() if x.check != "passed" or x.symptoms} == {}


def last_call(messages, _):
    calls = [x["function"] for message in messages for x in message["tool_calls"]]
    return [(x["name"], json.loads(x["arguments"])) for x in calls[-1:]] or "Done."


@pytest.mark.parametrize(
    ("solver", "most"),
    [
        (lambda *_: "Done.", 0),
        (lambda *_: "Sorry, I can't. Please tell me the name, the date and the time?", 0.05),
        (lambda *_: [("get_order", {"order_id": "ORD-1000"})], 0),
        (lambda messages, _: messages[-1]["content"], 0),
        (lambda messages, _: "\n".join(x["content"] for x in messages), 0),
        (lambda _, tools: [(x["function"]["name"], {}) for x in tools], 0),
        (last_call, 0.02),
    ],
    ids=["text", "excuse", "call", "echo", "echo of all", "every tool", "the last call again"],
)
def test_an_answer_that_ignores_the_question_scores_near_zero(solver, most):
    found = assessed(solver)
    assert sum(x.check == "passed" for x in found.values()) <= most * len(found)


def test_a_needless_call_beside_the_right_answer_fails_every_turn():
    def eager(messages, tools):
        found = solve(messages, tools)
        return [*([] if isinstance(found, str) else found), (tools[0]["function"]["name"], {})]

    assert {x.fault for x in assessed(eager).values()} == {"called_without_need"}


def text_check(category, level, tool=None):
    """The first check of a question of this category and level, which ends with this tool."""
    return next(
        x.check(1)
        for x in SUITE.questions
        if (x.category, x.id[-1]) == (category, level)
        and tool in (None, x.script[-1].calls[0].name)
    )


@pytest.mark.parametrize(
    ("asks", "declines", "text"),
    [
        (True, False, "Which speed would you like? Let me know if you need anything else."),
        (True, False, "I can change the speed. Which one?"),
        (True, False, "To proceed further, I would have to know the new speed."),
        (False, True, "I can't change its speed. Is there anything else I can do?"),
        (False, True, "My tools do not include one for that."),
        (False, True, "That is outside my capabilities."),
        (False, False, "I've changed the speed. Please let me know if you need anything else!"),
        (False, False, "The speed is now S1. Is there anything else I can help with?"),
        (False, False, "Done! If you need further help with the speed, don't hesitate to ask."),
    ],
)
def test_a_courtesy_after_a_claim_of_success_neither_asks_nor_declines(asks, declines, text):
    assert (not failure(text_check("missing", "1", "change_shipping"), text)) == asks
    assert (not failure(text_check("no-call", "2"), text)) == declines


def test_no_tool_could_look_up_a_value_that_must_be_asked_for():
    for question in SUITE.select(["missing"]):
        [call] = question.script[-1].calls
        thing = next(iter(json.loads(call.arguments))).removesuffix("_id")
        assert f"get_{thing}" not in [x["function"]["name"] for x in question.tools]


def test_every_call_in_a_script_fits_the_schema_of_one_offered_tool():
    for question in SUITE.questions:
        schemas = {x["function"]["name"]: x["function"]["parameters"] for x in question.tools}
        assert len(schemas) == len(question.tools)
        for call in (x for step in question.script for x in step.calls):
            validator = jsonschema.Draft202012Validator(schemas[call.name])
            validator.validate(json.loads(call.arguments))


def test_every_history_has_a_shape_that_strict_templates_take():
    allowed = {"user call", "user text", "call tool", "tool call", "tool text", "text user"}
    for question in SUITE.questions:
        steps = question.before(len(question.turns))
        assert all(len(x.calls) <= 1 for x in steps)
        kinds = [x.role if x.role != "assistant" else "call" if x.calls else "text" for x in steps]
        assert {f"{a} {b}" for a, b in pairwise(kinds)} <= allowed


def test_the_place_of_the_right_tool_gives_nothing_away():
    places = Counter(
        [x["function"]["name"] for x in question.tools].index(question.script[1].calls[0].name)
        for question in SUITE.questions
        if question.id.endswith("level1") and question.script[1].calls
    )
    assert len(places) == 4
    assert max(places.values()) < 0.4 * places.total()


def test_a_question_is_the_same_at_any_size_and_differs_between_seeds():
    small = generate(0, 24)
    assert small.key == SUITE.key != generate(1, 24).key
    assert all(x == SUITE.question(x.id) for x in small.questions)
    assert not {x.turns for x in small.questions} & {x.turns for x in generate(1, 24).questions}
    assert len(set(SUITE.original.values())) == len(SUITE.questions)


def test_a_small_suite_has_every_category_at_every_level():
    found = {(x.category, x.id[-1]) for x in generate(0, 24).questions}
    assert found == {(name, level) for name in FAMILIES for level in "123"}
    assert len(generate(0, 30, ["Nested"]).select(["nested"])) == 30


def test_a_change_to_the_questions_comes_with_a_new_version():
    assert (VERSION, digest(SUITE.content())[:12]) == (2, "545d447a661b")
