"""What the store holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from localbench.backends.protocol import Reply
from localbench.grading.verdicts import Verdict


@dataclass(frozen=True)
class Stored:
    """A reply of a model or of a judge. A judge's comes with its verdict."""

    id: int
    reply: Reply
    created: str
    setup_id: int
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Participant:
    """A model or a judge, as it took part."""

    name: str
    # Equal for two participants when they would be asked the same things in the same way.
    key: str
    description: str
    # Whether other weights would have given another key, which a server cannot promise.
    local: bool
    # Those of its options that depart from the protocol.
    options: Mapping[str, JsonValue] = field(default_factory=dict)
    mode: str | None = None
    caveat: str | None = None
    # Of the weights as they run, however they are asked. Costs are stored under it.
    fingerprint: str = ""


@dataclass(frozen=True)
class Evaluation:
    """One model on one suite under one judge. Its turns add up over the runs that ask for them."""

    suite_key: str
    model: Participant
    judge: Participant | None
    max_tokens: int
    seed: int


@dataclass(frozen=True, order=True)
class TurnId:
    question: str
    sample: int
    turn: int


@dataclass(frozen=True)
class Turn:
    id: TurnId
    answer: Stored | None
    judgment: Stored | None
    # Why the answer or the judgment is lacking, if it was tried.
    error: str | None

    @property
    def score(self) -> float | None:
        return self.judgment.verdict.score if self.judgment and self.judgment.verdict else None

    @property
    def failure(self) -> str | None:
        unscored = self.judgment.verdict.reason if self.judgment and self.judgment.verdict else None
        return self.error or unscored
