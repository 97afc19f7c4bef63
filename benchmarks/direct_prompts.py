"""How well a judge's direct grades follow GPT-4's, under several wordings of the prompt.

    python benchmarks/direct_prompts.py DATA --ids odd     # every wording, 100 answers
    python benchmarks/direct_prompts.py DATA --ids even    # the shipped one, 200 answers

DATA holds LMSYS's `model_answer/` and `model_judgment/gpt-4_single.jsonl`. Only first turns are
graded. Choose a wording on the odd ids, and report it on the even ones.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from localbench.backends.registry import identify
from localbench.backends.requests import request_key
from localbench.files import digest
from localbench.grading.judge import Judge, JudgeCall
from localbench.grading.prompts import fill
from localbench.models.config import Config
from localbench.models.specs import parse_spec
from localbench.pipeline.config import RunConfig
from localbench.pipeline.context import Context
from localbench.pipeline.judging import JudgeTask, run_judge
from localbench.suites.catalog import default_prompts, load_suite

# What follows the conversation and the reference. A judge reads those once for all the wordings.
WORDINGS = {
    "plain": "Rate the assistant's last reply from 1 (useless or wrong) to 9 (flawless).",
    "anchored": "Rate the last reply: 1 is nonsense or repetition, 3 is wrong or off the point, "
    "5 is partly right or thin, 7 is right, 9 is right and thorough.",
    "strict": "Many replies are wrong, vague or ignore part of the request. Be strict. "
    "Rate the last reply from 1 (bad) to 9 (excellent).",
    "qualities": "How helpful, accurate and well written is the last reply, "
    "from 1 (very poor) to 9 (excellent)?",
    "satisfied": "How satisfied would the user be with the last reply, "
    "from 1 (not at all) to 9 (completely)?",
}
# These go without the system prompt.
BARE = {
    "bare": WORDINGS["qualities"],
    "teacher": "You are a teacher. Mark the assistant's last reply as a student's answer, "
    "from 1 (fail) to 9 (top of the class).",
    "complete": "Does the last reply fully and correctly answer the user? "
    "Rate it from 1 (not at all) to 9 (fully and correctly).",
}
# And this one comes before the conversation, with nothing after it.
FIRST = "Rate the quality of the assistant's last reply from 1 (very poor) to 9 (excellent).\n\n"
HEAD = "{conversation}\n\n(End of the conversation.)\n\n"
REFERENCE = "A correct reply to the user's last message:\n{reference}\n\n"
TAIL = '\nWrite only "Rating:" and one digit.'


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def graded_answers(data, suite, odd):
    """Every graded model on the even ids; on the odd ones, every other answer."""
    grades = {
        (row["question_id"], row["model"]): row["score"]
        for row in rows(data / "model_judgment/gpt-4_single.jsonl")
        if row["turn"] == 1 and row["question_id"] % 2 == odd
    }
    texts = {
        (row["question_id"], model): row["choices"][0]["turns"][0]
        for model in {model for _, model in grades}
        for row in rows(data / f"model_answer/{model}.jsonl")
    }
    chosen = sorted(grades)[:: 2 if odd else 1]
    return [(suite.question(str(key[0])), texts[key], grades[key]) for key in chosen]


def requests(judge, suite, question, text, odd):
    shipped = judge.call(suite, question, [text]).request
    if not odd:
        return {"shipped": shipped}
    reference, guided = REFERENCE * bool(question.reference(1)), default_prompts()["direct"]
    bare = replace(guided, system_prompt="")
    prompts = {
        name: replace(base, prompt_template=HEAD + reference + wording + TAIL)
        for base, wordings in ((guided, WORDINGS), (bare, BARE))
        for name, wording in wordings.items()
    }
    prompts["first"] = replace(bare, prompt_template=FIRST + reference + "{conversation}")
    return {k: replace(shipped, messages=fill(x, question, [text])) for k, x in prompts.items()}


def question_draws(ids):
    """For each of 2,000 resamplings of whole questions, the indexes of its items."""
    ids = np.array(ids)
    random, members = np.random.default_rng(0), [np.flatnonzero(ids == x) for x in np.unique(ids)]
    return [
        np.concatenate([members[n] for n in random.integers(len(members), size=len(members))])
        for _ in range(2000)
    ]


def report(answers, grades):
    truth = np.array([score for _, _, score in answers])
    length = np.array([len(text.split()) for _, text, _ in answers])
    draws = question_draws([question.id for question, _, _ in answers])

    def resampled(values):
        return np.array([spearmanr(values[x], truth[x], nan_policy="omit")[0] for x in draws])

    def ends(values):
        return "{:.2f} to {:.2f}".format(*np.percentile(values, [2.5, 97.5]))

    by_length = resampled(length)
    print("| Grade | Scored | Spearman | 95% interval | Lead over length |\n|---|---|---|---|---|")
    for name, scores in {"length alone": length, **grades}.items():
        values = np.array(scores, dtype=float)
        value, own = spearmanr(values, truth, nan_policy="omit")[0], resampled(values)
        scored = f"{np.isfinite(values).sum()}/{len(values)}"
        print(f"| {name} | {scored} | {value:.2f} | {ends(own)} | {ends(own - by_length)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--ids", choices=["odd", "even"], required=True)
    parser.add_argument("--judge", default="HuggingFaceTB/SmolLM2-1.7B-Instruct:Q4_0")
    parser.add_argument("--results", type=Path, default=Path("localbench-results"))
    options = parser.parse_args()
    suite, odd = load_suite("mt-bench", print), options.ids == "odd"
    judge = Judge(identify(parse_spec(options.judge, Config(), {"parallel": 1})), "direct")
    answers = graded_answers(options.data, suite, odd)
    cases = [
        (name, JudgeCall(request, digest("direct", request_key(judge.model, request))))
        for question, text, _ in answers
        for name, request in requests(judge, suite, question, text, odd).items()
    ]
    grades = {}
    with Context(RunConfig(results=options.results), lambda _: None) as context:
        context.open_for_writing()
        run_judge(context, judge, [JudgeTask(case, lambda _: None) for _, case in cases])
        for name, case in cases:
            found = context.store.find(case.key)
            grades.setdefault(name, []).append(found and found.verdict.score)
    report(answers, grades)


if __name__ == "__main__":
    main()
