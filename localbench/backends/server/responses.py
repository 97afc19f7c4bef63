"""A server's replies. They are validated, so that an error is never taken for an answer."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, Field

from localbench.backends.calls.wire import UNPARSED, as_json
from localbench.backends.protocol import Reply, ToolCall
from localbench.backends.reasoning import split_reasoning
from localbench.errors import FlaggedError, NoProbabilitiesError

# The fields that ask for what `label_probabilities` reads.
LOGPROB_FIELDS = {"logprobs": True, "top_logprobs": 20}
# In place of a finish reason, for an answer that the server stopped for repeating itself.
LOOPED = "looped"
# Likewise, where there were no tools and the server could make no answer of what the model wrote.
UNREADABLE = "unreadable"
_MODEL_FAULTS = {
    LOOPED: ("an answer that the server stopped for repeating one token",),
    UNREADABLE: ("an answer that the server could not parse, graded as empty",),
}
# Finish reasons. Gemini's come alone or after "content_filter: ", and "refusal" is Anthropic's.
_FILTERED = re.compile(
    r"content_filter|safety|prohibited|blocklist|recitation|spii|refusal|guardrail|sensitive"
)
_AT_THE_LIMIT = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_BROKE_OFF = ("error", "abort", "insufficient_system_resource")

# A count beyond any model's context is no count, and would overflow the sums.
_Count = Annotated[int, Field(le=1_000_000_000)]


class _Candidate(BaseModel):
    token: str
    logprob: float | None = None

    @property
    def probability(self) -> float:
        """0 where the logprob is missing, NaN or infinite, none of which means certainty."""
        if self.logprob is None or not math.isfinite(self.logprob):
            return 0.0
        return math.exp(min(0, self.logprob))


class _Token(BaseModel):
    token: str
    top_logprobs: list[_Candidate] | None = None


class _Call(BaseModel):
    name: str = Field(validation_alias=AliasPath("function", "name"))
    # JSON text in OpenAI's protocol, and an object from Ollama and some servers.
    arguments: Any = Field(default=None, validation_alias=AliasPath("function", "arguments"))

    def call(self) -> ToolCall:
        """It gets its id from the conversation, since a server's ids are random."""
        given = self.arguments or {}
        return ToolCall("", self.name, given if isinstance(given, str) else as_json(given))


class _Message(BaseModel):
    tool_calls: list[_Call] | None = None
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None


def _text_of(chunks: Sequence[Any], kind: str) -> str:
    """Mistral's chunks of thinking hold chunks of text."""
    found = [x.get(kind, "") for x in chunks if isinstance(x, dict) and x.get("type") == kind]
    return "".join(_text_of(x, "text") if isinstance(x, list) else str(x) for x in found)


class _Choice(BaseModel):
    # Gemini leaves it out when a filter or the token limit has left nothing.
    message: _Message | None = None
    finish_reason: str | None = None
    # The provider's own reason, from OpenRouter.
    native_finish_reason: str | None = None
    tokens: list[_Token] | None = Field(
        default=None, validation_alias=AliasPath("logprobs", "content")
    )
    error: None = None


class Usage(BaseModel):
    prompt_tokens: _Count | None = None
    completion_tokens: _Count | None = None
    total_tokens: _Count | None = None
    cached_tokens: _Count | None = Field(
        default=None, validation_alias=AliasPath("prompt_tokens_details", "cached_tokens")
    )
    reasoning_tokens: _Count | None = Field(
        default=None, validation_alias=AliasPath("completion_tokens_details", "reasoning_tokens")
    )

    @property
    def written(self) -> int | None:
        """With reasoning, which Gemini and xAI charge for but count only in the total."""
        if self.total_tokens and self.prompt_tokens:
            return max(self.completion_tokens or 0, self.total_tokens - self.prompt_tokens)
        return self.completion_tokens


class _ChunkChoice(BaseModel):
    delta: dict[str, Any] | None = None


class Chunk(BaseModel):
    """One event of a streamed reply."""

    choices: list[_ChunkChoice] | None = None
    usage: Usage | None = None
    error: Any = None

    @property
    def has_text(self) -> bool:
        deltas = [choice.delta or {} for choice in self.choices or ()]
        return any(value for delta in deltas for name, value in delta.items() if name != "role")


class Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1, max_length=16)
    usage: Usage | None = None
    model: str | None = None
    error: None = None

    @property
    def finish_reason(self) -> str | None:
        """In OpenAI's words, where a service has others for the same."""
        choice = self.choices[0]
        reason = (choice.finish_reason or "").lower()
        if "malformed_function_call" in f"{reason} {choice.native_finish_reason}".lower():
            return UNPARSED
        return "length" if reason in _AT_THE_LIMIT else reason or None

    @property
    def broke_off(self) -> bool:
        reason = self.finish_reason or ""
        explained = reason in ("length", UNPARSED) or _FILTERED.search(reason)
        return reason in _BROKE_OFF or not (self.choices[0].message or explained)

    @property
    def _message(self) -> _Message:
        return self.choices[0].message or _Message()

    @property
    def is_blank(self) -> bool:
        reply = self.reply()
        return not (reply.text or reply.reasoning or reply.tool_calls or reply.completion_tokens)

    @property
    def has_only_reasoning(self) -> bool:
        """As when the server's parser waits for an end of reasoning that the model never writes."""
        message = self._message
        is_empty = not (str(message.content or "").strip() or message.refusal or message.tool_calls)
        reasoning = (message.reasoning_content or message.reasoning or "").strip()
        return self.finish_reason == "stop" and is_empty and bool(reasoning)

    @property
    def content(self) -> str:
        """The message's text as it came."""
        message = self._message
        content = message.refusal if message.content is None else message.content
        return _text_of(content, "text") if isinstance(content, list) else content or ""

    def reply(self) -> Reply:
        message, usage = self._message, self.usage or Usage()
        reason = self.finish_reason
        if _FILTERED.search(reason or ""):
            raise FlaggedError("the server's content filter withheld the reply")
        content = message.refusal if message.content is None else message.content
        inline, text = split_reasoning(self.content)
        if isinstance(content, list):
            inline = _text_of(content, "thinking") or inline
        calls = tuple(x.call() for x in message.tool_calls or ())
        return Reply(
            text=text,
            cut_off=reason in ("length", LOOPED)
            or (content is None and not (calls or reason == UNPARSED or self.has_only_reasoning)),
            reasoning=message.reasoning_content or message.reasoning or inline,
            prompt_tokens=usage.prompt_tokens,
            completion_tokens=usage.written,
            cached_tokens=usage.cached_tokens,
            reasoning_tokens=usage.reasoning_tokens,
            served_by=self.model,
            adaptations=_MODEL_FAULTS.get(reason or "", ()),
            tool_calls=calls,
        )

    def label_probabilities(self, labels: Sequence[str]) -> dict[str, float]:
        """Each label's probability at the answer's first label, which follows any reasoning."""
        tokens, answer = self.choices[0].tokens, self.reply().text.strip()
        if not (tokens and tokens[0].top_logprobs):
            raise NoProbabilitiesError("its server returns no logprobs")
        if not answer:
            raise NoProbabilitiesError("it reasons before it answers, even when told not to")
        shares = dict.fromkeys(labels, 0.0)
        start = "".join(token.token for token in tokens).rfind(answer)
        # A number in a sentence ("The 3 steps are") is no rating, and neither is the 1 of 10.
        label = r"\d" if labels[0].isdigit() else f"[{''.join(labels)}]"
        lead = r"\W*(?:[^\W\d]{2,}\W+)?(?:Assistant )?"
        number = re.match(rf"{lead}({label})(?![.,]?\d)(?=[\]*/.]|\s*$|\n)", answer)
        if start < 0 or not number:
            return shares
        offset = start + number.start(1)
        for token in tokens:
            if offset < len(token.token):
                before = token.token[:offset].strip()
                for candidate in token.top_logprobs or ():
                    label = candidate.token.strip().removeprefix(before).rstrip("]")
                    if label in shares:
                        shares[label] += candidate.probability
                break
            offset -= len(token.token)
        return shares
