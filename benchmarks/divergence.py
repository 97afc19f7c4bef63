"""Whether the divergence agrees with the whole vocabulary's, and with llama-perplexity's.

    python benchmarks/divergence.py [--model ID] [--level Q4_K_M] [--text FILE] [--perplexity PATH]

The F16 file and the level score the same tokens: answers to the start of `mix` with its first
document, and windows of 512 tokens of a text (by default, from Python's own help). The figures from
the tokens that localbench keeps must be within 10%, or 0.0001 nats, of those from all the tokens.
The text's mean must be within 15% of llama-perplexity's, if that is on the PATH or is given.
"""

import argparse
import asyncio
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

from localbench.analysis.divergence import summarize, turn_divergence
from localbench.backends import capabilities, registry
from localbench.backends.logprobs import from_logits
from localbench.backends.session import Session
from localbench.models.config import Config
from localbench.models.specs import parse_spec
from localbench.pipeline.job import Conversation
from localbench.pipeline.passages import DocumentPassage, passages_of
from localbench.pipeline.transcripts import Transcript
from localbench.store.logprob_cache import WIDTH
from localbench.store.records import Stored
from localbench.suite_names import MIX, TOOLS
from localbench.suites.catalog import load_suite
from localbench.suites.document import SHORTEST
from localbench.suites.text import read_windows

WINDOW, EVERY_TOKEN = 512, 10**7


async def answered(session, suite):
    backend = await session.load([])

    async def first_turn(question):
        transcript = Transcript(session.model, Conversation(question, 0, 0), [])
        reply = await backend.generate(transcript.next_request())
        return replace(transcript, answers=[Stored(0, reply, "", 0)])

    return await asyncio.gather(*map(first_turn, suite.questions))


async def score(base, build, passage):
    """The passage's divergence as localbench stores it, and each token's over the vocabulary."""
    ours = await passage.score(base, EVERY_TOKEN)
    theirs = await passage.score(build, ours)
    p, q = ours.log_probabilities(), theirs.log_probabilities()
    kept = from_logits(ours.tokens, [p], WIDTH)
    found = turn_divergence(kept, from_logits(ours.tokens, [q], kept))
    return found, (np.exp(p) * (p - q)).sum(axis=1, dtype=float)


def agrees(name, suite, scored):
    found = summarize({x.turn: own for x, (own, _) in scored}, suite, 0).figures
    exact = np.concatenate([each for _, (_, each) in scored])
    pairs = {
        "mean": (found.kl, exact.mean()),
        "median": (found.median, np.median(exact)),
        "p99": (found.p99, np.quantile(exact, 0.99)),
    }
    cells = (f"{key} {a:.5f} of {b:.5f} ({a / b:.1%})" for key, (a, b) in pairs.items())
    print(f"{name:<9}{found.tokens:>6,} tokens:", "; ".join(cells), flush=True)
    return found.kl, all(abs(a - b) <= max(0.1 * b, 1e-4) for a, b in pairs.values())


def perplexity_kl(program, models, text, folder):
    base, build = map(capabilities.built_file, models)
    common = ["-c", WINDOW, "-b", WINDOW, "-f", text, "--kl-divergence-base", folder / "logits"]
    for arguments in (["-m", base], ["-m", build, "--kl-divergence"]):
        command = list(map(str, [program, *common, *arguments]))
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    return float(re.search(r"Mean +KLD: +([\d.]+)", done.stdout + done.stderr)[1])


async def measure(options, folder):
    given = {"max_tokens": 96, "context": SHORTEST + 64}
    specs = (parse_spec(f"{options.model}:{x}", Config(), given) for x in ("F16", options.level))
    models = list(map(registry.identify, specs))
    if not (text := options.text):
        (text := folder / "help.txt").write_text(topics["types"][:20_480], "utf-8")
    without = [TOOLS] if capabilities.why_no_tools(models[0]) else []
    mix = load_suite(MIX, print, size=options.questions, context=SHORTEST, without=without)
    windows = read_windows(text, WINDOW)
    async with Session(models[0], lambda _: None) as base, Session(models[1], lambda _: None) as b:
        await b.load([])
        passages = [x for own in await answered(base, mix) for x in passages_of(own, mix)]
        scored = [(x, await score(base, b, x)) for x in passages]
        parts = [[x for x in scored if isinstance(x[0], DocumentPassage) == y] for y in (0, 1)]
        checks = [agrees("Answers", mix, parts[0])[1], agrees("Document", mix, parts[1])[1]]
        unanswered = (Transcript(models[0], Conversation(x, 0, 0), []) for x in windows.questions)
        passages = [x for own in unanswered for x in passages_of(own, windows)]
        ours, is_close = agrees("Text", windows, [(x, await score(base, b, x)) for x in passages])
    if not options.perplexity:
        print("llama-perplexity was not found.")
        return all(checks) and is_close
    theirs = perplexity_kl(options.perplexity, models, text, folder)
    print(f"The text's mean is {ours / theirs:.1%} of llama-perplexity's {theirs:.5f}.")
    return all(checks) and is_close and abs(ours - theirs) <= 0.15 * theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--level", default="Q4_K_M")
    parser.add_argument("--questions", type=int, default=12)
    parser.add_argument("--text", type=Path)
    parser.add_argument("--perplexity", default=shutil.which("llama-perplexity"))
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(measure(parser.parse_args(), Path(folder))))


if __name__ == "__main__":
    main()
