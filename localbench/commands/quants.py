"""`quants`: measure the builds of one model against its original, and recommend one."""

from dataclasses import replace

from localbench.analysis.tolerance import SHORT_READING
from localbench.backends import capabilities
from localbench.events import Emit
from localbench.files import without_home
from localbench.models.model import Model
from localbench.pipeline import saving
from localbench.pipeline.build_results import QuantsJob
from localbench.pipeline.build_rounds import Rounds, prepare_file
from localbench.pipeline.builds import choose_builds
from localbench.pipeline.collect import Outcome
from localbench.pipeline.concurrency import run_to_completion
from localbench.pipeline.config import RunConfig
from localbench.pipeline.context import Context
from localbench.pipeline.download_plan import DownloadPlan, plan_downloads
from localbench.pipeline.evidence import choose_evidence
from localbench.pipeline.plan import prepare
from localbench.pipeline.resolve import make_job
from localbench.pipeline.rooms import capacity_for
from localbench.pipeline.same_model import gguf_paths
from localbench.pipeline.tool_support import require_support
from localbench.records import Build, Ladder
from localbench.report.quants import Usage, of_quants

QUICK_TOKENS = 96


def quants(config: RunConfig, emit: Emit) -> Outcome[Ladder]:
    """A build that fails holds its own error, and is not among the outcome's."""
    with Context(_with_defaults(config), emit) as context:
        work = _work(context)
        context.open_for_writing()
        downloads = plan_downloads(work)
        context.say(downloads.describe())
        work = replace(work, job=prepare(context, work.job, downloads.plans[0]))
        rounds = Rounds(work)

        # Every level is quantized from the base's file, which saves converting for each.
        if any(step.build_bytes for step in downloads.steps) and capabilities.built_file(work.base):
            run_to_completion(prepare_file(work, work.base))
        rounds.measure_base()
        rounds.measure_builds()
        if not config.save:
            rounds.clean_up()
        found = rounds.results()

        best, saved = _model_of(work, found.advice.recommended), None
        with context.keeping_finished_work():
            saved = _save(work, best)
        rounds.clean_up()
        paths = list(map(without_home, gguf_paths(saved))) if saved else []
        usage = Usage(_command(work, saved or best), paths)
    errors = context.stopped_by
    failed = errors or any(x.error for x in found.builds) or not found.complete
    return Outcome(of_quants(found, errors, usage), errors, int(bool(failed)))


def dry_run(config: RunConfig, emit: Emit) -> DownloadPlan:
    with Context(_with_defaults(config), emit) as context:
        return plan_downloads(_work(context))


def _with_defaults(config: RunConfig) -> RunConfig:
    if not config.quick:
        return replace(config, judge="none") if config.text else config
    options = {"max_tokens": QUICK_TOKENS, "thinking": False, **config.model_options}
    limit = config.limit or SHORT_READING
    return replace(config, judge="none", limit=limit, model_options=options)


def _work(context: Context) -> QuantsJob:
    config = context.config
    if config.save:
        saving.check_folder(config.save)
    builds = choose_builds(context)
    for name, error in builds.failures.items():
        context.warn(f"Going on without {name}. {error}")
    length = min(config.context, builds.shape.context)
    evidence = choose_evidence(context, builds.models[0], length)
    job = make_job(context, builds.models, evidence.suite)
    require_support(job.models[0], job.questions)
    return QuantsJob(context, builds, job, evidence.left_out)


def _model_of(work: QuantsJob, build: Build | None) -> Model | None:
    return next((x for x in work.job.models if build and str(work.name(x)) == build.name), None)


def _save(work: QuantsJob, model: Model | None) -> Model | None:
    """The model as it loads from its copy."""
    context, folder = work.context, work.context.config.save
    if not folder:
        return None
    if not (model and (parts := gguf_paths(model))):
        why = f"{work.name(model)} is no GGUF file" if model else "no build is recommended"
        context.warn(f"Nothing was saved, since {why}.")
        return None
    # Stored results outlive the files that they were measured on.
    if not all(path.exists() for path in parts):
        run_to_completion(prepare_file(work, replace(model, placement=None)))
    name = work.name(model)
    stem = saving.published_stem(parts[0])
    if capabilities.built_file(model) or not stem:
        level = capabilities.quantization(model) or name.level
        stem = saving.file_stem(name.repository or work.builds.name, level)
    return saving.as_saved(model, saving.save(parts, folder, stem))


def _command(work: QuantsJob, model: Model | None) -> str | None:
    """None for transformers, which is a library, and for a file that --one-at-a-time removed."""
    if not model or model.spec.engine == "hf":
        return None
    if (built := capabilities.built_file(model)) and not built.exists():
        return None
    room = capacity_for(model.spec.engine).limited_to(work.builds.memory).room
    found = room.gpus and capabilities.placement(model, work.builds.shape, work.length, room)
    if found:
        return capabilities.serve_command(model, work.length, found)
    return capabilities.serve_command(model, work.length)
