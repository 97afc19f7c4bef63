"""What the judge is shown for one turn."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from localbench.backends.protocol import Message
from localbench.suites.catalog import own_prompts
from localbench.suites.suite import JudgePrompt, Question, Suite

Mode = Literal["explain", "direct"]


def judge_messages(
    suite: Suite, question: Question, answers: Sequence[str], mode: Mode
) -> tuple[Message, ...]:
    """The messages that ask for a grade on the last of `answers`."""
    turn = len(answers)
    prompt = suite_prompt(suite, question, turn) if mode == "explain" else None
    prompt = prompt or own_prompts()[f"{mode}-reference" if question.reference(turn) else mode]
    exchanges = list(zip(question.turns, answers, strict=False))
    values = defaultdict(
        str,
        question=question.turns[turn - 1],
        answer=answers[-1],
        reference=question.reference(turn),
        conversation="\n\n".join(
            f"USER:\n{asked}\n\nASSISTANT:\n{answered}" for asked, answered in exchanges
        ),
    )
    for number, (asked, answered) in enumerate(exchanges, start=1):
        values[f"question_{number}"] = asked
        values[f"answer_{number}"] = answered
        values[f"ref_answer_{number}"] = question.reference(number)
    user = Message("user", prompt.prompt_template.format_map(values))
    return (Message("system", prompt.system_prompt), user) if prompt.system_prompt else (user,)


def suite_prompt(suite: Suite, question: Question, turn: int) -> JudgePrompt | None:
    """The suite's own prompt for this turn, if it has one that can show the turn."""
    name = "single-math-v1" if question.reference(turn) else "single-v1"
    prompt = suite.judge_prompts.get(name if turn == 1 else f"{name}-multi-turn")
    # FastChat's prompts have room for two turns, and would have a third graded unseen.
    if prompt and turn > 2 and "{conversation}" not in prompt.prompt_template:
        return None
    return prompt
