"""Tool calls on the real engines."""

from dataclasses import replace

import pytest
from support.calls import REQUEST, calling, calls_of, named
from support.models import TEMPLATE, byte_tokenizer, identify, load, reply, running, scripted_model

from localbench.backends import capabilities
from localbench.backends.protocol import Message, Request
from localbench.backends.requests import request_key
from localbench.models.checkpoint import needed_files

GRANITE = "ibm-granite/granite-4.0-350m"
OSLO = ("get_weather", {"city": "Oslo"})
WEATHER = {
    "name": "get_weather",
    "description": "Get the current weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}


def test_a_call_ends_at_the_token_that_the_template_writes_before_its_result(tmp_path):
    pieces = ["get_weather", "<arg_key>city</arg_key><arg_value>Oslo</arg_value>", "made up"]
    tokenizer = byte_tokenizer(named("GLM"))
    tokenizer.add_tokens(["<tool_call>", "</tool_call>", "<|observation|>"], special_tokens=True)
    tokenizer.add_tokens(pieces)
    script = "<|assistant|><tool_call>{}{}</tool_call><|observation|>{}".format(*pieces)
    folder = scripted_model(tmp_path, script, tokenizer=tokenizer)
    found = reply(load(folder), replace(REQUEST, max_tokens=20))
    assert (calls_of(found), found.text, found.cut_off) == ([OSLO], "", False)
    assert capabilities.why_no_tools(identify(folder)) is None
    assert "takes no tools" in capabilities.why_no_tools(identify(folder, chat_template=TEMPLATE))


def test_the_template_for_tools_is_read_from_its_folder_and_keys_only_requests_with_tools(tmp_path):
    def keys():
        model = identify(folder)
        return [request_key(model, x) for x in (replace(REQUEST, tools=()), REQUEST)]

    folder = scripted_model(tmp_path, "<|assistant|>ok")
    assert "takes no tools" in capabilities.why_no_tools(identify(folder))
    plain, with_tools = keys()
    name = "additional_chat_templates/tool_use.jinja"
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text(named("GLM"))
    assert capabilities.why_no_tools(identify(folder)) is None
    assert (keys()[0], keys()[1] == with_tools) == (plain, False)
    assert needed_files([name, "onnx/config.json"]) == [name]


def test_a_gguf_files_header_tells_whether_it_takes_tools(smol_gguf):
    assert "takes no tools" in capabilities.why_no_tools(identify(smol_gguf, "gguf"))
    given = identify(smol_gguf, "gguf", chat_template=named("GLM"))
    assert capabilities.why_no_tools(given) is None


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "target"), [("hf", GRANITE), ("gguf", f"{GRANITE}:Q8_0")])
def test_a_real_model_calls_a_tool_and_uses_its_result(engine, target):
    question = Message("user", "What is the weather in Oslo?")
    first = Request((question,), 40, tools=({"type": "function", "function": WEATHER},))
    result = Message("tool", '{"celsius": -17}', tool_call_id="id0")
    second = replace(first, messages=(question, calling(OSLO), result))
    with running(identify(target, engine), [second]) as model:
        called, answered = model.generate(first, second)
        loss = model.run(model.session.call("answer_logprobs", first, calling(OSLO)))
        written = model.run(model.session.token_logprobs(first, called.raw, 1))
    assert (calls_of(called), called.text, called.cut_off) == ([OSLO], "", False)
    assert ("-17" in answered.text, answered.tool_calls) == (True, ())
    assert len(loss.text) == len(written.tokens) == called.completion_tokens
    assert sum(loss.text) + loss.end_of_turn > -2
