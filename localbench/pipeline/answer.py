"""The answer stage: take each model through the conversations, asking only what is not stored."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from localbench.backends.cost import Batch
from localbench.backends.reasoning import has_reasoning_in_text, set_apart
from localbench.backends.session import Session
from localbench.backends.slots import requests_at_once
from localbench.errors import LocalbenchError, ToolsUnsupportedError, TurnError
from localbench.events import Abandoned, Progress
from localbench.grading.checks.tool_calls import is_empty
from localbench.models.imported import is_imported
from localbench.models.model import Model
from localbench.pipeline.concurrency import CircuitBreaker, for_each
from localbench.pipeline.context import Context
from localbench.pipeline.job import Job
from localbench.pipeline.sessions import Wave, open_session, run_wave, waves
from localbench.pipeline.tool_support import NotSupportedError, why_not_supported
from localbench.pipeline.transcripts import Transcript, stored_transcripts

NOT_IMPORTED = "no answer: the imported files hold none, or an error"
_FIRST_ANSWERS = 8


class Meter(Protocol):
    """Measures a model while it is loaded to answer. The base comes first."""

    def make_room(self, session: Session) -> None:
        """Tell the session, before it loads, what the model will have to read."""

    async def measure_or_warn(self, session: Session) -> None: ...


def answer(
    context: Context, job: Job, meter: Meter | None = None, *, servers_may_fail: bool = False
) -> None:
    """A failing server ends the work, since the cause is usually the user's key or address."""

    async def work(model: Model, copies: int) -> None:
        required = len(job.models) == 1 or not (model.pinned or servers_may_fail)
        with context.running(model, required=required):
            async with open_session(model, context.emit, copies) as session:
                if meter:
                    meter.make_room(session)
                try:
                    await answer_with(context, job, session)
                except NotSupportedError as error:
                    # The other models, and this one's other suites, are not affected.
                    context.failed[model.name] = error
                    context.emit(Abandoned(model.name))
                    return
                if meter:
                    await meter.measure_or_warn(session)

    async def read(model: Model, copies: int) -> None:
        if meter and not (model.pinned or model.name in context.failed):
            async with open_session(model, context.emit, copies) as session:
                await meter.measure_or_warn(session)

    for wave in _schedule(context, job, base_alone=bool(meter)):
        run_wave(wave, work)
    # Servers answered before a local base had scored its answers.
    if meter and job.models[0].local:
        for wave in waves(job.models[1:]):
            run_wave(wave, read)


def _schedule(context: Context, job: Job, *, base_alone: bool) -> list[Wave]:
    """Servers go first, so that one that refuses us does so before a slow model loads."""

    def shares_a_cluster(model: Model) -> bool:
        if not model.placement or (base_alone and model is job.models[0]):
            return False
        return any(x.missing for x in stored_transcripts(job, model, context.store))

    ordered = sorted(job.models, key=lambda model: model.pinned)
    sharing = list(filter(shares_a_cluster, ordered))
    alone = [wave for model in ordered if model not in sharing for wave in waves([model])]
    return [*alone, *waves(sharing)]


async def answer_with(context: Context, job: Job, session: Session) -> None:
    """Loads the model only if an answer is missing."""
    model, store = session.model, context.store
    evaluation, transcripts = job.evaluation_ids[model.name], stored_transcripts(job, model, store)
    with store.transaction():
        for transcript in transcripts:
            for turn, stored in enumerate(transcript.answers, start=1):
                store.set_answer(evaluation, transcript.conversation.turn_id(turn), stored)
            if transcript.missing and is_imported(model):
                store.set_answer(evaluation, transcript.next_turn(), NOT_IMPORTED)
    if is_imported(model):
        return
    _stop_if_reasoning_used_every_token(model, transcripts)
    unfinished = [transcript for transcript in transcripts if transcript.missing]

    def without_tools(reason: object) -> list[Transcript]:
        """Gives up the conversations that have tools, and returns the others."""
        with store.transaction():
            for x in (x for x in unfinished if x.conversation.question.tools):
                for turn in [*x.conversation.turn_ids()][len(x.answers) :]:
                    store.set_answer(evaluation, turn, f"not supported: {reason}")
        if all(question.tools for question in job.questions):
            raise NotSupportedError(model, reason)
        return [x for x in unfinished if not x.conversation.question.tools]

    if reason := why_not_supported(model, (x.conversation.question for x in unfinished)):
        unfinished = without_tools(reason)
    if not unfinished:
        return
    total, done, written = sum(transcript.missing for transcript in unfinished), 0, 0
    breaker = CircuitBreaker(model.name, "Put that right, and run again to continue.")

    def advance(turns: int) -> None:
        nonlocal done
        done += turns
        context.emit(Progress(f"Answering with {model.name}", done, total))

    async def converse(transcript: Transcript) -> None:
        nonlocal written
        while transcript.missing:
            key, turn = transcript.next_key(), transcript.next_turn()
            try:
                stored = store.find(key)
                if stored and has_reasoning_in_text(stored.reply):
                    store.retire([stored.id], evaluation)
                    stored = None
                if not stored:
                    reply = await backend.generate(request := transcript.next_request())
                    # A plugin's backend may leave the reasoning in the text.
                    reply = set_apart(reply, request) if has_reasoning_in_text(reply) else reply
                    written += reply.completion_tokens or 0
                    stored = store.add(key, request, reply, session.setup)
            except ToolsUnsupportedError as error:
                without_tools(error)
                advance(transcript.missing)
                return
            except TurnError as error:
                store.set_answer(evaluation, turn, f"no answer: {error}")
                advance(transcript.missing)
                breaker.failed(error)
                return
            context.reuse.retire_replaced(store, model, evaluation)
            store.set_answer(evaluation, turn, stored)
            transcript.answers.append(stored)
            advance(1)
            breaker.succeeded()
            _stop_if_reasoning_used_every_token(model, transcripts)

    backend = await session.load([transcript.longest_request() for transcript in unfinished])
    parallel = requests_at_once(model, backend)
    if not (cost := context.costs.get(model.name)):
        context.costs[model.name] = cost = await session.measure()
        store.add_cost(model.fingerprint, cost)
    advance(0)
    started = time.monotonic()
    with session.footprint() as memory:
        await for_each(unfinished, converse, parallel * session.copies)
    # The throughput of several copies is not that of any one machine.
    if written and session.copies == 1:
        at_once = min(parallel, len(unfinished))
        ram = None if session.shares_process else memory.peak
        batch = Batch(written, time.monotonic() - started, at_once, ram)
        store.add_cost(model.fingerprint, replace(cost, batch=batch))


def _stop_if_reasoning_used_every_token(model: Model, transcripts: Sequence[Transcript]) -> None:
    """Looks at the first questions, since the first answers to finish would be the short ones."""
    first = transcripts[:_FIRST_ANSWERS]
    replies = [transcript.answers[0].reply for transcript in first if transcript.answers]
    empty = sum(reply.cut_off and is_empty(reply) for reply in replies)
    if 2 * empty > len(first):
        off = "" if model.options.thinking is False else " turn it off with --set thinking=false,"
        raise LocalbenchError(
            f"Stopped, because {empty} of the first {len(first)} answers of {model.name} ran out "
            "of tokens before saying anything, as happens when a model thinks first. Give its "
            f"reasoning a budget of its own with --set reasoning_budget=4096,{off} or raise "
            "--max-tokens."
        )
