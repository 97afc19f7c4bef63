"""The texts whose tokens the models score: answers, and excerpts of documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

from localbench.backends.excerpts import Excerpt
from localbench.backends.logprobs import TokenLogprobs
from localbench.backends.protocol import Message, Request
from localbench.backends.requests import key_content
from localbench.backends.session import Session
from localbench.errors import TurnError
from localbench.files import digest
from localbench.models.model import Model
from localbench.pipeline.job import Conversation
from localbench.pipeline.transcripts import Transcript, answer_request
from localbench.store.records import TurnId
from localbench.suite_names import MIX
from localbench.suites.suite import Suite
from localbench.suites.text import CHARACTERS_PER_TOKEN, is_text

# The tokens that are scored at each depth. 256 are the second half of the shortest depth.
_OF_A_TEXT, _OF_A_DOCUMENT = 256, 128
_SHORTEST_DEPTH = 512


@dataclass(frozen=True)
class Passage:
    """An answer whose tokens the models score. `texts` ends with it, after the earlier answers."""

    conversation: Conversation
    texts: Sequence[str]

    @property
    def turn(self) -> TurnId:
        return self.conversation.turn_id(len(self.texts))

    def request(self, model: Model) -> Request:
        """The answer holds no reasoning, so the prompt must not lead the model to expect any."""
        asked = answer_request(model, self.conversation, self.texts[:-1])
        return replace(asked, thinking=False, reasoning_budget=None, max_tokens=self.size)

    @property
    def size(self) -> int:
        """An upper estimate of its number of tokens."""
        return len(self.texts[-1].encode()) // 2 + 8

    @property
    def tokens_to_read(self) -> int:
        return self.size

    def key(self, *models: Model) -> str:
        shown = [(x.fingerprint, key_content(self.request(x).messages)) for x in models]
        tools = self.conversation.question.tools_text()
        return digest(shown, self.texts[-1], *filter(None, [tools]))

    async def score(self, session: Session, wanted: int | TokenLogprobs) -> TokenLogprobs:
        return await session.token_logprobs(self.request(session.model), self.texts[-1], wanted)


@dataclass(frozen=True)
class DocumentPassage:
    """The last `size` tokens before a depth of `length`, halved `halvings` times."""

    conversation: Conversation
    length: int
    halvings: int
    size: int

    @property
    def turn(self) -> TurnId:
        return self.conversation.turn_id(-self.halvings)

    def request(self, model: Model) -> Request:
        """Only for the size of an engine's context."""
        return Request((Message("user", ""),), self.length)

    @property
    def tokens_to_read(self) -> int:
        """The deepest passage of a document stands for all of it."""
        return 0 if self.halvings else self.length

    def key(self, *models: Model) -> str:
        shown = [(x.fingerprint, x.options.system if self._is_asked else None) for x in models]
        return digest(shown, self._text, self._is_asked, self.length, self.halvings, self.size)

    async def score(self, session: Session, wanted: int | TokenLogprobs) -> TokenLogprobs:
        source: Request | str = self._text
        if self._is_asked:
            asked = Passage(self.conversation, [""]).request(session.model)
            source = replace(asked, messages=(*asked.messages[:-1], Message("user", self._text)))
        excerpt = Excerpt(source, self.length, self.halvings, self.size)
        if not (found := await session.call("excerpt_logprobs", excerpt, wanted)):
            raise TurnError("its engine does not give the probabilities of a document's tokens")
        return cast(TokenLogprobs, found)

    @property
    def _is_asked(self) -> bool:
        return self.conversation.question.document is not None

    @property
    def _text(self) -> str:
        from localbench.suites.mix import overlong

        question = self.conversation.question
        return overlong(question) if self._is_asked else question.turns[0]


Scored = Passage | DocumentPassage


def passages_of(transcript: Transcript, suite: Suite) -> Iterator[Scored]:
    """In an order in which each starts with most of the one before, which an engine has cached."""
    conversation, texts = transcript.conversation, transcript.texts
    documents = [] if conversation.sample else _documents(conversation, suite)
    yield from reversed(documents[1:])
    for turn in range(1, len(texts) + 1):
        if (text := transcript.as_written(turn)).strip():
            yield Passage(conversation, [*texts[: turn - 1], text])
    yield from documents[:1]


def _documents(conversation: Conversation, suite: Suite) -> list[DocumentPassage]:
    """One at the full length, and then one at each half of the depth before."""
    question = conversation.question
    if is_text(suite) and (length := question.max_tokens):
        size, depth = _OF_A_TEXT, min(length, len(question.turns[0]) // CHARACTERS_PER_TOKEN)
    elif suite.name == MIX and question.document:
        size, depth = _OF_A_DOCUMENT, (length := question.document.length)
    else:
        return []
    depths = max(1, (depth // _SHORTEST_DEPTH).bit_length())
    return [DocumentPassage(conversation, length, n, size) for n in range(depths)]
