"""The suite for a seed. A question depends on its id alone, so a larger suite only adds some."""

import math
from collections.abc import Callable, Sequence

from localbench.suites.fresh.parts import Dice, Level
from localbench.suites.script import references_of, turns_of
from localbench.suites.suite import Question, Suite, category_name
from localbench.suites.tools import families

# Raise it with any change to what a seed gives, so that old and new results are kept apart.
VERSION = 2
DEFAULT_SIZE = 120

FAMILIES: dict[str, Callable[[families.Draft], None]] = {
    "selection": families.selection,
    "arguments": families.arguments,
    "nested": families.nested,
    "parallel": families.parallel,
    "chained": families.chained,
    "errors": families.errors,
    "missing": families.missing,
    "no-call": families.no_call,
}
_LEVELS: tuple[Level, ...] = (1, 2, 3)
# Each states every rule that a check relies on, and every category gets the same.
_SYSTEM = (
    "You are an assistant with tools. Carry out requests without asking for confirmation, and make "
    "only the calls that are needed. Make independent calls together. Leave out optional arguments "
    "that the user does not mention. If a required value is missing and no tool can find it, ask "
    "for it. If no tool can do what is asked, say so. If an error says how to recover, do that; "
    "otherwise tell the user the error's code.",
    "Use the tools to do what the user asks, at once and with no more calls than it takes. Calls "
    "that do not depend on each other go in one reply. Set an optional argument only if the user "
    "asks for it. Never guess a required value: look it up if a tool can, or else ask. Tell the "
    "user when no tool fits. After an error, follow its advice, or report its code if it has none.",
)


def generate(seed: int, size: int | None = None, categories: Sequence[str] = ()) -> Suite:
    """Makes enough of every category that `size` questions can be chosen from those named."""
    wanted = {category_name(name) for name in categories} & set(FAMILIES) or FAMILIES
    each = math.ceil((size or DEFAULT_SIZE) / len(wanted))
    questions = tuple(_question(seed, name, n) for name in FAMILIES for n in range(each))
    return Suite("tools", questions, generator=f"version {VERSION}, seed {seed}")


def _question(seed: int, category: str, index: int) -> Question:
    # Each category takes the levels in turn, from its own start, so a small suite has all three.
    level = _LEVELS[(index + list(FAMILIES).index(category)) % len(_LEVELS)]
    draft = families.Draft(Dice(f"tools {seed} {category} {index}"), level)
    FAMILIES[category](draft)
    return Question(
        id=f"{category}-{index + 1}-level{level}",
        category=category,
        turns=turns_of(draft.steps),
        references=references_of(draft.steps),
        required_temperature=0.0,
        checks=tuple(draft.checks),
        system=draft.dice.pick(_SYSTEM),
        tools=tuple(tool.definition() for tool in draft.tools),
        script=tuple(draft.steps),
    )
