"""Time `quants` in this checkout beside a release, once the files are built.

python benchmarks/quants.py [REVISION] [--max-tokens N]

Each side measures the six default levels on the suite core with no judge, from empty results and
with none of the base's logprobs cached.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

from release import ROOT, check_out, prepare

from localbench.files import cache_folder


def fresh_cache(shared, folder):
    """It has the built files, the converter and the hardware probes, and nothing measured."""
    cache = Path(tempfile.mkdtemp(dir=folder))
    for name in ("gguf", "converter", "hardware"):
        (shared / name).mkdir(parents=True, exist_ok=True)
        (cache / name).symlink_to(shared / name)
    os.environ["LOCALBENCH_CACHE"] = str(cache)


def quants(version, *arguments):
    started = time.perf_counter()
    printed = version.python(
        "-m", "localbench", "quants", *arguments, "--judge=none", version.new_results(), "--json"
    )
    return time.perf_counter() - started, json.loads(printed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("revision", nargs="?", default="ea7cefc", help="the release, as git names it")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a checkpoint")
    add("--suite", default="core")
    add("--levels", help="in place of the six default ones")
    add("--max-tokens", type=int, help="for both sides, in place of 1,024")
    options = parser.parse_args()
    model, suite = (
        os.path.abspath(x) if os.path.exists(x) else x for x in (options.model, options.suite)
    )
    asked = [model, f"--suite={suite}", *([f"--levels={options.levels}"] * bool(options.levels))]
    length = [f"--max-tokens={options.max_tokens}"] * bool(options.max_tokens)
    shared, times = cache_folder().absolute(), []
    with tempfile.TemporaryDirectory() as folder:
        release = check_out(options.revision, Path(folder, "release"))
        sides = {options.revision: (release, "old"), "This checkout": (ROOT, "new")}
        print("| | Seconds | Recommended | Conversations read |\n|---|---:|---|---|")
        for title, (source, name) in sides.items():
            version = prepare(source, Path(folder, name))
            fresh_cache(shared, folder)
            # Untimed, to build the files.
            quants(version, *asked, "--quick", "--limit=1", "--max-tokens=1", "--set=probe=false")
            fresh_cache(shared, folder)
            seconds, found = quants(version, *asked, *length)
            read = ", ".join(
                f"{x['level']} {x['divergence']['questions']}" for x in found["builds"]
            )
            print(f"| {title} | {seconds:.0f} | {found['recommended']} | {read} |", flush=True)
            times.append(seconds)
    print(f"\nRatio: {times[1] / times[0]:.2f}")


if __name__ == "__main__":
    main()
