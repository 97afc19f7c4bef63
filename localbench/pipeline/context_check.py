"""Whether a plan's prompts fit a model's context, judged from their estimated lengths."""

from collections.abc import Sequence
from contextlib import suppress

from localbench.backends import capabilities
from localbench.backends.overflow import LARGER_MODEL, LARGER_OPTION, LARGER_SERVER
from localbench.errors import LocalbenchError
from localbench.models.model import Model
from localbench.suites.document import SHORTEST

# Every chat model takes this many tokens. Looking its limit up can cost a request to the Hub.
_SHORTEST_CONTEXT = 2048


def overflow_warning(
    model: Model, calls: Sequence[tuple[int, int]], *, fills_context: bool = False
) -> str | None:
    """Each call is the tokens that it is expected to read and to write.

    `fills_context` is true where --context decides the length of the questions.
    """
    longest, given, trained = max(map(sum, calls), default=0), model.options.context, None
    # A server may have been started with any context.
    if longest > (min(given or _SHORTEST_CONTEXT, _SHORTEST_CONTEXT) if model.pinned else 0):
        # A model whose files do not give its context can still run.
        with suppress(LocalbenchError):
            trained = capabilities.context_length(model)
    if not trained or longest <= (context := min(trained, given or trained)):
        return None
    remedy = LARGER_OPTION if context < trained else LARGER_MODEL
    remedy = remedy if model.spec.engine != "openai" else LARGER_SERVER
    subject = f"{model.name} has a context of {context:,} tokens, and"
    if fills_context and context >= SHORTEST:
        tight = sum(read + written > context for read, written in calls)
        return (
            f"{subject} {tight:,} of its {len(calls):,} turns look too long for it. Nothing is "
            f"cut: those that do not fit fail. Give --context {context}, or {remedy}."
        )
    if prompts := [read for read, _ in calls if read >= context]:
        return (
            f"{subject} {len(prompts):,} of its {len(calls):,} prompts look longer, with up to "
            f"about {max(prompts):,}. Such turns fail. Shorten the questions, or {remedy}."
        )
    tight = sum(read + written > context for read, written in calls)
    return (
        f"{subject} {tight:,} of its {len(calls):,} prompts leave little room for an answer. Such "
        f"turns may fail. Lower --max-tokens, or {remedy}."
    )
