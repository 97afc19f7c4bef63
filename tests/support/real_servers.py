"""A real llama-server or vLLM server, on a loopback port of its own."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from support.processes import eventually

ENGINES = Path(os.environ.get("ENGINES", Path(__file__).parents[2] / ".engines")).absolute()


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@contextmanager
def serving(command, log, **environment):
    """Yields its URL. Both servers take --host and --port, and have /health."""
    port, http = free_port(), httpx2.Client(trust_env=False)

    def is_up():
        assert server.poll() is None, log.read_text()
        with suppress(httpx2.TransportError):
            return http.get(f"http://127.0.0.1:{port}/health").is_success

    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            env=os.environ | environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        assert eventually(is_up, within=500), log.read_text()
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
        http.close()
