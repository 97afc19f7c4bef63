"""The fields of a request, and how they are adapted to a server that refuses some.

Servers agree on a few sampling fields and each add their own. All are sent, so that no server's
defaults decide the result. After a refusal, the field that matters least is changed or left out.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from localbench.backends.calls import wire
from localbench.backends.failures import NO_SYSTEM_ROLE
from localbench.backends.learned_markers import thinking_switch
from localbench.backends.protocol import Message, Request, Sampling
from localbench.backends.requests import server_seed

# Not in OpenAI's protocol: these are for vLLM, SGLang, llama-server, LM Studio and the like.
_EXTENSIONS = (
    "top_k",
    "min_p",
    "repetition_penalty",
    "repeat_penalty",
    "repeat_last_n",
    "repetition_context_size",
    "chat_template_kwargs",
    "thinking_token_budget",
    "thinking_budget_tokens",
)
_RENAMED = "max_completion_tokens"
_ESSENTIAL = (_RENAMED, "logprobs", "top_logprobs", "tools")
# At these values a field only keeps the server's default out.
_NEUTRAL = {
    **dict.fromkeys(("top_p", "repetition_penalty", "repeat_penalty"), (1,)),
    **dict.fromkeys(("min_p", "presence_penalty", "frequency_penalty"), (0,)),
    "top_k": (0, -1),
}
# In `refused`, beside the names of fields.
_SYSTEM_ROLE = "system role"
# For a server that wants a temperature above 0.
_NEARLY_GREEDY = 0.01
# A field with its value, as in a request that an error quotes.
_QUOTED_FIELD = re.compile(r"""\w{1,40}\\?['"]: ?(?=[-\d{\['"\\]|[Tt]rue|[Ff]alse)""")
_SOME_FIELD = re.compile(r"(invalid|unsupported|unknown|unrecognized) (argument|param|field)", re.I)


def request_fields(request: Request, *, is_openai: bool) -> dict[str, Any]:
    sampling, budget = request.sampling, request.reasoning_budget
    fields: dict[str, Any] = {
        "max_tokens": request.max_tokens + (budget or 0),
        "seed": server_seed(request),
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "presence_penalty": sampling.presence_penalty,
        "frequency_penalty": 0.0,
        "top_k": sampling.top_k,
        "min_p": sampling.min_p,
        "repetition_penalty": sampling.repetition_penalty,
        "repeat_penalty": sampling.repetition_penalty,
        "thinking_token_budget": budget,
        "thinking_budget_tokens": budget,
    }
    if request.tools:
        fields["tools"] = list(map(dict, request.tools))
    if sampling.repetition_penalty not in (None, 1) or sampling.presence_penalty:
        # By default llama-server penalizes only the last 64 tokens, and mlx_lm.server the last 20.
        # The count of bytes is an upper bound on the count of tokens.
        whole = sum(len(x.content.encode()) + 32 for x in request.messages) + fields["max_tokens"]
        whole += len(wire.tool_text(request).encode())
        fields["repeat_last_n"] = fields["repetition_context_size"] = whole
    if request.thinking is not None:
        effort = request.reasoning_effort
        fields["chat_template_kwargs"] = thinking_switch(request.thinking, effort)
        fields["reasoning_effort"] = (effort or "medium") if request.thinking else "none"
    if is_openai:
        # OpenAI refuses extensions. Those that the user set are sent, so that this is recorded.
        chosen = [
            name
            for name in ("top_k", "min_p", "repetition_penalty")
            if getattr(sampling, name) != getattr(Sampling(), name)
        ]
        fields = {k: v for k, v in fields.items() if k not in _EXTENSIONS or k in chosen}
    return fields


@dataclass(frozen=True)
class Dialect:
    """What one server has refused."""

    refused: frozenset[str] = frozenset()
    # A field, a value that it refuses, and the nearest one that it takes.
    swaps: frozenset[tuple[str, Any, Any]] = frozenset()

    def __or__(self, other: Self) -> Self:
        return replace(self, refused=self.refused | other.refused, swaps=self.swaps | other.swaps)

    def body(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        body = {name: self._value(name, fields) for name in fields}
        if "max_tokens" in self.refused:
            body[_RENAMED] = body.get(_RENAMED) or body.get("max_tokens")
        return {name: x for name, x in body.items() if x is not None and name not in self.refused}

    def messages(self, messages: Sequence[Message]) -> Sequence[Message]:
        if _SYSTEM_ROLE not in self.refused or not _has_system(messages):
            return messages
        system, first, *rest = messages
        return [replace(first, content=f"{system.content}\n\n{first.content}"), *rest]

    def adaptations(self, fields: Mapping[str, Any], messages: Sequence[Message]) -> list[str]:
        found = []
        for name, value in fields.items():
            sent = self._value(name, fields)
            if value is not None and name in self.refused:
                is_renamed = name == "max_tokens"
                found.append(f"{name} sent as {_RENAMED}" if is_renamed else f"{name} left out")
            is_sent = name not in self.refused or name == "max_tokens"
            if is_sent and sent != value and not _is_neutral(name, sent):
                found.append(f"{name} {value} sent as {sent}")
        if self.messages(messages) is not messages:
            found.append("the system text sent in the user's message")
        return found

    def after_refusal(
        self, body: Mapping[str, Any], messages: Sequence[Message], complaint: str
    ) -> Self | None:
        """The least harmful change that the complaint points to, or None if there is none."""
        if NO_SYSTEM_ROLE.search(complaint) and _has_system(self.messages(messages)):
            return self._without(_SYSTEM_ROLE)
        named = _named_fields(body, complaint)
        neutral = [name for name, value in body.items() if _is_neutral(name, value)]
        if not named:
            # Gemini may say only that the request has an invalid argument.
            return self._without(*neutral) if neutral and _SOME_FIELD.search(complaint) else None
        name = min(named, key=lambda x: _harm(x, body[x]))
        if (nearest := _nearest(name, body[name], complaint)) is not None:
            swap = ("max_tokens" if name == _RENAMED else name, body[name], nearest)
            if swap not in self.swaps:
                return replace(self, swaps=self.swaps | {swap})
        if name in _ESSENTIAL:
            return None
        # A server that does not know one extension usually lists all that it does not know.
        unknown = [x for x in named if x in _EXTENSIONS and x in neutral]
        return self._without(name, *unknown)

    def _without(self, *names: str) -> Self:
        return replace(self, refused=self.refused | set(names))

    def _value(self, name: str, fields: Mapping[str, Any]) -> Any:
        value = fields[name]
        # Choosing among the one likeliest token is the other way to ask for temperature 0.
        if name == "top_k" and "temperature" in self.refused and fields.get("temperature") == 0:
            return 1
        nearest = [new for field, old, new in self.swaps if field == name and old == value]
        return min(nearest, default=value)


def _has_system(messages: Sequence[Message]) -> bool:
    return [x.role for x in messages[:2]] == ["system", "user"]


def _is_neutral(name: str, value: object) -> bool:
    return value in _NEUTRAL.get(name, ())


def _named_fields(body: Mapping[str, Any], complaint: str) -> list[str]:
    """In the order of their mention, as `top_p`, `topP`, `top-p` or `Top P`."""
    if len(_QUOTED_FIELD.findall(complaint)) >= 3:
        complaint = _QUOTED_FIELD.sub("", complaint)
    spellings = {name: "[-_ ]?".join(map(re.escape, name.split("_"))) for name in body}
    found = {x: re.search(rf"\b{spelled}\b", complaint, re.I) for x, spelled in spellings.items()}
    places = {name: mention.start() for name, mention in found.items() if mention}
    # Gemini: "Penalty is not enabled for this model".
    if not places and re.search(r"\bpenalt(y|ies)\b", complaint, re.I):
        return [name for name in body if name.endswith("_penalty")]
    return sorted(places, key=places.__getitem__)


def _harm(name: str, value: object) -> int:
    """How much the result changes without the field. Temperature 0 is the last to go."""
    if _is_neutral(name, value):
        return 0
    # `max_tokens` is only renamed. None stands for every other field.
    order = ("seed", "max_tokens", None, "temperature", *_ESSENTIAL)
    return 1 + order.index(name if name in order else None)


def _nearest(name: str, value: Any, complaint: str) -> Any:
    """Another value to try before the field is left out."""
    # To turn top-k off, mlx_lm.server needs 0 and hangs up on -1. SGLang needs -1, and says so.
    if name == "top_k" and value == 0 and re.search(r"\btop_k\b.{0,40}-1\b", complaint):
        return -1
    if name == "temperature" and value == 0:
        return _NEARLY_GREEDY
    if name == "reasoning_effort" and value == "none":
        return next((x for x in ("minimal", "low") if re.search(rf"\b{x}\b", complaint)), None)
    if name in ("max_tokens", _RENAMED) and isinstance(value, int):
        most = r"(?:at most|less than or equal to|<=|>|maximum(?: value)? (?:of|is)) \W?(\d{3,7})\b"
        return next((int(x) for x in re.findall(most, complaint) if int(x) < value), None)
    return None
