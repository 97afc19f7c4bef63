"""Which build of a model to keep."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from localbench.analysis import validity
from localbench.analysis.comparison import ComparedRuns
from localbench.analysis.divergence import MeasuredDivergence, kl_ratio
from localbench.analysis.scores import ModelRun
from localbench.analysis.signals import PASSING
from localbench.analysis.tolerance import (
    ENOUGH_QUESTIONS,
    FEWEST_QUESTIONS,
    is_at_floor,
    is_beyond,
    is_closer,
    is_within,
    upper_bound,
)
from localbench.backends.cost import Cost
from localbench.records import Block, Build, Candidate, DivergenceFigures, KLRatio, Problem, Verdict
from localbench.suites.suite import Suite

# A build's cut-off answers are its own fault if their share is this far above the author's.
_MORE_CUT_OFF = 0.25

# The fields that a Build takes from its Cost, and from its comparison's Candidate.
_OF_THE_COST = ("fallback_share", "first_token_seconds", "hardware", "busy")
_OF_THE_COMPARISON = (
    *("verdict", "decided_by", "identical", "reason", "blocks"),
    *("score", "checks", "symptoms"),
)


@dataclass(frozen=True)
class BuildRun:
    """The evidence on one build. `QuantsRun` completes its `record` from that."""

    record: Build
    engine: str = ""
    cost: Cost | None = None
    divergence: MeasuredDivergence | None = None
    comparison: ComparedRuns | None = None
    # Whether it was given only some of the questions, and so cannot be recommended.
    is_short: bool = False
    # Whether --kv added it.
    has_other_cache: bool = False
    # The comparison on the judge's part, where it grades only some of the questions.
    graded: ComparedRuns | None = None

    @cached_property
    def compared(self) -> Candidate | None:
        """The judge's part adds the score, and can only make the verdict less favourable."""
        if not (self.comparison and self.graded):
            return self.comparison.record if self.comparison else None
        whole, part = self.comparison.record, self.graded.record
        objections = [x for x in part.blocks if x.signal == "judge"]
        found = replace(whole, score=part.score, blocks=[*whole.blocks, *objections])
        is_worse = part.verdict == "worse" and "judge" in part.decided_by
        if whole.verdict != "worse" and (is_worse or (objections and whole.verdict in PASSING)):
            verdict: Verdict = "worse" if is_worse else "inconclusive"
            return replace(found, verdict=verdict, decided_by=part.decided_by, reason=part.reason)
        return found


@dataclass(frozen=True)
class Advice:
    recommended: Build | None = None
    # The build that fits and diverges least.
    least_loss: Build | None = None
    # The least damaged of the builds with their usual cache that are clearly beyond the tolerance.
    first_damaged: Build | None = None
    # Smaller than the recommended one, and not shown to be within the tolerance or beyond it.
    undecided: Sequence[Build] = ()


@dataclass(frozen=True, kw_only=True)
class QuantsRun:
    """The evidence on a model's builds, and the limits that the user set."""

    name: str
    base_run: BuildRun
    # By engine, each engine's largest build first.
    build_runs: Sequence[BuildRun]
    # Whether the base is unquantized, or as good as.
    sound_base: bool
    suite: Suite
    # How many distinct questions a full reading has.
    questions: int
    # The build that generated the answers which all builds score. None on the user's own text.
    author: ModelRun | None
    # The same on the questions that the judge grades, and whether nothing lacks an answer or grade.
    graded_author: ModelRun | None = None
    complete: bool = True
    floor: MeasuredDivergence | None = None
    # Why each kind is not among the questions.
    not_measured: Mapping[str, str] = field(default_factory=dict)
    # The pairs of weights and cache that were not worth measuring.
    skipped: Sequence[str] = ()
    memory: int
    context: int
    tolerance: float

    @cached_property
    def base(self) -> Build:
        return self._with_cost(self.base_run)

    @cached_property
    def builds(self) -> list[Build]:
        return list(map(self._with_verdict, self.build_runs))

    @cached_property
    def problems(self) -> list[Problem]:
        """Those of the answers or the text, on which every figure rests."""
        return evidence_problems(self.author, self.questions)

    @property
    def provisional(self) -> bool:
        return self.questions < ENOUGH_QUESTIONS

    @property
    def unreachable(self) -> bool:
        """Whether the base itself is not within the tolerance."""
        return bool(self.floor and self.floor.figures.kl > self.tolerance)

    @property
    def sound_author(self) -> bool:
        author = self.author
        return all(x.within_tolerance for x in self.builds if author and x.name == author.name)

    @cached_property
    def has_caches(self) -> bool:
        return any(run.has_other_cache for run in self.build_runs)

    def run_of(self, build: Build) -> BuildRun:
        return next(x for x in (self.base_run, *self.build_runs) if x.record.name == build.name)

    def size(self, build: Build) -> int:
        """What makes a build small: its weights, and with --kv its cache as well."""
        return (build.memory_bytes if self.has_caches else build.size_bytes) or 0

    @cached_property
    def advice(self) -> Advice:
        if self.problems:
            return Advice()
        # A build that is only known to be no worse than a damaged one is not recommended.
        builds = [x for x in self.builds if not x.error and (x.divergence or self.sound_author)]
        builds.sort(key=self.size)
        fitting = [x for x in builds if x.fits and not x.problems]
        good = [x for x in fitting if x.within_tolerance and not self.run_of(x).is_short]
        if self.base.fits and any(x.divergence or x.verdict for x in builds):
            good.append(self.base)
        best = min(good, key=self.size, default=None)
        damaged = [x for x in reversed(builds) if _is_damaged(x, self.tolerance)]
        undecided = [x for x in fitting if x not in good and x not in damaged]
        # One that failed on its own answers is not near, however little it diverges.
        sound = [x for x in fitting if x not in damaged or is_beyond(x.divergence, self.tolerance)]
        usual = [x for x in damaged if not self.run_of(x).has_other_cache]
        return Advice(
            recommended=best,
            least_loss=min((x for x in sound if x.divergence), key=self._common_kl, default=None),
            first_damaged=min(usual, key=self._common_kl, default=None),
            undecided=[x for x in undecided if not best or self.size(x) < self.size(best)],
        )

    def exceptions(self, build: Build | None) -> dict[str, DivergenceFigures]:
        """The kinds and positions whose own interval is not within the tolerance."""
        if not (build and (found := build.divergence)):
            return {}
        # The first positions are what the mean mostly consists of.
        parts = {**found.by_kind, **dict(list(found.by_position.items())[1:])}
        return {
            name: x
            for name, x in parts.items()
            if (x.interval[1] if x.interval else x.kl) > self.tolerance
            or (name in found.by_kind and not x.interval)
        }

    def _common_kl(self, build: Build) -> float:
        """On the turns that every build read, since a short reading has other conversations."""
        if not (own := self.run_of(build).divergence):
            return math.inf
        read = [x.divergence.turns.keys() for x in self.build_runs if x.divergence]
        turns = [x for turn, x in own.turns.items() if all(turn in keys for keys in read)]
        tokens = sum(x.tokens for x in turns)
        return math.fsum(x.kl for x in turns) / tokens if tokens else own.figures.kl

    def _with_cost(self, run: BuildRun) -> Build:
        needed = run.record.memory_bytes
        measured = {name: getattr(run.cost, name) for name in _OF_THE_COST if run.cost}
        return replace(run.record, fits=needed <= self.memory if needed else None, **measured)

    def _with_verdict(self, run: BuildRun) -> Build:
        compared, own = run.compared, run.divergence
        build = replace(
            self._with_cost(run),
            divergence=own.figures if own else None,
            kl_bound=upper_bound(own) if own else None,
            provisional=run.is_short or self.provisional,
            indistinguishable=is_at_floor(own, self.floor) if own and self.floor else None,
            unbeaten=self._is_unbeaten(run),
            against_previous=self._against_previous(run),
            problems=self._problems_of(run),
            **{name: getattr(compared, name) for name in _OF_THE_COMPARISON if compared},
        )
        is_sound = not (self.problems or build.problems or _is_damaged(build, self.tolerance))
        passes = is_within(own, self.tolerance) if own else build.verdict in PASSING
        return replace(build, within_tolerance=is_sound and passes)

    def _is_unbeaten(self, run: BuildRun) -> bool | None:
        if not (own := run.divergence):
            return None
        rivals = (x for x in self.build_runs if 0 < self.size(x.record) <= self.size(run.record))
        return not any(x.divergence and is_closer(x.divergence, own) for x in rivals)

    def _against_previous(self, run: BuildRun) -> KLRatio | None:
        alike = [
            x for x in self.build_runs if (x.engine, x.record.kv) == (run.engine, run.record.kv)
        ]
        larger = alike[: next(n for n, x in enumerate(alike) if x is run)]
        if not (larger and run.divergence and larger[-1].divergence):
            return None
        ratio = kl_ratio(run.divergence, larger[-1].divergence)
        return KLRatio(larger[-1].record.name, *ratio) if ratio else None

    def _problems_of(self, run: BuildRun) -> list[Problem]:
        """With no divergence it rests on its verdict, which needs grades and whole answers."""
        if not (run.comparison and self.author):
            return []
        own = replace(run.comparison.candidate, name=run.record.name)
        others = [x.comparison.candidate for x in self.build_runs if x.comparison and x is not run]
        is_cut_shorter = _share_cut_off(own) > _share_cut_off(self.author) + _MORE_CUT_OFF
        runs = [_ungraded(own) if run.divergence else own]
        return validity.problems(
            runs,
            [self.author, *others],
            fewest_questions=0,
            may_run_on=runs if run.divergence and not is_cut_shorter else (),
        )


def evidence_problems(author: ModelRun | None, questions: int) -> list[Problem]:
    if author:
        runs = [_ungraded(author)]
        return validity.problems(runs, fewest_questions=FEWEST_QUESTIONS, may_run_on=runs)
    cause = f"It takes {FEWEST_QUESTIONS} distinct windows of the text, and there are {questions}."
    remedy = "Try a longer text, or a higher --limit."
    return [Problem("few questions", cause, remedy)] * (questions < FEWEST_QUESTIONS)


def _ungraded(run: ModelRun) -> ModelRun:
    """Divergence needs no grades, so a judge that fails or stops early does not spoil it."""
    return replace(run, evaluation=replace(run.evaluation, judge=None))


def _share_cut_off(run: ModelRun) -> float:
    return run.figures.cut_off / max(1, run.answered)


def lost_categories(build: Build) -> list[Block]:
    """Those in which one signal clearly fell by more than its margin."""
    return [block for block in build.blocks or () if block.kind == "category"]


def _is_damaged(build: Build, tolerance: float) -> bool:
    """Whether its answers are worse, overall or in a category, or it diverges too far."""
    is_worse = build.verdict == "worse" or bool(lost_categories(build))
    return is_worse or is_beyond(build.divergence, tolerance)
