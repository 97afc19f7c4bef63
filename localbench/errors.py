"""Failures that are explained to the user. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class LocalbenchError(Exception):
    """The work cannot go on."""

    exit_code = 1


class InputError(LocalbenchError):
    """An option, a file or a model is not usable as given."""

    exit_code = 2


class EngineError(LocalbenchError):
    """An engine failed for a reason that is in its log. The message is the remedy."""


class TurnError(LocalbenchError):
    """One request failed. Others may still succeed."""


class RejectedError(TurnError):
    """The engine works, but will not take this request."""


class TooLongError(RejectedError):
    """The conversation does not fit the model's context."""


class FlaggedError(RejectedError):
    """A server's content filter stopped this prompt or its reply."""


class ToolsUnsupportedError(RejectedError):
    """The model, or its server, takes no tools. That is no failure to use them."""


class NoProbabilitiesError(TurnError):
    """The backend cannot give the probabilities that direct judging reads."""


def suggest(word: str, known: Iterable[str], limit: int = 60) -> str:
    """A sentence that points from a mistyped word to the nearest known one, or lists them all."""
    choices = list(known)
    if nearest := get_close_matches(word, choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Known: {', '.join(choices)}." if 0 < len(choices) <= limit else ""
