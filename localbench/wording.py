"""Formatting numbers, lists and other programs' output for messages."""

import math
import re
from collections.abc import Iterable, Sequence

# Control codes, marks that reorder or break the text around them, and halves of characters.
UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


class Lines(str):
    """Text whose line breaks are meant. Any other is printed on one line, so it can forge none."""

    __slots__ = ()


def lines(parts: Iterable[str]) -> Lines:
    return Lines("\n".join(x if isinstance(x, Lines) else escaped(x) for x in parts))


def escaped(text: str) -> str:
    """With each unprintable character spelled as Python spells it."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(byte_count: float) -> str:
    return f"{byte_count / 1e9:.1f} GB" if byte_count >= 1e9 else f"{byte_count / 1e6:.0f} MB"


def dollars(amount: float) -> str:
    """Two significant digits at least, so that a small cost does not read as none."""
    digits = max(2, 1 - math.floor(math.log10(amount))) if amount > 0 else 2
    return f"${amount:,.{digits}f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def one_line(text: object, limit: int = 400) -> str:
    """Another program's message, shortened to fit inside one of ours."""
    line = " ".join(str(text).split()).rstrip(".")
    return line if len(line) <= limit else line[:limit] + "..."


def last_line(output: object) -> str:
    """The last line, where a traceback or a tool usually gives the error."""
    return one_line(str(output).strip().rpartition("\n")[2])


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def some(parts: Sequence[str], most: int) -> str:
    """The first few parts, and the number of the others."""
    others = [f"{len(parts) - most} more"] if len(parts) > most else []
    return listed([*parts[:most], *others])
