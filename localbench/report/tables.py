"""Results as tables of text, before they are drawn for a terminal or as Markdown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from localbench import wording


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # A table with a caption holds texts side by side, and not figures.
    caption: str | None = None

    def cells(self) -> list[list[str]]:
        """Only texts side by side keep their line breaks."""
        return [[wording.Lines(x) if self.caption else x for x in row] for row in self.rows]


@dataclass(frozen=True)
class Section:
    title: str
    tables: Sequence[Table]
    notes: Sequence[str]
    # The conclusion, which is printed above the tables.
    lead: Sequence[str] = ()


class WithCommand(wording.Lines):
    """Advice and a command, laid out for a terminal. Markdown shows the command as code."""

    advice: str
    command: str

    def __new__(cls, text: str, advice: str, command: str) -> Self:
        self = super().__new__(cls, text)
        self.advice, self.command = advice, command
        return self


def of_columns(columns: Mapping[str, Sequence[str]]) -> Table:
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def of_rows(rows: Sequence[Mapping[str, str]]) -> Table:
    """Each row maps the same headings to its cells."""
    return Table(list(rows[0]), [list(row.values()) for row in rows])


def printable(text: str) -> str:
    """Names and messages come from files and servers. Only `wording.Lines` may break a line."""
    if isinstance(text, wording.Lines):
        return "\n".join(wording.UNPRINTABLE.sub(" ", line) for line in text.split("\n"))
    return wording.escaped(text)
