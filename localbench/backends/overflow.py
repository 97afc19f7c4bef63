"""The error for a conversation that does not fit a model's context, with its true cause."""

from localbench.backends.protocol import Request
from localbench.errors import TooLongError

LARGER_MODEL = "use a model with a larger context"
LARGER_SERVER = "serve it with a larger context"
LARGER_OPTION = "ask for more with the context option"


def too_long(request: Request, prompt: int | None, context: int, remedy: str) -> TooLongError:
    """`prompt` is its tokens, or None where the engine says only that they fill the context.

    Counts that differ from turn to turn are left out, so that a report groups these failures.
    """
    subject = f"does not fit the context of {context:,} tokens"
    if prompt is not None and prompt < context:
        return TooLongError(
            f"the prompt with its answer {subject}; lower --max-tokens, or {remedy}"
        )
    answers = sum(len(x.content) for x in request.messages if x.role == "assistant")
    share = answers / max(1, sum(len(x.content) for x in request.messages))
    if prompt and prompt * (1 - share) < context:
        return TooLongError(f"the prompt with the earlier answers in it {subject}; {remedy}")
    return TooLongError(f"the prompt itself {subject}; shorten the questions, or {remedy}")
