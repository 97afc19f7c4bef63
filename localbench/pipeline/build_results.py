"""The evidence on a model's builds, read back from the store for `analysis/`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from localbench.analysis import comparison
from localbench.analysis.divergence import MeasuredDivergence
from localbench.analysis.quantization import BuildRun, QuantsRun
from localbench.analysis.scores import ModelRun
from localbench.analysis.tolerance import SHORT_READING, TOLERANCE, round_sizes
from localbench.backends import capabilities
from localbench.backends.cost import best_known
from localbench.files import without_home
from localbench.models.model import Model
from localbench.pipeline import caches
from localbench.pipeline.builds import NEAR_ORIGINAL, BuildName, Builds
from localbench.pipeline.context import Context
from localbench.pipeline.job import Job
from localbench.pipeline.measure import DivergenceMeter
from localbench.records import Build
from localbench.suite_names import CHAT, CODE, MIX
from localbench.suites.text import is_text


@dataclass(frozen=True)
class Reading:
    divergence: MeasuredDivergence | None
    # How many of the job's questions the build was given.
    questions: int


@dataclass(frozen=True)
class QuantsJob:
    """What `quants` is to measure. The job's models are the base, and then the builds."""

    context: Context
    builds: Builds
    job: Job
    # Why each kind is not among the questions.
    not_measured: Mapping[str, str]

    @property
    def base(self) -> Model:
        return self.job.models[0]

    @property
    def tolerance(self) -> float:
        return self.context.config.tolerance or TOLERANCE

    @property
    def length(self) -> int:
        return min(self.context.config.context, self.builds.shape.context)

    @property
    def rounds(self) -> list[int]:
        """The questions read by the end of each. With one round, every build gets everything."""
        questions = len(self.job.questions)
        return [questions] if self.context.config.limit else round_sizes(questions)

    @property
    def distinct_questions(self) -> int:
        return len({self.job.suite.original[str(x.id)] for x in self.job.questions})

    @property
    def has_answers(self) -> bool:
        return not is_text(self.job.suite)

    @property
    def compares_answers(self) -> bool:
        return self.has_answers and not self.context.config.quick

    def parts(self, models: Sequence[Model]) -> list[Job]:
        """The job that these models answer, and then the judge's, if it grades only some of that.

        Checks decide the other kinds of `mix`, and a long input costs a local judge minutes.
        """
        job = replace(self.job, models=models)
        if not (job.judge and job.suite.name == MIX and job.suite.generator):
            return [job]
        graded = [x for x in job.conversations if x.question.category in (CHAT, CODE)]
        if len(graded) == len(job.conversations):
            return [job]
        return [replace(job, judge=None), *[replace(job, conversations=graded)] * bool(graded)]

    def name(self, model: Model) -> BuildName:
        return self.builds.names[model.name]

    def meter(self, author: Model, questions: int | None = None) -> DivergenceMeter:
        return DivergenceMeter(self.context, self.job.first(questions), self.base, author)

    def size(self, model: Model) -> int:
        """As `QuantsRun.size`. It is an estimate until the model's file exists."""
        found = self.sized(model).record
        has_caches = any(name.cache for name in self.builds.names.values())
        return (found.memory_bytes if has_caches else found.size_bytes) or 0

    def fits(self, model: Model) -> bool:
        return 0 < (self.sized(model).record.memory_bytes or 0) <= self.builds.memory

    def smallest_first(self) -> list[list[Model]]:
        """The models that share their weights, each group led by the one with the usual cache."""
        groups: dict[BuildName, list[Model]] = {}
        # Levels are listed from the largest down, which settles a tie between two estimates.
        for model in self.job.models:
            groups.setdefault(self.name(model).weights, []).append(model)
        return sorted(groups.values(), key=lambda group: -self.size(group[0]))[::-1]

    def sized(self, model: Model) -> BuildRun:
        shape, name = self.builds.shape, self.name(model)
        cost = best_known(self.context.store.costs(model.fingerprint))
        on_disk, bits = (cost.disk, cost.bits_per_weight) if cost else (None, None)
        memory = capabilities.estimate_memory(model, shape, self.context.config.context, on_disk)
        path = capabilities.built_file(model)
        record = replace(
            _unmeasured(name, model.description),
            kv=caches.type_of(model),
            size_bytes=memory.weights or None,
            bits_per_weight=bits or 8 * memory.weights / shape.parameters or None,
            memory_bytes=memory.total if memory.weights else None,
            tokens_per_second=cost.tokens_per_second if cost else None,
            path=without_home(path) if path and path.exists() else None,
        )
        return BuildRun(record, model.spec.engine, cost, has_other_cache=bool(name.cache))

    def results(
        self, author: Model, readings: Mapping[str, Reading], parts: Sequence[Sequence[ModelRun]]
    ) -> QuantsRun:
        """For the builds that have a reading or have failed. Each part starts with the author."""
        context, builds, others = self.context, self.builds, self.job.models[1:]
        verdicts = [comparison.compare(x[0], x[1:], context.config.margin) for x in parts]
        compared, graded, *_ = ({x.candidate.name: x for x in y} for y in [*verdicts, [], []])
        measured = [
            replace(
                self.sized(model),
                divergence=reading.divergence,
                comparison=compared.get(model.name),
                graded=graded.get(model.name),
                is_short=reading.questions < self.rounds[-1],
            )
            for model in others
            if model.name not in context.failed and (reading := readings.get(model.name))
        ]
        measured.sort(key=_table_order)
        failed = [
            replace(_unmeasured(self.name(x), x.description), error=str(context.failed[x.name]))
            for x in others
            if x.name in context.failed
        ]
        failed += [replace(_unmeasured(x, str(x)), error=y) for x, y in builds.failures.items()]
        left_out = [x for x in others if x.name not in {*readings, *context.failed}]
        return QuantsRun(
            name=builds.name,
            base_run=self.sized(self.base),
            build_runs=[*measured, *map(BuildRun, failed)],
            sound_base=capabilities.quantization(self.base) in NEAR_ORIGINAL,
            suite=self.job.suite,
            questions=self.distinct_questions,
            author=replace(parts[0][0], name=str(self.name(author))) if parts else None,
            graded_author=parts[-1][0] if parts else None,
            complete=all(run.complete for runs in parts for run in runs),
            floor=self.meter(author, SHORT_READING).floor(),
            not_measured=self.not_measured,
            skipped=[str(self.name(x)) for x in left_out],
            memory=builds.memory,
            context=self.length,
            tolerance=self.tolerance,
        )


def _table_order(run: BuildRun) -> tuple[bool, str, int, int]:
    size, memory = run.record.size_bytes or 0, run.record.memory_bytes or 0
    return run.engine != "gguf", run.engine, -size, -memory


def _unmeasured(name: BuildName, description: str) -> Build:
    return Build(
        level=name.level,
        name=str(name),
        repository=name.repository,
        kv=name.cache,
        description=description,
        path=None,
        bits_per_weight=None,
        size_bytes=None,
        memory_bytes=None,
        tokens_per_second=None,
    )
