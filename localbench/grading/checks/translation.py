"""Rewriting a text's numbers, and the words that mark or deny a result, in English."""

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any

import regex

from localbench.grading.checks.cue_words import CUE_WORDS

_UNSPACED = ("zh", "ja", "th")
_WITHOUT_SPACES = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー]"
_SCRIPT_CHANGE = regex.compile(
    rf"(?<={_WITHOUT_SPACES})(?=[0-9A-Za-z-])|(?<=[0-9A-Za-z])(?={_WITHOUT_SPACES})"
)
# Sentence marks and separators of other scripts. Arabic's own separators are never ambiguous.
_MARKS = str.maketrans(
    {"。": ". ", "।": ". ", "\u06d4": ". ", "、": ", ", "\uff0c": ", ", "،": ",", "\uff1a": ": "}
    | {"؟": "?", "\uff1f": "? ", "\uff01": "! ", "\u066b": ".", "\u066c": "", "٪": "%"}
    | {"\u2019": "'", "\u00ad": "", "№": " "}
)
_SPACED_GROUPS = regex.compile(r"(?<![\d.,])\d{1,3}(?:[ '\u00a0\u2009\u202f]\d{3})+(?!\d|/)")
_WITH_SEPARATORS = regex.compile(r"(?<![\d.,])\d++(?:[.,]\d++)++")
_GROUPED = {x: regex.compile(rf"[1-9]\d{{0,2}}(?:\{x}\d{{3}})+") for x in ".,"}
# CLDR's compact formats start at 10,000 in Chinese and Japanese.
_SMALL_SCALES = {"百": 100, "千": 1000, "백": 100, "萬": 10**4, "億": 10**8}
# These Chinese units open with the word for a thousand, which must not scale the number before.
_KILO_UNITS = {"千克": " kg ", "千米": " km ", "千瓦": " kW ", "千卡": " kcal "}
_MAX_DIGITS = 30
# Everyday names of a weekday, which count where its formal name is expected or is an option.
_OTHER_NAMES = {
    **{f"星期{x}": rf"(?<![\d一两每] ?)(?:周|礼拜){x}" for x in "一二三四五六"},
    "星期日": r"星期天|(?<![\d一两每] ?)(?:周|礼拜)[日天]",
    **{f"{x}曜日": f"{x}曜(?!日)" for x in "月火水木金土日"},
    # Alone, these are also ordinal numbers.
    **{
        f"{x}-feira": rf"\b{x}(?: feira|(?=[.* ]*$))"
        for x in ("segunda", "terça", "quarta", "quinta", "sexta")
    },
    "samstag": "Sonnabend",
    "गुरुवार": "गुरूवार|बृहस्पतिवार|वीरवार",
    "रविवार": "इतवार",
}


def in_english(text: str, language: str, keep: Sequence[str], *, number_words: bool) -> str:
    """The cue words that occur in `keep` are left as they are."""
    if number_words and language.partition("_")[0] == "zh":
        text = regex.sub(_any_of(_KILO_UNITS), lambda x: _KILO_UNITS[x[0]], text)
    text = _with_numerals(text, language)
    for name in keep:
        other = _OTHER_NAMES.get(name.lower())
        # A question may offer both names as options.
        if other and not regex.search(other, "\n".join(keep), regex.I | regex.M):
            text = regex.sub(other, name, text, flags=regex.I | regex.M)
    text = _with_number_words(text, language) if number_words else text
    return _with_cue_words(text, language.partition("_")[0], keep)


@cache
def _locale(language: str) -> Any:
    from babel import Locale, UnknownLocaleError

    with suppress(UnknownLocaleError, ValueError):
        return Locale.parse(language)
    return Locale("en")


def _with_numerals(text: str, language: str) -> str:
    text = unicodedata.normalize("NFC", text).translate(_MARKS)
    text = regex.sub(r"(?![0-9])\d", lambda x: str(int(x[0])), text.replace("\uff0e", "."))
    text = text.replace("{,}", ",").replace("\\,", " ")
    text = _SPACED_GROUPS.sub(lambda x: regex.sub(r"\D", "", x[0]), text)
    symbols = _locale(language).number_symbols["latn"]
    if symbols["decimal"] == ",":
        text = _WITH_SEPARATORS.sub(lambda x: _with_point(x[0], symbols["group"]), text)
    elif language.partition("_")[0] == "ar":
        # A comma often stands in for Arabic's own decimal mark, which looks like one.
        text = regex.sub(r"(?<![\d.,])(\d+),(\d\d?)(?!\d|[.,]\d)", r"\1.\2", text)
    return _SCRIPT_CHANGE.sub(" ", _with_scales(text, language))


def _with_point(numeral: str, group: str) -> str:
    """A numeral of a language with a decimal comma. One that only English allows stays."""
    whole, comma, decimals = numeral.partition(",")
    if not decimals.isdigit() and comma:
        return numeral
    if _GROUPED["."].fullmatch(whole) and (group == "." or comma or whole.count(".") > 1):
        whole = whole.replace(".", "")
    return f"{whole}.{decimals}" if comma and whole.isdigit() else whole + comma + decimals


@cache
def _scales(language: str) -> dict[str, int]:
    """The words and abbreviations for thousands, millions and so on."""
    found = dict(_SMALL_SCALES)
    for by_plural in _locale(language).compact_decimal_formats.values():
        for by_size in by_plural.values():
            for size, form in by_size.items():
                pattern = form.pattern.replace("'", "")
                word = pattern.lstrip("0")
                zeros, word = len(pattern) - len(word), word.strip()
                # One Latin letter is more often a unit.
                if zeros and (len(word) > 1 or regex.match(_WITHOUT_SPACES, word)):
                    found.setdefault(word.rstrip(".").lower(), int(size) // 10 ** (zeros - 1))
    return found


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(regex.escape, sorted(words, key=len, reverse=True)))


@cache
def _scaled(language: str) -> regex.Pattern[str]:
    scales = _scales(language)
    joined = [word for word in scales if regex.match(_WITHOUT_SPACES, word)]
    number = rf"(?P<part>(?:\d{{1,3}}(?:,\d{{3}}){{1,9}}|\d{{1,{_MAX_DIGITS}}})(?:\.\d{{1,9}})?)"
    # "1万2000" is one number, and "2 Millionen 300" may be two.
    run = rf"(?:{number} ?(?P<part>{_any_of(joined)}){{1,2}}(?: (?=[\d,]++(?:{_any_of(joined)})))?)"
    single = rf"{number}\s?(?P<part>{_any_of(scales)})\b(?:\.(?= \S))?"
    return regex.compile(rf"(?<![\d.])(?:{run}{{1,5}}{number}?|{single})", regex.I)


def _with_scales(text: str, language: str) -> str:
    scales = _scales(language)

    def value(found: regex.Match[str]) -> str:
        parts = [x.lower().replace(",", "") for x in found.captures("part")]
        if not all(x in scales or x[0].isdigit() for x in parts):
            return found[0]
        terms = [(Decimal(scales.get(x, x)), x in scales) for x in parts]
        return f"{_total(terms).normalize():f}"

    return _scaled(language).sub(value, text)


def _total(terms: Iterable[tuple[Decimal, bool]]) -> Decimal:
    """Adds up values. One that is a scale multiplies the smaller ones before it."""
    stack: list[Decimal] = []
    for value, is_scale in terms:
        below = Decimal(0)
        while is_scale and stack and (not below or stack[-1] < value):
            if stack[-1] > value and stack[-1] % value == 0 and stack[-1] >= 10 * value:
                break
            below += stack.pop()
        stack.append(value * (below or 1))
    return sum(stack, Decimal(0))


@cache
def _speller(language: str) -> Any:
    from unicode_rbnf import RbnfEngine

    known = RbnfEngine.get_supported_languages()
    name = next((x for x in (language, language.partition("_")[0]) if x in known), None)
    return name and RbnfEngine.for_language(name)


def _spellings(number: int, language: str) -> set[str]:
    """In every gender and case that CLDR has."""
    from unicode_rbnf.engine import RbnfError

    with suppress(RbnfError):
        forms = _speller(language).format_number(number).text_by_ruleset.values()
        return {x.replace("\u00ad", "").replace("\u200b", "").lower() for x in forms}
    return set()


@cache
def _number_words(language: str) -> tuple[dict[str, int], regex.Pattern[str]]:
    numbers = (*range(100), *range(100, 1001, 100))
    words = {word: n for n in numbers for word in _spellings(n, language)} | _scales(language)
    # "zweihundert" holds the word for a hundred, which alone is spelled "einhundert".
    for n in (100, 1000):
        for one in _spellings(1, language):
            words |= {x.removeprefix(one).strip(): n for x in _spellings(n, language) if x != one}
    edge = "" if language.partition("_")[0] in _UNSPACED else r"\b"
    word = "|".join(regex.sub(r"\\[ -]", "[ -]", x) for x in _any_of(words).split("|"))
    run = rf"{edge}(?>(?P<word>{word}))(?:[ -]?(?>(?P<word>{word}))){{0,12}}{edge}"
    return {_letters(x): n for x, n in words.items()}, regex.compile(run, regex.I)


def _letters(text: str) -> str:
    return regex.sub(r"[\s-]", "", text.lower())


def _with_number_words(text: str, language: str) -> str:
    if not _speller(language):
        return text
    values, pattern = _number_words(language)

    def in_english(found: regex.Match[str]) -> str:
        parts = [values.get(_letters(word), 0) for word in found.captures("word")]
        total = int(_total((Decimal(x), x >= 100 and str(x).strip("0") == "1") for x in parts))
        # The word for one is an article too.
        is_article = total == 1 and regex.match(r"\s*\w", text, pos=found.end())
        # Only what CLDR itself would write for that value is taken for it.
        if is_article or _letters(found[0]) not in map(_letters, _spellings(total, language)):
            return found[0]
        return f" {_speller('en').format_number(total).text} "

    return pattern.sub(in_english, text)


@cache
def _cue_words(language: str) -> tuple[dict[str, str], regex.Pattern[str]]:
    english = {x: word for word, own in CUE_WORDS[language].items() for x in own.split(", ")}

    def form(cue: str) -> str:
        text = regex.escape(cue)
        if language in _UNSPACED:
            return text
        if language == "ko":
            return rf"{text}(?=[은는]?\b)"
        # A lone letter may be an option or a variable.
        if len(cue) == 1 and (cue.isascii() or not cue.isalpha()):
            return rf"(?<=[^\s=+*/^-] )(?-i:{text})(?= [^\s=+*/^]| \*\*)"
        return rf"(?<![\w-]){text}" + r"(?![\w-])" * (cue[-1] not in "'.")

    cues = sorted(english, key=len, reverse=True)
    return english, regex.compile("|".join(map(form, cues)), regex.I)


def _with_cue_words(text: str, language: str, keep: Sequence[str]) -> str:
    if language in CUE_WORDS:
        english, pattern = _cue_words(language)
        kept = {x.lower() for own in keep for x in pattern.findall(f"x {own} x")}

        def translated(found: regex.Match[str]) -> str:
            if (cue := found[0].lower()) in kept or cue not in english:
                return found[0]
            word = english[cue].capitalize() if found[0][0].isupper() else english[cue]
            # In "No, no es posible", the denial is not about the word before the comma.
            if word == "is not" and found.string.endswith(", ", 0, found.start()):
                word = "it is not"
            return f"\0{word}\0" if word else ""

        text = pattern.sub(translated, text.replace("\0", ""))
        # An English word needs a space only where it touches another.
        text = regex.sub(r"(?<=[\w*\"'])\0+(?=[\w*\"'-])", " ", text).replace("\0", "")
    return regex.sub(r"(?<=\S) {2,}", " ", text).strip()
