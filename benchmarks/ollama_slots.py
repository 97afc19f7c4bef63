"""Time localbench on an Ollama with parallel slots, beside a plain loop and bare parallel requests.

It starts Ollama itself, on a free loopback port and in a temporary folder. The bare requests show
what the server can do at best. Speeds are tokens written a second, prompts included.
"""

import argparse
import os
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
from engines import identify, print_header, print_row, say, with_localbench

from localbench.backends.gguf.building import BuiltFile
from localbench.backends.ollama import catalog
from localbench.errors import LocalbenchError
from localbench.models import hardware
from localbench.suites.catalog import load_suite


@contextmanager
def serving(program, folder, slots):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        os.environ["OLLAMA_HOST"] = f"127.0.0.1:{free.getsockname()[1]}"
    own = {"HOME": folder, "OLLAMA_MODELS": folder, "OLLAMA_NO_CLOUD": "1"}
    environment = os.environ | own | {"OLLAMA_NUM_PARALLEL": str(slots)}
    quiet = {"env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "serve"], **quiet) as server:
        try:
            while server.poll() is None:
                with suppress(LocalbenchError):
                    catalog.version()
                    break
                time.sleep(0.1)
            subprocess.run([program, "create", "bench"], cwd=folder, check=True, **quiet)
            yield
        finally:
            server.terminate()


def bare(questions, max_tokens, at_once):
    """Ollama's own sampling defaults, as a user's script would leave them."""

    def chat(messages, **options):
        options |= {"num_ctx": 3 * max_tokens + 1024, "repeat_penalty": 1, "seed": 0}
        body = {"model": "bench", "messages": messages, "options": options, "stream": False}
        return http.post("/api/chat", json=body).raise_for_status().json()

    def converse(question):
        messages, written = [], 0
        for turn in question.turns:
            messages.append({"role": "user", "content": turn})
            reply = chat(messages, temperature=question.temperature, num_predict=max_tokens)
            messages.append(reply["message"])
            written += reply["eval_count"]
        return written

    with httpx2.Client(base_url=catalog.address(), timeout=None, trust_env=False) as http:
        chat([{"role": "user", "content": "Hello."}], num_predict=2)
        started = time.monotonic()
        with ThreadPoolExecutor(at_once) as pool:
            speed = sum(pool.map(converse, questions)) / (time.monotonic() - started)
        http.post("/api/generate", json={"model": "bench", "keep_alive": 0})
    return speed


def benchmark(options):
    path = Path(options.model)
    path = path.absolute() if path.is_file() else BuiltFile(identify(options.model)).path
    if not path.exists():
        raise SystemExit(f"Build it first: localbench run {options.model} --limit 1 --judge none")
    questions = load_suite("core", say).select(limit=options.conversations)
    count, tokens = len(questions), options.max_tokens
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Modelfile").write_text(f"FROM {path}")
        with serving(options.program, folder, 1):
            print(f"Ollama {catalog.version()}, {options.model}, on {hardware.detect()}")
            loop = bare(questions, tokens, 1)
        print(f"A plain loop, on one slot: {loop:.1f} tokens/s")
        print_header("Slots", "Found", "Bare requests", "Ratio", "localbench", "Ratio")
        for slots in options.slots:
            with serving(options.program, folder, slots):
                best = bare(questions, tokens, slots)
                ours, result = with_localbench("ollama:bench", "core", count, tokens)
            speeds = [x for y in (best, ours.speed) for x in (f"{y:.1f}", f"{y / loop:.2f}")]
            print_row([str(slots), str(result.cost.batch.parallel), *speeds])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--program", default="ollama", help="the path of Ollama's program")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0", help="or a GGUF file")
    add("--slots", type=int, nargs="+", default=[4, 8])
    add("--conversations", type=int, default=16)
    add("--max-tokens", type=int, default=256)
    benchmark(parser.parse_args())


if __name__ == "__main__":
    main()
