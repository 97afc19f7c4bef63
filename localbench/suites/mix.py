"""The suite `mix`: conversations of every kind, drawn from the other built-in suites.

A question's category is its kind. The order depends on the seed and the kinds alone, so a larger
suite only adds questions, and its start has the kinds in the proportions of the whole.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path

from localbench.errors import InputError, suggest
from localbench.suite_names import CHAT, CODE, KINDS, LANGUAGES, LONG, MIX, TOOLS
from localbench.suites.document import SHORTEST, length_name
from localbench.suites.fresh import generator as fresh
from localbench.suites.fresh.parts import Dice
from localbench.suites.fresh.vocabulary import NAMES
from localbench.suites.languages import generator as languages
from localbench.suites.long import generator as long
from localbench.suites.long import layout
from localbench.suites.suite import Question, Suite, category_name
from localbench.suites.tools import generator as tools

# Raise the first term with any change to what a seed gives. The sources' own changes count too.
VERSION = 1 + sum(x.VERSION - 1 for x in (fresh, languages, long, tools))
DEFAULT_SIZE = 80
# Of 80. At 8,192 tokens, the six documents take as long to read as all the others.
_SHARES = {CHAT: 30, CODE: 12, TOOLS: 16, LANGUAGES: 16, LONG: 6}
_CODING = "coding"


def generate(
    core: Suite,
    phrases: Path,
    seed: int,
    size: int | None,
    categories: Sequence[str],
    context: int,
    without: Sequence[str] = (),
) -> Suite:
    """Makes enough that `size` questions can be chosen from the kinds in `categories`."""
    kinds = [x for x in KINDS if x not in without and (x != LONG or context >= SHORTEST)]
    wanted = [category_name(name) for name in categories] or kinds
    if unknown := next((x for x in wanted if x not in kinds), None):
        raise InputError(f"{MIX} has no category '{unknown}'. {suggest(unknown, kinds)}")
    order: list[str] = []
    endless, missing = _in_proportion(kinds), size or DEFAULT_SIZE
    while missing:
        order.append(next(endless))
        missing -= order[-1] in wanted
    sources: dict[str, Callable[[int], Sequence[Question]]] = {
        CHAT: lambda n: _chat(core, seed, n),
        CODE: lambda n: _code(core, seed, n),
        TOOLS: lambda n: tools.generate(seed, n).select(),
        LANGUAGES: lambda n: _translated(phrases, seed, n),
        LONG: lambda n: _documents(seed, n, context),
    }
    drawn = {kind: iter(sources[kind](count)) for kind, count in Counter(order).items()}
    questions = tuple(_tagged(next(drawn[kind]), kind) for kind in order)
    label = f"version {VERSION}, seed {seed}" + f", context {context}" * (LONG in kinds)
    if absent := [x for x in KINDS if x not in kinds]:
        label += f", without {' or '.join(absent)}"
    return Suite(MIX, questions, generator=label)


def _in_proportion(kinds: Sequence[str]) -> Iterator[str]:
    """One of each, and from then on by the Sainte-Laguë method."""
    yield from kinds
    taken = dict.fromkeys(kinds, 1)
    while True:
        kind = min(kinds, key=lambda x: (taken[x] + 0.5) / _SHARES[x])
        taken[kind] += 1
        yield kind


def _tagged(question: Question, kind: str) -> Question:
    """The temperature is fixed first, because it may follow from the category."""
    identifier = str(question.id) if kind in (CHAT, CODE) else f"{kind}-{question.id}"
    return replace(
        question, id=identifier, category=kind, required_temperature=question.temperature
    )


def _first_turn(question: Question) -> Question:
    """A second turn costs as much as another conversation, and adds less evidence."""
    turns, references, checks = question.turns, question.references, question.checks
    return replace(question, turns=turns[:1], references=references[:1], checks=checks[:1])


def _chat(core: Suite, seed: int, count: int) -> list[Question]:
    shuffled = Dice(f"mix {seed} chat").shuffled(core.questions)
    written = Suite(MIX, tuple(x for x in shuffled if x.category != _CODING)).select()
    return [*map(_first_turn, written), *_generated(seed, "instructions", count - len(written))]


def _code(core: Suite, seed: int, count: int) -> list[Question]:
    written = Dice(f"mix {seed} code").shuffled(core.select([_CODING]))
    return [*map(_first_turn, written), *_generated(seed, _CODING, count - len(written))]


def _generated(seed: int, category: str, count: int) -> list[Question]:
    """For when the written questions run out."""
    return fresh.generate(seed, count, [category]).select([category]) if count > 0 else []


def _translated(phrases: Path, seed: int, count: int) -> list[Question]:
    """The languages in turn. Each starts at another family, so that a few questions cover both."""
    codes = Dice(f"mix {seed} languages").shuffled([x for x in languages.CODES if x != "en"])
    suite = languages.generate(phrases, seed, count + len(codes) ** 2, (), codes)
    rows = zip(*(suite.select([code])[n:] for n, code in enumerate(codes)), strict=False)
    return list(chain.from_iterable(rows))


def _documents(seed: int, count: int, context: int) -> list[Question]:
    """Each fills the context and has one question, so that every engine reads it only once."""
    name = length_name(context)
    found = long.generate(seed, count, [name], context).select([name])
    return list(map(_first_turn, found))


@lru_cache(maxsize=64)
def overlong(question: Question) -> str:
    """Its document with more files after it, so that any tokenizer fills the context with them.

    The question itself must fit every tokenizer, which leaves up to a third of the context empty.
    """
    assert question.document
    dice, room = Dice(f"mix {question.turns[0]}"), question.document.length * 3 // 4
    return f"{question.turns[0]}\n\n{layout.write(dice, [], [_remark], room)}"


def _remark(dice: Dice) -> str:
    return f"Checked by {dice.pick(NAMES)}."
