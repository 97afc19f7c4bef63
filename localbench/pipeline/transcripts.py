"""A model's answers in one conversation so far, and the request for its next answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from localbench.backends.protocol import Message, Reply, Request, ToolCall
from localbench.backends.reasoning import has_reasoning_in_text
from localbench.backends.requests import build_request, request_key
from localbench.files import digest
from localbench.grading.checks.tool_calls import is_exactly, shown
from localbench.models.imported import is_imported
from localbench.models.model import Model
from localbench.pipeline.job import MAX_TOKENS, Conversation, Job
from localbench.store.database import Store
from localbench.store.records import Stored, TurnId
from localbench.suites.script import Step


@dataclass(frozen=True)
class Transcript:
    model: Model
    conversation: Conversation
    answers: list[Stored]

    @property
    def missing(self) -> int:
        return len(self.conversation.question.turns) - len(self.answers)

    @property
    def texts(self) -> list[str]:
        """The answers as a reader or a judge sees them, with their calls."""
        return [shown(answer.reply) for answer in self.answers]

    def as_written(self, turn: int) -> str:
        """That answer with its calls in the model's own form, for scoring its tokens."""
        reply = self.answers[turn - 1].reply
        return reply.raw or reply.text

    def next_turn(self) -> TurnId:
        return self.conversation.turn_id(len(self.answers) + 1)

    def next_request(self) -> Request:
        replies = [answer.reply for answer in self.answers]
        return answer_request(self.model, self.conversation, self.texts, replies)

    def next_key(self) -> str:
        key = request_key(self.model, self.next_request())
        # An imported file can give two different answers to questions that start the same.
        return digest(key, str(self.conversation.question.id)) if is_imported(self.model) else key

    def longest_request(self) -> Request:
        """The last turn's request, with room for all the answers that are still missing."""
        blanks = [""] * (self.missing - 1)
        request = answer_request(self.model, self.conversation, self.texts + blanks)
        # A script's request holds its earlier answers already.
        to_come = 1 if self.conversation.question.script else self.missing
        return replace(request, max_tokens=request.max_tokens * to_come)


def answer_request(
    model: Model, conversation: Conversation, answers: Sequence[str], replies: Sequence[Reply] = ()
) -> Request:
    """The request for the turn that follows `answers`."""
    question = conversation.question
    system = "\n\n".join(filter(None, [model.options.system, question.system]))
    messages = [Message("system", system)] if system else []
    if question.script:
        messages += script_messages(question.before(len(answers) + 1), replies)
    else:
        for asked, answered in [*question.history, *zip(question.turns, answers, strict=False)]:
            messages += [Message("user", asked), Message("assistant", answered)]
        messages.append(Message("user", question.turns[len(answers)]))
    seed = conversation.sample if is_imported(model) else conversation.seed
    limit = question.max_tokens or MAX_TOKENS
    request = build_request(
        model, tuple(messages), temperature=question.temperature, max_tokens=limit, seed=seed
    )
    return replace(request, tools=question.tools) if question.tools else request


def script_messages(steps: Sequence[Step], replies: Sequence[Reply] = ()) -> list[Message]:
    """Where the model's own reply made just the script's calls, its raw text goes with them."""
    messages, own, ids = [], iter(replies), list[str]()
    # Mistral's templates take only ids of nine letters and digits.
    unused = (f"call{number:05}" for number in count(1))
    for step in steps:
        if step.role == "tool":
            messages.append(Message("tool", step.content, tool_call_id=ids.pop(0)))
            continue
        calls = tuple(ToolCall(next(unused), x.name, x.arguments) for x in step.calls)
        reply, ids = next(own, None) if step.is_turn else None, [x.id for x in calls]
        raw = reply.raw if reply and is_exactly(reply, step) else ""
        messages.append(Message(step.role, step.content, calls, raw=raw))
    return messages


def stored_transcripts(job: Job, model: Model, store: Store) -> list[Transcript]:
    return [stored_transcript(conversation, model, store) for conversation in job.conversations]


def stored_transcript(conversation: Conversation, model: Model, store: Store) -> Transcript:
    transcript = Transcript(model, conversation, [])
    while transcript.missing and (found := store.find(transcript.next_key())):
        if has_reasoning_in_text(found.reply) and not is_imported(model):
            break
        transcript.answers.append(found)
    return transcript
