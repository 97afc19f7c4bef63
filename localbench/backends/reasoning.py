"""The markers around a thinking model's reasoning, and separating it from the answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from localbench.backends.protocol import Reply, Request


@dataclass(frozen=True)
class Markers:
    opening: str
    closing: str
    # The text to append to unfinished reasoning, so that the model starts its answer.
    exit: str
    # What the model writes before an answer, with or without reasoning. `exit` ends with it.
    before_answer: str = ""


HARMONY = Markers(
    "<|channel|>analysis<|message|>",
    "<|channel|>final<|message|>",
    "<|end|><|start|>assistant<|channel|>final<|message|>",
)
# The conventions that are recognized where a template does not show a model's own.
MARKERS = (
    Markers("<think>", "</think>", "\n</think>\n\n"),
    Markers("<thought>", "</thought>", "\n</thought>\n\n"),
    Markers("<seed:think>", "</seed:think>", "</seed:think>"),
    Markers("<mm:think>", "</mm:think>", "</mm:think>"),
    Markers("[THINK]", "[/THINK]", "[/THINK]"),
    Markers("◁think▷", "◁/think▷", "◁/think▷"),
    Markers("<|channel>thought", "<channel|>", "<channel|>"),
    Markers("<|START_THINKING|>", "<|END_THINKING|>", "<|END_THINKING|>"),
    Markers("<|inner_prefix|>", "<|inner_suffix|>", "<|inner_suffix|>"),
    HARMONY,
)
# An ordinary answer can start with these words too. So they count only once they are closed, or
# where the model's template asks for them.
PROSE = (
    Markers("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]", "\n[BEGIN FINAL RESPONSE]\n"),
    Markers("Here is my thought process:", "Here is my response:", "\n\nHere is my response:\n"),
    Markers("Here's my thought process:", "Here's my response:", "\n\nHere's my response:\n"),
)
_AROUND_ANSWER = (
    ("<|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<|START_TEXT|>", "<|END_TEXT|>"),
    ("[BEGIN FINAL RESPONSE]", "[END FINAL RESPONSE]"),
)
# An answer in plain text, inside an element. The element's end is missing if it was cut off.
_IN_ELEMENT = re.compile(r"<(response|answer)>\s*+(?!<)((?:(?!</\1>).)*+)(?:</\1>)?", re.DOTALL)
# A tag as the subject of a sentence: "<think> is a tag", "<think> and </think> are tags".
# Any other word may be the start of reasoning that was cut off.
_SUBJECT = (
    r" (?:(?:is|marks|opens|starts|means|tags?|tokens?|blocks?)\b(?!.*{0})|(?:and|or|\.\.\.) {0} )"
)
# A reply with more blocks of reasoning than this is in a loop, and gives no answer.
_MOST_BLOCKS = 64

_HARMONY_MESSAGE = re.compile(
    r"<\|channel\|>(\w+).*?(?:<\|message\|>(.*?))?(?=<\|(?:end|return|call|channel)\|>|\Z)",
    re.DOTALL,
)
# What is left of Harmony's channels when a server drops its special tokens.
_BARE_HARMONY = re.compile(
    r"analysis(?=[A-Z]|.*assistantfinal)(.*?)(?:assistantfinal(.*))?", re.DOTALL
)


def before_calls(markers: Markers) -> Markers:
    """The markers where a tool call may follow, which must not be made to start as an answer."""
    if markers == HARMONY:
        next_message = "<|end|><|start|>assistant"
        return Markers(markers.opening, next_message, next_message)
    return replace(markers, exit=markers.closing) if markers.before_answer else markers


def left_open(prompt: str, own: Sequence[Markers] = ()) -> Markers | None:
    """The markers of the reasoning block that the chat template opened, if it opened one."""
    end = prompt.rstrip()
    return next((x for x in (*own, *MARKERS, *PROSE) if end.endswith(x.opening)), None)


def opened_by(text: str, own: Sequence[Markers] = ()) -> Markers | None:
    start = text.lstrip()
    return next((x for x in (*own, *MARKERS) if start.startswith(x.opening)), None)


def set_apart(reply: Reply, request: Request, own: Sequence[Markers] = ()) -> Reply:
    """The reply with only its answer in `text`, and no white space around that."""
    inline, answer = split_reasoning(reply.text, own)
    reasoning, answer = "\n".join(filter(None, (reply.reasoning, inline))), answer.strip()
    wrapped = _IN_ELEMENT.fullmatch(answer) if reasoning else None
    if wrapped and not any(f"<{wrapped[1]}" in x.content for x in request.messages):
        answer = wrapped[2].strip()
    return replace(reply, text=answer, reasoning=reasoning)


def has_reasoning_in_text(reply: Reply) -> bool:
    """True of some replies that were stored before their markers were known."""
    return not (reply.unparsed_call or reply.tool_calls) and bool(split_reasoning(reply.text)[0])


def split_reasoning(text: str, own: Sequence[Markers] = ()) -> tuple[str, str]:
    """The reasoning and the answer. Text with no markers comes back untouched.

    `own` are the markers that the model's template shows.
    """
    start = text.lstrip().removeprefix("<|start|>assistant")
    if start.startswith("<|channel|>"):
        messages = _HARMONY_MESSAGE.findall(start)
        answer = "".join(body for channel, body in messages if channel == "final")
        reasoning = "\n".join(body for channel, body in messages if channel != "final")
        return reasoning.strip(), answer.strip()
    if bare := _BARE_HARMONY.fullmatch(start):
        return bare[1].strip(), (bare[2] or "").strip()

    thoughts: list[str] = []
    # A model whose reasoning was closed for it often goes on, and closes it once more.
    while parts := _opened_block(text, own) or _unopened_block(text, own):
        thoughts.append(parts[0].strip())
        text = parts[1].strip()
        if len(thoughts) == _MOST_BLOCKS:
            return "\n".join([*thoughts, text]).strip(), ""
    for before, after in (*((x.before_answer, "") for x in own), *_AROUND_ANSWER):
        if before and (thoughts or text.lstrip().startswith(before)):
            text = text.strip().removeprefix(before).removesuffix(after).strip()
    return "\n".join(filter(None, thoughts)), text


def only_closed(text: str) -> bool:
    """Whether the text closes a block that it never opens, because the template did."""
    return not _opened_block(text, ()) and bool(_unopened_block(text, ()))


def _opened_block(text: str, own: Sequence[Markers]) -> tuple[str, str] | None:
    text = text.lstrip()
    if markers := opened_by(text, own):
        rest = text.removeprefix(markers.opening)
        is_subject = re.match(_SUBJECT.format(re.escape(markers.closing)), rest, re.DOTALL)
        if is_subject and markers.opening[0] in "<[":
            return None
        at = next(_unquoted(rest, markers.closing), None)
        return (rest, "") if at is None else (rest[:at], rest[at + len(markers.closing) :])
    if markers := next((x for x in PROSE if text.startswith(x.opening)), None):
        thought, *answer = re.split(
            "|".join(re.escape(x.closing) for x in PROSE), text[len(markers.opening) :], maxsplit=1
        )
        return (thought, answer[0]) if answer else None
    return None


def _unopened_block(text: str, own: Sequence[Markers]) -> tuple[str, str] | None:
    """A closing tag in the middle of a sentence, or in a block of code, is only mentioned."""
    for markers in (*own, *MARKERS, *PROSE):
        # Prose is too common, and what leads to another message also stands between tool calls.
        if markers.closing[0].isalpha() or markers.before_answer:
            continue
        at = next(_unquoted(text, markers.closing), None)
        if at is None:
            continue
        before, after = text[:at], text[at + len(markers.closing) :]
        in_sentence = before.endswith((" ", "(", "*")) and not after.startswith("\n")
        in_sentence |= before.endswith("`") and before.count("`") % 2 == 1
        if not (in_sentence or markers.opening in before or before.count("```") % 2):
            return before, after
    return None


def _unquoted(text: str, tag: str) -> Iterator[int]:
    """Where the tag stands without quotation marks or backticks around it."""
    at = -1
    while (at := text.find(tag, at + 1)) >= 0:
        end = at + len(tag)
        around = text[max(0, at - 1) : at] + text[end : end + 1]
        # An answer may begin with a quotation or with code, right after one that ends reasoning.
        is_closed = around in ("``", '""', "''", "“”") and not text[end + 1 : end + 2].isalnum()
        if not is_closed or text.startswith("```", end):
            yield at
