"""Time each engine on a quiet machine, and beside programs that keep half of the cores busy.

An engine is loaded once with localbench's settings, and once with OpenMP's default, whose threads
spin for long. Both do the same work in turns. Loading is left out, and each figure is a median.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import time
from contextlib import AsyncExitStack, contextmanager
from itertools import count
from unittest.mock import patch

from engines import identify, print_header, print_row, say

from localbench.backends.protocol import Message, Request
from localbench.backends.session import Session
from localbench.models import hardware

# What GNU OpenMP uses when nothing is set. localbench leaves a user's setting alone.
SETTINGS = {"localbench": {}, "default": {"GOMP_SPINCOUNT": "300000"}}
ROUNDS = count(100)


@contextmanager
def busy_cores(number):
    command = [sys.executable, "-c", "while True: pass"]
    # A session of its own, like a program in another terminal, which Linux schedules as a group.
    programs = [subprocess.Popen(command, start_new_session=True) for _ in range(number)]
    try:
        time.sleep(0.5 * bool(number))
        yield
    finally:
        for program in programs:
            program.kill()
            program.wait()


def requests(options):
    """They start anew in each round, so that none is cached, and ask for more than the limit."""
    number = next(ROUNDS)
    texts = [f"{number}{n}. Write a long story about the sea." for n in range(options.batch)]
    return [Request((Message("user", text),), options.max_tokens) for text in texts]


async def seconds(backend, options, busy):
    """None if it does not finish in time."""
    with busy_cores(busy):
        started = time.monotonic()
        work = asyncio.gather(*map(backend.generate, requests(options)))
        try:
            await asyncio.wait_for(work, options.patience)
        except TimeoutError:
            return None
        return time.monotonic() - started


async def measure(spec, options):
    busy, backends, quiet = max(1, hardware.usable_cores() // 2), {}, {}
    async with AsyncExitStack() as stack:
        for name in options.settings:
            with patch.dict(os.environ, SETTINGS[name]):
                session = await stack.enter_async_context(Session(identify(spec), say))
                backends[name] = await session.load(requests(options))
            await backends[name].generate(requests(options)[0])
        for _ in range(options.rounds):
            for name, backend in backends.items():
                quiet.setdefault(name, []).append(await seconds(backend, options, 0))
        for name, backend in backends.items():
            # Once is enough to show the default's trouble, and it is left unfinished.
            rounds = range(1 if name == "default" else options.rounds)
            times = [await seconds(backend, options, busy) for _ in rounds]
            alone = statistics.median(x or options.patience for x in quiet[name])
            beside = statistics.median(x or options.patience for x in times)
            over = "over " * (beside == options.patience)
            cells = (f"{alone:.2f}", f"{over}{beside:.2f}", f"{over}{beside / alone:.2f}")
            print_row([f"{spec.partition(':')[0]}, {name}", *cells])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=("hf", "gguf", "vllm"), default=("hf", "gguf"))
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a checkpoint")
    add("--level", default="Q8_0", help="the level of it that llama.cpp runs")
    add("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    add("--batch", type=int, default=4, help="answers at a time")
    add("--max-tokens", type=int, default=64)
    add("--rounds", type=int, default=5)
    add("--patience", type=float, default=60, help="the most seconds for a round")
    options = parser.parse_args()
    options.settings.sort(key=list(SETTINGS).index)
    for name in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT"):
        os.environ.pop(name, None)
    print(f"{options.batch} answers of {options.max_tokens} tokens, on {hardware.detect()}")
    print_header("Engine and waiting", "Quiet, seconds", "Busy, seconds", "Ratio")
    for engine in options.only:
        level = f":{options.level}" if engine == "gguf" else ""
        asyncio.run(measure(f"{engine}:{options.model}{level}", options))


if __name__ == "__main__":
    main()
