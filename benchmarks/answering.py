"""Time `localbench run` beside FastChat's procedure: one `generate` call a turn, in order.

Each side is a process of its own, timed from start to exit, with the same model, dtype, questions
and sampling. Sampled answers differ in length, so the ratio is of tokens written a second.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from localbench.models import hardware
from localbench.store.database import open_store
from localbench.suites.catalog import load_suite


@dataclass(frozen=True)
class Answer:
    text: str
    tokens: int


def measure(command: list[str]) -> tuple[float, int]:
    """The seconds that a command takes, and the most memory that its processes held together."""
    started, peak = time.monotonic(), 0
    process = psutil.Popen([sys.executable, *command], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return time.monotonic() - started, peak


def one_at_a_time(options: argparse.Namespace) -> dict[str, Answer]:
    import torch
    import transformers

    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    network = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=options.dtype)
    network.to(device)
    answers = {}
    for question in load_suite(options.suite, print).select(limit=options.conversations):
        torch.manual_seed(0)
        sampling = {"do_sample": False}
        if question.temperature:
            sampling = {"do_sample": True, "temperature": question.temperature, "top_k": 0}
        messages = []
        for turn, text in enumerate(question.turns, start=1):
            messages.append({"role": "user", "content": text})
            inputs = tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_tensors="pt"
            ).to(device)
            output = network.generate(**inputs, max_new_tokens=options.max_tokens, **sampling)
            written = output[0, inputs["input_ids"].shape[1] :]
            reply = tokenizer.decode(written, skip_special_tokens=True).strip()
            messages.append({"role": "assistant", "content": reply})
            answers[f"{question.id}/{turn}"] = Answer(reply, len(written))
    return answers


def stored_answers(results: Path) -> dict[str, Answer]:
    with open_store(results, create=False) as store:
        [evaluation] = store.evaluations()
        return {
            f"{turn.id.question}/{turn.id.turn}": Answer(reply.text, reply.completion_tokens)
            for turn in store.turns(evaluation)
            for reply in [turn.answer.reply]
        }


def compare(options: argparse.Namespace, folder: Path) -> None:
    ours = measure(
        [
            *("-m", "localbench", "run", f"hf:{options.model}", "--judge=none"),
            *(f"--suite={options.suite}", f"--limit={options.conversations}"),
            *(f"--max-tokens={options.max_tokens}", f"--set=dtype={options.dtype}"),
            f"--results={folder}",
        ]
    )
    theirs = measure([__file__, *sys.argv[1:], f"--baseline-output={folder / 'baseline.json'}"])
    batched = stored_answers(folder)
    plain = {k: Answer(**v) for k, v in json.loads((folder / "baseline.json").read_text()).items()}

    print(f"{options.model}, {options.dtype}, on {hardware.detect()}")
    print(f"{options.conversations} conversations of {options.suite}, {options.max_tokens} tokens")
    speeds = []
    for name, (seconds, peak), answers in (
        ("generate", theirs, plain),
        ("localbench", ours, batched),
    ):
        tokens = sum(answer.tokens for answer in answers.values())
        speeds.append(tokens / seconds)
        print(
            f"{name:10} {seconds:6.0f} s {tokens:7,} tokens {speeds[-1]:6.1f} tokens/s "
            f"{peak / 1e9:5.2f} GB at most"
        )
    print(f"localbench writes {speeds[1] / speeds[0]:.1f} times as fast")
    questions = load_suite(options.suite, print).questions
    greedy = {str(question.id) for question in questions if not question.temperature}
    same = [plain[k].text == batched[k].text for k in plain if k.rpartition("/")[0] in greedy]
    print(f"{sum(same)} of {len(same)} greedy answers are identical")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--suite", default="core")
    parser.add_argument("--conversations", type=int, default=32)
    parser.add_argument("--max-tokens", type=int, default=1024)
    parser.add_argument("--baseline-output", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.baseline_output:
        answers = {key: vars(answer) for key, answer in one_at_a_time(options).items()}
        options.baseline_output.write_text(json.dumps(answers))
        return
    with tempfile.TemporaryDirectory() as folder:
        compare(options, Path(folder))


if __name__ == "__main__":
    main()
