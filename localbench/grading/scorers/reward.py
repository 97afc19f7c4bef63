"""A reward model reads the conversation in its own template, and its one output is the grade."""

from collections.abc import Collection, Sequence
from typing import Any, cast

from localbench.backends.protocol import Backend, Message, Reply, Request
from localbench.grading.scorer import Scorer
from localbench.grading.separately import Separately
from localbench.grading.verdicts import Verdict
from localbench.judge_modes import JudgeMode
from localbench.models.model import Model
from localbench.suites.suite import Question, Suite


class Reward:
    labels: Sequence[str] = ()
    fallback: JudgeMode | None = None
    uses_suite_prompts = False

    def request(
        self, suite: Suite, question: Question, answers: Sequence[str], rival: Sequence[str]
    ) -> Request:
        """With no reference, since reward models are trained without one."""
        system, exchanges = question.system, [*zip(question.turns, answers, strict=False)]
        if question.script:
            # As text, because a reward model's template may have no place for tools.
            system = "\n\n".join(filter(None, [system, f"TOOLS:\n{question.tools_text()}"]))
            earlier = (step.labelled() for step in question.before(len(answers)))
            exchanges = [("\n\n".join(earlier), answers[-1])]
        else:
            exchanges = [*question.history, *exchanges]
        messages = [Message("system", system)] if system else []
        for asked, answered in exchanges:
            messages += [Message("user", asked), Message("assistant", answered)]
        return Request(tuple(messages), max_tokens=0)

    async def grade(
        self, backend: Backend, request: Request, planted: Collection[str]
    ) -> tuple[Reply, Verdict]:
        # A local model's process and a cluster's session both pass on the methods of its backend.
        reply, reward = await cast(Any, backend).call("reward", request)
        return reply, Verdict(reward)


def create(model: Model, pairwise: bool) -> Scorer:
    return Separately(Reward()) if pairwise else Reward()
