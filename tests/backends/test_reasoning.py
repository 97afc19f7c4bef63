import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from localbench.backends.protocol import Message, Reply, Request
from localbench.backends.reasoning import MARKERS, has_reasoning_in_text, set_apart, split_reasoning

REQUEST = Request((Message("user", "Sum?"),), 99)
HARMONY = "<|channel|>analysis<|message|>x<|end|><|start|>assistant<|channel|>final<|message|>4"
plain = st.text(st.characters(exclude_characters="<[`◁"))


@pytest.mark.parametrize(
    "text",
    [
        "<think>x</think>4",
        "\n<think>\nx\n</think>\n\n4",
        "x</think>4",
        "<think>x</think>\n</think>4",
        "<|channel>thought\nx<channel|>4",
        "[THINK]x[/THINK]4",
        HARMONY,
        HARMONY + "<|return|>",
        "analysisxassistantfinal4",
    ],
)
def test_reasoning_is_told_from_the_answer(text):
    assert split_reasoning(text) == ("x", "4")


@pytest.mark.parametrize("text", ["<think>abc", "<|channel|>analysis<|message|>abc"])
def test_reasoning_that_never_ends_leaves_no_answer(text):
    assert split_reasoning(text) == ("abc", "")


@pytest.mark.parametrize(
    "text", ["Qwen wraps it in <think> and </think> tags.", "Close it with `</think>`.", " 4\n"]
)
def test_an_answer_without_reasoning_is_untouched(text):
    assert split_reasoning(text) == ("", text)


@given(st.sampled_from(MARKERS), plain, plain)
def test_closing_the_reasoning_always_leads_to_the_answer(markers, thought, answer):
    text = markers.opening + thought + markers.exit + answer
    assert split_reasoning(text) == (thought.strip(), answer.strip())


def test_no_reasoning_is_left_in_a_real_thinking_models_answers(public_data):
    file = public_data / "messy/thinking/model_answer/Qwen__Qwen3-235B-A22B.jsonl"
    turns = [x for line in file.open() for x in json.loads(line)["choices"][0]["turns"]]
    assert sum("<think>" in turn for turn in turns) > 50
    assert not any("think>" in split_reasoning(turn)[1] for turn in turns)


@pytest.mark.parametrize(
    "text",
    [
        "<thought>\nx\n</thought>\n\n4",
        "<think>x</think><response>4</response>",
        "<think>x</think>\n<answer>\n4",
        "Here is my thought process:\nx\nHere is my response:\n4",
        "Here's my thought process: x Here is my response: 4",
        "<|START_THINKING|>x<|END_THINKING|><|START_RESPONSE|>4<|END_RESPONSE|>",
        "x<|END_THINKING|><|START_TEXT|>4<|END_TEXT|>",
        "Here are my reasoning steps:\nx\n[BEGIN FINAL RESPONSE]\n4\n[END FINAL RESPONSE]",
        "x\n[BEGIN FINAL RESPONSE]\n4",
        "<|inner_prefix|>x<|inner_suffix|>4",
        "<think>\n\n</think>\nx\n</think>\n4",
        "<think> x </think> 4",
    ],
)
def test_each_convention_leaves_the_answer_alone(text):
    reply = set_apart(Reply(text), REQUEST)
    assert (reply.reasoning, reply.text) == ("x", "4")


@pytest.mark.parametrize(
    "text",
    [
        "End the block with </think> and then answer.",
        "The closing tag is </think>",
        'It writes "</think>" when it is done.',
        "Strip it:\n```python\ntext.split('a</think>')\n```",
        "For example:\n```\nhmm\n</think>\n```",
        "<think> is the tag that opens it.",
        "<think> and </think> surround the reasoning.",
        "Here is my thought process: add the two, and get 4.",
        "Thanks for writing.\nHere is my response: no.",
        "It prints [BEGIN FINAL RESPONSE] before its answer.",
        "<response>4</response>",
    ],
)
def test_an_answer_that_only_mentions_a_marker_is_whole(text):
    assert set_apart(Reply(text), REQUEST) == Reply(text)


def test_reasoning_may_quote_its_own_closing_tag():
    assert split_reasoning("<think>Is `</think>` a tag?</think>Yes.")[1] == "Yes."
    assert split_reasoning('<think>Say "a"</think>"a"')[1] == '"a"'
    assert split_reasoning("<think>Use `ls`</think>```\nls\n```")[1] == "```\nls\n```"


def test_an_element_that_is_the_answer_is_kept():
    asked = Request((Message("user", "Put it in <answer> tags."),), 99)
    assert set_apart(Reply("<answer>4</answer>", reasoning="x"), asked).text == "<answer>4</answer>"
    document = "<response>\n<code>200</code>\n</response>"
    assert set_apart(Reply(document, reasoning="x"), REQUEST).text == document


@given(st.lists(st.sampled_from(["<think>", "</think>", "[/THINK]", "a", " ", "\n", "`", "```"])))
def test_a_new_reply_is_never_taken_for_one_with_reasoning_left_in_it(parts):
    assert not has_reasoning_in_text(set_apart(Reply("".join(parts)), REQUEST))


def test_a_loop_of_blocks_gives_no_answer():
    assert split_reasoning("<think>a</think>" * 10_000)[1] == ""
