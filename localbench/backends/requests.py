"""Building a request from a model's options, and the key that its reply is stored under."""

import json
import random
from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from typing import Any

from localbench.backends.protocol import Message, Reply, Request, Sampling, ToolCall
from localbench.files import digest
from localbench.models.model import Model
from localbench.models.options import SAMPLING_OPTIONS

DEFAULT_REASONING_BUDGET = 4096

# The fields that stored keys have always covered. Never add to these: any other field of these
# records enters a key only when it is not at its default, so that earlier keys stay valid.
_ALWAYS_IN_KEYS = {
    Message: ("role", "content"),
    ToolCall: ("id", "name", "arguments"),
    Sampling: ("temperature", "top_p", "top_k", "min_p", "repetition_penalty", "presence_penalty"),
    Request: (
        "messages",
        "max_tokens",
        "sampling",
        "seed",
        "thinking",
        "reasoning_budget",
        "prefill",
    ),
    Reply: (
        "text",
        "cut_off",
        "reasoning",
        "prompt_tokens",
        "completion_tokens",
        "cached_tokens",
        "served_by",
        "adaptations",
        "probabilities",
    ),
}


def build_request(
    model: Model, messages: tuple[Message, ...], *, temperature: float, max_tokens: int, seed: int
) -> Request:
    """`temperature` and `max_tokens` are defaults, which the model's options override."""
    options = model.options
    values: dict[str, Any] = {"temperature": temperature}
    if options.sampling == "recommended":
        values |= model.recommended if model.local else dict.fromkeys(SAMPLING_OPTIONS)
    values |= options.changed(*SAMPLING_OPTIONS)
    thinking, budget = options.thinking, options.reasoning_budget
    if thinking is None and options.reasoning_effort:
        thinking = True
    if thinking and budget is None:
        budget = DEFAULT_REASONING_BUDGET
    return Request(
        messages=messages,
        max_tokens=options.max_tokens or max_tokens,
        sampling=Sampling(**values),
        seed=seed,
        thinking=thinking,
        reasoning_budget=None if thinking is False else budget,
        reasoning_effort=options.reasoning_effort if thinking else None,
    )


def seeded_random(request: Request) -> random.Random:
    """Mixing in the messages keeps questions independent of each other under one seed."""
    return random.Random(repr((request.seed, [x.content for x in request.messages])))


def server_seed(request: Request) -> int:
    """One seed for every question would give them all the same random numbers."""
    return seeded_random(request).getrandbits(31)


def request_key(model: Model, request: Request) -> str:
    """A hash of all that decides the reply. It must not change, or stored replies are lost."""
    content = key_content(request)
    if request.tools:
        # As text, because `digest` sorts keys, and their order changes the prompt.
        content["tools"] = json.dumps(content["tools"])
        if templates := [x.tool_template for x in model.checkpoints if x.tool_template]:
            content["tool_templates"] = templates
    return digest(model.fingerprint, content)


def key_content(record: Any) -> Any:
    """Like `dataclasses.asdict`, but a field added since the first release is left out while it
    has its default. Use it wherever a key is made from a record that holds the protocol's types.
    """
    if isinstance(record, tuple | list):
        return type(record)(map(key_content, record))
    if isinstance(record, Mapping):
        return {name: key_content(value) for name, value in record.items()}
    if not is_dataclass(record):
        return record
    always = next((v for kind, v in _ALWAYS_IN_KEYS.items() if isinstance(record, kind)), None)
    return {
        field.name: key_content(getattr(record, field.name))
        for field in fields(record)
        if always is None or field.name in always or getattr(record, field.name) != _default(field)
    }


def _default(field: Field[Any]) -> Any:
    return field.default if field.default_factory is MISSING else field.default_factory()
