"""The one classification of a server's failures, for hosted APIs, local servers and Ollama.

| Outcome                      | Error                                                      |
|------------------------------|------------------------------------------------------------|
| Wait and retry               | `TransientError`                                           |
| This turn failed             | `RejectedError`, or a subclass                             |
| The model failed at the task | `ModelFailedError`, which the backend makes a graded reply |
| Stop, with the remedy        | `LocalbenchError`                                          |
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from localbench import wording
from localbench.backends.calls import wire
from localbench.backends.error_body import ErrorBody, read_error, requested_pause
from localbench.backends.retries import (
    LONGEST_PAUSE,
    CacheFullError,
    RateLimitError,
    TransientError,
)
from localbench.errors import (
    FlaggedError,
    LocalbenchError,
    RejectedError,
    TooLongError,
    ToolsUnsupportedError,
)


class Cause(Enum):
    # Wait and retry.
    RATE_LIMIT = auto()
    CACHE_FULL = auto()
    SERVER_FAULT = auto()
    # This turn failed.
    FLAGGED = auto()
    TOO_LONG = auto()
    NO_TOOLS = auto()
    BAD_FIELDS = auto()
    REJECTED = auto()
    # The model failed at the task.
    LOOPED = auto()
    BAD_CALL = auto()
    # Stop.
    NO_CREDIT = auto()
    QUOTA_USED = auto()
    BAD_KEY = auto()
    FORBIDDEN = auto()
    NO_MODEL = auto()
    RETIRED = auto()
    NO_MEMORY = auto()
    NO_LOAD = auto()


REMEDIES: Mapping[Cause, str] = {
    Cause.NO_CREDIT: "Add credit or raise the quota, then run again.",
    Cause.QUOTA_USED: "Run again when the quota has been renewed, or raise it.",
    Cause.BAD_KEY: "Check the key.",
    Cause.FORBIDDEN: "Check that the key may use this model.",
    Cause.NO_MODEL: "Check the model's name, and the URL, which usually ends in /v1.",
    Cause.RETIRED: "The service has retired this model. Choose one that it still lists.",
    Cause.NO_MEMORY: "Use a smaller model or context, or close other programs.",
    Cause.NO_LOAD: "The server cannot load the model. Download it again, or upgrade the server.",
}

# The names that services give a failure in its body, without case or punctuation.
_CODES = {
    # OpenAI, Azure and OpenRouter.
    Cause.FLAGGED: "contentfilter contentpolicyviolation responsibleaipolicyviolation flagged",
    # Groq.
    Cause.BAD_CALL: "toolusefailed outputparsefailed",
    # OpenAI and Anthropic.
    Cause.NO_CREDIT: "insufficientquota billinghardlimitreached billingerror "
    "enforcedspendlimitreached",
    # OpenAI, Anthropic and Gemini.
    Cause.BAD_KEY: "invalidapikey authenticationerror apikeyinvalid",
    # Azure and Groq.
    Cause.RETIRED: "modeldeprecated modeldecommissioned",
    # OpenAI and llama-server.
    Cause.TOO_LONG: "contextlengthexceeded exceedcontextsizeerror",
}


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


# The wording decides only where the status, the headers and the codes leave the cause open.
_FLAGGED = _words(r"\bflagged\b|moderation|content (management )?policy|guardrail|content filter")
_NO_CREDIT = _words(
    r"insufficient[_ ](quota|credits?|balance|funds)|credit balance|exceeded your current quota"
    r"|reached your specified .{0,20}usage limits|(budget|key|spending) limit exceeded"
)
_BAD_KEY = _words(r"(invalid|incorrect)[_ ]api[_ ]key|api key (is )?(not valid|invalid)")
_NO_MODEL = _words(r"model_not_found|not a valid model|invalid model|unknown model(?! arch)")
_RETIRED = _words(r"deprecated|retired|decommissioned|shut down|no longer (available|supported)")
_MODEL_RETIRED = _words(r"\bmodel \S+ has been (deprecated|retired|decommissioned)")
# A server may also refuse our field `repetition_context_size` by name.
_TOO_LONG = _words(
    r"(?<!repetition_)context[_ ](length|size|window|limit)|(prompt|input) is too long"
    r"|max_model_len|longer than the context|input token count.{0,40}exceeds|cannot truncate prompt"
)
# Under 400, 404, 422 and 500. A complaint about one tool's schema is no such refusal.
_NO_TOOLS = _words(
    r"enable-auto-tool-choice|tools param requires|(not|n't|no endpoints found that) support "
    r"(the )?['\"`]?(tool|function.call)|(tools|tool use|(tool|function).calling)['\"`]? "
    r"(param\w* )?(is |are )?(not (supported|enabled)|unsupported)"
    r"|(unrecognized|unknown|unsupported|unexpected)[a-z ]{0,30}:? ['\"`]?tools(?![\w.\[])"
    r"|(?<![\w.])tools: extra inputs"
)
_NO_MEMORY = _words(r"more system memory|out of memory|unable to allocate|signal: killed")
_NO_LOAD = _words(r"unable to load|(error|failed) (loading|to load)|unknown model arch")
# Under 400, and under 500 where a chat template raises it.
NO_SYSTEM_ROLE = _words(
    r"system['\"`]? (role|messages?|prompts?|instructions?) (is |are )?(not |un)"
    r"(supported|allowed|enabled)|not support (the |a )?['\"`]?system\b"
    r"|developer instruction is not enabled|roles must alternate|only user and assistant roles"
)
# llama-server sends this to every running request when together they have filled its cache.
_CACHE_FULL = "Context size has been exceeded"
_LOOPED = "token repeat limit reached"
# Further on, a message may quote the request, whose words say nothing about the failure.
_TELLING_CHARACTERS = 600
# Enough for a list of every refused field. Searching a megabyte would hold up other requests.
_COMPLAINT_CHARACTERS = 10_000


class RefusedFieldsError(RejectedError):
    """The request may succeed once it is adapted."""

    def __init__(self, complaint: str) -> None:
        super().__init__(f"the server refused the request: {wording.one_line(complaint)}")
        self.complaint = complaint[:_COMPLAINT_CHARACTERS]


class ModelFailedError(RejectedError):
    """The server gave up on what the model wrote. Dropping the turn would flatter the model."""

    def __init__(self, failure: "Failure") -> None:
        super().__init__(failure.summary)
        self.cause, self.text = failure.cause, failure.text


@dataclass(frozen=True)
class Failure:
    cause: Cause
    status: int
    message: str
    # The seconds that the server asks us to wait.
    pause: float = 0
    # What the model wrote, as far as the error quotes it.
    text: str = ""

    @property
    def summary(self) -> str:
        return f"HTTP {self.status}: {wording.one_line(self.message)}"

    def error(self, refused: str, remedies: Mapping[Cause, str] = REMEDIES) -> LocalbenchError:
        """`refused` opens a stop's message: "Ollama refused NAME". `remedies` replace the usual."""
        cause, summary = self.cause, self.summary
        if cause in REMEDIES:
            wait = f" It asks for a wait of {wording.duration(self.pause)}." if self.pause else ""
            remedy = remedies.get(cause, REMEDIES[cause])
            return LocalbenchError(f"{refused} with {summary}.{wait} {remedy}")
        match cause:
            case Cause.RATE_LIMIT:
                return RateLimitError(summary, self.pause)
            case Cause.CACHE_FULL:
                return CacheFullError(f"the server's cache is full ({summary}); lower --parallel")
            case Cause.SERVER_FAULT:
                return TransientError(summary, self.pause)
            case Cause.LOOPED | Cause.BAD_CALL:
                return ModelFailedError(self)
            case Cause.FLAGGED:
                return FlaggedError(f"the server's content filter refused the prompt ({summary})")
            case Cause.NO_TOOLS:
                return ToolsUnsupportedError(f"its server takes no tools ({summary})")
            case Cause.TOO_LONG:
                return TooLongError(
                    f"the conversation does not fit the server's context ({summary}); serve the "
                    "model with more. A lower --max-tokens helps only if the prompt itself fits"
                )
            case Cause.BAD_FIELDS:
                return RefusedFieldsError(self.message)
        return RejectedError(summary)


def classify(
    status: int, headers: Mapping[str, str], body: str, *, has_tools: bool = False
) -> Failure:
    """`body` is the error as it was sent. In a stream, that is the line which holds it."""
    error = read_error(body)
    # Once its model has started, OpenRouter sends 200, and the real status in the body.
    status = error.status if status == 200 and error.status else status
    pause = requested_pause(headers) or error.pause
    if has_tools and (text := wire.unparsed_text(error.message)) is not None:
        return Failure(Cause.BAD_CALL, status, error.message, text=text)
    cause = _named_cause(error) or _cause_of_limit(status, error, pause) or _cause(status, error)
    # Where Groq found no call, the text that it quotes may be the model's reasoning.
    is_call = has_tools and "outputparsefailed" not in error.codes
    return Failure(cause, status, error.message, pause, error.generated if is_call else "")


def _named_cause(error: ErrorBody) -> Cause | None:
    return next((x for x, codes in _CODES.items() if error.codes & set(codes.split())), None)


def _cause_of_limit(status: int, error: ErrorBody, pause: float) -> Cause | None:
    """Services word a limit that passes like an empty account, but then say how long to wait."""
    # This one request has more tokens than are allowed in a minute. Groq says so with 413.
    if status in (413, 429) and error.message.startswith("Request too large for"):
        return Cause.REJECTED
    if status not in (402, 429):
        return None
    # Gemini asks for a wait of seconds even when the quota is the day's.
    if pause > LONGEST_PAUSE or any("perday" in code for code in error.codes):
        return Cause.QUOTA_USED
    passes = pause or any("perminute" in code for code in error.codes)
    if not passes and (status == 402 or _NO_CREDIT.search(error.message)):
        return Cause.NO_CREDIT
    return Cause.RATE_LIMIT


def _cause(status: int, error: ErrorBody) -> Cause:
    message = error.message[:_TELLING_CHARACTERS]
    by_wording = (
        (Cause.BAD_KEY, status == 401 or _BAD_KEY.search(message)),
        (Cause.NO_CREDIT, _NO_CREDIT.search(message)),
        (Cause.FLAGGED, status in (400, 403) and _FLAGGED.search(message)),
        (Cause.BAD_FIELDS, status == 403 and "logprob" in message.lower()),
        (Cause.FORBIDDEN, status == 403),
        (Cause.LOOPED, _LOOPED in message),
        (Cause.NO_TOOLS, _NO_TOOLS.search(message)),
        (Cause.RETIRED, status == 410 or (status == 404 and _RETIRED.search(message))),
        (Cause.RETIRED, _MODEL_RETIRED.search(message)),
        (Cause.NO_MODEL, status in (404, 405) or "modelnotfound" in error.codes),
        (Cause.NO_MODEL, _NO_MODEL.search(message)),
        (Cause.CACHE_FULL, status == 500 and _CACHE_FULL in message),
        (Cause.TOO_LONG, status == 413 or _TOO_LONG.search(message)),
        (Cause.NO_MEMORY, _NO_MEMORY.search(message)),
        (Cause.NO_LOAD, _NO_LOAD.search(message)),
        (Cause.BAD_FIELDS, status in (400, 422) or NO_SYSTEM_ROLE.search(message)),
        (Cause.SERVER_FAULT, status in (200, 408, 409, 425) or status >= 500),
    )
    return next((cause for cause, applies in by_wording if applies), Cause.REJECTED)
