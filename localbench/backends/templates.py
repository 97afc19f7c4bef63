"""Chat templates: from messages to the tokens that a model was trained to expect."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, NoReturn

import jinja2

from localbench import wording
from localbench.backends.calls.published import Published
from localbench.backends.calls.template import ToolTemplate
from localbench.backends.learned_markers import learn_markers, thinking_switch
from localbench.backends.protocol import Message, Request
from localbench.backends.reasoning import HARMONY, Markers, before_calls, left_open
from localbench.backends.template_sandbox import Sandbox, render
from localbench.errors import InputError, RejectedError, ToolsUnsupportedError

# Some templates print the date. A fixed one keeps the prompt the same from day to day.
_TODAY = datetime(2026, 1, 1)
# A Unicode noncharacter. Where a message quotes a special token, this is put inside the quote, and
# `tokenize` splits there, so that the quote stays plain text.
_BREAK = "\ufdd0"
# Marks the assistant's tokens for training, and renders as nothing.
_GENERATION_TAG = re.compile(r"(\{%-?\s*)(end)?generation(\s*-?%\})")
_REMEDY = "Give a working one with --set chat_template=FILE."


class ChatTemplate:
    def __init__(
        self,
        source: str,
        *,
        encode: Callable[[str], list[int]],
        variables: Mapping[str, str],
        special_tokens: Collection[str],
        needs_bos: bool = False,
        published: Published | None = None,
    ) -> None:
        """`encode` must not add a BOS. The template writes it; `needs_bos` adds a missing one."""
        self.source = source
        self.published = published or Published()
        self.tools = ToolTemplate(self._render_tools, self._as_plain_text, set(special_tokens))
        self._encode = encode
        self._variables = variables
        self.bos = variables.get("bos_token", "")
        self._start = self.bos if needs_bos else ""
        longest_first = sorted((x for x in special_tokens if len(x) > 1), key=len, reverse=True)
        self._special = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
        try:
            self._template = _compile(source)
            sample = self._render([Message("user", "\0question")])
        except Exception as error:
            reason = wording.one_line(error)
            raise InputError(f"The chat template does not render: {reason}. {_REMEDY}") from None
        if "\0question" not in sample:
            raise InputError(f"The chat template leaves out the user's message. {_REMEDY}")
        self._takes_system = self._keeps_system_message()

    def prompt(self, request: Request) -> str:
        """The request as text, for `tokenize`."""
        thinking = False if request.prefill else request.thinking
        text = self._conversation(request, thinking)
        if thinking is False:
            text += self._past_reasoning(text, may_call=bool(request.tools) and not request.prefill)
        return text + self._as_plain_text(request.prefill)

    @cached_property
    def markers(self) -> tuple[Markers, ...]:
        """The model's own markers of reasoning."""
        defaults = {"add_generation_prompt": True, "tools": None, "documents": None}
        return learn_markers(
            lambda variables: render(self._template, {**defaults, **self._variables, **variables}),
            self.published.schema,
        )

    @property
    def takes_effort(self) -> bool:
        return "reasoning_effort" in self.source

    def _past_reasoning(self, prompt: str, *, may_call: bool) -> str:
        """The text after which the model answers at once."""
        if markers := left_open(prompt, self.markers):
            return markers.closing if may_call and markers.before_answer else markers.exit
        if markers := next((x for x in self.markers if x.before_answer), None):
            if may_call or prompt.rstrip().endswith(markers.before_answer):
                return ""
            return markers.exit.partition(markers.closing)[2] or markers.exit
        if prompt.endswith("<|start|>assistant"):
            return HARMONY.opening + before_calls(HARMONY).exit if may_call else HARMONY.closing
        return ""

    def with_answer(self, request: Request, answer: str | Message) -> str:
        """The conversation as it is rendered for training. The answer may hold special tokens."""
        message = Message("assistant", answer) if isinstance(answer, str) else answer
        return self._conversation(request, request.thinking, message)

    def finished(self, request: Request) -> str:
        """A request that ends in an answer, as text. Here the answer too is plain text."""
        *before, answer = request.messages
        asked = replace(request, messages=tuple(before))
        return self.with_answer(asked, self._as_plain_text(answer.content))

    def _conversation(self, request: Request, thinking: bool | None, *answer: Message) -> str:
        has_tools = request.tools or any(x.tool_calls for x in (*request.messages, *answer))
        if has_tools and self.tools.refusal:
            raise ToolsUnsupportedError(self.tools.refusal)
        messages = [replace(x, content=self._as_plain_text(x.content)) for x in request.messages]
        takes_system = self._takes_system and (not has_tools or self.tools.keeps_system)
        if messages[0].role == "system" and not takes_system:
            system, first, *rest = messages
            merged = f"{system.content}\n\n{first.content}"
            messages = [replace(first, role="user", content=merged), *rest]
        switch = thinking_switch(thinking, request.reasoning_effort)
        switch["add_generation_prompt"] = not answer
        try:
            if has_tools:
                variables = self.tools.variables([*messages, *answer], request.tools)
                text = self._render_tools(variables | switch)
            else:
                text = self._render([*messages, *answer], **switch)
        except Exception as error:
            reason = wording.one_line(error)
            raise RejectedError(f"the chat template refused the conversation: {reason}") from None
        return text if text.lstrip().startswith(self._start) else self._start + text

    def tokenize(self, prompt: str) -> list[int]:
        first, *rest = prompt.split(_BREAK)
        tokens = self._encode(first)
        for piece in rest:
            tokens += self.continuation(piece)
        return tokens

    def without_template(self, text: str) -> list[int]:
        """The tokens of a plain text, after a BOS if the template begins with its only one."""
        sample = self.prompt(Request((Message("user", "question"),), 1))
        has_bos = self.bos and sample.lstrip().startswith(self.bos) and sample.count(self.bos) == 1
        return self.tokenize((self.bos if has_bos else "") + self._as_plain_text(text))

    def continuation(self, text: str, after: str = "\n") -> list[int]:
        """Tokenize as if in the middle of a prompt: some tokenizers add a space at the start."""
        anchor, tokens = self._encode(after), self._encode(after + text)
        return tokens[len(anchor) :] if tokens[: len(anchor)] == anchor else self._encode(text)

    def overhead(self) -> int:
        """How many tokens the template adds to one message, with any default system prompt."""
        return len(self._encode(self._render([Message("user", "")])))

    def end_of_turn(self) -> str | None:
        """The special token that the template writes after an answer."""
        messages = [Message("user", "question"), Message("assistant", "\0answer")]
        try:
            text = self._render(messages, add_generation_prompt=False)
        except Exception:
            return None
        found = self._special.match(text.partition("\0answer")[2].lstrip())
        return found[0] if found else None

    def _as_plain_text(self, text: str) -> str:
        return self._special.sub(lambda found: found[0][0] + _BREAK + found[0][1:], text)

    def _keeps_system_message(self) -> bool:
        opening = [Message("system", "\0system"), Message("user", "question")]
        longer = [*opening, Message("assistant", "answer"), Message("user", "follow-up")]
        try:
            return all("\0system" in self._render(messages) for messages in (opening, longer))
        except Exception:
            return False

    def _render(self, messages: Sequence[Message], **switches: Any) -> str:
        defaults = {"add_generation_prompt": True, "tools": None, "documents": None}
        listed = [{"role": message.role, "content": message.content} for message in messages]
        return render(
            self._template, {**defaults, "messages": listed, **self._variables, **switches}
        )

    def _render_tools(self, variables: Mapping[str, Any]) -> str:
        defaults = {"add_generation_prompt": True, "documents": None, **self._variables}
        # A template that prints a value as Python or as ASCII escapes the break.
        return render(self._tool_template, {**defaults, **variables}).replace("\\ufdd0", _BREAK)

    @cached_property
    def _tool_template(self) -> jinja2.Template:
        return _compile(self.published.template) if self.published.template else self._template


def tools_refusal(source: str, published: Published) -> str | None:
    """Why a model with this template takes no tools. That needs no tokenizer."""
    variables = {"bos_token": "", "eos_token": ""}
    return ChatTemplate(
        source, encode=lambda _: [], variables=variables, special_tokens=(), published=published
    ).tools.refusal


def _compile(source: str) -> jinja2.Template:
    """Compile with the settings and functions that transformers gives to templates."""

    def raise_exception(message: str) -> NoReturn:
        raise jinja2.TemplateError(message)

    def to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
        return json.dumps(value, ensure_ascii=ensure_ascii, **options)

    environment = Sandbox(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = to_json
    environment.globals.update(raise_exception=raise_exception, strftime_now=_TODAY.strftime)
    return environment.limited(
        _GENERATION_TAG.sub(
            lambda tag: tag[1] + ("endif" if tag[2] else "if true") + tag[3], source
        )
    )
