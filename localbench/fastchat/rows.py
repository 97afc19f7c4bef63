"""The rows of FastChat's answer and judgment files, with the variations that real files have.

What FastChat has no field for goes under the key `localbench`, which it ignores.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from localbench.errors import InputError
from localbench.judge_modes import JudgeMode
from localbench.reading.json_files import parse_values_or_errors
from localbench.reading.records import as_id, as_list, keyword, normalize_keys, parse_file

FAILED = "$ERROR$"


def is_failure(text: str | None) -> bool:
    return text is None or text.strip() in ("ERROR", FAILED)


def _id_as_text(value: Any) -> Any:
    return str(as_id(value)) if isinstance(value, int | float | str) else value


def _as_text(value: Any) -> Any:
    """Arena-Hard's variants of the format wrap each turn."""
    for key in ("content", "answer"):
        value = value[key] if isinstance(value, dict) and key in value else value
    # A server that cuts an answer inside a character leaves a lone surrogate.
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


Id = Annotated[str, BeforeValidator(_id_as_text)]
_Name = Annotated[str, StringConstraints(strip_whitespace=True)]
_Winner = Annotated[str | None, BeforeValidator(keyword)]
_Text = Annotated[str | None, BeforeValidator(_as_text)]
_Texts = Annotated[list[_Text], BeforeValidator(as_list)]


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, data: Any) -> Any:
        return normalize_keys(data, "a row")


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
    mode: JudgeMode = "explain"
    caveat: str | None = None
    choice: int = 0
    # In place of the row's score, from a reward model.
    reward: float | None = Field(default=None, allow_inf_nan=False)
    # For each game: why it failed, the judge's reasoning, and its probabilities in direct mode.
    failures: list[str | None] = []
    reasoning: list[str] = []
    probabilities: list[dict[str, float]] = []


class Choice(_Row):
    turns: _Texts


class AnswerRow(_Row):
    question_id: Id = Field(validation_alias=AliasChoices("question_id", "uid", "prompt_id", "id"))
    model_id: _Name | None = Field(None, validation_alias=AliasChoices("model_id", "model"))
    choices: list[Choice]
    tstamp: Any = None
    localbench: AnswerExtra = Field(default_factory=AnswerExtra)


class _JudgmentRow(_Row):
    question_id: Id
    # The judge's model, then the name of its prompt.
    judge: Annotated[list[_Name], BeforeValidator(as_list)] = []
    turn: Annotated[int, Field(ge=1)] | None = None
    tstamp: Any = None
    localbench: JudgmentExtra = Field(default_factory=JudgmentExtra)

    @property
    def turn_number(self) -> int:
        return self.turn or (2 if any("multi-turn" in name for name in self.judge[1:]) else 1)


class SingleRow(_JudgmentRow):
    """Some forks grade every choice, and then the score, judgment and prompt are lists."""

    model: _Name
    score: Annotated[list[Any], BeforeValidator(as_list)]
    judgment: _Texts = []
    user_prompt: _Texts = []


class PairRow(_JudgmentRow):
    model_1: _Name
    model_2: _Name
    g1_winner: _Winner
    g2_winner: _Winner
    g1_judgment: _Text = None
    g2_judgment: _Text = None
    g1_user_prompt: _Text = None
    g2_user_prompt: _Text = None


Row = AnswerRow | SingleRow | PairRow
_KINDS: dict[str, type[Row]] = {"choices": AnswerRow, "g1_winner": PairRow, "score": SingleRow}


@dataclass
class File:
    path: Path
    rows: list[Row] = field(default_factory=list)
    # The line of each row.
    lines: list[int] = field(default_factory=list)
    # The lines that hold no valid row, as when a run was killed while writing.
    unreadable: list[int] = field(default_factory=list)


def read_file(path: Path) -> File:
    file = File(path)
    for number, data in parse_file(path, parse_values_or_errors):
        if row := _row(data):
            file.rows.append(row)
            file.lines.append(number)
        else:
            file.unreadable.append(number)
    return file


def _row(data: Any) -> Row | None:
    if not isinstance(data, dict):
        return None
    try:
        data = normalize_keys(data, "a row")
        if "choices" not in data and (turns := _assistant_turns(data.get("messages"))):
            data["choices"] = [{"turns": turns}]
        return next((x for key, x in _KINDS.items() if key in data), AnswerRow).model_validate(data)
    except (ValidationError, InputError):
        return None


def _assistant_turns(messages: Any) -> list[Any]:
    """The assistant's part of OpenAI's `messages`, which is how Arena-Hard 2 keeps answers."""
    listed = [x for x in as_list(messages) if isinstance(x, dict)]
    return [x.get("content") for x in listed if keyword(x.get("role")) == "assistant"]


def require_rows(file: File) -> File:
    if not file.rows:
        raise InputError(
            f"{file.path} holds no answers or judgments in FastChat's format. Give a file from "
            "model_answer or model_judgment, or their bench folder; questions go to --suite."
        )
    return file
