"""What the user asked for, and the job that it comes to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from localbench.backends.registry import identify
from localbench.errors import InputError, LocalbenchError
from localbench.events import Emit, Notice
from localbench.grading.judge import Judge
from localbench.grading.prompts import Mode, suite_prompt
from localbench.models import hardware, presets
from localbench.models.config import Config, load_config
from localbench.models.model import Model, Spec
from localbench.models.specs import parse_spec, with_distinct_names
from localbench.store.records import TurnId
from localbench.suites import catalog
from localbench.suites.suite import Question, Suite

DEFAULT_RESULTS = Path("localbench-results")


@dataclass(frozen=True)
class Settings:
    """None leaves a setting to the config file, and then to its default."""

    models: Sequence[str] = ()
    suite: str | None = None
    judge: str | None = None
    judge_mode: Mode | None = None
    limit: int | None = None
    categories: Sequence[str] = ()
    samples: int = 1
    seed: int = 0
    model_options: Mapping[str, Any] = field(default_factory=dict)
    judge_options: Mapping[str, Any] = field(default_factory=dict)
    max_judge_calls: int | None = None
    trust_remote_code: bool = False
    rerun: bool = False
    config: Path | None = None
    results: Path = DEFAULT_RESULTS


@dataclass(frozen=True)
class Conversation:
    question: Question
    sample: int
    seed: int

    def turn_id(self, turn: int) -> TurnId:
        return TurnId(str(self.question.id), self.sample, turn)


@dataclass(frozen=True)
class Job:
    suite: Suite
    conversations: Sequence[Conversation]
    models: Sequence[Model]
    judge: Judge | None
    # Why this judge, where localbench chose it.
    judge_reason: str | None = None

    def turn_ids(self) -> Iterator[TurnId]:
        for conversation in self.conversations:
            yield from map(conversation.turn_id, range(1, len(conversation.question.turns) + 1))


def resolve(settings: Settings, emit: Emit) -> Job:
    config = load_config(settings.config)
    suite = catalog.load_suite(settings.suite or config.suite or catalog.DEFAULT, emit)
    questions = suite.select(settings.categories, settings.limit)
    conversations = [
        Conversation(question, sample, settings.seed + sample)
        for sample in range(settings.samples)
        for question in questions
    ]
    named_judge = settings.judge or config.judge
    names = settings.models or [x for x in config.models if x not in (named_judge, config.judge)]
    if not names:
        raise InputError(
            "Name a model, as in `localbench run HuggingFaceTB/SmolLM2-135M-Instruct`, or list "
            "some under 'models' in models.yaml."
        )
    trust = settings.trust_remote_code
    specs = [parse_spec(x, config, settings.model_options, trust_remote_code=trust) for x in names]
    models = [_identify(spec, emit) for spec in with_distinct_names(specs)]
    if named_judge and named_judge.lower() == "none":
        return Job(suite, conversations, models, None)

    reason = None
    if named_judge:
        spec = parse_spec(named_judge, config, settings.judge_options, trust_remote_code=trust)
        judge_model = _identify(spec, emit)
    else:
        judge_model, reason = _preset_judge(settings, emit)
    default_mode: Mode = "direct" if judge_model.local and not suite.official else "explain"
    judge = Judge(judge_model, settings.judge_mode or config.judge_mode or default_mode)
    _warn_of_unused_prompts(suite, questions, judge, emit)
    return Job(suite, conversations, models, judge, reason)


def _identify(spec: Spec, emit: Emit) -> Model:
    model = identify(spec)
    if spec.options.sampling == "recommended" and model.local and not model.recommended:
        emit(Notice(f"{spec.name} recommends no sampling, so the protocol's is used.", True))
    return model


def _preset_judge(settings: Settings, emit: Emit) -> tuple[Model, str]:
    preset, quantization = presets.choose_judge(hardware.detect())
    # Reasoning before each of hundreds of grades would multiply the time.
    thinking = False if preset.thinks else None
    options = {"quantization": quantization, "thinking": thinking, **settings.judge_options}
    try:
        model = _identify(parse_spec(preset.repository, Config(), options), emit)
    except LocalbenchError as error:
        raise type(error)(
            f"The default judge is not usable. {error} Or name another with --judge, or answer "
            "without one with --judge none."
        ) from None
    return model, preset.evidence


def _warn_of_unused_prompts(
    suite: Suite, questions: Sequence[Question], judge: Judge, emit: Emit
) -> None:
    if not suite.judge_prompts or suite.official:
        return
    if judge.mode == "direct":
        text = "are not used in direct mode. For them, add --judge-mode explain."
    elif any(
        suite_prompt(suite, question, turn) is None
        for question in questions
        for turn in range(1, len(question.turns) + 1)
    ):
        text = "do not cover every turn. localbench's own grade the others."
    else:
        return
    emit(Notice(f"The judge prompts of {suite.name} {text}", warning=True))
