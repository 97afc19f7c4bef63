"""Measuring a model's builds from the smallest up, for as long as each could be recommended."""

from dataclasses import replace
from functools import cached_property

from localbench.analysis.divergence import MeasuredDivergence
from localbench.analysis.quantization import QuantsRun, evidence_problems
from localbench.analysis.scores import ModelRun
from localbench.analysis.tolerance import SHORT_READING, is_beyond, is_within, read_in_rounds
from localbench.backends.session import Session
from localbench.errors import LocalbenchError
from localbench.models.model import Model
from localbench.pipeline.answer import answer_with
from localbench.pipeline.build_results import QuantsJob, Reading
from localbench.pipeline.collect import collect
from localbench.pipeline.concurrency import run_to_completion
from localbench.pipeline.download_plan import files_to_come, remove
from localbench.pipeline.grade import grade
from localbench.pipeline.job import Job
from localbench.pipeline.measure import measure_cost
from localbench.pipeline.plan import register
from localbench.pipeline.same_model import require_same_weights
from localbench.pipeline.sessions import open_session, run_wave, waves
from localbench.pipeline.transcripts import stored_transcripts
from localbench.report.figures import kl


class Rounds:
    """Call `measure_base`, `measure_builds`, `results` and `clean_up`, in that order."""

    def __init__(self, work: QuantsJob) -> None:
        self._work, self._context = work, work.context
        self._author = work.base
        self._readings: dict[str, Reading] = {}
        # The builds whose own answers are compared with the author's.
        self._answered: list[Model] = []
        # The build that is recommended so far. Only a smaller one can take its place.
        self._best: Model | None = None
        is_temporary = work.context.config.one_at_a_time
        self._temporary = {x.name: files_to_come(x) for x in work.job.models if is_temporary}

    def measure_base(self) -> None:
        """The first of the authors that works generates the answers, and the base scores them."""
        work, context = self._work, self._context
        authors = work.builds.authors(work.job.models) if work.has_answers else [work.base]
        for self._author in authors:
            with context.running(self._author, required=self._author is authors[-1], say_why=True):
                run_to_completion(self._start(self._author))
                break
        if self._author is not work.base:
            with context.running(work.base, required=True):
                run_to_completion(self._start(work.base))

    def measure_builds(self) -> None:
        work, groups = self._work, self._work.smallest_first()
        if len(work.rounds) == 1 and not self._temporary:
            for wave in waves([x for group in groups for x in group if self._is_pending(x)]):
                run_wave(wave, self._measure)
            return
        # What a cache loses by itself shows which pairs are not worth measuring.
        for model in next(group for group in groups if group[0] is work.base)[1:]:
            self._look_at(model)
        for group in groups:
            if len(group) > 1:
                self._look_at(group[0])
            for model in sorted(group, key=work.size):
                if self._is_pending(model) and not self._is_hopeless(model, group[0]):
                    run_to_completion(self._measure(model, None))
                    self._decide_on(model)
            self._remove_files()

    def results(self) -> QuantsRun:
        """Grades whatever is not graded yet."""
        work, failed = self._work, self._context.failed
        models = [self._author, *(x for x in self._answered if x.name not in failed)]
        parts = list(map(self._graded, work.parts(models))) if work.has_answers else []
        return work.results(self._author, self._readings, parts)

    def clean_up(self) -> None:
        for paths in self._temporary.values():
            remove(paths)

    async def _start(self, model: Model) -> None:
        work, others = self._work, self._work.job.models[1:]
        async with self._session(model, None if model is self._author else 1) as session:
            if model is self._author and work.has_answers:
                await self._answer(session)
            session.expected += work.meter(self._author).requests(model)
            await measure_cost(self._context, session)
            if model is not work.base:
                return
            await work.meter(self._author).measure(session)
            start = work.meter(self._author, SHORT_READING)
            # A run that is fully stored loads nothing, even if its engine gave no floor.
            has_work = session.setup or any(x.local and start.tokens_to_read(x) for x in others)
            try:
                if has_work and self._can_recommend:
                    await start.measure_floor(session)
            except LocalbenchError as error:
                self._context.warn(f"The noise floor was not measured. {error}")

    async def _measure(self, model: Model, copies: int | None, *, only_look: bool = False) -> None:
        """Does all that needs the model loaded, so that its file can be removed afterwards."""
        work, context = self._work, self._context
        may_answer = work.compares_answers and model is not self._author and not only_look
        with context.running(model, required=False, say_why=True):
            async with self._session(model, copies if may_answer else 1) as session:

                async def read(questions: int) -> MeasuredDivergence | None:
                    await (meter := work.meter(self._author, questions)).measure(session)
                    return meter.result(model)

                session.expected += work.meter(self._author).requests(model)
                is_here = model.local and not model.placement
                if is_here and work.meter(self._author, work.rounds[0]).tokens_to_read(model):
                    await session.prepare()
                    require_same_weights(model, work.base)
                gets_everything = len(work.rounds) == 1 or not model.local
                if may_answer and gets_everything:
                    await self._answer(session)
                await measure_cost(context, session)
                sizes = work.rounds if self._is_open(model) and not only_look else work.rounds[:1]
                measured, questions = await read_in_rounds(sizes, read, work.tolerance)
                # Without a divergence, only its answers can speak for a build.
                reading = Reading(measured, questions if measured else work.rounds[-1])
                self._announce(model, reading)
                is_whole = reading.questions == work.rounds[-1]
                is_wanted = is_whole and (not measured or is_within(measured, work.tolerance))
                if may_answer and is_wanted and not gets_everything:
                    self._keep_speed(model)
                    await self._answer(session)

    def _session(self, model: Model, copies: int | None) -> Session:
        session = open_session(model, self._context.emit, copies)
        self._work.meter(self._author).make_room(session)
        return session

    async def _answer(self, session: Session) -> None:
        job = register(self._context, self._work.parts([session.model])[0])
        await answer_with(self._context, job, session)
        if session.model is not self._author:
            self._answered.append(session.model)

    def _keep_speed(self, model: Model) -> None:
        """It was timed before it read. A probe after that would count the reading's memory."""
        self._context.costs.setdefault(model.name, self._context.store.costs(model.fingerprint)[0])

    def _look_at(self, model: Model) -> None:
        if self._is_pending(model) and len(self._work.rounds) > 1:
            run_to_completion(self._measure(model, 1, only_look=True))

    def _announce(self, model: Model, reading: Reading) -> None:
        earlier, self._readings[model.name] = self._readings.get(model.name), reading
        if reading.divergence and not (earlier and earlier.questions == reading.questions):
            found, unit = reading.divergence.figures, "conversations"
            is_out = is_beyond(found, self._work.tolerance)
            self._context.say(
                f"{self._work.name(model)}: KL {kl(found.kl, found.interval)} on {found.questions} "
                f"{unit if self._work.has_answers else 'windows'}"
                f"{', beyond the tolerance' * is_out}."
            )

    def _is_pending(self, model: Model) -> bool:
        return model is not self._work.base and model.name not in self._context.failed

    def _is_open(self, model: Model) -> bool:
        """Whether it would be recommended if it passed."""
        work = self._work
        is_smaller = not self._best or work.size(model) < work.size(self._best)
        return self._can_recommend and work.fits(model) and is_smaller

    def _is_hopeless(self, model: Model, usual: Model) -> bool:
        """A pair loses at least what its weights or its cache lose alone.

        It is measured all the same if the weights fit only with that cache.
        """
        work, cache = self._work, self._work.name(model).cache
        if not cache or len(work.rounds) == 1 or (work.fits(model) and not work.fits(usual)):
            return False
        alone = replace(work.name(work.base), cache=cache)
        halves = [usual, *(x for x in work.job.models if work.name(x) == alone)]
        readings = (self._readings.get(x.name) for x in halves)
        found = (x.divergence.figures for x in readings if x and x.divergence)
        return any(is_beyond(x, work.tolerance) for x in found)

    def _decide_on(self, model: Model) -> None:
        """Has a build that read everything graded now, since it may fail and need a successor."""
        work, reading = self._work, self._readings.get(model.name)
        if not reading or reading.questions < work.rounds[-1] or not self._is_open(model):
            return
        # With one round every build answers anyway, and the judge can load once, at the end.
        if len(work.rounds) == 1 and not self._context.config.save:
            return
        if reading.divergence and not is_within(reading.divergence, work.tolerance):
            return
        best = self.results().advice.recommended
        if best and best.name == str(work.name(model)):
            self._best = model

    def _remove_files(self) -> None:
        """All that were measured, except the base's, and the one that --save may yet copy."""
        work = self._work
        kept = [work.base, *filter(None, [self._context.config.save and self._best])]
        needed = {path for model in kept for path in self._temporary.get(model.name, ())}
        for name in self._readings.keys() | self._context.failed.keys():
            remove([path for path in self._temporary.get(name, ()) if path not in needed])

    def _graded(self, job: Job) -> list[ModelRun]:
        context = self._context
        job = register(context, job)
        if len(job.conversations) < len(self._work.job.conversations):
            self._copy_answers(job)
        if not context.stopped_by:
            with context.keeping_finished_work():
                grade(context, job)
        return collect(context, job).models

    def _copy_answers(self, part: Job) -> None:
        """The judge's part has evaluations of its own, which point at the same answers."""
        store = self._context.store
        with store.transaction():
            for model in part.models:
                for transcript in stored_transcripts(part, model, store):
                    for turn, answer in enumerate(transcript.answers, start=1):
                        place = transcript.conversation.turn_id(turn)
                        store.set_answer(part.evaluation_ids[model.name], place, answer)

    @cached_property
    def _can_recommend(self) -> bool:
        work, context, author = self._work, self._context, None
        if work.has_answers:
            [author] = collect(context, register(context, work.parts([self._author])[0])).models
        return not evidence_problems(author, work.distinct_questions)


async def prepare_file(work: QuantsJob, model: Model) -> None:
    """Builds or downloads the model's weights, and does not load them."""
    if not model.placement:
        async with open_session(model, work.context.emit) as session:
            await session.prepare()
