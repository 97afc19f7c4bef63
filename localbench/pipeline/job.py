"""A job: the conversations to have, the models that answer and the judge that grades."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from localbench.files import digest
from localbench.grading.judge import Judge
from localbench.judge_modes import REWARD
from localbench.models.families import family_of
from localbench.models.imported import is_imported
from localbench.models.model import Model
from localbench.models.options import ASKING_OPTIONS, Options
from localbench.models.presets import judge_caveat
from localbench.store.records import Evaluation, Participant, TurnId
from localbench.suites.suite import Question, Suite

MAX_TOKENS = 1024


@dataclass(frozen=True)
class Conversation:
    question: Question
    sample: int
    seed: int

    def turn_id(self, turn: int) -> TurnId:
        return TurnId(str(self.question.id), self.sample, turn)

    def turn_ids(self) -> Iterator[TurnId]:
        return map(self.turn_id, range(1, len(self.question.turns) + 1))


@dataclass(frozen=True)
class Job:
    suite: Suite
    conversations: Sequence[Conversation]
    models: Sequence[Model]
    judge: Judge | None = None
    # Why this judge, if localbench chose it.
    judge_reason: str | None = None
    # The pairs of models that a pairwise judge compares.
    matchups: Sequence[tuple[Model, Model]] = ()
    # Whether a judge that has no audit gets the short one.
    audits_judge: bool = False
    # Whether the code tests run. `plan.prepare` sets it, once it has tried the sandbox.
    runs_code: bool = False
    # The store's ids, which `plan.register` fills in: by the model's name, and for each matchup.
    evaluation_ids: Mapping[str, int] = field(default_factory=dict)
    matchup_ids: Sequence[int] = ()

    @property
    def questions(self) -> list[Question]:
        return [
            conversation.question for conversation in self.conversations if not conversation.sample
        ]

    def first(self, questions: int | None) -> "Job":
        """With only that many questions from the start, and all their samples."""
        kept = {question.id for question in self.questions[:questions]}
        return replace(self, conversations=[x for x in self.conversations if x.question.id in kept])

    def turn_ids(self) -> list[TurnId]:
        return [turn for conversation in self.conversations for turn in conversation.turn_ids()]


def evaluation_of(suite: Suite, model: Model, judge: Participant | None, seed: int) -> Evaluation:
    """A model on a suite under a judge, as the store records it."""
    usual = max((x.max_tokens or MAX_TOKENS for x in suite.questions), default=MAX_TOKENS)
    max_tokens = model.options.max_tokens or usual
    options = model.options.changed(*ASKING_OPTIONS)
    key = digest(model.fingerprint, options, max_tokens)
    if not model.local:
        options |= model.options.changed("engine_args")
    participant = Participant(
        name=model.name,
        key=key,
        description=model.description,
        local=model.pinned,
        options=options,
        fingerprint=model.fingerprint,
        imported=is_imported(model),
        family=family_of(model),
    )
    return Evaluation(suite.key, participant, judge, max_tokens, 0 if is_imported(model) else seed)


def participant_of(judge: Judge) -> Participant:
    """A judge as the store records it."""
    model = judge.model
    # A results file must not decide which of the user's API keys is sent where.
    reusable_options = Options.model_fields.keys() - {"api_key_env", "parallel"}
    return Participant(
        name=model.name,
        key=judge.key,
        description=model.description,
        local=model.pinned,
        options=model.options.changed(*(x for x in ASKING_OPTIONS if x != "system"), "max_tokens"),
        mode=judge.mode,
        # A reward model is named after the chat model that it was trained from.
        caveat=None if judge.mode == REWARD else judge_caveat(model.spec.target),
        spec=f"{model.spec.engine}:{model.spec.target}",
        spec_options=model.options.changed(*reusable_options),
        family=family_of(model),
    )
