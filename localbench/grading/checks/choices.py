"""Finding the option, or the short text, that an answer gives as its result."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from localbench.grading.checks.passages import (
    BOLD,
    BULLET,
    CONCLUDING,
    FENCE,
    SO,
    claims,
    marked_answers,
    statements,
    without_premise,
    without_programs,
)
from localbench.suites.expressions import plain

_EXCLUDED_BEFORE = re.compile(
    r"(?:\b(?:not|than|nor|neither|unlike|after|before|apart from|behind|instead of|ahead of)"
    r"|n't(?: be)?)(?: (?:the|a|an|in|on|option))*\W*$",
    re.I,
)
_EXCLUDED_AFTER = re.compile(
    r"\W*(?:is|was|are|can|could|does)(?:n't|'t| ?not| wrong| incorrect)", re.I
)
_STATED = re.compile(r"(?:\b(?:is|are|was|be)|:)(?: (?:the|a|an|in|on|now|option))*\W*$", re.I)
_BETWEEN = re.compile(r"\W*(?:(?:or|and|maybe|perhaps|possibly)\W+(?:[a-z]+\W+){0,3})?", re.I)
_LEAD_IN = re.compile(
    r"(?<!\d):|:(?!\d)|=|\b(?:is|are|be|was|prints?|outputs?|returns?|becomes?|gives?)\b", re.I
)
_RESULT = re.compile(r"^(?:no|wait|actually)\b|\b(?:result|output|final|prints|returns)\b", re.I)


def phrase(text: str) -> str:
    """A pattern for these words in any case and spacing, but not inside longer words."""
    body = r"\s+".join(map(re.escape, text.split())) or re.escape(text)
    # Some models write an id with a non-breaking hyphen, or escape the hyphen for Markdown.
    body = body.replace(r"\-", r"\\?[-\u2010\u2011]")
    opens, closes = (x.isascii() and x.isalnum() for x in (text[0], text[-1]))
    start = r"(?<![^\W_])" * opens + r"(?<!\d[.,])" * text[0].isdigit()
    return start + f"(?i:{body})" + r"(?![^\W_])" * closes + r"(?![.,]\d)" * text[-1].isdigit()


def _unaccented(text: str) -> str:
    """Without Latin accents, and without Arabic's optional vowel marks and hamza on an alef."""
    marks = r"(?<=[A-Za-z])[\u0300-\u036f]+|(?<=\u0627)[\u064b-\u0655]+|[\u064b-\u0652]"
    return plain(re.sub(marks, "", unicodedata.normalize("NFD", text)))


def _option(text: str) -> str:
    if len(text) == 1 and text.isalpha():
        # Not the article in "A bird", nor the pronoun.
        word = r"(?! (?!is\b|or\b|and\b|because\b)[a-z])" * (text.upper() in "AI")
        return rf"(?<![\w'])(?:{text.upper()}{word}|{text.lower()}(?=\)|\W*$))(?![\w'])"
    return phrase(text) + r"(?! (?!it\b|he\b|she\b|they\b|because\b)\w)" * (text.lower() == "no")


def final_choice(answer: str, among: Sequence[str], *, cut_off: bool) -> list[str]:
    """The chosen option. There are several if the answer hedges, and none if it names none."""
    options = sorted(among, key=len, reverse=True)
    pattern = re.compile("|".join(f"({_option(_unaccented(option))})" for option in options))

    def chosen_in(sentence: str) -> list[str]:
        return list(dict.fromkeys(options[n - 1] for n in _chosen_groups(sentence, pattern)))

    declared, every = statements(_unaccented(answer))
    if found := next(filter(None, map(chosen_in, declared)), None):
        return found
    named = [(x, found) for x in every if not x.endswith("?") and (found := chosen_in(x))]
    if not named:
        return []
    concluding = [found for x, found in named if CONCLUDING.match(x)]
    if concluding and not cut_off:
        return concluding[0]
    # "B) ...", "Yes, ..." and a bare name are a direct choice. Several such lines are a list.
    bare = [found for x, found in named if _opens_with_option(x, pattern)]
    if len(listed := list(dict.fromkeys(x for found in bare for x in found))) > 1:
        return listed if _opens_with_option(named[0][0], pattern) else named[0][1]
    if bare or cut_off:
        return bare[0] if bare else []
    first, opening = named[-1]
    return opening if first is every[-1] and len(opening) == 1 else named[0][1]


def _opens_with_option(sentence: str, pattern: re.Pattern[str]) -> bool:
    found = pattern.match(sentence := sentence.lstrip("*_(\"'` "))
    return bool(found and not re.match(r" \w|'s", sentence[found.end() :]))


def _chosen_groups(sentence: str, pattern: re.Pattern[str]) -> list[int]:
    """The options that the sentence chooses, as the numbers of their groups in the pattern."""
    if pattern.search(shorter := without_premise(sentence)):
        sentence = shorter
    for narrower in (
        " or ".join(BOLD.findall(sentence)),
        SO.split(re.split(" because | since ", sentence)[0])[-1].rpartition("=")[2],
    ):
        if pattern.search(narrower):
            sentence = narrower
            break
    found = [
        x
        for x in pattern.finditer(sentence)
        if not _EXCLUDED_BEFORE.search(sentence[: x.start()][-40:])
        and not _EXCLUDED_AFTER.match(sentence, x.end())
    ]
    listed = any(
        _BETWEEN.fullmatch(sentence, one.end(), other.start()) and one.lastindex != other.lastindex
        for one, other in pairwise(found)
    )
    stated = [x for x in found if _STATED.search(sentence[: x.start()][-40:])]
    if not listed and found and _opens_with_option(sentence, pattern):
        found = found[:1]
    elif not listed and len(stated) == 1:
        found = stated
    return [x.lastindex or 0 for x in found]


def final_texts(answer: str, *, cut_off: bool) -> list[str]:
    """The passage in which the answer gives its result, cut in each of the plausible ways."""
    if declared := marked_answers(answer):
        return _leading_candidates(declared[0])
    if cut_off:
        return []
    text = plain(without_programs(answer).strip() or answer).strip()
    found, every = [text], claims(FENCE.sub("", text))
    concluding = [x for x in every if CONCLUDING.match(x)]
    if concluding and not concluding[-1].rstrip("*_").endswith(":"):
        return found + _sentence_candidates(concluding[-1])
    # What a program prints is set apart in a block, and a list has a line for each item.
    if blocks := FENCE.findall(text):
        found.append(blocks[-1][1])
    if len(parts := re.split(r":[*_]*[ \t]*\n", text)) > 1:
        found += _leading_candidates(parts[-1].strip())
    elif every and not _is_list(every[:2]) and not _is_list(every[-2:]):
        last = every[-1]
        closes = _RESULT.search(last) or BOLD.search(last) or _is_bare(last)
        found += _sentence_candidates(last if closes else every[0])
    return found


def _is_bare(line: str) -> bool:
    return len(line.split()) <= 3 and not line.endswith((".", "!", "?", ":"))


def _is_list(lines: Sequence[str]) -> bool:
    return len(lines) > 1 and all(map(_is_bare, lines))


def _leading_candidates(text: str) -> list[str]:
    """Candidates for the result at the start of a text: its first block, paragraph or line."""
    if block := FENCE.match(text):
        return [block[2]]
    paragraph = text.partition("\n\n")[0]
    every = claims(paragraph) or [""]
    if BULLET.match(text) or _is_list(every[:2]):
        return [paragraph]
    line = every[0] if " or " in every[0] else paragraph.partition("\n")[0]
    return [paragraph, line, *_sentence_candidates(every[0])]


def _sentence_candidates(sentence: str) -> list[str]:
    """Candidates for the result in a sentence: all of it, what follows "is", what is stressed."""
    if re.search(r"\b(?:or|not)\b", sentence):
        return [sentence]
    tails = [sentence[x.end() :] for x in _LEAD_IN.finditer(sentence)]
    stressed = re.findall(r"\*\*([^*]+)\*\*|`([^`]+)`|\"([^\"]+)\"", sentence)
    if re.search(r"[*`\"](?:,? and|[,;/]) [*`\"]", sentence):
        stressed = []
    return [sentence, *tails[-1:], *("".join(x) for x in stressed[-1:])]


def same_text(found: str, expected: Sequence[str]) -> bool:
    """Compares words, ignoring case, punctuation, articles and the "and" of a list."""
    return _words(BULLET.sub("", found)) == _words(plain(" , ".join(expected)))


def _words(text: str) -> list[str]:
    words = re.findall(r"(?<![\w)])-\d+(?:\.\d+)?|\d+\.\d+|\w+", _unaccented(text).casefold())
    return [x for x in words if x not in ("and", "the", "then")] or words or text.split()
