"""The user's held-out conversations: which of them are generated, and the loss on all of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from localbench import wording
from localbench.analysis.held_out_loss import Losses
from localbench.backends.protocol import Message, Request
from localbench.backends.requests import key_content
from localbench.backends.session import Session
from localbench.errors import LocalbenchError, TurnError
from localbench.events import Progress
from localbench.files import digest
from localbench.models.model import Model
from localbench.pipeline.context import Context
from localbench.pipeline.job import MAX_TOKENS, Conversation, Job
from localbench.pipeline.transcripts import answer_request, script_messages
from localbench.store.records import AnswerLoss
from localbench.suites.expected import is_number, usual_options
from localbench.suites.suite import Question, Suite

# So many are generated even if nothing can grade them, to look for defects.
_ALWAYS_GENERATED = 24
# Beyond the longest expected answer, where the answers are bare.
_SPARE_TOKENS = 128


def target_job(job: Job, target: Suite, seed: int) -> Job:
    """The job's models and judge, on those conversations whose generated answers tell something."""
    distinct = [x for x in target.select() if target.original[str(x.id)] == str(x.id)]
    generated = [
        Conversation(question, 0, seed)
        for index, question in enumerate(distinct)
        if job.judge or any(question.checks) or index < _ALWAYS_GENERATED
    ]
    job = replace(job, suite=target, conversations=generated)
    if wants_bare_answers(job) and all(x.local and not x.options.max_tokens for x in job.models):
        # A token has at least a byte. Without this, a base that rambles takes most of the time.
        limit = _SPARE_TOKENS + max(len(x.reference(1).encode()) for x in job.questions)
        if limit < MAX_TOKENS:
            return replace(job, models=[_limited(model, limit) for model in job.models])
    return job


def wants_bare_answers(job: Job) -> bool:
    """Whether a long answer is wrong anyway. A number or a choice may come after its working."""
    checks = [question.check(1) for question in job.questions]
    if job.judge or not all(check and check.expected for check in checks):
        return False
    expected = (text for check in checks if check for text in check.expected)
    return not any(is_number(text) or usual_options(text) for text in expected)


def _limited(model: Model, limit: int) -> Model:
    """A model that thinks first keeps the room for that."""
    changes = {"max_tokens": limit}
    if model.options.thinking is None and model.options.reasoning_budget is None:
        changes["reasoning_budget"] = MAX_TOKENS
    options = model.options.model_copy(update=changes)
    return replace(model, spec=replace(model.spec, options=options))


@dataclass(frozen=True)
class _Given:
    """One of the assistant's messages, with the conversation before it."""

    question: Question
    # Its position among the conversation's answers, from 0.
    index: int
    text: str

    def request(self, model: Model) -> Request:
        question, answers = self.question, [""] * self.index
        if not question.script:
            asked = [*(user for user, _ in question.history), *question.turns][self.index]
            question = replace(question, history=question.history[: self.index], turns=(asked,))
            answers = []
        request = answer_request(model, Conversation(question, 0, 0), answers)
        # The limit only sizes the context, with an upper estimate of the answer's tokens.
        return replace(request, reasoning_budget=None, max_tokens=len(self.text.encode()) // 2 + 8)

    @property
    def answer(self) -> str | Message:
        """One that makes calls is a message, which the model's template writes in its own form."""
        if not (script := self.question.script):
            return self.text
        message = script_messages(script)[len(self.question.before(self.index + 1))]
        return message if message.tool_calls else message.content

    def key(self, model: Model) -> str:
        request, tools = self.request(model), filter(None, [self.question.tools_text()])
        shown = key_content(request.messages)
        thinking = request.reasoning_effort or request.thinking
        return digest(model.fingerprint, shown, thinking, key_content(self.answer), *tools)


def _given_answers(target: Suite) -> Iterator[_Given]:
    for question in target.questions:
        texts = [*(answer for _, answer in question.history), question.reference(1)]
        texts = [*question.references] if question.script else texts
        yield from (_Given(question, n, text) for n, text in enumerate(texts) if text.strip())


class LossMeter:
    """Has each local model score the assistant's messages while it is loaded to answer."""

    def __init__(self, context: Context, target: Suite) -> None:
        self._context, self._given = context, list(_given_answers(target))
        self._tried: set[str] = set()

    def describe(self) -> str:
        conversations = wording.count(len({x.question.id for x in self._given}), "conversation")
        answers = wording.count(len(self._given), "answer")
        return f"Local models score your {answers} in {conversations}."

    def make_room(self, session: Session) -> None:
        session.expected += [given.request(session.model) for given in self._pending(session.model)]

    async def measure_or_warn(self, session: Session) -> None:
        model = session.model
        if pending := self._pending(model):
            self._tried.add(model.name)
            try:
                await self._score(session, pending)
            except LocalbenchError as error:
                self._context.warn(f"The loss of {model.name} was not measured. {error}")

    def result(self, model: Model) -> Losses:
        keys = {(str(x.question.id), x.index): x.key(model) for x in self._given}
        known = self._context.store.findings.losses(keys.values())
        return {place: known.get(key) for place, key in keys.items()}

    def _pending(self, model: Model) -> list[_Given]:
        if not model.local or model.name in self._tried:
            return []
        by_key = {given.key(model): given for given in self._given}
        known = self._context.store.findings.losses(by_key)
        return [given for key, given in by_key.items() if key not in known]

    async def _score(self, session: Session, pending: list[_Given]) -> None:
        context, model, failures = self._context, session.model, list[TurnError]()
        await session.load([])
        task = f"Reading your answers with {model.name}"
        for done, given in enumerate(pending):
            context.emit(Progress(task, done, len(pending)))
            try:
                found = await session.call("answer_logprobs", given.request(model), given.answer)
            except TurnError as error:
                failures.append(error)
                continue
            if not found:
                break
            loss = AnswerLoss(
                text=-math.fsum(found.text),
                tokens=len(found.text),
                text_bytes=len(given.text.encode()),
                end_of_turn=None if found.end_of_turn is None else -found.end_of_turn,
                prompt_hash=found.prompt_hash,
                text_hash=found.text_hash,
            )
            context.store.findings.set_loss(given.key(model), loss)
        context.emit(Progress(task, len(pending), len(pending)))
        if failures:
            left_out = wording.count(len(failures), "answer")
            context.warn(f"The loss of {model.name} leaves out {left_out}: {failures[0]}.")
