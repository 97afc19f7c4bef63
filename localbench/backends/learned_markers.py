"""Learning a model's reasoning markers from its response schema and its chat template."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from localbench.backends.calls.markup import Markup, around, common_start, markup, skip, tags
from localbench.backends.reasoning import HARMONY, MARKERS, PROSE, Markers

# Renders the template with these variables.
Render = Callable[[Mapping[str, Any]], str]

_QUESTION, _THOUGHT, _ANSWER = "zqquestion", "zqthought", "zqanswer"
_ASKED = {"role": "user", "content": _QUESTION}
_FIELDS = ("reasoning_content", "reasoning", "thinking")
_BLOCKS = [{"type": "thoughts", "text": _THOUGHT}, {"type": "response", "text": _ANSWER}]
_CHUNKS = [{"type": "thinking", "thinking": _THOUGHT}, {"type": "text", "text": _ANSWER}]
# The ways in which templates take the reasoning of an assistant's message.
_REASONED: tuple[Mapping[str, Any], ...] = (
    *({"content": _ANSWER, field: _THOUGHT} for field in _FIELDS),
    {"content": _CHUNKS},
    {"content": {"blocks": _BLOCKS}},
)


def learn_markers(render: Render, schema: Mapping[str, Any] | None) -> tuple[Markers, ...]:
    """Empty if the model shows none. It may still follow one of the conventions."""
    found = [*_in_messages(render), *_in_schema(schema or {}), *_in_instructions(render)]
    openings = dict.fromkeys(markers.opening for markers in found)
    return tuple(next(x for x in found if x.opening == opening) for opening in openings)


def thinking_switch(thinking: bool | None, effort: str | None = None) -> dict[str, Any]:
    """The variables by which templates turn reasoning on and off."""
    switch = {} if thinking is None else {"enable_thinking": thinking, "thinking": thinking}
    return switch | ({"reasoning_effort": effort} if effort and thinking else {})


def _in_schema(schema: Mapping[str, Any]) -> Iterator[Markers]:
    for name in _FIELDS:
        with suppress(LookupError, TypeError, AttributeError):
            openings, closings = (schema["fields"][name][side] for side in ("open", "close"))
            closing = closings if isinstance(closings, str) else closings[0]
            for opening in [openings] if isinstance(openings, str) else openings:
                if opening.strip() and closing.strip():
                    yield _markers(opening.strip(), closing)


def _in_instructions(render: Render) -> Iterator[Markers]:
    """Prose markers that the template's own system prompt asks for."""
    with suppress(Exception):
        prompt = render({"messages": [_ASKED], **thinking_switch(True)})
        yield from (x for x in PROSE if x.closing.removesuffix(":") in prompt)


def _in_messages(render: Render) -> Iterator[Markers]:
    """What the template writes around the reasoning of a message, and not around a plain one."""

    def written(*turns: Mapping[str, Any], thinking: bool = True) -> str:
        """All that follows the question. Empty if the template refuses these turns."""
        messages = [_ASKED, *({"role": "assistant", **turn} for turn in turns)]
        variables = {"messages": messages, "add_generation_prompt": not turns}
        with suppress(Exception):
            return render(variables | thinking_switch(thinking)).partition(_QUESTION)[2]
        return ""

    prompt, plain = written(), {"content": _ANSWER}
    plain_head = written(plain).partition(_ANSWER)[0]
    earlier_head = written(plain, {"role": "user", "content": "?"}).partition(_ANSWER)[0]
    for message in _REASONED:
        with suppress(ValueError):
            head, between, _ = around(written(message), _THOUGHT, _ANSWER)
            # A template that takes no such message prints it as Python, in quotation marks.
            if head.endswith(("'", '"')) or not tags(markup(between)):
                continue
            header = _shared(head, [prompt, written(thinking=False), plain_head, earlier_head])
            if header == markup(head) and (not plain_head or between.strip() in plain_head):
                # The template writes no turn without a block of reasoning.
                header = header[:-1]
            if opening := _after(header, head) or _after(header, prompt):
                lead = _after(header, plain_head)
                lead = _after(markup(opening + between), lead, otherwise=lead)
                yield _markers(opening, between, lead if between.rstrip().endswith(lead) else "")
                return


def _markers(opening: str, between: str, before_answer: str = "") -> Markers:
    """`between` stands between the reasoning and the answer. A convention keeps its own spacing."""
    closing = between.strip().removesuffix(before_answer).strip() or between.strip()
    if opening == HARMONY.opening:
        return HARMONY
    for known in (*MARKERS, *PROSE):
        if (known.opening, known.closing) == (opening, closing):
            plain = before_answer in ("", closing)
            return known if plain else replace(known, exit=between, before_answer=before_answer)
    return Markers(opening, closing, between, before_answer)


def _shared(head: str, others: Sequence[str]) -> Markup:
    """How every assistant's turn starts. A switch may also add a word to the question."""
    starts = [common_start(markup(head), markup(text)) for text in others]
    return min(filter(None, starts), key=len, default=markup(head))


def _after(start: Markup, text: str, otherwise: str = "") -> str:
    at = skip(start, text, 0)
    return otherwise if at is None else text[at:].strip()
