"""Each answer's check and symptoms, and a model's pass rate."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

from localbench.analysis.groups import by_question, grouped
from localbench.analysis.intervals import clustered_share, enough
from localbench.grading.checks.code import CodeTest
from localbench.grading.checks.conditions import failure
from localbench.grading.checks.long_answers import document_failure
from localbench.grading.checks.tool_calls import Fault, is_parsed_by_server, tool_failure
from localbench.grading.symptoms import symptoms
from localbench.records import PassFigures, PassRate
from localbench.store.records import Turn, TurnId
from localbench.suites.suite import Question, Suite

Status = Literal["passed", "failed", "not run", "unanswered"]
# By a code test's key, why it failed, or None if it passed. Those that were not run are absent.
CodeTestResults = Mapping[str, str | None]

# A conversation with more turns than this is reported by depth.
_SHORT = 2


@dataclass(frozen=True)
class Assessment:
    # None where the turn has no check.
    check: Status | None
    reason: str | None = None
    symptoms: frozenset[str] = frozenset()
    # The kind of failure, where the question offers tools.
    fault: Fault | None = None


def _histories(suite: Suite, turns: Sequence[Turn]) -> Iterator[tuple[Turn, Question, list[str]]]:
    """Each turn, with the answers of its conversation up to its own."""
    said: dict[tuple[str, int], list[str]] = {}
    for turn in sorted(turns, key=lambda turn: turn.id.turn):
        texts = said.setdefault((turn.id.question, turn.id.sample), [])
        texts.append(turn.answer.reply.text if turn.answer else "")
        yield turn, suite.question(turn.id.question), texts.copy()


def code_tests_of(suite: Suite, turns: Sequence[Turn]) -> list[CodeTest]:
    return [
        CodeTest(texts, check.tests)
        for turn, question, texts in _histories(suite, turns)
        if turn.answer and (check := question.check(turn.id.turn)) and check.tests
    ]


def assess(
    suite: Suite, turns: Sequence[Turn], code_tests: CodeTestResults
) -> dict[TurnId, Assessment]:
    """Code tests count only if all were run: the stored ones are not a random sample."""
    keys = [test.key for test in code_tests_of(suite, turns)]
    code_ran = bool(keys) and all(key in code_tests for key in keys)
    parser_works = any(x.answer and is_parsed_by_server(x.answer.reply) for x in turns)
    found = {}
    for turn, question, texts in _histories(suite, turns):
        check, asked = question.check(turn.id.turn), "\n".join(question.turns[: turn.id.turn])
        status: Status | None = None
        reason, shown, fault = None, frozenset[str](), None
        if turn.answer:
            shown = symptoms(turn.answer.reply, asked, texts[-2] if len(texts) > 1 else None)
        if check and check.tests and not code_ran:
            status = "not run"
        elif check and not turn.answer:
            status = "unanswered"
        elif check and turn.answer:
            cut_off, language = turn.answer.reply.cut_off, suite.language_of(question)
            test = partial(
                failure, answer=texts[-1], asked=asked, cut_off=cut_off, language=language
            )
            if question.document:
                said = question.turns[turn.id.turn - 1]
                reason = document_failure(check, texts[-1], said, cut_off=cut_off)
            elif not question.tools:
                reason = test(check)
            elif failed := tool_failure(
                question, turn.id.turn, turn.answer.reply, test, parser_works=parser_works
            ):
                fault, reason = failed
            reason = reason or (
                code_tests[CodeTest(texts, check.tests).key] if check.tests else None
            )
            status = "unanswered" if fault == "unknown_form" else "failed" if reason else "passed"
        found[turn.id] = Assessment(status, reason, shown, fault)
    return found


def tool_faults(suite: Suite, assessments: Mapping[TurnId, Assessment]) -> dict[str, int] | None:
    """The count of each kind. None unless some answer to a question with tools was checked."""
    checked = [
        x.fault
        for turn, x in assessments.items()
        if (x.fault or x.check == "passed") and suite.question(turn.question).tools
    ]
    return {kind: checked.count(kind) for kind in get_args(Fault)} if checked else None


def pass_rate(suite: Suite, assessments: Mapping[TurnId, Assessment]) -> PassRate | None:
    if not (statuses := {turn: found.check for turn, found in assessments.items() if found.check}):
        return None

    def figures(turns: Iterable[TurnId]) -> PassFigures:
        return pass_figures({turn: statuses[turn] for turn in turns}, suite)

    def by_number(turns: Iterable[TurnId]) -> dict[int, PassFigures]:
        numbers = grouped((turn.turn, turn) for turn in turns)
        return {number: figures(numbers[number]) for number in sorted(numbers)}

    questions = {turn: suite.question(turn.question) for turn in statuses}
    categories = grouped((question.category, turn) for turn, question in questions.items())
    # A document's questions come in no order, and a script's turns do not build on the model's own.
    lengths = {turn: len(x.turns) for turn, x in questions.items() if not (x.document or x.script)}
    return PassRate(
        **vars(figures(statuses)),
        by_turn=by_number(turn for turn, length in lengths.items() if length <= _SHORT),
        by_category={x: figures(categories[x]) for x in suite.categories if x in categories},
        by_depth=by_number(turn for turn, length in lengths.items() if length > _SHORT),
        tool_faults=tool_faults(suite, assessments),
    )


def pass_figures(statuses: Mapping[TurnId, Status], suite: Suite) -> PassFigures:
    counts = Counter(statuses.values())
    passes = {turn: x == "passed" for turn, x in statuses.items() if x in ("passed", "failed")}
    rated = enough(len(passes), len(passes) + counts["unanswered"])
    rate, interval = clustered_share(by_question(passes, suite)) if rated else (None, None)
    return PassFigures(
        rate=rate,
        interval=interval,
        passed=counts["passed"],
        total=len(passes),
        not_run=counts["not run"],
        unanswered=counts["unanswered"],
    )
