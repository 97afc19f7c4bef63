"""What `compare --target` finds on the user's held-out conversations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from localbench.records.common import Interval, Verdict, only_with


@dataclass(frozen=True, kw_only=True)
class PairedMeans:
    """The two models' means, and the candidate's minus the base's, paired by conversation."""

    base: float
    candidate: float
    difference: float
    # None with one conversation.
    interval: Interval | None
    # Those that decide. They hold for all the candidates together, and so for the best of them.
    bounds: Interval | None
    conversations: int
    # "reward" where a judge's grades are on a reward model's own scale.
    scale: Literal["reward"] | None = only_with("scale")


@dataclass(frozen=True, kw_only=True)
class Target:
    """A candidate on the held-out conversations. What was not measured is None."""

    verdict: Verdict
    decided_by: Sequence[Literal["checks", "judge", "symptoms", "loss"]] = ()
    # Whether its generated answers are better. A lower loss alone does not show that.
    learned: bool = False
    # Whether it keeps the candidate from passing.
    blocks: bool = False
    reason: str
    conversations: int
    # In nats a token over the assistant's text, without the end-of-turn token.
    loss: PairedMeans | None = None
    # In nats, on the token that ends each answer.
    end_of_turn: PairedMeans | None = None
    bits_per_byte: PairedMeans | None = None
    # False if the two were given different tokens. None of the three then decides anything.
    same_tokens: bool = False
    # The share of the generated answers that match, where the expected one is short or structured.
    matches: PairedMeans | None = None
    # The judge's mean grade of the generated answers.
    score: PairedMeans | None = None
