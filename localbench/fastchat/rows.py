"""The rows of FastChat's answer and judgment files, as loosely as real files write them.

What FastChat has no field for goes under the key `localbench`, which it ignores.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from localbench.errors import InputError
from localbench.files import read_text

FAILED = "$ERROR$"


def is_failure(text: str | None) -> bool:
    return text is None or text.strip() in ("ERROR", FAILED)


def _as_id(value: Any) -> Any:
    """Data frames write the id 81 as 81.0."""
    whole = isinstance(value, float) and value.is_integer()
    return (
        str(int(value) if whole else value).strip()
        if isinstance(value, int | float | str)
        else value
    )


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_text(value: Any) -> Any:
    """Arena-Hard's variant of the format wraps each turn."""
    return value.get("content") if isinstance(value, dict) and "content" in value else value


Id = Annotated[str, BeforeValidator(_as_id)]
_Texts = Annotated[
    list[Annotated[str | None, BeforeValidator(_as_text)]], BeforeValidator(_as_list)
]


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class TurnExtra(_Row):
    reasoning: str = ""
    cut_off: bool = False


class AnswerExtra(_Row):
    name: str | None = None
    max_tokens: int | None = None
    # For each choice, its turns that were answered.
    turns: list[list[TurnExtra]] | None = None


class JudgmentExtra(_Row):
    # The names of the models, which a file's name cannot always hold.
    names: list[str] = []
    judge_key: str | None = None
    mode: Literal["explain", "direct"] = "explain"
    caveat: str | None = None
    choice: int = 0
    # For each game: why it failed, the judge's reasoning, and its probabilities in direct mode.
    failures: list[str | None] = []
    reasoning: list[str] = []
    probabilities: list[dict[str, float]] = []


class Choice(_Row):
    turns: _Texts


class AnswerRow(_Row):
    question_id: Id
    model_id: str | None = None
    choices: list[Choice]
    tstamp: Any = None
    localbench: AnswerExtra = AnswerExtra()


class _JudgmentRow(_Row):
    question_id: Id
    # The judge's model, then the name of its prompt.
    judge: Annotated[list[str], BeforeValidator(_as_list)] = []
    turn: Annotated[int, Field(ge=1)] | None = None
    tstamp: Any = None
    localbench: JudgmentExtra = JudgmentExtra()

    @property
    def turn_number(self) -> int:
        return self.turn or (2 if any("multi-turn" in name for name in self.judge[1:]) else 1)


class SingleRow(_JudgmentRow):
    """Some forks grade every choice, and then these three are lists."""

    model: str
    score: Annotated[list[Any], BeforeValidator(_as_list)]
    judgment: _Texts = []
    user_prompt: _Texts = []


class PairRow(_JudgmentRow):
    model_1: str
    model_2: str
    g1_winner: str | None
    g2_winner: str | None
    g1_judgment: str | None = None
    g2_judgment: str | None = None
    g1_user_prompt: str | None = None
    g2_user_prompt: str | None = None


Row = AnswerRow | SingleRow | PairRow
_KINDS: dict[str, type[Row]] = {"choices": AnswerRow, "g1_winner": PairRow, "score": SingleRow}


@dataclass
class File:
    path: Path
    rows: list[Row] = field(default_factory=list)
    # The numbers of the lines that are no such row, as when a run was killed in mid-write.
    unreadable: list[int] = field(default_factory=list)


def read_file(path: Path) -> File:
    file = File(path)
    for number, data in _values(path):
        kind = next(
            (x for key, x in _KINDS.items() if isinstance(data, dict) and key in data), None
        )
        try:
            file.rows.append((kind or AnswerRow).model_validate(data))
        except ValidationError:
            file.unreadable.append(number)
    return file


def require_rows(file: File) -> File:
    if not file.rows:
        raise InputError(
            f"{file.path} holds no answers or judgments in FastChat's format. Give a file from "
            "model_answer or model_judgment, or their bench folder; questions go to --suite."
        )
    return file


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    text = read_text(path)
    try:
        whole = json.loads(text) if text.lstrip().startswith("[") else None
    except ValueError:
        whole = None
    if isinstance(whole, list):
        yield from enumerate(whole, start=1)
        return
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except ValueError:
                yield number, None
