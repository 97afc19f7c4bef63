"""From a model's options to an explicit request, the same way for every backend."""

import random
from dataclasses import asdict
from typing import Any

from localbench.backends.protocol import Message, Request, Sampling
from localbench.files import digest
from localbench.models.model import Model
from localbench.models.options import SAMPLING_OPTIONS

DEFAULT_REASONING_BUDGET = 4096


def build_request(
    model: Model, messages: tuple[Message, ...], *, temperature: float, max_tokens: int, seed: int
) -> Request:
    """`temperature` and `max_tokens` are the protocol's, which the model's options beat."""
    options = model.options
    values: dict[str, Any] = {"temperature": temperature}
    if options.sampling == "recommended":
        values |= model.recommended if model.local else dict.fromkeys(SAMPLING_OPTIONS)
    values |= options.changed(*SAMPLING_OPTIONS)
    budget = options.reasoning_budget
    if options.thinking and budget is None:
        budget = DEFAULT_REASONING_BUDGET
    return Request(
        messages=messages,
        max_tokens=options.max_tokens or max_tokens,
        sampling=Sampling(**values),
        seed=seed,
        thinking=options.thinking,
        reasoning_budget=None if options.thinking is False else budget,
    )


def seeded_random(request: Request) -> random.Random:
    """Mixing in the messages keeps questions independent of each other under one seed."""
    return random.Random(repr((request.seed, [x.content for x in request.messages])))


def request_key(model: Model, request: Request) -> str:
    """Covers all that decides the reply. Stored results are found by it, so it must not change."""
    return digest(model.fingerprint, asdict(request))
