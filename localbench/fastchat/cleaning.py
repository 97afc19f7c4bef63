"""Turning imported rows into answers and grades, and counting the rows that are dropped."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from localbench.backends.protocol import Reply
from localbench.backends.reasoning import split_reasoning
from localbench.errors import InputError
from localbench.fastchat.benches import ANSWERS, QUESTIONS
from localbench.fastchat.other_questions import other_questions
from localbench.fastchat.rows import AnswerRow, File, PairRow, SingleRow, TurnExtra, is_failure
from localbench.files import digest
from localbench.grading.verdicts import HIGHEST, LOWEST, Verdict, Winner, failure_of
from localbench.judge_modes import REWARD
from localbench.store.records import Participant, TurnId
from localbench.suites.suite import Suite

_UNKNOWN_QUESTION = "for a question or turn that the suite does not have"
_WINNERS: dict[str | None, Winner] = {"model_1": "A", "model_2": "B", "tie": "tie"}
_SWAPPED: dict[Winner | None, Winner] = {"A": "B", "B": "A", "tie": "tie"}


@dataclass(frozen=True)
class Recorded:
    """A reply from a file. A judge's reply also has its prompt and verdict."""

    reply: Reply
    created: str | None
    prompt: str = ""
    verdict: Verdict | None = None


@dataclass
class Answers:
    """One model's answers. A question whose answer failed is in `samples` and not in `turns`."""

    source: Path
    turns: dict[TurnId, Recorded] = field(default_factory=dict)
    # The number of choices for each question.
    samples: dict[str, int] = field(default_factory=dict)
    max_tokens: int | None = None


@dataclass
class Grades:
    """One judge's grades of a model or a pair. A pair has a game for each of its two orders."""

    judge: Participant
    names: tuple[str, ...]
    turns: dict[TurnId, tuple[Recorded, ...]] = field(default_factory=dict)


class ImportedResults:
    """The usable answers and grades in some files."""

    def __init__(self, files: Sequence[File], suite: Suite) -> None:
        self.answers: dict[str, Answers] = {}
        self.grades: dict[tuple[str, frozenset[str]], Grades] = {}
        # Counts by (the model or file, the kind of row, why).
        self.dropped: Counter[tuple[str, str, str]] = Counter()
        self._turns = {str(question.id): len(question.turns) for question in suite.questions}
        self._first_repeats: dict[str, str] = {}
        self._aliases: dict[str, set[str]] = {}
        judgments = [(x.path, r) for x in files for r in x.rows if not isinstance(r, AnswerRow)]
        self._judged = {name for _, row in judgments for name in _models(row)}
        stems = Counter(x.path.stem for x in files if any(isinstance(r, AnswerRow) for r in x.rows))
        for file in files:
            if lines := file.unreadable:
                why = f"not a row of answers or judgments, from line {lines[0]} on"
                self.dropped[file.path.name, "line", why] += len(lines)
            for line, row in zip(file.lines, file.rows, strict=True):
                if isinstance(row, AnswerRow):
                    self._add_answers(file.path, line, row, shares_stem=stems[file.path.stem] > 1)
        for path, judgment in judgments:
            self._add_grades(path, judgment)
        for grades in self.grades.values():
            self._drop_other_questions(grades, suite)

    def _drop_other_questions(self, grades: Grades, suite: Suite) -> None:
        """Raises if most are others, as with a translation that keeps the suite's ids."""
        subject = " against ".join(grades.names)
        prompts = {turn: games[0].prompt for turn, games in grades.turns.items() if games[0].prompt}
        sides = [self.answers[name].turns for name in grades.names if name in self.answers]
        answers = ((turn, x.reply.text) for side in sides for turn, x in side.items())
        others = other_questions(suite, prompts, answers)
        if 2 * len(others) > len(shown := {turn.question for turn in prompts}):
            raise InputError(
                f"The judgments of {subject} are not for the questions of {suite.name}: the "
                f"judge's prompt holds another question for {len(others)} of {len(shown)} ids, "
                f"such as {min(others)}. Put the questions that were asked in the bench folder as "
                f"{QUESTIONS}, or name them with `import --suite`."
            )
        for turn in [turn for turn in grades.turns if turn.question in others]:
            del grades.turns[turn]
            self.dropped[subject, "judgment", "of another question than the suite's"] += 1

    def _add_answers(self, path: Path, line: int, row: AnswerRow, *, shares_stem: bool) -> None:
        # Judgments name a model by its file, or in some forks by its path or its `model_id`.
        root = next((x for x in path.parents if x.name == ANSWERS), path.parent)
        within = path.relative_to(root).with_suffix("").as_posix()
        name = row.localbench.name or path.stem
        if shares_stem and not row.localbench.name:
            name = within if "/" in within else f"{root.parent.name}/{within}"
        for alias in filter(None, (name.strip(), path.stem, within, row.model_id)):
            self._aliases.setdefault(alias, set()).add(name)
        question = row.question_id
        if question not in self._turns:
            self.dropped[name, "answer row", _UNKNOWN_QUESTION] += 1
            return
        answers = self.answers.setdefault(name, Answers(path, max_tokens=row.localbench.max_tokens))
        turns = dict(self._answered(row))
        if question in answers.samples:
            # The last one counts, as in FastChat, whose judge saw that one.
            first = self._first_repeats.setdefault(name, f"{question} in {path.name}, line {line}")
            self.dropped[name, "answer row", f"repeated later in the file, as id {first}"] += 1
            answers.turns = {k: v for k, v in answers.turns.items() if k.question != question}
        answers.turns |= turns
        answers.samples[question] = max(1, len(row.choices))
        given = sum(len(choice.turns[: self._turns[question]]) for choice in row.choices)
        if failed := given - len(turns):
            self.dropped[name, "answer", "a recorded error, or a turn after one"] += failed
        if extra := sum(len(choice.turns) for choice in row.choices) - given:
            self.dropped[name, "answer", _UNKNOWN_QUESTION] += extra

    def _answered(self, row: AnswerRow) -> Iterator[tuple[TurnId, Recorded]]:
        for sample, choice in enumerate(row.choices):
            extras = _at(row.localbench.turns or [], sample)
            for turn, text in enumerate(choice.turns[: self._turns[row.question_id]], start=1):
                extra = _at(extras or [], turn - 1)
                if text is None or (is_failure(text) and not extra):
                    break
                recorded = Recorded(_answer(text, extra), _time(row.tstamp))
                yield TurnId(row.question_id, sample, turn), recorded

    def _add_grades(self, path: Path, row: SingleRow | PairRow) -> None:
        names = tuple(map(self._name_of, _models(row)))
        subject, judge = " against ".join(names), _judge(path, row)
        if row.turn_number > self._turns.get(row.question_id, 0):
            self.dropped[subject, "judgment", _UNKNOWN_QUESTION] += 1
            return
        if len(set(names)) < len(names):
            self.dropped[subject, "judgment", "of a model against itself"] += 1
            return
        grades = self.grades.setdefault((judge.key, frozenset(names)), Grades(judge, names))
        subject = " against ".join(grades.names)
        found = list(_singles(row)) if isinstance(row, SingleRow) else [_games(row)]
        for sample, games in enumerate(found, start=row.localbench.choice):
            turn = TurnId(row.question_id, sample, row.turn_number)
            games = games if names == grades.names else games[::-1]
            if earlier := grades.turns.get(turn):
                why = "repeats of a turn, whose last valid judgment counts"
                self.dropped[subject, "judgment", why] += 1
                if _valid(earlier) and not _valid(games):
                    continue
            grades.turns[turn] = games

    def _name_of(self, written: str) -> str:
        if written in self.answers:
            return written
        for alias in (written, written.replace("/", "__"), written.replace("/", "_")):
            # Answers that have judgments under their own name are not this model's.
            if len(names := self._aliases.get(alias, set())) == 1 and not names & self._judged:
                return next(iter(names))
        return written


def _models(row: SingleRow | PairRow) -> list[str]:
    written = [row.model] if isinstance(row, SingleRow) else [row.model_1, row.model_2]
    return row.localbench.names if len(row.localbench.names) == len(written) else written


def _valid(games: Sequence[Recorded]) -> bool:
    return not failure_of(game.verdict for game in games)


def _answer(text: str, extra: TurnExtra | None) -> Reply:
    if extra:
        return Reply(text, extra.cut_off, extra.reasoning)
    reasoning, answer = split_reasoning(text)
    return Reply(answer, cut_off=bool(reasoning and not answer), reasoning=reasoning)


def _judge(path: Path, row: SingleRow | PairRow) -> Participant:
    extra = row.localbench
    name = _at(row.judge, 0) or path.stem.rpartition("_")[0] or path.stem
    key = extra.judge_key or digest("recorded", name)
    return Participant(
        name, key, f"{name}, as recorded", False, {}, extra.mode, extra.caveat, imported=True
    )


def _singles(row: SingleRow) -> Iterator[tuple[Recorded]]:
    for index, score in enumerate(row.score):
        text, prompt = _at(row.judgment, index), _at(row.user_prompt, index)
        verdict = _verdict(score)
        if (extra := row.localbench).mode == REWARD:
            verdict = _verdict(-1) if extra.reward is None else Verdict(extra.reward)
        yield (_judgment(row, 0, text, prompt, verdict),)


def _games(row: PairRow) -> tuple[Recorded, Recorded]:
    """Each winner is A or B as the judge saw the pair, and the second game swaps the order."""
    first, second = _WINNERS.get(row.g1_winner), _SWAPPED.get(_WINNERS.get(row.g2_winner))
    one, two = (
        Verdict(None, winner=winner) if winner else Verdict(None, "recorded as an error")
        for winner in (first, second)
    )
    return (
        _judgment(row, 0, row.g1_judgment, row.g1_user_prompt, one),
        _judgment(row, 1, row.g2_judgment, row.g2_user_prompt, two),
    )


def _judgment(
    row: SingleRow | PairRow, game: int, text: str | None, prompt: str | None, verdict: Verdict
) -> Recorded:
    extra = row.localbench
    reasoning, probabilities = _at(extra.reasoning, game), _at(extra.probabilities, game)
    reply = Reply(text or "", reasoning=reasoning or "", probabilities=probabilities or {})
    if verdict.reason and (reason := _at(extra.failures, game)):
        verdict = Verdict(None, reason)
    return Recorded(reply, _time(row.tstamp), prompt or "", verdict)


def _verdict(score: Any) -> Verdict:
    number = math.nan
    with suppress(TypeError, ValueError, OverflowError):
        number = math.nan if isinstance(score, bool) else float(score)
    if LOWEST <= number <= HIGHEST:
        return Verdict(number)
    if number == -1 or math.isnan(number):
        return Verdict(None, "recorded as failed")
    return Verdict(None, "the recorded score is not from 1 to 10")


def _time(stamp: Any) -> str | None:
    with suppress(TypeError, ValueError, OverflowError, OSError):
        # JavaScript and pandas count milliseconds. As seconds, those are past the year 5000.
        seconds = float(stamp) / (1000 if float(stamp) > 1e11 else 1)
        return datetime.fromtimestamp(seconds, UTC).isoformat()
    return None


def _at(values: Sequence[Any], index: int) -> Any:
    return values[index] if index < len(values) else None
