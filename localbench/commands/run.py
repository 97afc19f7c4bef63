"""`run`: have models answer a suite, grade the answers and score them."""

from dataclasses import asdict

from localbench.analysis.pairwise import PairwiseRun
from localbench.analysis.scores import ModelRun
from localbench.events import Emit
from localbench.pipeline.answer import answer
from localbench.pipeline.collect import Outcome, collect, exit_code
from localbench.pipeline.config import RunConfig
from localbench.pipeline.context import Context
from localbench.pipeline.grade import grade
from localbench.pipeline.job import Job
from localbench.pipeline.plan import Plan, make_plan, start
from localbench.pipeline.resolve import make_job, named_suites
from localbench.records import Results
from localbench.report.summary import of_run
from localbench.suites.suite import Suite


def run(
    config: RunConfig, emit: Emit, suite: Suite | None = None, span: slice = slice(None)
) -> Outcome[Results]:
    """FastChat's scripts give their own `suite`, and the `span` of its questions to ask."""
    models, pairwise = list[ModelRun](), list[PairwiseRun]()
    with Context(config, emit) as context:
        jobs = _jobs(context, suite, span)
        context.open_for_writing()
        for job in jobs:
            context.reuse.apply(context.store, job)
            job = start(context, job)
            with context.keeping_finished_work():
                answer(context, job)
                grade(context, job)
            runs = collect(context, job)
            models, pairwise = models + runs.models, pairwise + runs.pairwise
            if context.stopped_by:
                break
    spent = context.spending.known() or None
    summary = of_run(models, pairwise, context.errors, asdict(context.usage), spent)
    return Outcome(summary, context.errors, exit_code(context.errors, [*models, *pairwise]))


def dry_run(config: RunConfig, emit: Emit) -> list[Plan]:
    plans = []
    with Context(config, emit) as context:
        for job in _jobs(context):
            context.reuse.apply(context.store, job)
            plans.append(make_plan(context, job))
    return plans


def _jobs(context: Context, suite: Suite | None = None, span: slice = slice(None)) -> list[Job]:
    """One for each suite."""
    config = context.config
    in_pairs, suites = config.pairwise or bool(config.baseline), named_suites(context, suite)
    return [make_job(context, config.models, x, span, in_pairs=in_pairs) for x in suites]
