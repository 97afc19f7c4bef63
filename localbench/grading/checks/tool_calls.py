"""Checking a reply to a question that offers tools, and naming the kind of its fault."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from localbench import wording
from localbench.backends.protocol import Reply, ToolCall
from localbench.grading.checks.tool_arguments import difference, unmatched
from localbench.suites.checks import Check
from localbench.suites.script import Step, as_text
from localbench.suites.suite import Question

Fault = Literal[
    "could_not_be_parsed",
    "wrong_tool",
    "wrong_arguments",
    "called_without_need",
    "missing_call",
    "wrong_text",
    # It may be localbench that fails here, so such a turn is not scored.
    "unknown_form",
]
Failure = tuple[Fault, str]
_Calls = Sequence[tuple[str, dict[str, Any]]]


def shown(reply: Reply) -> str:
    """The whole reply as text, with its calls."""
    return as_text(reply.text, reply.tool_calls)


def is_empty(reply: Reply) -> bool:
    """A server may withhold the text of a call that it could not parse."""
    return not (reply.text.strip() or reply.tool_calls or reply.unparsed_call)


def is_exactly(reply: Reply, step: Step) -> bool:
    """Stricter than the check, so that a change to the check changes no request's key."""
    made = [(x.name, _arguments(x)) for x in reply.tool_calls]
    same_calls = made == [(x.name, json.loads(x.arguments)) for x in step.calls]
    return same_calls and reply.text == step.content


def is_parsed_by_server(reply: Reply) -> bool:
    """Where localbench read the calls itself, it kept their text."""
    return bool(reply.tool_calls and not reply.raw)


def tool_failure(
    question: Question,
    turn: int,
    reply: Reply,
    text_failure: Callable[[Check], str | None],
    *,
    parser_works: bool = False,
) -> Failure | None:
    """`text_failure` tests the reply's text against the check's other conditions.

    `parser_works` says that a server has parsed other calls of this model. It then knows the
    model's form, so a call that it cannot read is broken, and leaving it out would raise the rate.
    """
    check = question.check(turn)
    assert check
    # A call that runs into the limit is unfinished in any form.
    if reply.unparsed_call == "unknown-form" and not (parser_works or reply.cut_off):
        return "unknown_form", "looks like a call, in a form that localbench cannot read"
    expected = [(x["name"], x["arguments"]) for x in json.loads(check.calls or "[]")]
    if expected:
        return _call_failure(reply, expected, question.tools)
    reason = text_failure(check)
    if (reply.tool_calls or reply.unparsed_call) and (reason or check.calls is not None):
        return "called_without_need", f"calls {_names(reply.tool_calls)}, where no call is needed"
    if not reason and check.calls is not None and _is_echo(question, turn, reply.text):
        reason = "only repeats the last message"
    return ("wrong_text", reason) if reason else None


def _is_echo(question: Question, turn: int, text: str) -> bool:
    """A result such as `42` or `sunny` is there to be passed on, unlike a whole JSON object."""
    last = question.before(turn)[-1] if question.script else Step("user", question.turns[turn - 1])
    said = last.content.strip()
    if last.role == "tool" and not said.startswith("{"):
        return False
    is_expected = any(x.strip().endswith(said) for x in question.references[turn - 1 : turn])
    return bool(said) and text.strip().endswith(said) and not is_expected


def _names(calls: Sequence[ToolCall]) -> str:
    names = [wording.one_line(name, 60) for name in dict.fromkeys(x.name for x in calls)]
    return wording.some(names, 3) or "a tool"


def _call_failure(
    reply: Reply, expected: _Calls, tools: Sequence[Mapping[str, Any]]
) -> Failure | None:
    wanted = Counter(name for name, _ in expected)
    if reply.unparsed_call:
        how = "is cut off" if reply.cut_off else "is not in the model's own form"
        return "could_not_be_parsed", f"the call could not be parsed: it {how}"
    if not reply.tool_calls:
        does = "is cut off before any call" if reply.cut_off else "makes no call"
        return "missing_call", f"{does}; expected {wording.listed(list(wanted))}"
    found = []
    for call in reply.tool_calls:
        if (arguments := _arguments(call)) is None:
            return "could_not_be_parsed", f"the arguments of {_names([call])} are no JSON object"
        found.append((call.name, arguments))
    schemas = {x["function"]["name"]: x["function"].get("parameters") or {} for x in tools}
    made = Counter(name for name, _ in found)
    surplus = [x for x in reply.tool_calls if x.name in made - wanted]
    if invented := [x for x in surplus if x.name not in schemas]:
        return "wrong_tool", f"calls {_names(invented)}, which it was not offered"
    if surplus and (lacking := wanted - made):
        return "wrong_tool", f"calls {_names(surplus)}, not {wording.listed(list(lacking))}"
    try:
        return _pairing_failure(found, expected, schemas)
    except RecursionError:
        return "wrong_arguments", "the arguments are nested too deeply"


def _pairing_failure(found: _Calls, expected: _Calls, schemas: Mapping[str, Any]) -> Failure | None:
    """The calls may come in any order."""
    fits = [
        [name == other and not difference(x, wanted, schemas[name]) for other, x in found]
        for name, wanted in expected
    ]
    left, taken = unmatched(fits)
    others = [call for n, call in enumerate(found) if n not in taken]
    candidates = [
        (sum(x.get(key) != value for key, value in wanted.items()), name, x, wanted)
        for name, wanted in map(expected.__getitem__, left)
        for other, x in others
        if name == other
    ]
    if candidates:
        _, name, arguments, wanted = min(candidates, key=lambda x: x[0])
        return "wrong_arguments", f"in {name}, {difference(arguments, wanted, schemas[name])}"
    if left:
        return "missing_call", f"makes {len(found)} of the {len(expected)} calls"
    if others:
        names = wording.some(list(dict.fromkeys(name for name, _ in others)), 3)
        return "called_without_need", f"makes the expected calls, and also calls {names}"
    return None


def _arguments(call: ToolCall) -> dict[str, Any] | None:
    try:
        # Some servers give a call without arguments as an empty text.
        found = json.loads(call.arguments.strip() or "{}")
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None
