"""The notes on whether a model and its judge reasoned."""

from collections.abc import Iterator

from localbench import wording
from localbench.analysis.reasoning import ENDED
from localbench.analysis.scores import ModelRun
from localbench.backends.reasoning import has_reasoning_in_text


def reasoning_notes(run: ModelRun) -> Iterator[str]:
    result, model, judge = run.figures, run.evaluation.model, run.evaluation.judge
    asked = model.options.get("thinking", True if "reasoning_effort" in model.options else None)
    if number := result.reasoned["model"]:
        anyway = ", although thinking is off" if asked is False else ""
        yield f"It reasoned in {number} of {wording.count(result.answered, 'turn')}{anyway}."
    elif result.answered and asked is not None:
        yield "It showed no reasoning, although thinking is on." if asked else "It did not reason."
    if ended := result.only_reasoned.get(ENDED):
        yield (
            f"In {wording.count(ended, 'turn')} it stopped with no answer after its reasoning, "
            "which lowers the score; check its chat template and stop tokens."
        )
    if judge and judge.options.get("thinking") is False and result.reasoned["judge"]:
        turns = wording.count(result.reasoned["judge"], "turn")
        yield f"The judge reasoned in {turns}, although its thinking is off."
    if mixed := sum(has_reasoning_in_text(x.reply) for x in run.replies("model")):
        remedy = "import them again" if model.imported else "`localbench run` replaces them"
        yield (
            f"An earlier version left the reasoning in {wording.count(mixed, 'answer')}, where it "
            f"is graded too; {remedy}."
        )
