"""Messages with calls and results, in the form that servers and chat templates take."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from localbench.backends.protocol import Message, Request, ToolCall

# In place of a finish reason, for a reply that the server's parser of calls failed on.
UNPARSED = "unparsed_call"
# How llama-server and Ollama say so, with the model's text where they quote it.
_PARSER_FAILED = re.compile(
    r"error parsing tool call: raw='(.*)', err=|failed to parse input at pos \d+: (.*)"
    r"|output that does not match the expected|failed to parse tool call arguments"
    r"|tool call parsing failed|XML syntax error|invalid tool call arguments"
    # Each of Ollama's parsers has words of its own, or passes on those of Go's JSON reader.
    r"|^(?:failed to parse (?:JSON|XML|Laguna|function call)|invalid character '"
    r"|unexpected end of JSON input|empty (?:\w+ )?(?:function|tool call) name|tool '.*' not found"
    r"|incomplete GLM tool call|mismatched arg_key|(?:undeclared |parse )?Glimmer )",
    re.DOTALL | re.IGNORECASE,
)


def unparsed_text(error: str) -> str | None:
    """The model's text, as far as it is given, if this error is that of the server's parser."""
    found = _PARSER_FAILED.search(error)
    return (found[1] or found[2] or "") if found else None


def call_id(number: int) -> str:
    """Nine letters and digits, which is what Mistral's templates and servers insist on."""
    return f"call{number:05}"


def numbered(request: Request, calls: Iterable[tuple[str, str]]) -> tuple[ToolCall, ...]:
    """Ids go into the next request's key, so they count the conversation's calls."""
    earlier = sum(len(message.tool_calls) for message in request.messages)
    return tuple(
        ToolCall(call_id(n), _storable(name), arguments)
        for n, (name, arguments) in enumerate(calls, start=earlier)
    )


def as_json(value: object) -> str:
    return _storable(json.dumps(value, ensure_ascii=False))


def _storable(text: str) -> str:
    """An escape in JSON can give half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def arguments_of(call: ToolCall) -> dict[str, Any]:
    """Empty if they are not a JSON object, since servers and templates refuse anything else."""
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(call.arguments), dict):
            return found
    return {}


def listed(
    messages: Sequence[Message], *, arguments_as_text: bool, name_key: str | None = None
) -> list[dict[str, Any]]:
    """OpenAI's form, with our own ids. A result names its tool under `name_key`."""
    turns: list[dict[str, Any]] = []
    waiting: list[tuple[ToolCall, str]] = []
    count = 0
    for message in messages:
        turn: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.tool_calls:
            waiting = [(x, call_id(n)) for n, x in enumerate(message.tool_calls, start=count)]
            count += len(waiting)
            turn["tool_calls"] = [_call(*call, arguments_as_text) for call in waiting]
        elif message.role == "tool" and waiting:
            ids = [call.id for call, _ in waiting]
            index = ids.index(message.tool_call_id) if message.tool_call_id in ids else 0
            call, turn["tool_call_id"] = waiting.pop(index)
            turn |= {name_key: call.name} if name_key else {}
        turns.append(turn)
    return turns


def _call(call: ToolCall, identifier: str, arguments_as_text: bool) -> dict[str, Any]:
    arguments = as_json(arguments_of(call)) if arguments_as_text else arguments_of(call)
    function = {"name": call.name, "arguments": arguments}
    return {"id": identifier, "type": "function", "function": function}


def tool_text(request: Request) -> str:
    """The tools and calls, which take room in the context besides the messages' contents."""
    calls = [x.name + x.arguments for message in request.messages for x in message.tool_calls]
    return "".join([*(as_json(dict(tool)) for tool in request.tools), *calls])
