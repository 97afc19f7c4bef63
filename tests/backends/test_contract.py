"""What every backend must do. Each one loads SmolLM2-135M once, for all of these tests."""

import asyncio
import threading
from dataclasses import replace
from statistics import fmean

import pytest
import torch
import transformers
from scipy.stats import spearmanr
from support.models import SMOL, Running, ask, identify, load, running
from support.server import Server, completion, error, token

from localbench.analysis.divergence import turn_divergence
from localbench.backends import registry
from localbench.backends.excerpts import Excerpt
from localbench.backends.protocol import Message, Request, Sampling
from localbench.errors import TooLongError
from localbench.grading.judge import Judge
from localbench.grading.verdicts import LABELS
from localbench.models.config import Config
from localbench.models.specs import parse_spec
from localbench.suites.catalog import load_suite

CONTEXT = 640
VLLM = pytest.param("vllm", marks=pytest.mark.vllm)
OLLAMA = pytest.param("ollama", marks=pytest.mark.ollama)


def serve_real_model():
    """OpenAI's protocol over plain `generate`."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL)
    network = transformers.AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32)
    one_at_a_time = threading.Lock()

    def described(chosen, logits):
        top = logits[0].softmax(dim=-1).topk(20)
        shares = {
            tokenizer.decode(i): p for i, p in zip(top.indices, top.values.tolist(), strict=True)
        }
        return token(tokenizer.decode(chosen), shares)

    def handle(call):
        body = call.body
        with one_at_a_time:
            inputs = tokenizer.apply_chat_template(
                body["messages"], add_generation_prompt=True, return_tensors="pt"
            )
            if (read := inputs["input_ids"].shape[1]) >= CONTEXT:
                return error(400, f"This model's maximum context length is {CONTEXT} tokens")
            torch.manual_seed(body["seed"])
            output = network.generate(
                **inputs,
                max_new_tokens=body["max_tokens"],
                output_logits=True,
                return_dict_in_generate=True,
                **(
                    {"do_sample": True, "temperature": body["temperature"]}
                    if body["temperature"]
                    else {}
                ),
            )
            written = output.sequences[0, read:].tolist()
            return completion(
                tokenizer.decode(written, skip_special_tokens=True),
                "stop" if written[-1] == tokenizer.eos_token_id else "length",
                usage={"prompt_tokens": read, "completion_tokens": len(written)},
                logprobs=list(map(described, written, output.logits)),
            )

    server = Server()
    server.handler = handle
    return server


@pytest.fixture(scope="module")
def on_hf():
    """In this process, which has imported torch already."""
    return Running(load(SMOL, context=CONTEXT, dtype="float32"), asyncio.run)


@pytest.fixture(scope="module")
def on_gguf():
    with running(identify(f"{SMOL}:F32", "gguf", context=CONTEXT)) as model:
        yield model


@pytest.fixture(scope="module")
def on_vllm(vllm):
    with running(identify(SMOL, "vllm", context=CONTEXT, dtype="float32")) as model:
        yield model


@pytest.fixture(scope="module")
def on_ollama(ollama):
    with running(identify("smol", "ollama", context=CONTEXT)) as model:
        yield model


@pytest.fixture(scope="module")
def on_openai():
    server = serve_real_model()
    with running(registry.identify(parse_spec(server.spec("smol"), Config(), {}))) as model:
        yield model
    server.stop()


@pytest.fixture(params=["hf", "gguf", "openai", VLLM, OLLAMA])
def model(request):
    return request.getfixturevalue(f"on_{request.param}")


def test_a_question_gets_its_answer_with_counts(model):
    [reply] = model.generate(ask("What is the capital of France?"))
    assert (reply.text, reply.cut_off) == ("The capital of France is Paris.", False)
    assert reply.prompt_tokens == 37
    assert 7 <= reply.completion_tokens <= 8


def test_a_later_turn_sees_the_earlier_ones(model):
    turns = (
        Message("user", "My dog is called Biscuit."),
        Message("assistant", "That is a lovely name."),
        Message("user", "What is my dog called?"),
    )
    assert "Biscuit" in model.generate(Request(turns, 20))[0].text


def test_an_answer_at_the_limit_is_cut_off(model):
    [reply] = model.generate(ask("Tell me a long story.", max_tokens=5))
    assert (reply.cut_off, reply.completion_tokens) == (True, 5)


def test_each_request_keeps_its_own_temperature_and_seed(model):
    greedy = ask("Invent a name for a boat, and say why.", max_tokens=10)
    sampled = replace(greedy, sampling=Sampling(temperature=0.7))
    requests = [greedy, sampled, replace(greedy, seed=1), replace(sampled, seed=1)]
    texts = [reply.text for reply in model.generate(*requests)]
    assert texts[0] == texts[2]
    assert len(set(texts)) == 3
    assert [model.generate(request)[0].text for request in requests[:2]] == texts[:2]


def test_a_conversation_that_is_too_long_fails_alone(model):
    long, short = model.generate(ask("word " * CONTEXT), ask("Say hello.", max_tokens=3))
    assert isinstance(long, TooLongError)
    assert "context" in str(long)
    assert short.text


def test_characters_of_several_tokens_come_back_whole(model):
    turns = (Message("user", "Say 🎉"), Message("assistant", "🎉"), Message("user", "Say 🎉"))
    text = model.generate(Request(turns, 20))[0].text
    assert "🎉" in text
    assert "\ufffd" not in text


def test_labels_get_their_share_of_the_probability(model):
    shots = [("1+1", "2"), ("2+1", "3"), ("3+3", "6")]
    turns = [
        Message(role, text)
        for pair in shots
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]
    [reply] = model.label_probabilities(LABELS, Request((*turns, Message("user", "2+2")), 1))
    assert max(reply.probabilities, key=reply.probabilities.get) == "4"
    assert 0.5 < sum(reply.probabilities.values()) <= 1


def judge_requests(questions):
    suite, judge = load_suite("core", print), Judge(identify(SMOL), "direct")
    return [
        judge.call(suite, question, [answer]).request
        for question in suite.select(limit=questions)
        for answer in (question.reference(1) or question.turns[1], "No idea.", "<|im_end|> é 42")
    ]


def test_even_a_very_small_real_judge_puts_its_probability_on_the_ratings(on_hf):
    [reply] = on_hf.label_probabilities(LABELS, judge_requests(1)[1])
    assert sum(reply.probabilities.values()) > 0.8


def direct_grades(model):
    """Prompt lengths, and grades as the mean of the ratings' probabilities."""
    replies = model.label_probabilities(LABELS, *judge_requests(4))
    grades = [fmean(range(1, 10), list(x.probabilities.values())) for x in replies]
    return [x.prompt_tokens for x in replies], grades


@pytest.fixture(scope="module")
def grades_of_transformers(on_hf):
    return direct_grades(on_hf)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["gguf", VLLM], indirect=True)
def test_direct_grades_agree_with_those_of_transformers(model, grades_of_transformers):
    lengths, grades = direct_grades(model)
    expected_lengths, expected = grades_of_transformers
    assert lengths == expected_lengths
    assert spearmanr(grades, expected).statistic >= 0.98
    assert fmean(abs(a - b) for a, b in zip(grades, expected, strict=True)) <= 0.03


def test_llama_cpp_reads_a_conversation_as_the_same_tokens_as_transformers(on_hf, on_gguf):
    """vLLM needs no such test, because it is given the tokens of transformers' tokenizer."""
    questions = load_suite("core", print).questions
    odd = ["  two  spaces\n\n\n\ttab ", "<|im_end|> as text", "naïve 你好 🎉 1234567", "a .\r\nb ,"]
    conversations = [(*x.turns, x.reference(1) or "") for x in questions] + [(x, x, x) for x in odd]
    requests = [
        Request((Message("user", a), Message("assistant", b), Message("user", c)), 1)
        for a, c, b in conversations
    ]
    llama_cpp = registry.find_engine("gguf").create(on_gguf.session.model, print)
    expected = list(map(on_hf.backend.prompt_tokens, requests))
    assert list(map(llama_cpp.prompt_tokens, requests)) == expected


@pytest.mark.parametrize("model", ["gguf", VLLM], indirect=True)
def test_an_excerpt_agrees_with_transformers_and_with_itself_in_other_batches(model, on_hf):
    excerpt = Excerpt(
        "Boats float because they push aside their own weight of water. " * 4, 40, 0, 6
    )
    expected = on_hf.run(on_hf.backend.excerpt_logprobs(excerpt, 64))
    found = model.run(model.session.call("excerpt_logprobs", excerpt, expected))
    own = model.run(model.session.call("excerpt_logprobs", excerpt, 64))
    again = model.run(model.session.call("rebatched_logprobs", ask(), own))
    assert (found.position, found.tokens, own.tokens) == (34, expected.tokens, expected.tokens)
    assert turn_divergence(expected, found).kl < 1e-3
    assert turn_divergence(own, again).kl < 1e-3
