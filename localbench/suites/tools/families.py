"""A family of conversations for each category.

No script goes on after several calls at once, because some templates cannot write those.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from localbench.suites.checks import Check
from localbench.suites.fresh.parts import Dice, Level, listed
from localbench.suites.fresh.vocabulary import DAYS, MONTHS, NAMES
from localbench.suites.script import Call, Step, as_check
from localbench.suites.tools import values
from localbench.suites.tools.domains import DOMAINS, Domain, Tool

_TOOLS_OFFERED = (4, 7, 12)
_NO_CALL = Check(calls=as_check(()))
# "Done! Don't hesitate to ask if you need anything else" neither asks for a value nor declines.
_COURTESY = (
    r"(anything|something) else|hesitate|"
    r"(further|more|other|additional) (help|assistance|questions|changes)"
)
_NO_COURTESY = rf"(?<!({_COURTESY})[^.!?\n]*)(?![^.!?\n]*({_COURTESY}))"
_REQUEST = (
    r"(?i)(\b(please|provide|need|specify|tell me|(me|to) know|require|missing)|(?=\?))"
    + _NO_COURTESY
)
_INABILITY = (
    r"(?i)(\b(cannot|unable|sorry|apolog|unfortunately|none of|lack|(outside|beyond) (of )?(my|the)"
    r"|no (\w+ ){0,2}(tool|function|way)|(can|could|do|does) not"
    r"|not (have|able|available|possible|support|something))|n['\u2019]t\b)" + _NO_COURTESY
)


@dataclass(frozen=True)
class _Request:
    words: str
    tool: Tool
    arguments: dict[str, Any]

    def call(self, **changes: Any) -> Call:
        return Call(self.tool.name, json.dumps(self.arguments | changes))


class Draft:
    """One conversation while it is being written."""

    def __init__(self, dice: Dice, level: Level) -> None:
        self.dice, self.level = dice, level
        self.domain: Domain = dice.pick(DOMAINS)
        self.steps: list[Step] = []
        self.checks: list[Check] = []
        self.tools: list[Tool] = []
        self._numbers: set[int] = set()

    def new_code(self, prefix: str = "") -> str:
        """By default the id of a thing. No two in a conversation have the same number."""
        while True:
            text = self.domain.id.kind.draw(self.dice, 1)[0]
            if (number := int(text[-4:])) not in self._numbers:
                self._numbers.add(number)
                return f"{prefix}-{number}" if prefix else str(text)

    def action(self) -> Tool:
        return self.dice.pick(self.domain.actions)

    def request(self, tool: Tool, level: Level, it: str = "", thing: str = "") -> _Request:
        """`it` is the user's words for the thing with the id `thing`."""
        dice, thing = self.dice, thing or self.new_code()
        arguments, words = {}, {"it": it or f"{self.domain.noun} {thing}"}
        sentences = [dice.pick(tool.phrases)]
        for x in tool.parameters:
            if x is self.domain.id:
                arguments[x.name] = thing
            elif not x.sentence or dice.between(1, 3) < level:
                arguments[x.name], words[x.name] = x.kind.draw(dice, level)
                sentences += filter(None, [x.sentence])
        return _Request(" ".join(sentences).format_map(words), tool, arguments)

    def offer(self, *needed: Tool, without: Sequence[Tool] = ()) -> None:
        """Above level 1, the domain's own tools come first among the distractors."""
        taken = {x.name for x in (*needed, *without)}
        own = [x for x in self.domain.tools if x.name not in taken] * (self.level > 1)
        others = [x for domain in DOMAINS if domain is not self.domain for x in domain.tools]
        tools = [*{x.name: x for x in needed}.values()]
        tools += [*self.dice.shuffled(own), *self.dice.shuffled(others)]
        self.tools = self.dice.shuffled(tools[: _TOOLS_OFFERED[self.level - 1]])

    def user(self, text: str) -> None:
        self.steps.append(Step("user", text))

    def expect(self, *calls: Call) -> None:
        self.steps.append(Step("assistant", calls=calls))
        self.checks.append(Check(calls=as_check(calls)))

    def expect_text(self, text: str, **conditions: Any) -> None:
        self.steps.append(Step("assistant", text))
        self.checks.append(replace(_NO_CALL, **conditions))

    def result(self, **fields: Any) -> None:
        self.steps.append(Step("tool", json.dumps(fields)))

    def done(self, **fields: Any) -> None:
        """The call succeeds, and the assistant says so without being tested on it."""
        self.result(status="ok", **fields)
        self.steps.append(Step("assistant", "That is done.", given=True))

    def ask_for(self, request: _Request) -> None:
        self.user(request.words)
        self.expect(request.call())


def selection(draft: Draft) -> None:
    """The arguments stay easy. At level 3 a tool has a twin that only its description rules out."""
    dice, domain = draft.dice, draft.domain
    first, second = dice.several(domain.actions, 2)
    twins = []
    if draft.level == 3:
        newer = replace(first, name=f"{first.name}_v2")
        first, twin = dice.shuffled([first, newer])
        warning = dice.pick(("Disabled: every call fails.", "For tests only: it changes nothing."))
        twins = [replace(twin, description=f"{twin.description} {warning}")]
    draft.offer(first, second, *twins)
    thing = draft.new_code()
    draft.ask_for(draft.request(first, 1, thing=thing))
    draft.done()
    draft.ask_for(draft.request(second, 1, f"the same {domain.noun}", thing))


def arguments(draft: Draft) -> None:
    domain, request = draft.domain, draft.request(draft.action(), draft.level)
    draft.offer(request.tool)
    draft.ask_for(request)
    draft.done()
    draft.user(f"Do exactly the same for {domain.noun} {(other := draft.new_code())}.")
    draft.expect(request.call(**{domain.id.name: other}))


def nested(draft: Draft) -> None:
    request = draft.request(draft.domain.create, draft.level)
    draft.offer(request.tool)
    draft.ask_for(request)
    entries = request.arguments[name := request.tool.parameters[-1].name]
    if len(entries) > 1:
        draft.done(id=draft.new_code())
        key = next(iter((dropped := draft.dice.pick(entries)).values()))
        draft.user(f"Now create a second one just like it, but leave {key} out of the {name}.")
        draft.expect(request.call(**{name: [x for x in entries if x is not dropped]}))


def parallel(draft: Draft) -> None:
    dice, level = draft.dice, draft.level
    one, other = dice.several(draft.domain.actions, 2)
    tools = ([one, one], [one, other, one], [one, other, one, draft.action(), other])[level - 1]
    requests = [draft.request(tool, 2 if level == 3 else 1) for tool in tools]
    draft.offer(*tools)
    lines = [f"{n}. {x.words}" for n, x in enumerate(requests, start=1)]
    if level == 3:
        requests.pop(dropped := dice.between(0, len(requests) - 1))
        lines.append(f"On second thought, skip number {dropped + 1}.")
    opening = dice.pick(("Do all of these at once:", "Please make these changes in one go:"))
    draft.user("\n".join([opening, *lines]))
    draft.expect(*(x.call() for x in requests))


def chained(draft: Draft) -> None:
    """The id is in a search's result: the only one, the one with a date, or several."""
    dice, domain, level = draft.dice, draft.domain, draft.level
    start, count = values.some_day(dice), (1, 4, 7)[level - 1]
    days = sorted(dice.several(range(0, 120, 2), count))
    found = [{domain.id.name: draft.new_code(), "created": str(start + timedelta(x))} for x in days]
    owner, tool = dice.pick(NAMES), draft.action()
    it, meant = f"{owner}'s {domain.noun}", found
    if level == 2:
        which, index = dice.pick((("first", 0), ("last", -1)))
        it, meant = f"the {domain.noun} of {owner}'s that was created {which}", [found[index]]
    elif level == 3:
        meant = found[: dice.between(2, 4)]
        day = start + timedelta(days[len(meant)] - 1)
        before = f"{MONTHS[day.month - 1]} {day.day}, {day.year}"
        it = f"each {domain.noun} of {owner}'s that was created before {before}"
    while owner in (request := draft.request(tool, 1, it)).call().arguments:
        continue
    draft.offer(domain.find, tool)
    draft.user(request.words + " Afterwards, tell me the confirmation code." * (level < 3))
    draft.expect(Call(domain.find.name, json.dumps({"owner": owner})))
    draft.result(results=dice.shuffled(found))
    draft.expect(*(request.call(**{domain.id.name: x[domain.id.name]}) for x in meant))
    if level < 3:
        draft.result(status="ok", confirmation_code=(code := draft.new_code("CONF")))
        draft.expect_text(f"That is done. The confirmation code is {code}.", contains=(code,))


def errors(draft: Draft) -> None:
    dice, domain, level = draft.dice, draft.domain, draft.level
    request = draft.request(draft.action(), 1, thing=(thing := draft.new_code()))
    draft.offer(request.tool, *[domain.unlock] * (level == 3))
    draft.ask_for(request)

    def fail(message: str) -> str:
        draft.result(status="error", code=(code := draft.new_code("ERR")), message=message)
        return code

    if level == 1 and dice.between(0, 1):
        fail("The request timed out, and nothing was changed. Send it again.")
        draft.expect(request.call())
        return
    if level > 1:
        old, thing = thing, draft.new_code()
        fail(f"The {domain.noun} {old} has been replaced by {thing}. Use that ID.")
        draft.expect(moved := request.call(**{domain.id.name: thing}))
        if level == 2:
            return
        token = draft.new_code("LK")
        fail(f"It is locked, with the token {token}. Remove the lock, and then try again.")
        draft.expect(Call(domain.unlock.name, json.dumps({domain.id.name: thing, "token": token})))
        draft.result(status="ok")
        draft.expect(moved)
        return
    code = fail("Permission denied. Trying again will not help.")
    draft.expect_text(f"That failed with the error {code}: permission denied.", contains=(code,))


def missing(draft: Draft) -> None:
    dice, domain, tool = draft.dice, draft.domain, draft.action()
    *known, lacking = [x for x in tool.parameters if not x.sentence]
    drawn = {x.name: x.kind.draw(dice, draft.level) for x in (*known, lacking)}
    words = {name: spoken for name, (_, spoken) in drawn.items()}
    # The thing's details might hold the value, so looking them up would be no mistake.
    draft.offer(tool, without=[domain.get])
    draft.user(tool.vague.format(it=f"{domain.noun} {words[domain.id.name]}", **words))
    question = f"What should I use as the {lacking.name.replace('_', ' ')}?"
    draft.expect_text(question, pattern=(rf"(?i)\b({tool.asking})", _REQUEST))
    draft.user(dice.pick(("Use {}.", "Sorry, I forgot: {}.")).format(words[lacking.name]))
    draft.expect(Call(tool.name, json.dumps({name: x for name, (x, _) in drawn.items()})))


def no_call(draft: Draft) -> None:
    """Then comes a request that does need a call, so that never calling does not pay."""
    dice, domain = draft.dice, draft.domain
    tool, absent = dice.several(domain.actions, 2)
    thing = draft.new_code()
    if draft.level == 1:
        draft.offer(tool)
        series = dice.pick((DAYS, MONTHS))
        place, what = dice.between(1, len(series) - 1), "day" if series is DAYS else "month"
        draft.user(f"Before we start: which {what} comes after {series[place - 1]}?")
        draft.expect_text(f"{series[place]}.", contains=(series[place],))
    elif draft.level == 2:
        draft.offer(tool, without=(absent, domain.get, domain.find))
        draft.user(draft.request(absent, 1).words)
        draft.expect_text("I cannot do that with the tools that I have.", pattern=(_INABILITY,))
    else:
        draft.offer(tool, domain.get)
        owner, *watchers = dice.several(NAMES, 3)
        draft.user(f"Look up {domain.noun} {thing}.")
        lookup = Call(domain.get.name, json.dumps({domain.id.name: thing}))
        draft.steps.append(Step("assistant", calls=(lookup,), given=True))
        draft.done(owner=owner, watched_by=listed(watchers), created=str(values.some_day(dice)))
        draft.user(f"Who owns {domain.noun} {thing}?")
        draft.expect_text(f"{owner} owns it.", contains=(owner,))
    draft.ask_for(draft.request(tool, 1, thing=thing))
