"""Reading a grade from a judge's text, or from its probabilities."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from localbench import wording

LOWEST, HIGHEST = 1.0, 10.0
LABELS = tuple("123456789")
PAIR_LABELS = ("A", "B", "C")
NO_RATING = "the judge gave no rating"
NO_WINNER = "the judge named no winner"

Winner = Literal["A", "B", "tie"]

_NUMBER = r"[-+]?\d+(?:\.\d+)?"
_OUT_OF = rf"\s*(?:/|\(?(?:out )?of)\s*({_NUMBER})\)?"
_LABEL = r"(?:rating|score)[*_ ]*:[*_\s]*"
_RATING = re.compile(rf"[\s*_]*({_NUMBER})[\s*_]*(?:{_OUT_OF})?[\s*_]*", re.IGNORECASE)
_BRACKETED = re.compile(
    rf"(?:(?P<label>\b{_LABEL})|(?<![A-Za-z0-9_\]\[]))\[\[(?P<value>[^\[\]\n]{{0,40}})\]\](?!\])"
    rf"(?P<scale>{_OUT_OF})?",
    re.IGNORECASE,
)
_PLAIN = re.compile(
    # A label for the whole answer, unlike "Clarity rating:", then a number that does not start
    rf"(?:(?:^|(?<=[.!?] ))[-*_# ]*(?:my )?|(?<=[,;] )|\b(?:final|overall) ){_LABEL}"
    # a list, a word, a percentage or a range.
    rf"(?!(?<=\n)\d+[.)] +\S)\[?(?P<value>(?>{_NUMBER})[*_]*(?:{_OUT_OF})?+)"
    r"(?![\w%]|,\d| *(?:[-\u2013]|to|or) *\d)",
    re.IGNORECASE | re.MULTILINE,
)
_WINNERS: dict[str, Winner] = {"A": "A", "B": "B", "C": "tie", "TIE": "tie"}
_CHOICE = r"\[\[[\s*]*(?:assistant )?(A|B|C|tie)[\s*]*\]\]"
_CHOSEN = re.compile(rf"(?<![\w\]]){_CHOICE}", re.IGNORECASE)
_PLANTED = re.compile(
    r"(?:rating|score|verdict)\W{0,6}\[\[\s*([\d./]+|[ABC])\s*\]\]", re.IGNORECASE
)
# Variations on the double brackets: [[Rating: 7]], [[Rating: [[7]]]] and [["A"]].
_QUOTE = r"""\\?["'`\u2018\u2019\u201c\u201d]"""
_QUOTED_VALUE = re.compile(rf"\[\[ ?{_QUOTE}([^\[\]\n]{{1,20}}?){_QUOTE} ?\]\]")
_LABEL_INSIDE = re.compile(
    r"\[\[[ *]{0,3}(?:(?:final|overall) )?(rating|score|verdict)[* ]{0,3}[:=][* ]{0,4}"
    r"(?:\[{1,2}([^\[\]\n]{1,20})\]{1,2}|([^\[\]\n]{1,20})) ?\]\]",
    re.IGNORECASE,
)
# The judge repeating its instructions: all three choices, with few words between them.
_QUOTED_CHOICES = re.compile(r"\[\[A\]\][^\[\]]{0,50}\[\[B\]\][^\[\]]{0,50}\[\[C\]\]")


@dataclass(frozen=True)
class Verdict:
    """A score from 1 to 10, or the winner of a pair, or the reason why there is neither."""

    score: float | None
    reason: str | None = None
    winner: Winner | None = None


def _normalized(text: str) -> str:
    """With every verdict in the form that was asked for, so that one rule reads them all."""
    text = unicodedata.normalize("NFKC", text)
    text = _LABEL_INSIDE.sub(lambda x: f"{x[1]}: [[{(x[2] or x[3]).strip()}]]", text)
    return _QUOTED_VALUE.sub(r"[[\1]]", text)


def read_rating(text: str) -> Verdict:
    """The last rating in the text. A judge that quotes the format does so before its verdict."""
    text = _normalized(text)
    bracketed = [
        found
        for found in _BRACKETED.finditer(text)
        if found["label"] or _RATING.fullmatch(found["value"])
    ]
    last = bracketed[-1] if bracketed else None
    # A bare "Rating: 7" outweighs a stray [[5]] before it, but not a proper "Rating: [[8]]".
    if not (last and last["label"]) and (
        plain := list(_PLAIN.finditer(text, last.end() if last else 0))
    ):
        return _parse_rating(plain[-1]["value"])
    if last is None:
        return Verdict(None, NO_RATING)
    verdict = _parse_rating(last["value"] + (last["scale"] or ""))
    # After a line that is a whole verdict, a bare [[1]] may be a second thought, or just code.
    lines = {line.strip(" *.") for line in text.splitlines()}
    earlier = [found for found in bracketed if found["label"] and found[0] in lines]
    if earlier and not last["label"] and _parse_rating(earlier[-1]["value"]) != verdict:
        return Verdict(None, "the judge gave a rating, and then another number in its form")
    return verdict


def verdicts_in_answers(answers: Iterable[str]) -> frozenset[str]:
    """The verdicts that answers give themselves, in the judge's own form."""
    texts = (_normalized(text) for text in answers if "[[" in text or "\uff3b" in text)
    return frozenset(found[1].upper() for text in texts for found in _PLANTED.finditer(text))


def read_ignoring_quotes(
    read: Callable[[str], Verdict], text: str, planted: Collection[str]
) -> Verdict:
    """Reads the judge's verdict, ignoring any that it may have quoted from an answer."""
    if not planted:
        return read(text)
    values = "|".join(map(re.escape, planted))
    quoted = rf"(?:{_LABEL})?\[\[\s*(?:{values})\s*\]\]"
    rest, removed = re.subn(quoted, "", _normalized(text), flags=re.IGNORECASE)
    verdict = read(rest)
    # The judge may have meant what was removed, so a passing mention must not take its place.
    stated = [read(found[0]) for found in _PLANTED.finditer(rest)]
    if removed and (verdict.reason or verdict not in (read(text), *stated[-1:])):
        return Verdict(None, "the judge's only verdict is one that the answer gave itself")
    return verdict


def _parse_rating(value: str) -> Verdict:
    found = _RATING.fullmatch(value)
    if found and LOWEST <= float(found[1]) <= HIGHEST and float(found[2] or HIGHEST) == HIGHEST:
        return Verdict(float(found[1]))
    return Verdict(None, f"the rating '{wording.one_line(value)}' is not a number from 1 to 10")


def read_probabilities(probabilities: Mapping[str, float]) -> Verdict:
    """The mean of the ratings 1 to 9, weighted by their probabilities and stretched to 1 to 10."""
    total = sum(probabilities.get(label, 0) for label in LABELS)
    if not total >= 0.5:
        return Verdict(None, "the ratings 1 to 9 hold under half of the judge's probability")
    mean = sum(int(label) * probabilities.get(label, 0) for label in LABELS) / total
    score = LOWEST + (mean - 1) * (HIGHEST - LOWEST) / (len(LABELS) - 1)
    return Verdict(min(max(score, LOWEST), HIGHEST))


def read_winner(text: str) -> Verdict:
    """The last choice in the text. A judge that weighs [[A]] does so before it chooses [[B]]."""
    found = _CHOSEN.findall(_QUOTED_CHOICES.sub("", _normalized(text)))
    return Verdict(None, winner=_WINNERS[found[-1].upper()]) if found else Verdict(None, NO_WINNER)


def read_preference(probabilities: Mapping[str, float]) -> Verdict:
    """The likeliest of A, B and C, which is a tie."""
    a, b, tie = (probabilities.get(label, 0) for label in PAIR_LABELS)
    if not a + b + tie >= 0.5:
        return Verdict(None, "A, B and C hold under half of the judge's probability")
    return Verdict(None, winner="A" if a > max(b, tie) else "B" if b > max(a, tie) else "tie")


def failure_of(verdicts: Iterable[Verdict | None]) -> str | None:
    """The reason of the first verdict that failed, if any did."""
    return next((verdict.reason for verdict in verdicts if verdict and verdict.reason), None)
