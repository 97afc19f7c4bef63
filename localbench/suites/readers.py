"""Suites from files: one file of questions, or a folder laid out as FastChat's are."""

import json
import re
import string
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt

from localbench import limits, wording
from localbench.errors import InputError, suggest
from localbench.events import Emit, Notice
from localbench.files import read_json
from localbench.reading.json_files import lines_files, read_values
from localbench.reading.parquet_files import read_parquet
from localbench.reading.records import (
    Record,
    as_id,
    as_list,
    normalize_key,
    normalize_keys,
    parse_file,
)
from localbench.reading.yaml_files import parse_yaml
from localbench.suites.check_reader import parse_checks
from localbench.suites.criteria import parse_criteria
from localbench.suites.fields import field_of
from localbench.suites.shapes import read_row
from localbench.suites.sheet_reader import read_question_sheet
from localbench.suites.suite import JudgePrompt, Question, Suite, category_name
from localbench.suites.tools.reader import refuse_unknown_tools
from localbench.validation import validate

# A place such as "suite.jsonl, line 3", and the value there.
Located = tuple[str, Any]

PROMPT_NAMES = tuple(
    name + ending
    for ending in ("", "-multi-turn")
    for name in ("single-v1", "single-math-v1", "pair-v2", "pair-math-v1")
)
# In an exported folder, this file holds the suite's name, which may differ from the folder's.
NAME_FILE = "localbench.json"
_SECTIONS = ("questions", "judge_prompts")
_MOST_UNUSED = 30
_PLACEHOLDER = re.compile(
    r"conversation|reference|(question|answer(_[ab])?)(_[1-9]\d*)?|ref_answer_[1-9]\d*"
)


def _as_list(value: Any) -> Any:
    return ["" if item is None else item for item in as_list(value)]


def _as_number(value: Any) -> Any:
    """A temperature has no thousands, so its comma is a decimal one."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if isinstance(value, str):
        return unicodedata.normalize("NFKC", value).replace(",", ".")
    return value


_Id = Annotated[StrictInt | str, BeforeValidator(as_id)]
_Texts = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class _Row(BaseModel):
    # With any constraint on strings, pydantic refuses lone surrogates, which cannot be stored.
    model_config = ConfigDict(
        coerce_numbers_to_str=True, allow_inf_nan=False, str_min_length=0, defer_build=True
    )


class _QuestionRow(_Row):
    turns: _Texts
    id: _Id | None = None
    category: str | None = None
    reference: _Texts = ()
    required_temperature: Annotated[float, Field(ge=0), BeforeValidator(_as_number)] | None = None
    checks: Any = None
    system: str = ""
    language: str = ""
    history: tuple[tuple[str, str], ...] = ()


class _Choice(_Row):
    turns: _Texts


class _ReferenceRow(_Row):
    question_id: _Id
    choices: Annotated[list[_Choice], Field(min_length=1)]


class _PromptRow(_Row):
    name: str
    prompt_template: str
    system_prompt: str = ""
    type: str = "single"


def read_suite(path: Path, emit: Emit | None = None) -> Suite:
    path = path.expanduser().absolute()
    if path.is_dir():
        return _read_folder(path, emit)
    if path.name == "question.jsonl":
        return _read_folder(path.parent, emit)
    questions, prompts = read_rows(path)
    return Suite(path.stem, parse_questions(questions, path, emit=emit), parse_prompts(prompts))


def read_rows(path: Path, *, exact: bool = False) -> tuple[list[Located], list[Located]]:
    """The rows of a file's questions, and those of its judge prompts.

    `exact` keeps the spaces around a spreadsheet's texts.
    """
    if path.suffix.lower() == ".parquet":
        return [(f"{path}, row {n}", row) for n, row in enumerate(read_parquet(path), start=1)], []
    sections: dict[str, list[Located]] = {name: [] for name in _SECTIONS}

    def add(section: str, row: Any, line: int | None) -> None:
        line = row.line if isinstance(row, Record) else line
        place = f"line {line}" if line else f"item {len(sections[section]) + 1}"
        sections[section].append((f"{path}, {place}", row))

    for line, value in _values(path, exact):
        if not _has_sections(value):
            add("questions", value, line)
            continue
        for key, rows in normalize_keys(value, str(path)).items():
            if key not in _SECTIONS or not isinstance(rows, list):
                raise InputError(
                    f"{path}, line {value.lines.get(key, value.line)}: expected a list of "
                    "questions, or lists under 'questions' and 'judge_prompts', and found "
                    f"something else at '{key}'."
                )
            for row in rows:
                add(key, row, None)
    return sections["questions"], sections["judge_prompts"]


def _values(path: Path, exact: bool) -> Sequence[tuple[int | None, Any]]:
    match path.suffix.lower():
        case ".jsonl" | ".ndjson" | ".json":
            return read_values(path)
        case ".yaml" | ".yml":
            return [(None, row) for x in parse_file(path, parse_yaml) for row in as_list(x)]
        # Excel saves "Unicode Text" as .txt, with tabs.
        case ".csv" | ".tsv" | ".txt":
            return [(row.line, row) for row in read_question_sheet(path, exact=exact)]
    raise InputError(
        f"Cannot tell the format of {path}. Give a .jsonl, .json, .yaml, .csv, .tsv or .parquet "
        "file; save a spreadsheet as CSV."
    )


def _has_sections(value: Any) -> bool:
    keys = [normalize_key(str(key)) for key in value] if isinstance(value, Record) else []
    return any(x in _SECTIONS for x in keys) and all(field_of(x)[0] != "turns" for x in keys)


def parse_questions(
    rows: Sequence[Located],
    source: Path,
    *,
    emit: Emit | None = None,
    trusted: bool = False,
    target: bool = False,
) -> tuple[Question, ...]:
    """`emit` is told of the fields that are not used."""
    if len(rows) > limits.QUESTIONS:
        raise InputError(f"{source} holds over {limits.QUESTIONS:,} questions. Split it.")
    questions, places, unused = [], dict[str, str](), dict[str, None]()
    for position, (where, data) in enumerate(rows, start=1):
        fields, left = (
            read_row(data, where, target=target) if isinstance(data, dict) else (data, [])
        )
        question = _question(fields, position, where, trusted, "target" if target else "general")
        questions.append(replace(question, required_temperature=0.0) if target else question)
        unused |= dict.fromkeys(left)
        if first := places.get(str(question.id)):
            raise InputError(
                f"{where}: the id {question.id} is used twice, first in "
                f"{first.rpartition(', ')[2]}. Give each question its own."
            )
        places[str(question.id)] = where
    if not questions:
        least = "'prompt' and 'completion'" if target else "'turns'"
        raise InputError(f"{source} holds no questions. Add one, with at least its {least}.")
    if emit and unused:
        names = wording.some([f"'{wording.one_line(x, 40)}'" for x in unused], _MOST_UNUSED)
        subject = f"fields {names} are" if len(unused) > 1 else f"field {names} is"
        emit(Notice(f"In {source.name}, the {subject} not used.", warning=True))
    return tuple(questions)


def _question(fields: Any, position: int, where: str, trusted: bool, category: str) -> Question:
    row = validate(_QuestionRow, fields, where)
    if not all(turn.strip() for turn in (*row.turns, *(asked for asked, _ in row.history))):
        raise InputError(f"{where}: a turn is empty. Give 'turns' the user's messages.")
    if len(row.turns) + len(row.history) > limits.TURNS:
        raise InputError(f"{where}: there are over {limits.TURNS} turns. Split the conversation.")
    implied = tuple(fields.get("implied", ()))
    question = Question(
        id=position if row.id is None or row.id == "" else row.id,
        category=category_name(row.category or "") or category,
        turns=row.turns,
        references=_references(row.reference, len(row.turns), where),
        required_temperature=row.required_temperature,
        checks=parse_checks(row.checks, len(row.turns), where, trusted=trusted)
        or implied * any(implied),
        criteria=parse_criteria(fields.get("criteria"), len(row.turns), where),
        system=row.system,
        history=row.history,
        language=row.language,
        tools=fields.get("tools", ()),
        script=fields.get("script", ()),
    )
    if question.script and row.checks:
        # A turn for which the file declares no check still has its expected call.
        declared = question.checks or implied
        checks = tuple(x or y for x, y in zip(declared, implied, strict=True))
        question = replace(question, checks=checks)
    expected = [y for x in question.checks if x and x.calls for y in json.loads(x.calls)]
    refuse_unknown_tools([x["name"] for x in expected], question.tools, where)
    return question


def parse_prompts(rows: Iterable[Located]) -> dict[str, JudgePrompt]:
    prompts: dict[str, JudgePrompt] = {}
    for where, data in rows:
        row = validate(_PromptRow, normalize_keys(data, where), where)
        # Forks of FastChat keep unused pairwise prompts under other names.
        if row.type != "single" and row.name not in PROMPT_NAMES:
            continue
        if row.name not in PROMPT_NAMES:
            raise InputError(
                f"{where}: no turn would use a prompt named '{row.name}'. "
                + suggest(row.name, PROMPT_NAMES)
            )
        _check_placeholders(row, where)
        prompt = JudgePrompt(row.system_prompt, row.prompt_template)
        if prompts.setdefault(row.name, prompt) != prompt:
            raise InputError(f"{where}: another prompt is named '{row.name}' too. Remove one.")
    return prompts


def _check_placeholders(row: _PromptRow, where: str) -> None:
    remedy = "Write {{ and }} for braces that are plain text."
    try:
        fields = [part[1:] for part in string.Formatter().parse(row.prompt_template)]
    except ValueError:
        raise InputError(f"{where}: the template has an unmatched brace. {remedy}") from None
    names = {name for name, _, _ in fields if name is not None}
    for name, style, conversion in fields:
        if name is not None and (style or conversion or not _PLACEHOLDER.fullmatch(name)):
            raise InputError(
                f"{where}: {{{name}}} is not a placeholder. Use {{question}}, {{answer}}, "
                f"{{reference}} or {{conversation}}. {remedy}"
            )
    turn = 2 if row.name.endswith("multi-turn") else 1
    sides = ("answer_a", "answer_b") if row.name.startswith("pair") else ("answer",)
    for side in sides:
        if not names & {side, "conversation", f"{side}_{turn}"}:
            raise InputError(
                f"{where}: the template never shows the judge the answer. Add {{{side}}}."
            )
    # {answer} would be empty in a pairwise prompt, and {answer_a} in any other.
    shown = {re.sub(r"_\d+$", "", name) for name in names if name.startswith("answer")}
    if stray := shown - set(sides):
        raise InputError(f"{where}: {row.name} has no {{{min(stray)}}}. Use {{{sides[0]}}}.")


def _references(given: tuple[str, ...], turns: int, where: str) -> tuple[str, ...]:
    if any(given[turns:]):
        raise InputError(
            f"{where}: there are more references than turns. Give one for each turn, in order."
        )
    return given[:turns] if any(text.strip() for text in given) else ()


def _read_folder(folder: Path, emit: Emit | None) -> Suite:
    file = folder / "question.jsonl"
    if not file.exists():
        raise InputError(
            f"{folder} has no question.jsonl. Give a FastChat bench folder, or a file of questions."
        )
    questions = parse_questions(read_rows(file)[0], file, emit=emit)
    # As in FastChat, a reference file replaces the questions' own `reference` fields.
    if references := _reference_file(folder / "reference_answer"):
        questions = _with_references(questions, references)
    # FastChat keeps one file of prompts beside all its bench folders.
    candidates = [place / "judge_prompts.jsonl" for place in (folder, folder.parent)]
    prompts = next((read_rows(path)[0] for path in candidates if path.exists()), [])
    named = read_json(folder / NAME_FILE) if (folder / NAME_FILE).is_file() else None
    name = named.get("suite") if isinstance(named, dict) else None
    return Suite(str(name or folder.resolve().name), questions, parse_prompts(prompts))


def _reference_file(folder: Path) -> Path | None:
    files = lines_files(folder.glob("*"), folder)
    if (preferred := folder / "gpt-4.jsonl") in files:
        return preferred
    if len(files) > 1:
        raise InputError(
            f"{folder} holds several sets of references ({', '.join(x.name for x in files)}). "
            "Keep one there, or name the one to use gpt-4.jsonl."
        )
    return files[0] if files else None


def _with_references(questions: tuple[Question, ...], file: Path) -> tuple[Question, ...]:
    given: dict[str, tuple[str, ...]] = {}
    for where, data in read_rows(file)[0]:
        row = validate(_ReferenceRow, normalize_keys(data, where), where)
        if given.setdefault(str(row.question_id), row.choices[0].turns) != row.choices[0].turns:
            raise InputError(
                f"{where}: the id {row.question_id} has another reference above. Remove one."
            )
    if given and not any(str(question.id) in given for question in questions):
        raise InputError(f"No id in {file} is the id of a question. Make the two files agree.")
    return tuple(
        replace(question, references=given.get(str(question.id), ())[: len(question.turns)])
        for question in questions
    )
