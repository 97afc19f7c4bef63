"""A question's own criteria, in the forms that people write them."""

import re
from typing import Any

from localbench import wording
from localbench.errors import InputError

# Each criterion is one more call of the judge.
MOST = 30
_BULLET = re.compile(r"^(?:[-*\u2022\u2013]|\d{1,2}[.)])\s+")


def is_for_one_turn(value: Any) -> bool:
    """A text, or a list of texts, and not a list with an entry for each turn."""
    return not isinstance(value, list) or all(isinstance(item, str) for item in value)


def parse_criteria(value: Any, turns: int, where: str) -> tuple[tuple[str, ...], ...]:
    """`value` is a list with an entry for each turn, or a tuple that holds one turn's criteria."""
    if isinstance(value, tuple) and turns > 1:
        raise InputError(
            f"{where}: it is not clear which of the {turns} turns the criteria are for. Give a "
            "list of criteria for each turn, or use 'judge_criteria_1' and so on."
        )
    found = [_of_turn(entry, where) for entry in value or ()]
    if any(found[turns:]):
        raise InputError(
            f"{where}: there are criteria for more turns than the question has. Give one list "
            "for each turn, in order."
        )
    return tuple(found[:turns] + [()] * (turns - len(found))) if any(found) else ()


def _of_turn(entry: Any, where: str) -> tuple[str, ...]:
    """A bare text has a criterion on each line. In a list, each item is one."""
    items = entry.splitlines() if isinstance(entry, str) else [] if entry is None else entry
    if not isinstance(items, list) or not all(isinstance(x, str | None) for x in items):
        raise InputError(
            f"{where}: the criteria should be texts, and are {wording.one_line(entry, 60)}. Write "
            "each as a yes-or-no question, in quotes if it has a colon."
        )
    texts = (_BULLET.sub("", " ".join((item or "").split())) for item in items)
    if len(found := tuple(dict.fromkeys(filter(None, texts)))) > MOST:
        raise InputError(f"{where}: a turn has over {MOST} criteria. Keep those that matter most.")
    return found
