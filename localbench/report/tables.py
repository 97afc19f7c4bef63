"""Results as tables of text, before they are drawn for a terminal or as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Section:
    """Results that may be ranked together."""

    title: str
    tables: Sequence[Table]
    notes: Sequence[str]
