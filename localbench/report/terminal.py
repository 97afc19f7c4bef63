"""Results for a terminal."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from localbench.report.tables import Section, Table, printable

_LABEL_WIDTH, _CELL_WIDTH = 24, 26


def models_across(width: int) -> int:
    return max(1, (width - _LABEL_WIDTH) // _CELL_WIDTH)


def draw(parts: Sequence[Section]) -> Iterator[RenderableType]:
    for index, section in enumerate(parts):
        yield Text("\n" * bool(index) + printable(section.title), style="bold")
        yield from (Text(printable(sentence)) for sentence in section.lead)
        for table in section.tables:
            yield ""
            if table.caption:
                yield Text(printable(table.caption), style="italic")
            yield _drawn(table)
        if section.notes and section.tables:
            yield ""
        for note in section.notes:
            yield Text(printable(note))


def _drawn(table: Table) -> RichTable:
    if table.caption:
        drawn = RichTable(box=box.SQUARE, show_lines=True, expand=True)
    else:
        drawn = RichTable(
            box=box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
            collapse_padding=len(table.header) > 7,
        )
    for column, heading in enumerate(table.header):
        drawn.add_column(
            Text(printable(heading)),
            justify="right" if column and not table.caption else "left",
            overflow="fold",
            ratio=1 if table.caption else None,
        )
    for row in table.cells():
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    return drawn
