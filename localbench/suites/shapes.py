"""A row as a conversation, whichever data set's shape it has."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from localbench.errors import InputError
from localbench.language import code_of
from localbench.reading.cells import parse_cell
from localbench.reading.records import as_list, is_given, normalize_keys
from localbench.suites import fields
from localbench.suites.checks import Check
from localbench.suites.expected import check_for
from localbench.suites.messages import Dialogue, dialogue, has_roles, parse_messages, text_of
from localbench.suites.options import Options, options_of
from localbench.suites.tools.rows import scripted_row, tools_of


@dataclass
class _Row:
    """A row's filled fields, and which of them have been read."""

    given: Mapping[str, Any]
    where: str
    used: set[str] = field(default_factory=set)
    # Keys inside its messages that were not read.
    inner: list[str] = field(default_factory=list)
    # How many turns come before any numbered ones. Released keys hold a reference for each.
    listed_turns: int = 0

    def first(self, names: tuple[str, ...]) -> str | None:
        return next((name for name in names if name in self.given), None)

    def take(self, name: str) -> Any:
        self.used.add(name)
        return self.given[name]

    def dialogue(self, name: str, items: list[Any]) -> Dialogue:
        found = dialogue(items, self.where)
        self.inner += [f"{name}[].{key}" for key in found.unused]
        return found


def _parsed(value: Any) -> Any:
    """Some data sets store a list as text."""
    return parse_messages(value) if isinstance(value, str) else value


def read_row(
    data: Mapping[Any, Any], where: str, *, target: bool
) -> tuple[dict[str, Any], list[str]]:
    """The row under the names of a question's fields, and the names of the fields left unused.

    A `target` is sent as it was trained: everything as written, up to the last answer.
    """
    data = normalize_keys(data, where)
    row = _Row({key: value for key, value in data.items() if is_given(value)}, where)
    found = fields.plain_fields(data, where, row.used)
    found["tools"] = tools_of(row.given, where, row.used)
    if found["tools"] and (scripted := scripted_row(row.given, where, row.used, target=target)):
        found |= scripted | _labels(row, has_category=True)
        found |= fields.by_turn(data, len(found["turns"]), where, row.used)
        return found, [key for key in row.given if key not in row.used]
    said, is_new_shape = _conversation(row, data)
    said, right = _with_answers(row, said)
    as_written = target or is_new_shape or bool(right and _lists_messages(row))
    option = None
    # A trainer sends a list of messages as it is, whatever else the row has.
    if not (target and _lists_messages(row)):
        said, option = _with_options(row, _with_context(row, said), right, as_written)
    said, earlier = _with_system(row, said, as_written)
    turns, answers = ([pair[n] for pair in said.exchanges] for n in (0, 1))
    found |= fields.by_turn(data, len(turns), where, row.used)
    if target:
        row.used -= {*fields.TEMPERATURE, *(fields.REFERENCE if all(answers) else ())}
        answers = _expected(answers, as_list(found.pop("reference", [])), where)
    implied = _implied(answers, right, option, strict=target) if as_written or right else []
    if "reference" in found and (not any(implied) or "checks" in found):
        row.used -= set(fields.ANSWER)
    # The answers before the last turn are sent, in place of the model's own.
    sent = len(list(takewhile(bool, answers[:-1]))) if as_written else 0
    for name in ("reference", "checks", "criteria"):
        if isinstance(found.get(name), list) and len(found[name]) == len(turns):
            found[name] = found[name][sent:]
    found.setdefault("reference", answers[sent : None if implied else row.listed_turns])
    return found | {
        "turns": turns[sent:],
        "system": said.system,
        "history": [*earlier, *zip(turns[:sent], answers, strict=False)],
        "implied": [] if "checks" in found else implied[sent:],
        **_labels(row, has_category="category" in found),
    }, [*(key for key in row.given if key not in row.used), *row.inner]


def _labels(row: _Row, *, has_category: bool) -> dict[str, Any]:
    found = {}
    # MT-Bench-101 calls its category a task.
    if "task" in row.given and not has_category and _asking(row) == "history":
        found["category"] = row.take("task")
    # Data sets of code give a programming language under these names.
    if (name := row.first(fields.LANGUAGE)) and (code := code_of(str(row.given[name])[:60])):
        row.used.add(name)
        found["language"] = code
    return found


def _asking(row: _Row) -> str | None:
    return row.first((*fields.TURNS, "turn_1", *fields.ASKING))


def _conversation(row: _Row, data: Mapping[str, Any]) -> tuple[Dialogue, bool]:
    """What is asked, and whether the shape is one whose earlier answers are sent as written."""
    read = {name: _asked(row, name) for name in fields.TURNS if name in row.given}
    said = _longest(read, row.where)
    turns = fields.with_numbered(
        [x for x, _ in said.exchanges] if said else None, "turns", data, 0, row.where, row.used
    )
    if turns:
        answers = [x for _, x in said.exchanges] if said else []
        row.listed_turns = len(answers)
        exchanges = tuple(zip(turns, answers + [""] * len(turns), strict=False))
        shared = any(has_roles(as_list(row.given[x]), row.where, "from") for x in read)
        return Dialogue(said.system if said else "", exchanges), shared
    if not (name := row.first(fields.ASKING)):
        raise _nothing_asked(row)
    if name in fields.CONVERSATIONS:
        if not isinstance(items := _parsed(row.take(name)), list):
            raise InputError(f"{row.where}: '{name}' is not a list of messages. Write it as JSON.")
        return row.dialogue(name, items), True
    return _asked(row, name), True


def _asked(row: _Row, name: str) -> Dialogue:
    value = row.take(name)
    items = as_list(value)
    if name == "messages" and _is_messages(found := _parsed(value), row.where):
        items = found
    if _is_messages(items, row.where):
        return row.dialogue(name, [*items, *_completion(row, name)])
    return Dialogue("", tuple((text_of(item, row.where), "") for item in items))


def _completion(row: _Row, asked: str) -> list[Any]:
    """TRL splits one list of messages into a `prompt` and a `completion`."""
    items = _parsed(row.given.get("completion"))
    if asked == "prompt" and _is_messages(items, row.where):
        row.used.add("completion")
        return as_list(items)
    return []


def _is_messages(value: Any, where: str) -> Any:
    return isinstance(value, list) and any(has_roles(value, where, x) for x in ("role", "from"))


def _lists_messages(row: _Row) -> bool:
    listed = any(_is_messages(row.given.get(name), row.where) for name in fields.TURNS)
    return listed or _asking(row) in fields.CONVERSATIONS


def _longest(read: Mapping[str, Dialogue], where: str) -> Dialogue | None:
    """Some data sets repeat the first of `messages` as `prompt`."""
    if not read:
        return None
    turns = {name: [x for x, _ in said.exchanges] for name, said in read.items()}
    longest = max(
        read,
        key=lambda x: (len(turns[x]), any(y for _, y in read[x].exchanges), bool(read[x].system)),
    )
    whole = turns[longest]
    for name, others in turns.items():
        opening = len(others) == 1 and f"{read[longest].system}\n\n{whole[0]}".endswith(
            f"\n\n{others[0]}"
        )
        folded = others[:1] == [f"{read[longest].system}\n\n{whole[0]}"]
        if others != whole[: len(others)] and not opening and not folded:
            raise InputError(
                f"{where}: '{longest}' and '{name}' ask different things. Rename or remove one."
            )
    return read[longest]


def _nothing_asked(row: _Row) -> InputError:
    if "text" in row.given:
        return InputError(
            f"{row.where}: 'turns' is missing, and 'text' does not show where the answer starts. "
            "Save the rows as they were before the chat template was applied: as 'messages', or "
            "as 'prompt' and 'completion'."
        )
    return InputError(
        f"{row.where}: 'turns' is missing or empty. Give the user's messages as 'turns', 'prompt', "
        "'messages', 'conversations' or 'instruction', or remove the row."
    )


def _with_answers(row: _Row, said: Dialogue) -> tuple[Dialogue, list[Any]]:
    """Adds the answer that a field gives, and returns each right value for the last turn too."""
    *earlier, (asked, answered) = said.exchanges
    if answered:
        return said, [answered] if "completion" in row.used else []
    if not (name := row.first(fields.ANSWER)):
        return said, []
    value = row.take(name)
    if name == "answers" and isinstance(value, str):
        value = parse_cell(value) or value
    if name == "answers" and isinstance(value, dict):
        value = value.get("text") or []
    values = [value]
    if _is_messages(value, row.where):
        values = [row.dialogue(name, [{"user": "?"}, *value]).exchanges[0][1]]
    elif isinstance(value, list) and earlier and len(value) == len(said.exchanges):
        earlier = [(x, old or _text(new)) for (x, old), new in zip(earlier, value, strict=False)]
        values = value[-1:]
    elif isinstance(value, list) and name in fields.ALTERNATIVES:
        values = [value] if any(isinstance(x, list | dict) for x in value) else value
    values = [x for x in values if x not in (None, "")]
    exchanges = (*earlier, (asked, _text(values[0]) if values else ""))
    return replace(said, exchanges=exchanges), values


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)


def _added(said: Dialogue, at: int, before: str = "", after: str = "") -> Dialogue:
    exchanges = list(said.exchanges)
    asked, answered = exchanges[at]
    # A turn that is empty, or is no text, is refused later.
    if isinstance(asked, str | int | float) and str(asked).strip():
        exchanges[at] = ("\n\n".join(filter(None, [before, str(asked), after])), answered)
    return replace(said, exchanges=tuple(exchanges))


def _with_context(row: _Row, said: Dialogue) -> Dialogue:
    """A passage comes before the first question, and Alpaca's `input` after the instruction."""
    for name in fields.CONTEXT:
        if name in row.given and name not in row.used:
            value = row.take(name)
            texts = value if isinstance(value, list) else [value]
            text = "\n\n".join(map(_text, texts))
            # A finished prompt often comes with the parts that it was made from.
            if "instruction" in row.used or not any(text in str(x) for x, _ in said.exchanges):
                said = _added(said, 0, after=text) if name == "input" else _added(said, 0, text)
    return said


def _with_options(
    row: _Row, said: Dialogue, answers: list[Any], as_written: bool
) -> tuple[Dialogue, Check | None]:
    if not (options := options_of(row.given, row.where)):
        return said, None
    if not answers and not said.exchanges[-1][1] and (name := row.first(fields.OPTION_KEY)):
        answers.append(row.take(name))
    if options.may_be_operands and not (answers and str(answers[0]).strip().isalpha()):
        return said, None
    meant = options.meant_by(answers[0], row.where) if answers else None
    row.used.update(options.fields)
    at = -1 if answers or as_written else 0
    if not _are_listed(options, str(said.exchanges[at][0])):
        if answers and not meant:
            raise options.unknown(answers[0], row.where)
        said = _added(said, at, after=options.listed())
    if not meant:
        return said, None
    # An index means nothing to the model, which sees letters.
    written = _text(answers[0])
    is_index = written.strip().replace(".", "").isdigit() and written.strip() != meant[1]
    exchanges = (*said.exchanges[:-1], (said.exchanges[-1][0], meant[0] if is_index else written))
    # An option whose text is a letter would be taken for another option.
    names = meant[:1] if len(meant[1]) == 1 and meant[1].isalpha() else meant
    return replace(said, exchanges=exchanges), Check(expected=names)


def _are_listed(options: Options, asked: str) -> bool:
    lines = [line.strip() for line in asked.splitlines()[1:]]
    return all(any(line.endswith(text) for line in lines) for text in options.texts)


def _with_system(
    row: _Row, said: Dialogue, as_written: bool
) -> tuple[Dialogue, tuple[tuple[Any, str], ...]]:
    """Settles the system message, and returns the exchanges that come before the question too."""
    before = _history(row)
    if said.system and before.system:
        raise InputError(f"{row.where}: there are two system messages. Remove one.")
    system = said.system or before.system
    name = row.first(fields.SYSTEM)
    if name and isinstance(row.given[name], str) and system in ("", row.given[name]):
        system = row.take(name)
    elif said.system and not as_written and not before.exchanges:
        said, system = _added(said, 0, said.system), ""
    return replace(said, system=system), before.exchanges


def _history(row: _Row) -> Dialogue:
    value = None if "history" in row.used else row.given.get("history")
    if not isinstance(items := _parsed(value), list):
        return Dialogue("", ())
    row.used.add("history")
    found = row.dialogue("history", items) if items else Dialogue("", ())
    if not all(answer.strip() for _, answer in found.exchanges):
        raise InputError(f"{row.where}: a message in 'history' has no answer. Add it.")
    return found


def _expected(answers: list[str], references: list[Any], where: str) -> list[str]:
    """A target's answers, each of which must be there."""
    if any(references[len(answers) :]):
        raise InputError(
            f"{where}: there are more references than turns. Give one for each turn, in order."
        )
    if len(references) == 1 and all(answers[:-1]):
        references = [None] * (len(answers) - 1) + references
    references = references + [None] * len(answers)
    answers = [x or _text(y) for x, y in zip(answers, references, strict=False)]
    if not answers[-1].strip():
        raise InputError(
            f"{where}: the conversation does not end with an answer to compare with. End it with "
            "the assistant's message, or give 'completion', 'output' or 'answer'."
        )
    if not all(answers):
        raise InputError(
            f"{where}: user message {answers.index('') + 1} has no answer. Add the assistant's, "
            "or join it to the next message."
        )
    return answers


def _implied(
    answers: list[str], alternatives: list[Any], option: Check | None, *, strict: bool
) -> list[Check | None]:
    """For each turn, the check that follows from its expected answer."""
    checks = [check_for([answer], strict=strict) for answer in answers[:-1]]
    # A decimal point in JSON is one in every language.
    if len(alternatives) == 1 and isinstance(alternatives[0], float) and not option:
        return [*checks, Check(number=answers[-1])]
    texts = [answers[-1], *map(_text, alternatives[1:])]
    return [*checks, option or check_for(texts, strict=strict)]
