"""One model's answers and grades on one suite, and the figures that follow from them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from localbench.analysis.assessments import Assessment, assess, pass_rate
from localbench.analysis.audit import trust_of
from localbench.analysis.comparability import differences_from_published, unknowns
from localbench.analysis.groups import by_question, grouped
from localbench.analysis.intervals import clustered_mean, enough
from localbench.analysis.long_context import long_context
from localbench.analysis.reasoning import only_reasoned, reasoned
from localbench.backends.cost import Cost
from localbench.files import digest
from localbench.grading.checks.tool_calls import shown
from localbench.grading.criteria import unmet
from localbench.grading.symptoms import SYMPTOMS
from localbench.grading.verdicts import HIGHEST, LOWEST
from localbench.judge_modes import CHECKLIST, REWARD
from localbench.records import (
    BatchCost,
    ChatCost,
    FailedCriterion,
    Length,
    LongContext,
    ModelCost,
    ModelResult,
    Role,
    Score,
)
from localbench.store.records import AuditOutcome, Evaluation, Stored, Turn, TurnId
from localbench.suites.suite import Suite


@dataclass(frozen=True)
class ModelRun:
    """The evidence on one model. Its `figures` are computed when they are first read."""

    name: str
    evaluation: Evaluation
    suite: Suite
    turns: Sequence[Turn]
    assessments: Mapping[TurnId, Assessment]
    # How the model and the judge were set up, by the `setup_id` of their replies.
    setups: Mapping[int, Mapping[str, Any]]
    cost: Cost | None = None
    audit: AuditOutcome | None = None
    # Set by `on_common_turns`. The counts and the figures go on describing that whole run.
    narrowed_from: "ModelRun | None" = None

    @cached_property
    def figures(self) -> ModelResult:
        return _figures(self._whole)

    @property
    def _whole(self) -> "ModelRun":
        return self.narrowed_from or self

    @property
    def has_rewards(self) -> bool:
        """Whether its turns' scores are a reward model's, which have no lowest or highest."""
        return bool(self.evaluation.judge and self.evaluation.judge.mode == REWARD)

    def replies(self, role: Role) -> list[Stored]:
        found = (x.answer if role == "model" else x.judgment for x in self._whole.turns)
        return list(filter(None, found))

    def served_as(self, role: Role) -> tuple[str, ...]:
        return tuple(sorted({x.reply.served_by for x in self.replies(role) if x.reply.served_by}))

    def setups_of(self, role: Role) -> list[Mapping[str, Any]]:
        return [self.setups[n] for n in sorted({x.setup_id for x in self.replies(role)})]

    @cached_property
    def questions(self) -> frozenset[str]:
        return frozenset(turn.id.question for turn in self.turns)

    @cached_property
    def distinct_questions(self) -> int:
        return len({self.suite.original[question] for question in self.questions})

    @property
    def samples(self) -> int:
        return len({turn.id.sample for turn in self._whole.turns})

    @property
    def answered(self) -> int:
        return len(self.replies("model"))

    @property
    def failed(self) -> int:
        return sum(bool(turn.failure) for turn in self._whole.turns)

    @property
    def done(self) -> int:
        """The turns that have a score, or with no judge an answer."""
        scored = sum(turn.score is not None for turn in self._whole.turns)
        return scored if self.evaluation.judge else self.answered

    @property
    def complete(self) -> bool:
        return self.done == len(self._whole.turns)

    @property
    def judged_by(self) -> tuple[str, ...]:
        return self.served_as("judge")

    @cached_property
    def symptoms(self) -> dict[str, int]:
        counts = Counter(name for found in self.assessments.values() for name in found.symptoms)
        return {name: counts[name] for name in SYMPTOMS}

    @cached_property
    def long_context(self) -> LongContext | None:
        return long_context(self.suite, self.turns, self.assessments)

    @cached_property
    def ranking(self) -> str:
        """Runs may be ranked together where this is the same."""
        evaluation = self.evaluation
        judge = evaluation.judge and evaluation.judge.key
        asked = (sorted(self.questions), self.samples, len(self.turns), evaluation.max_tokens)
        return "r" + digest(self.suite.key, judge, self.judged_by, asked)[:11]


def _mean_score(turns: Sequence[Turn], run: ModelRun) -> Score:
    scores = {turn.id: turn.score for turn in turns if turn.score is not None}
    if not enough(len(scores), len(turns)):
        return Score(None, None, len(scores), len(turns))
    ends = (-math.inf, math.inf) if run.has_rewards else (LOWEST, HIGHEST)
    return Score(*clustered_mean(by_question(scores, run.suite), *ends), len(scores), len(turns))


def on_equal_checks(runs: Sequence[ModelRun]) -> list[ModelRun]:
    """In one ranking, the code tests count for every model or for none."""

    def lacks_tests(run: ModelRun) -> bool:
        return any(found.check == "not run" for found in run.assessments.values())

    lacking = {run.ranking for run in runs if run.answered and lacks_tests(run)}
    return [
        replace(run, assessments=assess(run.suite, run.turns, {}))
        if run.ranking in lacking and not lacks_tests(run)
        else run
        for run in runs
    ]


def on_common_turns(runs: Sequence[ModelRun]) -> list[ModelRun]:
    """Keep the turns that all the runs have, for a paired comparison."""
    common = set.intersection(*({turn.id for turn in run.turns} for run in runs))
    return [
        replace(
            run,
            turns=[turn for turn in run.turns if turn.id in common],
            assessments={turn: x for turn, x in run.assessments.items() if turn in common},
            narrowed_from=run,
        )
        for run in runs
    ]


def _figures(run: ModelRun) -> ModelResult:
    suite, evaluation, judge = run.suite, run.evaluation, run.evaluation.judge
    roles: tuple[Role, ...] = ("model", "judge")
    turns = grouped((turn.id.turn, turn) for turn in run.turns)
    categories = grouped((suite.question(turn.id.question).category, turn) for turn in run.turns)
    by_turn = {number: _mean_score(turns[number], run) for number in sorted(turns)}
    by_category = {x: _mean_score(categories[x], run) for x in suite.categories if x in categories}
    answers = run.replies("model")
    departures = differences_from_published(evaluation, suite, run.turns) if suite.official else ()
    known = suite.official and (departures or not unknowns(evaluation))
    result = ModelResult(
        name=run.name,
        suite=suite.name,
        judge=judge.name if judge else None,
        judge_mode=judge.mode if judge else None,
        **vars(_mean_score(run.turns, run)),
        failed_criteria=_failed_criteria(run.turns) if judge and judge.mode == CHECKLIST else None,
        answered=run.answered,
        failed=run.failed,
        cut_off=sum(answer.reply.cut_off for answer in answers),
        reasoned={role: reasoned(run.replies(role)) for role in roles},
        only_reasoned=only_reasoned(answers),
        turns={number: part.score for number, part in by_turn.items()},
        categories={name: part.score for name, part in by_category.items()},
        checks=pass_rate(suite, run.assessments),
        long_context=run.long_context,
        symptoms=run.symptoms if answers else None,
        length=_length([shown(answer.reply) for answer in answers]) if answers else None,
        cost=_cost(run.cost) if run.cost else None,
        by_turn=by_turn,
        by_category=by_category,
        failures=dict(Counter(turn.failure for turn in run.turns if turn.failure).most_common()),
        comparable=not departures if known else None,
        not_comparable_because=departures,
        imported=evaluation.model.imported,
        judge_trust=trust_of(run.audit) if judge else None,
        same_family_as_judge=bool(
            judge and judge.family and judge.family == evaluation.model.family
        ),
        judge_caveat=judge.caveat if judge else None,
        ranking=run.ranking,
        questions=len(run.questions),
        samples=run.samples,
        seed=evaluation.seed,
        max_tokens=evaluation.max_tokens,
        answered_on=sorted({answer.created[:10] for answer in answers if answer.created}),
        served_as={role: run.served_as(role) for role in roles},
        options={"model": evaluation.model.options, "judge": judge.options if judge else None},
        adaptations={role: _adaptations(run.replies(role)) for role in roles},
        setups={role: list(map(_without_template, run.setups_of(role))) for role in roles},
    )
    return _as_rewards(result) if run.has_rewards else result


def _as_rewards(result: ModelResult) -> ModelResult:
    """Leaves the fields for 1 to 10 empty, so that no reader takes a reward for such a score."""

    def empty(part: Score) -> Score:
        return replace(part, score=None, interval=None)

    return replace(
        result,
        reward=result.score,
        reward_interval=result.interval,
        reward_by_turn=result.by_turn,
        reward_by_category=result.by_category,
        score=None,
        interval=None,
        turns=dict.fromkeys(result.turns),
        categories=dict.fromkeys(result.categories),
        by_turn={number: empty(part) for number, part in result.by_turn.items()},
        by_category={name: empty(part) for name, part in result.by_category.items()},
    )


def _failed_criteria(turns: Sequence[Turn]) -> list[FailedCriterion]:
    return [
        FailedCriterion(turn.id.question, turn.id.sample, turn.id.turn, *failed)
        for turn in turns
        if turn.judgment and turn.score is not None
        for failed in unmet(turn.judgment.reply.probabilities).items()
    ]


def _length(texts: Sequence[str]) -> Length:
    return Length(fmean(len(text.split()) for text in texts), fmean(map(len, texts)))


def _adaptations(replies: Sequence[Stored]) -> dict[str, int]:
    return dict(Counter(name for found in replies for name in found.reply.adaptations))


def _without_template(setup: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in setup.items() if name != "template"}


def _cost(cost: Cost) -> ModelCost:
    one_user = batch = None
    if cost.first_token_seconds is not None:
        one_user = ChatCost(
            ram_bytes=cost.ram,
            gpu_bytes=cost.gpu_memory,
            partly_on_cpu=cost.partly_on_cpu,
            busy=cost.busy,
            prompt_tokens=cost.probe_prompt_tokens,
            first_token_seconds=cost.first_token_seconds,
            tokens_per_second=cost.tokens_per_second,
        )
    if cost.batch:
        batch = BatchCost(
            parallel=cost.batch.parallel,
            tokens=cost.batch.tokens,
            tokens_per_second=cost.batch.tokens / cost.batch.seconds,
            ram_bytes=cost.batch.ram,
        )
    return ModelCost(
        hardware=cost.hardware,
        disk_bytes=cost.disk,
        load_seconds=cost.load_seconds,
        one_user=one_user,
        batch=batch,
    )
