"""A user's own text as a suite. Each question is a window of it, which is read and not answered."""

from pathlib import Path

from localbench.errors import InputError
from localbench.files import digest, read_text
from localbench.suite_names import TEXT
from localbench.suites.suite import Question, Suite

# Raise it with any change to the windows that a text gives.
VERSION = 1
_WINDOWS = 80
_SHORT_WINDOW = 512
# Windows that fill the context are slow to read: there are six, or as many as make these tokens.
_FULL_WINDOWS, _FULL_TOKENS = 6, 6 * 8192
# The tokenizer is not known yet, so a window gets enough text for prose, and the engine cuts it.
CHARACTERS_PER_TOKEN = 5
# With fewer windows than this, no build can be recommended.
_FEWEST_WINDOWS, _FEWEST_CHARACTERS = 8, 400
_SHORTEST_CONTEXT = 64


def read_windows(path: Path, context: int) -> Suite:
    """A question's turn is the window's text, and its `max_tokens` is the window's length."""
    if context < _SHORTEST_CONTEXT:
        raise InputError(f"--text needs a --context of {_SHORTEST_CONTEXT} or more. Raise it.")
    text = _read(path)
    short, full = min(context, _SHORT_WINDOW), list[Question]()
    size = min(short * CHARACTERS_PER_TOKEN, len(text) // _FEWEST_WINDOWS)
    if context > short:
        most = min(max(_FULL_WINDOWS, _FULL_TOKENS // context), _WINDOWS // 2)
        full = _windows(text, context, context * CHARACTERS_PER_TOKEN, most)
    groups = full, _windows(text, short, size, _WINDOWS - len(full))
    # In proportion, with a full window first, so that a short reading has both lengths.
    placed = [(n / len(group), x) for group in groups for n, x in enumerate(group)]
    questions = tuple(x for _, x in sorted(placed, key=lambda pair: pair[0]))
    label = f"version {VERSION}, {path.name} {digest(text)[:8]}, context {context}"
    return Suite(TEXT, questions, generator=label)


def is_text(suite: Suite) -> bool:
    return suite.name == TEXT and suite.generator is not None


def _read(path: Path) -> str:
    not_text = "Give a file of plain text or code in UTF-8, and export a PDF or Word file as text."
    try:
        text = read_text(path)
    except InputError as error:
        if isinstance(error.__context__, UnicodeDecodeError):
            raise InputError(f"{path} is binary, or not in Unicode. {not_text}") from None
        raise
    if "\0" in text or text.startswith("%PDF-") or text != text.encode(errors="replace").decode():
        raise InputError(f"{path} is binary. {not_text}")
    count, needed = len(text.strip()), _FEWEST_WINDOWS * _FEWEST_CHARACTERS
    if count < needed:
        problem = f"too short, with {count:,} characters" if count else "empty"
        raise InputError(
            f"{path} is {problem}. --text needs at least {needed:,}, and 200,000 characters are "
            "better: join several files into one."
        )
    return text.strip()


def _windows(text: str, tokens: int, characters: int, most: int) -> list[Question]:
    """Evenly spaced, in the order of van der Corput, so that the first few span the whole text."""
    count = max(1, min(most, len(text) // characters))
    order = sorted(range(count), key=lambda n: f"{n:08b}"[::-1])
    starts = [n * len(text) // count for n in order]
    return [
        Question(f"{tokens}-at-{start}", TEXT, (window,), max_tokens=tokens)
        for start in starts
        if (window := text[start : start + characters]).strip()
    ]
