"""What a local model is sent for a script: to answer, and to score given tokens."""

from dataclasses import replace

from localbench.backends.protocol import Reply, ToolCall
from localbench.backends.registry import identify
from localbench.models.model import Spec
from localbench.pipeline.held_out import _given_answers
from localbench.pipeline.job import Conversation
from localbench.pipeline.passages import Passage
from localbench.pipeline.transcripts import Transcript
from localbench.store.records import Stored
from localbench.suites.suite import Suite
from localbench.suites.tools.generator import generate

MODEL = identify(Spec("m", "openai", "m@http://127.0.0.1:1/v1"))
QUESTION = generate(0, 24).question("chained-3-level1")
FIND = QUESTION.script[1].calls[0]


def after(arguments):
    reply = Reply("", tool_calls=(ToolCall("1", FIND.name, arguments),), raw="<raw>")
    return Transcript(MODEL, Conversation(QUESTION, 0, 0), [Stored(1, reply, "", 1)])


def test_a_models_raw_text_is_replayed_only_for_the_expected_call():
    right, wrong = (after(x).next_request().messages[2] for x in (f" {FIND.arguments}", "{}"))
    assert (right.raw, wrong.raw) == ("<raw>", "")
    assert right.tool_calls == wrong.tool_calls
    assert wrong.tool_calls[0].arguments == FIND.arguments


def test_the_divergence_is_measured_on_a_call_as_it_was_written_and_keyed_by_the_tools():
    assert after("{}").as_written(1) == "<raw>"
    questions = (QUESTION, replace(QUESTION, tools=QUESTION.tools[::-1]))
    assert len({Passage(Conversation(x, 0, 0), ["<raw>"]).key(MODEL) for x in questions}) == 2


def test_the_loss_is_measured_on_each_answer_after_the_script_before_it():
    first, second, last = _given_answers(Suite("x", (QUESTION,)))
    assert [len(x.request(MODEL).messages) for x in (first, second, last)] == [2, 4, 6]
    assert first.request(MODEL).tools == QUESTION.tools
    assert first.answer == second.request(MODEL).messages[2]
    assert last.answer == QUESTION.script[-1].content
