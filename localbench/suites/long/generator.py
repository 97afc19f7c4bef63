"""The suite for a seed and a context. A question depends on its id alone, at any size or context.

A question is one conversation: a document, and five turns that ask about it. Its category is its
length.
"""

import math
from collections.abc import Callable, Sequence
from typing import get_args

from localbench.errors import InputError
from localbench.suite_names import DEFAULT_CONTEXT, LONG
from localbench.suites.document import (
    SHORTEST,
    Depth,
    Document,
    Kind,
    estimate_tokens,
    length_name,
)
from localbench.suites.fresh.parts import Dice, Level
from localbench.suites.fresh.vocabulary import NAMES
from localbench.suites.long import layout, tasks
from localbench.suites.suite import Question, Suite, category_name

# Raise it with any change to what a seed gives, so that old and new results are kept apart.
VERSION = 2
# Of each length. Levels and depths come out even in every 12.
DEFAULT_DOCUMENTS = 36
LONGEST = 2**20
# The room that is kept for each answer.
ANSWER_TOKENS = 96

_TASKS: dict[Kind, Callable[[Dice, Level, Sequence[str]], tasks.Task]] = {
    "facts": tasks.facts,
    "chain": tasks.chain,
    "count": tasks.count,
    "latest": tasks.latest,
    "instruction": tasks.instruction,
}
_LEVELS: tuple[Level, ...] = (1, 2, 3)
_DEPTHS: tuple[Depth, ...] = get_args(Depth)
# For the chat template's own system message and role markers.
_TEMPLATE_TOKENS = 160
_LONGER_LENGTHS = 4
_OPENING = (
    "Here are some of our files. Their dates are all in one year, and in no order. I will ask "
    "several questions about them."
)


def generate(
    seed: int,
    size: int | None = None,
    categories: Sequence[str] = (),
    context: int = DEFAULT_CONTEXT,
) -> Suite:
    """Makes enough of every length that `size` questions can be chosen from those named."""
    if not SHORTEST <= context <= LONGEST:
        raise InputError(
            f"The suite long fills from {SHORTEST:,} to {LONGEST:,} tokens, not {context:,}. "
            "Give a --context in that range."
        )
    every = lengths(context)
    wanted = set(map(category_name, categories)) & set(map(length_name, every)) or every
    each = math.ceil(size / len(wanted)) if size else DEFAULT_DOCUMENTS
    questions = tuple(_question(seed, length, n) for length in every for n in range(each))
    return Suite(LONG, questions, generator=f"version {VERSION}, seed {seed}, context {context}")


def lengths(context: int) -> list[int]:
    """The shortest, the context, and the last few powers of two that are well below it."""
    powers = [2**n for n in range(context.bit_length()) if SHORTEST < 2**n <= 0.8 * context]
    return sorted({SHORTEST, *[*powers, context][-_LONGER_LENGTHS:]})


def _question(seed: int, length: int, index: int) -> Question:
    # Each document has facts of its own. Shared ones would make the lengths' results dependent.
    dice = Dice(f"long {seed} {length} {index}")
    people = dice.shuffled(NAMES)
    # Every length gets the same levels and depths in the same order, so that only length differs.
    made = {
        kind: make(dice, _LEVELS[(index + n) % 3], people[:6] if kind == "facts" else people[6:])
        for n, (kind, make) in enumerate(_TASKS.items())
    }
    hidden = [kind for kind, task in made.items() if task.facts]
    depths = {kind: _DEPTHS[(index + n) % len(_DEPTHS)] for n, kind in enumerate(hidden)}
    order = dice.shuffled(hidden)
    order.insert(dice.between(1, len(order)), "instruction")
    exchanges = [tasks.with_ending(made[kind]) for kind in order]
    first, *later = (exchange.asked for exchange in exchanges)

    before, after = f"{made['instruction'].rule}\n\n{_OPENING}\n\n", f"\n\n=== End\n\n{first}"
    room = length - _TEMPLATE_TOKENS - ANSWER_TOKENS * len(order)
    room -= sum(map(estimate_tokens, (before, after, *later)))
    facts = [x for kind in hidden for x in layout.placed(dice, made[kind].facts, depths[kind])]
    lookalikes = [task.lookalike for task in made.values() if task.lookalike]
    opening = before + layout.write(dice, facts, lookalikes, room) + after
    return Question(
        id=f"{length_name(length)}-{index + 1}",
        category=length_name(length),
        turns=(opening, *later),
        references=tuple(exchange.reference for exchange in exchanges),
        required_temperature=0.0,
        checks=tuple(exchange.check for exchange in exchanges),
        max_tokens=ANSWER_TOKENS,
        document=Document(
            length, estimate_tokens(opening), tuple(order), tuple(map(depths.get, order))
        ),
    )
