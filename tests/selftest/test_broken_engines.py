"""`doctor --test` on real engines, which are broken on purpose inside their own processes."""

import textwrap
from pathlib import Path

import pytest

from localbench.backends import devices
from localbench.models import cards, hardware
from localbench.selftest import resources, runner

# `edit` changes the logits that llama.cpp returns. `decoded` is the last batch.
LLAMA_CPP = """
import llama_cpp, numpy, os, signal
decode, get_logits, decoded = llama_cpp.llama_decode, llama_cpp.llama_get_logits_ith, []
def before(context, batch): pass
def edit(logits, sequences): pass
def decoding(context, batch):
    decoded[:] = {batch.seq_id[n][0] for n in range(batch.n_tokens)}
    status = before(context, batch) or decode(context, batch)
    for entry in (n for n in range(batch.n_tokens) if batch.logits[n] and not status):
        edit(numpy.ctypeslib.as_array(get_logits(context, entry), (384,)), len(decoded))
    return status
llama_cpp.llama_decode = decoding
"""


@pytest.fixture
def doctor(cli, monkeypatch):
    """Runs the command as if only these engines were installed, with code put in their process."""

    def invoke(code="", *, engines=("gguf",), status=1, as_json=True):
        code = (LLAMA_CPP if "gguf" in engines else "") + textwrap.dedent(code)
        guard = "import sys\nif 'localbench.backends.worker' in sys.orig_argv:\n"
        Path("sitecustomize.py").write_text(guard + textwrap.indent(code, "    "))
        monkeypatch.syspath_prepend(Path.cwd())
        monkeypatch.setattr(runner, "_is_installed", lambda engine: engine in engines)
        result = cli("doctor", "--test", *["--json"] * as_json, status=status)
        assert "Traceback" not in result.output
        if as_json:
            assert result.json["passed"] is (status == 0)
            result.failed = {
                x["name"]: x["detail"] for x in result.json["tests"] if not x["passed"]
            }
            result.not_run = {x["name"] for x in result.json["not_run"] if x["engine"] in engines}
        return result

    return invoke


def test_a_sound_engine_passes_and_what_did_not_run_is_not_counted_as_passed(doctor):
    found = doctor(status=0).json
    assert set(found["tests"][0]) == {"engine", "name", "passed", "detail"}
    assert {x["engine"] for x in found["tests"]} == {"gguf"}
    assert {x["name"] for x in found["tests"]} == set(runner.TESTS) - {"agreement"}
    assert len(found["not_run"]) == 2 * len(runner.TESTS) + 1


def test_with_no_engine_nothing_passes(doctor):
    assert doctor("pass", engines=(), as_json=False).stdout.startswith("Nothing was tested")


def test_a_crash_is_a_failure_with_its_cause_in_a_block_for_a_bug_report(doctor):
    crash = """
    def before(context, batch):
        if len(decoded) > 1:
            print("CUDA error: an illegal memory access was encountered", flush=True)
            os.kill(os.getpid(), signal.SIGSEGV)
    """
    verdict, block, _ = doctor(crash, as_json=False).stdout.split("```")
    assert verdict.startswith("llama.cpp FAILED (batching). 6 tests could not run. Not installed")
    [failure] = [line for line in block.splitlines() if "FAILED" in line]
    assert all(x in failure for x in ("batching", "Segmentation fault", "illegal memory access"))
    assert "Finished work" not in failure
    assert "not run sampling, logprobs" in block
    assert all(x in block for x in ("Python 3.", "cores", "llama-cpp-python 0."))


def test_an_engine_that_cannot_be_imported_fails_to_load(doctor):
    result = doctor("sys.modules['llama_cpp'] = None")
    assert list(result.failed) == ["load"]
    assert "llama_cpp" in result.failed["load"]
    assert result.not_run == set(runner.TESTS) - {"load"}


def test_a_vllm_that_is_named_but_missing_is_a_failure(monkeypatch, cli):
    monkeypatch.setenv("LOCALBENCH_VLLM_PYTHON", "./nowhere")
    monkeypatch.setattr(hardware, "installed_version", lambda _: None)
    [test] = cli("doctor", "--test", "--json", status=1).json["tests"]
    assert (test["engine"], test["name"], test["passed"]) == ("vllm", "load", False)
    assert "cannot be started" in test["detail"]


def test_wrong_numbers_are_found_although_every_greedy_answer_is_right(doctor):
    failed = doctor("def edit(logits, sequences): logits *= 1.15").failed
    assert set(failed) == {"logprobs", "ratings"}
    assert "from the reference" in failed["logprobs"]


def test_answers_that_are_wrong_only_in_a_batch_are_found(doctor):
    second_best = """
    def edit(logits, sequences):
        if sequences > 2:
            logits[logits.argmax()] = 0
    """
    failed = doctor(second_best).failed
    assert "in a batch, token" in failed["batching"]
    assert not {"answers", "logprobs"} & set(failed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "name", "cause"),
    [
        ("def edit(logits, _): logits[70] = numpy.nan", "logprobs", "not a number"),
        ("def edit(logits, _): logits *= 30", "sampling", "the likeliest token was drawn"),
        # A shared prefix is then missing from the cache.
        ("llama_cpp.llama_memory_seq_cp = lambda *_: None", "batching", "in a batch, token"),
        (
            "import resource\n"
            "def before(*_):\n"
            "    if resource.getrlimit(resource.RLIMIT_AS)[0] > 0: os.abort()",
            "out of memory",
            "crashed (Aborted)",
        ),
    ],
)
def test_each_fault_fails_its_test_with_the_cause(doctor, code, name, cause):
    assert cause in doctor(code).failed[name]


def test_an_engine_that_spins_is_ended(doctor, monkeypatch):
    monkeypatch.setattr(runner, "_SECONDS_ALLOWED", 1)
    assert "did not finish" in doctor("while True: pass").failed["load"]


@pytest.mark.slow
def test_a_process_that_outlives_its_engine_is_found(doctor, monkeypatch):
    monkeypatch.setattr(resources, "_SECONDS_TO_FREE", 0.3)
    leak = """
    import subprocess
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    if not os.path.exists("leaked"):
        os.mkdir("leaked")
        subprocess.Popen(["sleep", "60"], start_new_session=True, **quiet)
    """
    assert doctor(leak).failed == {"freed": "1 of its 2 processes went on after it was closed"}


@pytest.mark.slow
def test_a_card_that_the_engine_cannot_use_is_a_failure(doctor, monkeypatch):
    monkeypatch.setattr(hardware, "graphics_cards", lambda: ("RTX 4090",))
    monkeypatch.setattr(cards, "present", lambda: [cards.Card("RTX 4090", 24 * 10**9)])
    monkeypatch.setattr(devices, "gpus_of", lambda _: ())
    [(name, detail)] = doctor().failed.items()
    assert name == "device"
    assert "cannot use the RTX 4090. To fix: run" in detail


@pytest.mark.slow
def test_transformers_with_a_slightly_wrong_kernel_and_no_recovery_from_out_of_memory(doctor):
    faults = """
    import torch
    silu, empty = torch.nn.functional.silu, torch.empty
    torch.nn.functional.silu = lambda x, **_: 1.25 * silu(x)
    def allocate(*sizes, **options):
        if sizes == (2**50,):
            raise RuntimeError("the driver has a message of its own")
        return empty(*sizes, **options)
    torch.empty = allocate
    """
    failed = doctor(faults, engines=("hf",)).failed
    assert "from the reference" in failed["logprobs"]
    assert "a message of its own" in failed["out of memory"]
