"""However a command ends, no engine is left; and however an engine ends, the command says so."""

import signal
import time

import pytest
from support.models import ending_with
from support.processes import eventually, has_ended, wait_for_line, workers

VLLM = pytest.param("vllm", marks=pytest.mark.vllm)
STOPS = [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]


@pytest.fixture
def endless(engine, request, spawn, scripted):
    """A run that is busy answering, and every process that it has started."""
    if engine == "vllm":
        request.getfixturevalue("vllm")
    spec = f"{scripted}:F32" if engine == "gguf" else f"{engine}:{scripted}"
    process = spawn(
        *("run", spec, "--judge=none", "--max-tokens=30000", "--limit=2", "--set=probe=false"),
        f"--set=chat_template={ending_with(';')}",
    )
    wait_for_line(process, "Answering" if engine == "vllm" else "Loading")
    [worker] = eventually(lambda: workers(process))
    assert eventually(lambda: worker.cpu_times().user > 1.5 or engine == "vllm", 120)
    assert process.poll() is None
    return process, process.children(recursive=True)


@pytest.mark.parametrize(("stop", "status"), STOPS)
@pytest.mark.parametrize("engine", ["hf", "gguf", VLLM])
def test_no_engine_outlives_the_command(endless, stop, status):
    process, family = endless
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert all(map(has_ended, family))


@pytest.mark.parametrize("engine", ["hf", "gguf"])
def test_a_model_that_is_killed_is_reported_not_waited_for(endless):
    process, family = endless
    family[0].kill()
    log = process.communicate()[1]
    assert process.returncode == 1
    assert "for want of memory" in log
    assert "Traceback" not in log


@pytest.mark.parametrize("engine", [VLLM])
def test_vllm_listens_on_loopback_only_and_its_death_is_explained_from_its_log(endless):
    process, family = endless
    listening = [x for member in family for x in member.net_connections() if x.status == "LISTEN"]
    assert {x.laddr.ip for x in listening} <= {"127.0.0.1", "::1"}
    next(member for member in family if "Worker" in member.name()).kill()
    log = process.communicate()[1]
    assert process.returncode == 1
    assert "died unexpectedly" in log
    assert "vllm.log" in log
    assert "Traceback" not in log
    assert all(map(has_ended, family))


def test_a_killed_conversion_leaves_no_process_and_no_file_that_counts(
    spawn, cli, scripted, smol_gguf
):
    command = ("run", f"{scripted}:Q5_0", "--judge=none", "--limit=1", "--json")
    process = spawn(*command)
    wait_for_line(process, "Building")
    assert eventually(lambda: len(process.children(recursive=True)) > 1)
    family = process.children(recursive=True)
    process.kill()
    assert all(has_ended(member, within=2) for member in family)
    time.sleep(0.1)
    assert [x.suffix for x in sorted(smol_gguf.parent.glob("*Q5_0*"))] == [".lock", ".partial"]

    assert cli(*command).model["answered"] == 2
    assert not list(smol_gguf.parent.glob("*.partial"))


@pytest.mark.ollama
@pytest.mark.parametrize(("stop", "status"), STOPS)
def test_ollama_frees_the_model_however_the_command_ends(ollama, spawn, stop, status):
    process = spawn("run", "ollama:smol", "--judge=none", "--set=probe=false")
    assert eventually(ollama.loaded)
    time.sleep(1)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert eventually(lambda: not ollama.loaded(), 30 if stop == signal.SIGKILL else 3)
