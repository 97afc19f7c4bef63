"""Holding an Ollama model to a reasoning budget, which Ollama has no option for.

It is given the sum of the two limits. Reasoning that ran past its budget is then cut there and
closed, and the model is asked to continue that text, as on a local engine.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from localbench.backends.reasoning import left_open, opened_by

# The prompt that Ollama writes for the request, with these messages added. Empty if it shows none.
Render = Callable[[Sequence[Mapping[str, str]]], Awaitable[str]]

_THOUGHT, _ANSWER = "zqthought", "zqanswer"


def pieces(answer: Mapping[str, Any], field: str) -> list[str]:
    """Ollama streams one token at a time."""
    return [str(x[field]) for x in answer.get("pieces") or () if x.get(field)]


async def closed_at(
    budget: int, answer: Mapping[str, Any], render: Render
) -> tuple[str, str] | None:
    """The prompt that leads to the answer, and the reasoning in it.

    None if the reasoning kept to its budget, or if the template does not show how to close it.
    """
    if parsed := pieces(answer, "thinking"):
        if len(parsed) <= budget:
            return None
        whole = await render([{"role": "assistant", "thinking": _THOUGHT, "content": _ANSWER}])
        before, shown, after = whole.rpartition(_THOUGHT)
        between, answered, _ = after.partition(_ANSWER)
        thought = "".join(parsed[:budget]).strip()
        return (before + thought + between, thought) if shown and answered else None
    written = pieces(answer, "content")
    if len(written) <= budget or not (prompt := await render([])):
        return None
    kept = "".join(written[:budget])
    if not (markers := left_open(prompt)):
        if not (markers := opened_by("".join(written))):
            return None
        kept = kept if opened_by(kept) else markers.opening
    if markers.closing in kept:
        return None
    return prompt + kept + markers.exit, kept.strip().removeprefix(markers.opening).strip()
