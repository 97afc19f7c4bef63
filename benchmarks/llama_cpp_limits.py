"""Time localbench's use of llama.cpp beside the most that the same library does alone.

Reading, which is most of `quants`, is compared with bare prompt processing that gives all logits.
Answering is compared with llama.cpp's own llama-batched-bench, if you name one. Build that from the
source and with the flags of the installed llama-cpp-python: builds differ severalfold.
"""

import argparse
import asyncio
import json
import random
import statistics
import subprocess
import time

from engines import identify, print_header, print_row, say

from localbench.backends.gguf import library, reading
from localbench.backends.gguf.building import BuiltFile
from localbench.backends.gguf.scheduler import Scheduler
from localbench.backends.logprobs import from_logits
from localbench.backends.protocol import Request, Sampling
from localbench.backends.rows import Row, Vocabulary
from localbench.backends.session import Session
from localbench.models import hardware

# The most tokens that the base keeps at each position.
WIDTH = 256


def built(spec):
    async def build(model):
        async with Session(model, say) as session:
            await session.load([])

    if not (path := BuiltFile(model := identify(spec)).path).exists():
        asyncio.run(build(model))
    return path


def words(count):
    return random.choices(range(1000, 30_000), k=count)


def compare_reading(options):
    network, length = library.Network([built(options.reader)]), options.length
    # Both sides use one batch of tokens after the other, so that both see the machine's changes.
    size = library.MICRO_BATCH
    bare = library.Context(network, length, 1, {}, size)
    readers = [
        reading.Reader(library.Context(network, length, 1, {}, reading.OUTPUTS)) for _ in "12"
    ]
    text, spent = words(length + 1), {"bare": 0.0, "base": 0.0, "build": 0.0}
    for start in range(0, length, size):
        end, wanted = min(length, start + size), WIDTH
        entries = [(0, n, text[n], True) for n in range(start, end)]
        started = time.perf_counter()
        bare.decode(entries)
        bare.all_logits(end - start)
        spent["bare"] += time.perf_counter() - started
        # Each batch is a turn of one conversation. The build is asked for the base's tokens.
        for name, reader in zip(("base", "build"), readers, strict=True):
            started = time.perf_counter()
            wanted = from_logits(
                text[start + 1 : end + 1], reader.logits(text[:end], start), wanted
            )
            spent[name] += time.perf_counter() - started
    print_header(f"Reading {length:,} tokens with {options.reader}", "Tokens a second", "Ratio")
    labels = ("Bare, with all logits", f"As the base: the top {WIDTH}", "As a build")
    for label, taken in zip(labels, spent.values(), strict=True):
        print_row([label, f"{length / taken:.0f}", f"{spent['bare'] / taken:.2f}"])


def compare_answering(options):
    path, count = built(options.writer), options.conversations
    cells = count * (options.prompt + options.max_tokens + 256)
    network, speeds = library.Network([path]), {}
    vocabulary = Vocabulary(encode=list, decode=str, stop_tokens=(), context=cells)

    def ours():
        context = library.Context(network, cells, count, {})
        scheduler = Scheduler(context, lambda _: None)
        # As on `core`, some rows are sampled.
        samplings = [Sampling(temperature=0.7 * (n % 3 == 0)) for n in range(count)]
        requests = [Request((), options.max_tokens, x) for x in samplings]
        rows = [Row(x, words(options.prompt), vocabulary) for x in requests]
        started = time.perf_counter()
        while waiting := [row for row in rows if not row.done]:
            scheduler.step(waiting)
        taken = time.perf_counter() - started
        context.close()
        return taken

    def theirs():
        # Our first token comes from the prompt's own logits.
        shape = {"-npp": options.prompt, "-ntg": options.max_tokens - 1, "-npl": count}
        flags = {"-m": path, "-c": cells, "-t": hardware.usable_cores(), **shape}
        command = [options.batched_bench, *(str(x) for pair in flags.items() for x in pair)]
        done = subprocess.run(
            [*command, "--output-format", "jsonl"], capture_output=True, text=True
        )
        return json.loads(next(x for x in done.stdout.splitlines() if x.startswith("{")))["t"]

    for _ in range(options.rounds):
        for name, side in (("llama-batched-bench", theirs), ("localbench", ours)):
            speeds.setdefault(name, []).append(count * options.max_tokens / side())
    title = f"{count} answers of {options.max_tokens} tokens to prompts of {options.prompt}"
    print_header(title, "Tokens a second", "Ratio")
    for name, found in speeds.items():
        speed, baseline = map(statistics.median, (found, speeds["llama-batched-bench"]))
        print_row([name, f"{speed:.0f}", f"{speed / baseline:.2f}"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--reader", default="ibm-granite/granite-4.0-350m:Q8_0")
    add("--length", type=int, default=4096, help="tokens to read, or 0 for none")
    add("--batched-bench", help="the path of llama-batched-bench")
    add("--writer", default="HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0")
    add("--conversations", type=int, default=32)
    add("--prompt", type=int, default=64)
    add("--max-tokens", type=int, default=256)
    add("--rounds", type=int, default=3)
    options = parser.parse_args()
    random.seed(0)
    print(hardware.detect())
    if options.length:
        compare_reading(options)
    if options.batched_bench:
        compare_answering(options)


if __name__ == "__main__":
    main()
