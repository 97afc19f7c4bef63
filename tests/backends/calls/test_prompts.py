"""Rendering tools, calls and results with a local model's own template."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.calls import (
    NO_CALLS,
    QUESTION,
    REQUEST,
    TEMPLATES,
    TOOLS,
    Speaker,
    calling,
    calls_of,
    named,
    source,
)

from localbench.backends.answer_logprobs import lay_out
from localbench.backends.calls.published import Published
from localbench.backends.protocol import Message
from localbench.backends.requests import request_key
from localbench.errors import ToolsUnsupportedError

OSLO, ROME = (("get_weather", {"city": city}) for city in ("Oslo", "Rome"))
PLAIN = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
EVERY = pytest.mark.parametrize("text", [*TEMPLATES.values(), NO_CALLS], ids=[*TEMPLATES, "none"])


def after(message, *results, tools=TOOLS):
    answers = [Message("tool", x, tool_call_id=f"id{n}") for n, x in enumerate(results)]
    return replace(REQUEST, messages=(QUESTION, message, *answers), tools=tools)


def turns(text, request):
    return Speaker(text).template.prompt(request).partition(QUESTION.content + "<|end|>")[2]


@EVERY
def test_every_call_and_result_reaches_the_prompt(text):
    prompt = turns(text, after(calling(OSLO, ROME), "Snow.", "Sun."))
    assert [prompt.count(x) for x in ("Oslo", "Rome", "Snow.", "Sun.")] == [1] * 4


def test_a_template_for_one_call_at_a_time_gets_each_with_its_result():
    prompt = turns(named("Llama"), after(calling(OSLO, ROME), "Snow.", "Sun."))
    order = ["Oslo", "Snow.", "Rome", "Sun."]
    assert sorted(order, key=prompt.index) == order


@EVERY
def test_special_tokens_in_tools_arguments_and_results_stay_text(text):
    def special_tokens(word):
        tool = {"type": "function", "function": {"name": "f", "description": word}}
        call = calling(("f", {"city": word, "where": {word: [word]}}), text=word)
        model = Speaker(text)
        tokens = model.prompt_tokens(after(call, word, tools=(tool,)))
        return [x for x in tokens if x < 0], model.decode(tokens).count(word)

    assert special_tokens("<|user|>")[0] == special_tokens("harmless")[0]
    in_text = special_tokens("<|user|>")[1] - ("<|start|>" not in text)
    assert in_text == special_tokens("harmless")[1] >= 5


def test_a_template_that_renders_no_call_gets_the_models_own_text():
    raw = '<tool_call>{"name":"get_weather","arguments":{"city":"<|user|>"}}</tool_call>'
    model = Speaker(NO_CALLS)
    tokens = model.prompt_tokens(after(calling(OSLO, raw=raw), "Snow."))
    assert f"<|assistant|>{raw}<|end|>" in model.decode(tokens)
    assert [tokens.count(model.encode(x)[0]) for x in ("<tool_call>", "<|user|>")] == [2, 1]


def test_a_given_call_is_written_in_the_form_that_such_a_template_names():
    text = NO_CALLS.replace("<tool_call></tool_call>", "<|tool_call_start|>")
    written = "<|tool_call_start|>[get_weather(city='Oslo')]<|tool_call_end|>"
    assert written in turns(text, after(calling(OSLO), "Snow."))


def test_results_come_from_the_user_where_the_template_has_no_role_for_them():
    text = NO_CALLS.replace("in messages", "in messages if m.role != 'tool'")
    prompt = turns(text, after(calling(OSLO, ROME), "Snow.", "Sun."))
    assert prompt.endswith("<|user|>Snow.\nSun.<|end|><|assistant|>")


def test_a_system_message_is_kept_where_the_template_drops_it_after_a_result():
    flaw = "{% set messages = messages[1:] if messages[-1].role == 'tool' "
    flaw += "and messages[0].role == 'system' else messages %}"
    request = after(calling(OSLO), "Snow.")
    request = replace(request, messages=(Message("system", "Be brief."), *request.messages))
    assert "<|user|>Be brief.\n\nGo on." in Speaker(flaw + named("Nemo")).template.prompt(request)
    assert "<|system|>Be brief." in Speaker(named("Nemo")).template.prompt(request)


def test_a_template_that_wants_arguments_as_text_gets_them_so():
    text = source("<call>NAME{{ ':' + c.arguments }}</call>")
    assert '<call>get_weather:{"city": "Oslo"}</call>' in turns(text, after(calling(OSLO), "Snow."))


def test_a_template_without_tools_refuses_them_unless_one_is_published_for_them():
    with pytest.raises(ToolsUnsupportedError, match="takes no tools"):
        Speaker(PLAIN).says("Hello.")
    template = Speaker(PLAIN, Published(template=named("Qwen3,"))).template
    assert "get_weather" in template.prompt(REQUEST)
    assert template.prompt(replace(REQUEST, tools=())) == "<|user|>Go on.<|end|>"


@EVERY
def test_the_context_holds_the_tools_calls_and_results(text):
    model, call = Speaker(text), ("get_weather", {"city": "x" * 3000})
    request = replace(after(calling(call), "y" * 3000), max_tokens=10)
    needed = len(model.prompt_tokens(request)) + 10
    assert needed < model.context_for([request]) < 1.5 * needed


@pytest.mark.parametrize(
    ("family", "start", "end", "stop"),
    [
        ("Qwen3,", "<tool_call>", "</tool_call>", "<|end|>"),
        ("gpt-oss", " to=functions.", '"Oslo"}', "<|call|>"),
        ("GLM", "<tool_call>", "</tool_call>", ""),
    ],
)
def test_an_expected_call_is_laid_out_for_its_loss(family, start, end, stop):
    model = Speaker(named(family))
    stops = model._vocabulary_of(REQUEST).stop_tokens
    layout = lay_out(model.template, REQUEST, calling(OSLO), stops)
    assert layout.prompt == model.prompt_tokens(REQUEST)
    text = model.decode(layout.text)
    assert (text[: len(start)], text[-len(end) :], model.decode(layout.ending)) == (
        start,
        end,
        stop,
    )


def test_harmony_can_still_call_when_its_reasoning_is_off_or_spent():
    model = Speaker(named("gpt-oss"))
    model._vocabulary = replace(model.vocabulary, stop_tokens=model.encode("</s>"))
    closed = "<|channel|>analysis<|message|><|end|><|start|>assistant"
    assert model.template.prompt(replace(REQUEST, thinking=False)).endswith(closed)
    thought = "<|channel|>analysis<|message|>Hm."
    call = '<|channel|>commentary to=functions.get_weather<|message|>{"city": "Oslo"}'
    reply = model.says(
        thought + call, replace(REQUEST, reasoning_budget=len(model.encode(thought)))
    )
    assert (calls_of(reply), reply.reasoning) == ([OSLO], "Hm.")


def test_the_order_of_a_tools_parameters_is_part_of_the_key():
    def key(*names):
        tool = {"function": {"name": "f", "parameters": {"properties": dict.fromkeys(names)}}}
        return request_key(
            SimpleNamespace(fingerprint="f", checkpoints=()), replace(REQUEST, tools=(tool,))
        )

    assert key("a", "b") != key("b", "a")
