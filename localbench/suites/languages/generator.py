"""The suite for a seed. A question depends on its id alone, whatever the size and the languages."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from localbench.errors import InputError
from localbench.language import code_of
from localbench.suites.fresh.parts import Dice, Level
from localbench.suites.languages.families import FAMILIES
from localbench.suites.languages.phrasebook import Phrasebook, read_phrasebook
from localbench.suites.suite import Question, Suite, category_name

# Raise it with any change to what a seed gives, so that old and new results are kept apart.
VERSION = 2
CODES = ("en", "ar", "de", "es", "fr", "hi", "ja", "ko", "pt", "ru", "zh")

_LEVELS: tuple[Level, ...] = (1, 2, 3)
_FEWEST_BY_DEFAULT = 100


def generate(
    folder: Path,
    seed: int,
    size: int | None = None,
    categories: Sequence[str] = (),
    languages: Sequence[str] = (),
) -> Suite:
    """Makes enough in each language that `size` questions can be chosen from the categories."""
    named = set(map(_code, languages))
    codes = [code for code in CODES if code in named or not named]
    wanted = len({category_name(name) for name in categories} & set(codes) or codes)
    # By default, each language has every family at every level equally often.
    cycle = len(FAMILIES) * len(_LEVELS)
    each = (
        math.ceil(size / wanted) if size else cycle * math.ceil(_FEWEST_BY_DEFAULT / wanted / cycle)
    )
    books = [read_phrasebook(folder, code) for code in codes]
    questions = tuple(_question(seed, book, n) for book in books for n in range(each))
    # The store keeps one list of questions for a key, so the key must name the languages.
    chosen = f", in {' '.join(codes)}" * (len(codes) < len(CODES))
    return Suite("languages", questions, generator=f"version {VERSION}, seed {seed}{chosen}")


def _code(written: str) -> str:
    if (code := code_of(written)) is None or code not in CODES:
        raise InputError(
            f"The suite languages has no language '{written}'. Choose from {', '.join(CODES)}."
        )
    return code


def _question(seed: int, book: Phrasebook, index: int) -> Question:
    rounds, position = divmod(index, len(FAMILIES))
    family = FAMILIES[position]
    level = _LEVELS[(rounds + position) % len(_LEVELS)]
    # Both kinds of digits are in use, so the first two levels have the Western ones.
    book = book if level == 3 else replace(book, own_digits="")
    # Each language draws its own values. Translations of one problem would pass or fail together,
    # and the intervals would count them as independent.
    exchanges = family(book, Dice(f"languages {seed} {book.code} {index}"), level)
    return Question(
        id=f"{book.code}-{index + 1}-{family.__name__.replace('_', '-')}-level{level}",
        category=book.code,
        turns=tuple(exchange.asked for exchange in exchanges),
        references=tuple(exchange.reference for exchange in exchanges),
        required_temperature=0.0,
        checks=tuple(exchange.check for exchange in exchanges),
        language=book.code,
    )
