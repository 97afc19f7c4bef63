"""Checking an export, such as a GGUF file or an Ollama model, against its fine-tune."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from localbench import wording
from localbench.analysis.exports import Votes, count_votes, diagnose, format_faults, presence
from localbench.analysis.format_causes import from_formats
from localbench.backends import capabilities
from localbench.backends.logprobs import TokenLogprobs
from localbench.errors import LocalbenchError, TooLongError
from localbench.events import Progress
from localbench.files import digest, recall, remember
from localbench.models import weights
from localbench.models.imported import is_imported
from localbench.models.model import Model
from localbench.pipeline.candidates import own_base
from localbench.pipeline.concurrency import run_to_completion
from localbench.pipeline.context import Context
from localbench.pipeline.formats import format_of
from localbench.pipeline.job import Job
from localbench.pipeline.passages import Passage
from localbench.pipeline.sessions import open_session
from localbench.pipeline.transcripts import stored_transcript
from localbench.records.causes import Cause, Export

_TOPIC = "adapter-votes"
# Raise it with any change to how the votes are counted.
_VERSION = 1
# The start of each conversation's first answer is scored: for a few conversations, and for more
# only if those do not decide.
_CONVERSATIONS, _CHARACTERS = (20, 120), 600
_LIKELIEST = 16


def is_export(base: Model, candidate: Model) -> bool:
    """Whether the candidate may be the base's weights in another form.

    That is an adapter against a whole model of its size, or a merged folder against such a GGUF
    file or Ollama model.
    """
    if not (base.local and base.checkpoints and candidate.pinned) or is_imported(candidate):
        return False
    ours, theirs = ([x.revision for x in model.checkpoints] for model in (base, candidate))
    is_converted = candidate.spec.engine in ("gguf", "ollama") and base.spec.engine != "gguf"
    if len(ours) == 1:
        is_merged_folder = not base.checkpoints[0].on_hub
        return is_merged_folder and is_converted and len(theirs) < 2 and _alike(base, candidate)
    if len(theirs) > 1:
        return is_converted and ours == theirs
    is_the_bare_base = theirs == ours[:1] and not is_converted
    return not is_the_bare_base and _alike(base, candidate)


def _alike(base: Model, candidate: Model) -> bool:
    """True unless their shapes are known to differ. A converter may drop a draft layer."""
    with suppress(LocalbenchError):
        if (ours := capabilities.shape(base)) and (theirs := capabilities.shape(candidate)):
            return ours.width == theirs.width and abs(len(ours.layers) - len(theirs.layers)) <= 1
    return True


def format_causes(context: Context, jobs: Sequence[Job], candidate: Model) -> list[Cause]:
    """How any candidate's format differs from the base's. This blocks only an export."""
    base = jobs[0].models[0]
    if not (base.pinned and candidate.pinned):
        return []
    formats = format_of(context, base), format_of(context, candidate)
    if not is_export(base, candidate):
        return from_formats(*formats)
    uses_system = bool(base.options.system) or any(x.system for job in jobs for x in job.questions)
    return format_faults(*formats, uses_system=uses_system)


def check_export(
    context: Context, jobs: Sequence[Job], export: Model, causes: Sequence[Cause]
) -> tuple[Export, list[Cause]]:
    """The finding, and `causes` with a lost adapter and with advice that suits an export.

    Call it once the export has answered. It loads the adapter and its bare base, the first time.
    """
    base, votes = jobs[0].models[0], None
    reason = "For that, name the adapter in place of the merged folder."
    # Under another template, even a sound export may not show what the adapter learned.
    if len(base.checkpoints) > 1 and not any(x.cause == "template" and x.blocks for x in causes):
        try:
            votes = _votes(context, base, _passages(context, jobs, export))
        except LocalbenchError as error:
            reason = f"Its answers could not be scored: {wording.one_line(error)}."
    formats = format_of(context, base), format_of(context, export)
    return diagnose(*formats, causes, votes, not_scored=reason)


def _passages(context: Context, jobs: Sequence[Job], export: Model) -> list[Passage]:
    """One for each question, since copies and samples are no independent votes."""
    found: dict[object, Passage] = {}
    for job in jobs:
        # The target may ask with a lower token limit, which is part of the stored key.
        [asked_as] = (model for model in job.models if model.name == export.name)
        for conversation in job.first(max(_CONVERSATIONS)).conversations:
            question = conversation.question
            transcript = stored_transcript(conversation, asked_as, context.store)
            if transcript.answers and (text := transcript.as_written(1)).strip():
                asked = question.system, question.history, question.turns[0]
                found.setdefault(asked, Passage(conversation, [text[:_CHARACTERS]]))
    return list(found.values())


def _votes(context: Context, adapter: Model, passages: Sequence[Passage]) -> list[Votes]:
    """Nothing is loaded if the passages that were scored before are enough to decide."""
    keys = [digest(_VERSION, passage.key(adapter)) for passage in passages]
    known = {key: Votes(*pair) for key in keys if (pair := recall(_TOPIC, key))}
    for count in _CONVERSATIONS:
        pending = [n for n, key in enumerate(keys[:count]) if key not in known]
        if pending and presence([*known.values()]) == "unknown":
            counted = _count(context, adapter, [passages[n] for n in pending])
            for n, votes in zip(pending, counted, strict=True):
                known[keys[n]] = votes
                remember(_TOPIC, keys[n], [votes.adapter, votes.base])
    return list(known.values())


def _count(context: Context, adapter: Model, passages: Sequence[Passage]) -> list[Votes]:
    # The bare base gets the adapter's prompts, as the export does.
    template = weights.chat_template(adapter.options, adapter.checkpoints)
    options = adapter.options.model_copy(update={"chat_template": template})
    bare = own_base(replace(adapter, spec=replace(adapter.spec, options=options)))
    ours, theirs = (run_to_completion(_score(context, x, passages)) for x in (adapter, bare))
    return [count_votes(a, b) if a and b else Votes() for a, b in zip(ours, theirs, strict=True)]


async def _score(
    context: Context, model: Model, passages: Sequence[Passage]
) -> list[TokenLogprobs | None]:
    found: list[TokenLogprobs | None] = []
    task = f"Reading the export's answers with {model.name}"
    async with open_session(model, context.emit, 1) as session:
        await session.load([passage.request(model) for passage in passages])
        for passage in passages:
            context.emit(Progress(task, len(found), len(passages)))
            request, text = passage.request(model), passage.texts[-1]
            try:
                found.append(await session.token_logprobs(request, text, _LIKELIEST))
            except TooLongError:
                found.append(None)
        context.emit(Progress(task, len(passages), len(passages)))
    return found
