"""Questions in a spreadsheet, where a cell may hold a list in JSON, Python or NumPy notation."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from localbench import wording
from localbench.errors import InputError
from localbench.reading.cells import parse_cell
from localbench.reading.records import ParseError, Record, as_list, parse_file
from localbench.reading.sheets import parse_sheet
from localbench.reading.yaml_files import parse_yaml
from localbench.suites.fields import ALTERNATIVES, ANSWER, TEXTS, field_of, score_header
from localbench.suites.messages import parse_messages

_LIST = re.compile(r"""\[\s*(?:['"]|\{\s*['"]).*\]|\[\]""", re.S)
# NumPy prints no commas between items, so this is no list that a model was meant to write.
_NUMPY_TEXTS = re.compile(r"""\[(?:'(?:[^'\\]|\\.)*+'\s*+|"(?:[^"\\]|\\.)*+"\s*+)++\](?<!"\])""")
_MESSAGES = re.compile(r"""\[\s*'?\{(?=.*['"]role['"]:\s*['"](?:user|assistant)['"])""", re.S)
_WHOLE_NUMBER = re.compile(r"(0|[1-9][0-9]{0,17})(?:[.,]0+)?")


def read_question_sheet(path: Path, *, exact: bool = False) -> list[Record]:
    """`exact` keeps the spaces around the texts of a conversation."""
    rows = parse_file(path, lambda text: _parse_rows(text, TEXTS if exact else ()))
    if rows is None:
        raise InputError(
            f"{path} has no header that names the questions' column. Add a first row with "
            "'prompt', 'instruction' or 'messages' above it, or 'turn_1' and 'turn_2' above a "
            "conversation's."
        )
    return rows


def _parse_rows(text: str, exact: Collection[str]) -> list[Record] | None:
    rows = parse_sheet(text, score_header, exact)
    for row in rows or ():
        try:
            _parse_cells(row)
        except ParseError as error:
            raise ParseError(row.line, str(error)) from None
    return rows


def _parse_cells(row: Record) -> None:
    # A reference such as ["a", "b"] is a list of references only if the turns are a list too.
    listed = any(field_of(x) == ("turns", None) and _LIST.fullmatch(row[x].strip()) for x in row)
    by_turn = listed and not any(_MESSAGES.match(cell) for cell in row.values())
    for key, written in row.items():
        cell = written.strip()
        field, number = field_of(key)
        if field == "id" and (whole := _WHOLE_NUMBER.fullmatch(cell)):
            row[key] = int(whole[1])
        elif field == "checks":
            row[key] = _parse_checks(cell)
        elif field == "criteria" and cell.startswith("[") and cell.endswith("]"):
            row[key] = _parse_criteria(key, cell)
        elif field in ("turns", "reference") and number is None and listed:
            is_list = cell.startswith("[") and cell.endswith("]")
            row[key] = _parse_list(key, cell) if is_list else written
        elif key in ANSWER and _LIST.fullmatch(cell):
            is_list = _MESSAGES.match(cell) or (
                key in ALTERNATIVES and _NUMPY_TEXTS.fullmatch(cell)
            )
            row[key] = (parse_messages(cell) or cell) if by_turn or is_list else written


def _parse_checks(cell: str) -> Any:
    """YAML would take the `None` and `array(...)` of a data frame's cell for text."""
    if re.match(r"""\[(?:None\s*)*(?:\{'|'\{|None)|\{'""", cell) and (found := parse_cell(cell)):
        return [parse_cell(x) if isinstance(x, str) else x for x in as_list(found)]
    return next(iter(parse_yaml(cell)), None)


def _parse_criteria(key: str, cell: str) -> Any:
    if (found := parse_cell(cell)) is None:
        raise _not_a_list(key, cell, "put each criterion on a line of its own")
    return found


def _parse_list(key: str, cell: str) -> Any:
    if (found := parse_messages(cell)) is None:
        raise _not_a_list(key, cell, "give each turn a column: turn_1, turn_2")
    return found


def _not_a_list(key: str, cell: str, otherwise: str) -> ParseError:
    return ParseError(
        1,
        f"'{key}' starts like a list and is not one: {wording.one_line(cell, 60)}. Write it "
        f"as JSON, or {otherwise}.",
    )
