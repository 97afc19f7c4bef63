"""A question's fields, under the names that data sets and spreadsheets give them."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from localbench import limits
from localbench.errors import InputError
from localbench.reading.records import as_list, is_given, normalize_key
from localbench.suites.criteria import is_for_one_turn

# Where a row has several names for its id, the first of these counts.
_NAMES = {
    "id": ("question_id", "id", "uid", "prompt_id"),
    "turns": ("turns", "prompt", "question", "messages"),
    "category": ("category",),
    "reference": ("reference", "references", "reference_answer", "ref_answer"),
    "required_temperature": ("required_temperature", "temperature"),
    "checks": ("checks",),
    # Many files have a column `criteria` of their own, which is ignored like any other.
    "criteria": ("judge_criteria",),
}
TURNS, REFERENCE = _NAMES["turns"], _NAMES["reference"]
TEMPERATURE = _NAMES["required_temperature"]
LANGUAGE = ("language", "lang", "locale")
# The names in training data. Where a row has several of one kind, the first counts.
CONVERSATIONS = ("conversations", "conversation", "history")
# These ask the question in a row that has none of `TURNS`.
ASKING = ("conversations", "conversation", "instruction", "query", "problem", "input", "history")
ANSWER = (
    *("completion", "answer", "expected", "output", "response"),
    *("expected_answer", "expected_output", "answers", "ideal", "target"),
)
# A list under these names holds answers that are each right.
ALTERNATIVES = ("answer", "answers", "ideal")
OPTION_KEY = ("answer_key", "answer_index", "label")
SYSTEM = ("system", "system_prompt", "system_message")
CONTEXT = ("context", "passage", "input")
_OF_SHAPES = {*ASKING, *ANSWER, *SYSTEM, *CONTEXT}
TEXTS = {*_OF_SHAPES, *TURNS, *REFERENCE}
_FIELDS = {name: field for field, names in _NAMES.items() for name in names}
_BY_TURN = ("turns", "reference", "checks", "criteria")
_STEMS = {name: x for name, x in _FIELDS.items() if x in _BY_TURN and name != "messages"} | {
    "turn": "turns",
    "check": "checks",
}
_NUMBERED = re.compile(r"([a-z_]*[a-z])[_./\[]?(\d{1,4})\]?")
_IN_WORDS = {
    **dict.fromkeys(("follow_up", "followup", "follow_up_question"), "turn_2"),
    **{
        f"{ordinal}_{stem}": f"{stem}_{number}"
        for number, ordinal in enumerate(("first", "second", "third"), start=1)
        for stem in _STEMS
    },
}
_SPELL_CHECKED = ("category", "reference", "required_temperature", "checks")


@lru_cache(maxsize=1024)
def field_of(key: str) -> tuple[str | None, int | None]:
    """The field that a key names, and the number in one such as `turn_2`."""
    numbered = _NUMBERED.fullmatch(_IN_WORDS.get(key, key))
    if numbered and numbered[1] in _STEMS:
        return _STEMS[numbered[1]], int(numbered[2])
    return _FIELDS.get(key), None


def score_header(cells: Sequence[str]) -> int:
    """Higher with each cell that names a field, and 0 if none names what is asked."""
    keys = [normalize_key(cell[:100]) for cell in cells[:1000]]
    named = sum(bool(field_of(key)[0]) or key in _OF_SHAPES for key in keys)
    if any(field_of(key)[0] == "turns" for key in keys):
        return 2 * named + 1
    # A lone `text` makes a header too, so that its rows get the remedy for that.
    return 2 * named if set(keys) & set(ASKING) else int("text" in keys)


def plain_fields(data: Mapping[str, Any], where: str, used: set[str]) -> dict[str, Any]:
    """The id, category and temperature, where given. Adds the keys that it reads to `used`."""
    for key in data:
        if meant := _misspelled_field(key):
            raise InputError(f"{where}: unknown key '{key}'. Did you mean '{meant}'?")
    found = {x: _one_of(x, data, where, used) for x in ("category", "required_temperature")}
    if name := next((x for x in _NAMES["id"] if is_given(data.get(x))), None):
        found["id"] = data[name]
        used.add(name)
    return {field: value for field, value in found.items() if value is not None}


def by_turn(data: Mapping[str, Any], turns: int, where: str, used: set[str]) -> dict[str, Any]:
    """The references, checks and criteria, where given."""
    found = {
        field: with_numbered(_one_of(field, data, where, used), field, data, length, where, used)
        for field, length in (("reference", 0), ("checks", turns))
    }
    found["criteria"] = _criteria(data, turns, where, used)
    return {field: value for field, value in found.items() if value is not None}


def _criteria(data: Mapping[str, Any], turns: int, where: str, used: set[str]) -> Any:
    """A list with an entry for each turn, or a tuple of one entry that names no turn."""
    value = _one_of("criteria", data, where, used)
    is_bare = value is not None and is_for_one_turn(value)
    if is_bare and not any(of == "criteria" and n is not None for of, n in map(field_of, data)):
        return (value,)
    return with_numbered([value] if is_bare else value, "criteria", data, turns, where, used)


def _one_of(field: str, data: Mapping[str, Any], where: str, used: set[str]) -> Any:
    names = [name for name in _NAMES[field] if is_given(data.get(name))]
    if any(data[name] != data[names[0]] for name in names):
        raise InputError(f"{where}: '{names[0]}' and '{names[-1]}' differ. Remove one.")
    used.update(names)
    return data[names[0]] if names else None


def with_numbered(
    value: Any, field: str, data: Mapping[str, Any], turns: int, where: str, used: set[str]
) -> Any:
    """Gathers `turn_1`, `turn_2` and so on into a list. A key with no number comes first."""
    keys = [(*field_of(key), key) for key in data]
    numbered = [(number, key) for of, number, key in keys if of == field and number is not None]
    if not numbered:
        return value
    first = min(1, *(number for number, _ in numbered))
    values = {} if value is None else dict(enumerate(as_list(value)))
    for number, key in numbered:
        if data[key] in (None, ""):
            continue
        if number - first in values:
            raise InputError(f"{where}: '{key}' is for a turn that has its {field}. Remove one.")
        if number > limits.TURNS:
            raise InputError(f"{where}: '{key}' is past turn {limits.TURNS}. Rename or remove it.")
        values[number - first] = data[key]
        used.add(key)
    # A row has no cell for a turn without a check, and `checks` has an entry for each.
    length = max(max(values) + 1, turns) if values else 0
    return [values.get(index) for index in range(length)] or None


@lru_cache(maxsize=1024)
def _misspelled_field(key: str) -> str | None:
    """The field that the key misspells, if any."""
    if field_of(key)[0] or key in ("subcategory", "sub_category") or len(key) > 40:
        return None
    if numbered := _NUMBERED.fullmatch(key):
        near = get_close_matches(numbered[1], _STEMS, n=1, cutoff=0.75)
        return f"{near[0]}_{numbered[2]}" if near and len(numbered[1]) <= len(near[0]) + 1 else None
    return next(iter(get_close_matches(key, _SPELL_CHECKED, n=1, cutoff=0.85)), None)
