import gc
import json
import os
import socket
import ssl
import subprocess
import sys
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from filelock import FileLock
from hypothesis import HealthCheck, settings
from support.hub import Hub
from support.ollama import Ollama
from support.real_servers import ENGINES
from support.server import Server

from localbench.cli.main import cli as commands

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


def pytest_configure(config):
    # Without bytecode on disk, each process that a test starts compiles localbench, or vLLM, again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # With torch imported, collecting garbage at the default rate takes seconds.
    gc.set_threshold(50_000)
    if workers := config.getoption("numprocesses", None):
        # The workers inherit these. Engines whose idle threads spin slow each other many times.
        os.environ["OMP_WAIT_POLICY"] = "passive"
        os.environ["OMP_NUM_THREADS"] = str(max(1, (os.cpu_count() or 1) // workers))


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """A temporary folder that all the workers of this test run see."""
    own = tmp_path_factory.getbasetemp()
    return (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "shared"


@pytest.fixture(scope="session")
def made_once(shared_folder):
    """Returns the folder that `make(folder)` filled, in whichever worker first asked for it."""

    def find_or_make(name, make):
        folder, done = shared_folder / name / "model", shared_folder / name / "done"
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name("lock")):
            if not done.exists():
                make(folder)
                done.touch()
        return folder

    return find_or_make


def link_cache(folder, shared_folder, topics):
    """Makes a cache that keeps these topics in the shared folder, and the rest to itself."""
    folder.mkdir(exist_ok=True)
    for topic in topics:
        (shared := shared_folder / "cache" / topic).mkdir(parents=True, exist_ok=True)
        (folder / topic).symlink_to(shared)
    return folder


@pytest.fixture
def own_cache(tmp_path, shared_folder, monkeypatch):
    """A cache with no builds and no results. It has only the converter and the hardware probes."""
    folder = link_cache(tmp_path / "cache", shared_folder, ("converter", "hardware"))
    monkeypatch.setenv("LOCALBENCH_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory, shared_folder):
    with pytest.MonkeyPatch.context() as patch, socket.socket() as nobody:
        for name in list(os.environ):
            if name.startswith(("LOCALBENCH_", "OPENAI_", "OLLAMA_", "FORCE_COLOR", "COLUMNS")):
                patch.delenv(name)
        # Tests count the judge's calls. Those of the audit turn it on again.
        patch.setenv("LOCALBENCH_NO_AUDIT", "1")
        # Workers share GGUF builds, so a test that lists or removes them needs `own_cache`.
        topics = ("converter", "hardware", "gguf", "gguf-names")
        folder = link_cache(tmp_path_factory.mktemp("cache"), shared_folder, topics)
        patch.setenv("LOCALBENCH_CACHE", str(folder))
        # A port of our own on which nothing listens, so that no test reaches the user's Ollama.
        nobody.bind(("127.0.0.1", 0))
        patch.setenv("OLLAMA_HOST", f"127.0.0.1:{nobody.getsockname()[1]}")
        # Every HTTP client would read the machine's certificates again, which takes 25 ms.
        patch.setattr(ssl, "create_default_context", cache(ssl.create_default_context))
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("localbench.backends.retries.FIRST_PAUSE", 0.001)


@pytest.fixture(scope="session")
def public_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public MT-Bench files are not in ../shared/data")
    return folder


@pytest.fixture
def official(public_data, monkeypatch):
    """Makes the suite `mt-bench` available."""
    monkeypatch.setenv("LOCALBENCH_MT_BENCH", str(public_data / "fastchat"))


@pytest.fixture(scope="session")
def smol_gguf():
    """SmolLM2-135M at Q8_0, built as a user's would be."""
    from support.models import SMOL, built

    return built(f"{SMOL}:Q8_0")


@pytest.fixture(scope="session")
def scripted(made_once):
    """A checkpoint that every engine can run. `ending_with` chooses its reply."""
    from support.models import many_sided_model

    return made_once("scripted", many_sided_model)


@pytest.fixture(scope="session")
def noisy(made_once):
    """A checkpoint with random weights, which every engine can run."""
    from support.models import random_model

    return made_once("noisy", random_model)


@pytest.fixture(scope="module")
def vllm():
    """Lets localbench find the vLLM that `make test-engines` installs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCALBENCH_VLLM_PYTHON", str(ENGINES / "vllm"))
        yield


@pytest.fixture(scope="module")
def ollama(tmp_path_factory, smol_gguf):
    """A real Ollama of the tests' own, with the model `smol`."""
    running = Ollama(ENGINES / "ollama/bin/ollama", tmp_path_factory.mktemp("ollama"))
    with closing(running), pytest.MonkeyPatch.context() as patch:
        patch.setenv("OLLAMA_HOST", running.host)
        system = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"
        # Defaults that would spoil every answer, if localbench left them in force.
        spoilers = "PARAMETER temperature 5\nPARAMETER repeat_penalty 3\nPARAMETER top_k 1"
        running.create("smol", f"FROM {smol_gguf}\nSYSTEM {system}\n{spoilers}")
        yield running


@pytest.fixture
def server():
    running = Server()
    yield running
    running.stop()


@pytest.fixture
def empty_hub(server, tmp_path, monkeypatch):
    """A stand-in for the Hub, for commands that run as processes."""
    monkeypatch.setenv("HF_ENDPOINT", server.origin)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    server.handler = Hub()
    return server.handler


@pytest.fixture
def cli():
    """Runs a command in this process. With --json, `.models` and `.model` hold what it printed."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in arguments and result.stdout:
            result.json = json.loads(result.stdout)
            result.models = result.json.get("models")
            result.model = result.models and result.models[0]
        return result

    return invoke


@pytest.fixture
def run(cli, server):
    """`run --json`, with the server as model and judge."""

    def invoke(*arguments, status=0):
        specs = (server.spec("model"), "--judge", server.spec("judge"))
        return cli("run", *specs, "--json", *arguments, status=status)

    return invoke


@pytest.fixture
def spawn():
    """Starts a command as a process of its own, with no terminal."""
    started = []

    def start(*arguments, python=(), **options):
        command = [sys.executable, *python, "-m", "localbench", *map(str, arguments)]
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        started.append(psutil.Popen(command, text=True, **streams, **options))
        return started[-1]

    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


@pytest.fixture
def suite_file():
    """Writes questions to a file. A bare string is a question of one turn."""

    def write(*questions, name="suite.jsonl"):
        rows = [{"turns": [row]} if isinstance(row, str) else row for row in questions]
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return name

    return write
