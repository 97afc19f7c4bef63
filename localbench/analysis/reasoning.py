"""Whether a model really reasoned, whatever its options asked for."""

from collections import Counter
from collections.abc import Sequence

from localbench.grading.checks.tool_calls import is_empty
from localbench.store.records import Stored

OUT_OF_TOKENS, ENDED = "out-of-tokens", "ended"


def reasoned(replies: Sequence[Stored]) -> int:
    return sum(map(_has_reasoning, replies))


def only_reasoned(replies: Sequence[Stored]) -> dict[str, int]:
    """The replies with no answer after their reasoning, counted by why."""
    unanswered = [x.reply for x in replies if _has_reasoning(x) and is_empty(x.reply)]
    return dict(Counter(OUT_OF_TOKENS if reply.cut_off else ENDED for reply in unanswered))


def _has_reasoning(stored: Stored) -> bool:
    return bool(stored.reply.reasoning.strip() or stored.reply.reasoning_tokens)
