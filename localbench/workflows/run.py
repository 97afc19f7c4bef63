"""`run`: answer, judge and score, doing only what is not stored yet."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from localbench.analysis.scores import Result
from localbench.errors import LocalbenchError
from localbench.events import Emit, Notice
from localbench.files import digest
from localbench.grading.judge import Judge
from localbench.models.model import Model
from localbench.models.options import ASKING_OPTIONS
from localbench.models.presets import judge_caveat
from localbench.store.database import Store, open_store
from localbench.store.records import Evaluation, Participant
from localbench.workflows.answering import MAX_TOKENS, answer, stored_transcripts
from localbench.workflows.judging import Usage, cases, check_judge, grade
from localbench.workflows.plan import Plan, make_plan
from localbench.workflows.settings import Job, Settings, resolve
from localbench.workflows.show import load_result


@dataclass(frozen=True)
class Outcome:
    results: list[Result]
    usage: Usage
    # What ended some of the work early. The results count the turns that it left undone.
    errors: list[LocalbenchError]


def dry_run(settings: Settings, emit: Emit) -> Plan:
    job = resolve(settings, emit)
    with open_store(settings.results, create=False) as store:
        if settings.rerun:
            store.ignore_stored_replies()
        return make_plan(job, store)


def run(settings: Settings, emit: Emit, announce: Callable[[Plan], None]) -> Outcome:
    job = resolve(settings, emit)
    with open_store(settings.results, create=True) as store:
        return asyncio.run(_carry_out(job, settings, store, emit, announce))


async def _carry_out(
    job: Job, settings: Settings, store: Store, emit: Emit, announce: Callable[[Plan], None]
) -> Outcome:
    replaced = {}
    if settings.rerun:
        replaced = {model.name: list(_stored_replies(job, model, store)) for model in job.models}
        store.ignore_stored_replies()
    plan = make_plan(job, store)
    announce(plan)
    usage = Usage(cap=settings.max_judge_calls)
    if job.judge and plan.checks_judge:
        job = replace(job, judge=await check_judge(job.judge, usage, emit))

    evaluations = {
        store.begin(_evaluation(job, model, settings.seed), job.suite, job.turn_ids()): model
        for model in job.models
    }
    errors: list[LocalbenchError] = []
    try:
        # Servers first: one that refuses us does so before any model has taken minutes to load.
        for number, model in sorted(evaluations.items(), key=lambda item: item[1].pinned):
            try:
                await answer(
                    job, model, number, store, emit, replacing=replaced.get(model.name, [])
                )
            except LocalbenchError as error:
                if not model.pinned or len(evaluations) == 1:
                    raise
                errors.append(error)
                emit(Notice(f"{model.name} failed; going on without it.", warning=True))
        if job.judge:
            await grade(job, evaluations, usage, store, emit)
    except LocalbenchError as error:
        errors.append(error)

    asked = set(job.turn_ids())
    stored = store.evaluations()
    results = [
        load_result(store, stored[n], job.suite, [x for x in store.turns(n) if x.id in asked])
        for n in evaluations
    ]
    return Outcome(results, usage, errors)


def _stored_replies(job: Job, model: Model, store: Store) -> Iterator[int]:
    for transcript in stored_transcripts(job, model, store):
        yield from (stored.id for stored in transcript.answers)
        for case in cases(job, job.judge, transcript) if job.judge else ():
            if judgment := store.find(case.key):
                yield judgment.id


def _evaluation(job: Job, model: Model, seed: int) -> Evaluation:
    max_tokens = model.options.max_tokens or MAX_TOKENS
    options = model.options.changed(*ASKING_OPTIONS)
    key = digest(model.fingerprint, options, max_tokens)
    if not model.local:
        options |= model.options.changed("engine_args")
    answerer = Participant(
        model.name, key, model.description, model.pinned, options, fingerprint=model.fingerprint
    )
    grader = _grader(job.judge) if job.judge else None
    return Evaluation(job.suite.key, answerer, grader, max_tokens, seed)


def _grader(judge: Judge) -> Participant:
    model = judge.model
    return Participant(
        name=model.name,
        key=judge.key,
        description=model.description,
        local=model.pinned,
        options=model.options.changed(*(x for x in ASKING_OPTIONS if x != "system"), "max_tokens"),
        mode=judge.mode,
        caveat=judge_caveat(model.spec.target),
    )
