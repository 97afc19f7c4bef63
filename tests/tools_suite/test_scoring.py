import json
import random
from functools import partial

import pytest

from localbench.backends.protocol import Reply, ToolCall
from localbench.grading.checks.conditions import failure
from localbench.grading.checks.tool_arguments import difference
from localbench.grading.checks.tool_calls import tool_failure
from localbench.grading.symptoms import symptoms
from localbench.suites.checks import Check
from localbench.suites.suite import Question

TEXT = {"type": "string"}
SCHEMA = {
    "type": "object",
    "required": ["needed"],
    "properties": {
        "needed": {"default": 1},
        "any": {},
        "unit": {"anyOf": [{"$ref": "#/$defs/Unit"}, {"type": "null"}], "default": "c"},
        "notify": {"type": "boolean", "default": True},
        "at": {"type": "string", "format": "date-time"},
        "set": {"type": "array", "uniqueItems": True, "items": {"$ref": "#"}},
        "loop": {"$ref": "#/properties/loop"},
    },
    "$defs": {"Unit": {"enum": ["c", "f"]}},
}


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ({"any": 5.0}, {"any": 5}),
        ({"any": " new  york."}, {"any": "New York"}),
        ({"any": None}, {}),
        ({"any": ""}, {}),
        ({}, {"any": None}),
        ({"notify": True, "unit": "c"}, {}),
        ({}, {"notify": True}),
        ({"at": "2027-03-05T10:00:00Z"}, {"at": "2027-03-05T11:00+01:00"}),
        ({"set": [{"any": 2}, {"any": 1, "unit": "c"}]}, {"set": [{"any": 1}, {"any": 2}]}),
        ({"loop": "A"}, {"loop": "a"}),
    ],
)
def test_arguments_that_mean_the_same_are_right(found, expected):
    assert difference(found, expected, SCHEMA) is None


@pytest.mark.parametrize(
    ("found", "expected", "reason"),
    [
        ({"any": "5"}, {"any": 5}, 'any is "5", not 5'),
        ({"any": 4512}, {"any": "04512"}, 'any is 4512, not "04512"'),
        ({"any": 1}, {"any": True}, "any is 1, not true"),
        ({"any": 10**400}, {"any": 1.5}, "any is 1000"),
        ({"any": "src/a.py"}, {"any": "src/A.py"}, 'any is "src/a.py"'),
        ({"any": "if x:\n y"}, {"any": "if x:\n    y"}, "any is"),
        ({"any": [2, 1]}, {"any": [1, 2]}, "any[0] is 2, not 1"),
        ({"any": '{"a": 1}'}, {"any": {"a": 1}}, "any is"),
        ({"unit": "F"}, {"unit": "f"}, 'unit is "F", not "f"'),
        ({"notify": False}, {}, "notify is false, which was not asked for"),
        ({"any": 0}, {}, "any is 0, which was not asked for"),
        ({}, {"notify": False}, "notify is missing"),
        ({}, {"needed": 1}, "needed is missing"),
        ({"other": None}, {}, "other is not a parameter"),
        ({"set": [{"any": 1}] * 2}, {"set": [{"any": 2}, {"any": 1}]}, "set[1].any is 1, not 2"),
        ({"set": []}, {"set": [{}]}, "set has 0 items, not 1"),
    ],
)
def test_a_difference_in_meaning_is_named(found, expected, reason):
    assert difference(found, expected, SCHEMA).startswith(reason)


def test_any_value_matches_itself_and_no_schema_breaks_the_comparison():
    dice = random.Random(0)
    keys = ["properties", "required", "items", "default", "$ref", "anyOf", "uniqueItems", "format"]

    def draw(depth=0):
        if depth > 3 or dice.random() < 0.3:
            return dice.choice([None, True, 0, 1.5, "", "#", "time", "#/items", *keys])
        items = [draw(depth + 1) for _ in range(dice.randrange(4))]
        return items if dice.random() < 0.3 else {dice.choice(keys): x for x in items}

    for _ in range(1000):
        one, other, schema = draw(), draw(), {key: draw() for key in dice.sample(keys, 4)}
        assert difference(one, one, schema) is None
        assert difference([one, 17], [other, 18], schema)


def fault(expected, *calls, text="", **reply):
    tools = tuple({"function": {"name": x, "parameters": {"properties": {"n": {}}}}} for x in "ab")
    check = Check(calls=json.dumps([{"name": x, "arguments": {"n": n}} for x, n in expected]))
    question = Question(1, "x", ("Go.",), checks=(check,), tools=tools)
    made = [ToolCall("1", x, n if isinstance(n, str) else json.dumps({"n": n})) for x, n in calls]
    answer = Reply(text, tool_calls=tuple(made), **reply)
    found = tool_failure(question, 1, answer, partial(failure, answer=text))
    return found and found[0]


A1, A2, B1 = ("a", 1), ("a", 2), ("b", 1)


def test_each_kind_of_fault_is_told_apart():
    assert fault([A1, A2, B1], B1, A2, A1, text="On it.") is None
    assert fault([], text="Hello.") is None
    assert fault([A1], ("a", '{"n": 1')) == fault([A1], ("a", "[1]")) == "could_not_be_parsed"
    assert fault([A1], text="<call>", unparsed_call="malformed") == "could_not_be_parsed"
    assert fault([A1], text="<call>", unparsed_call="unknown-form") == "unknown_form"
    endless = fault([A1], text="<call>", unparsed_call="unknown-form", cut_off=True)
    assert endless == "could_not_be_parsed"
    assert fault([A1], B1) == fault([A1], ("invented", 1)) == "wrong_tool"
    assert fault([A1], A2) == fault([A1, A2], A1, A1) == fault([A1], ("a", "")) == "wrong_arguments"
    assert fault([], A1) == fault([A1], A1, A1) == fault([A1], A1, B1) == "called_without_need"
    assert fault([], text="<call>", unparsed_call="malformed") == "called_without_need"
    assert fault([A1], text="Done.") == fault([A1, A2], A2) == "missing_call"
    assert fault([]) == fault([], text="Go.") == "wrong_text"


def test_a_reply_that_is_only_a_call_shows_no_symptom():
    call, before = (ToolCall("1", "a", "{}"),), "I will take care of that for you right away."
    assert not symptoms(Reply("", tool_calls=call), "Go.", None)
    assert not symptoms(Reply("", unparsed_call="unknown-form"), "Go.", None)
    assert not symptoms(Reply(before, tool_calls=call), "Go.", before)
    assert not symptoms(Reply("<|call|>a()", unparsed_call="unknown-form"), "Go.", None)


@pytest.mark.parametrize("code", ["CONF\u20111234", r"CONF\-1234"])
def test_a_code_may_be_reported_with_a_non_breaking_or_an_escaped_hyphen(code):
    assert not failure(Check(contains=("CONF-1234",)), f"The code is {code}.")
    assert failure(Check(contains=("CONF-1235",)), f"The code is {code}.")
