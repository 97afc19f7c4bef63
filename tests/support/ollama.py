"""A real Ollama, on a loopback port and in a folder of its own."""

import os
import subprocess
from contextlib import suppress

import httpx2

from support.processes import eventually
from support.real_servers import free_port


class Ollama:
    def __init__(self, program, folder, slots=1):
        self.host = f"127.0.0.1:{free_port()}"
        self._program, self._folder = program, folder
        self._environment = os.environ | {
            "HOME": str(folder),
            "OLLAMA_HOST": self.host,
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NUM_PARALLEL": str(slots),
            # Far less than the tests' conversations need, so that localbench has to ask for more.
            "OLLAMA_CONTEXT_LENGTH": "128",
        }
        with (folder / "log").open("w") as log:
            self._server = subprocess.Popen(
                [program, "serve"], env=self._environment, stdout=log, stderr=log
            )
        assert eventually(lambda: self.loaded() is not None), (folder / "log").read_text()

    def create(self, name, modelfile):
        # Ollama's threads spin while they wait for each other, which stalls on a busy machine.
        (self._folder / "Modelfile").write_text(f"{modelfile}\nPARAMETER num_thread 1")
        command = [self._program, "create", name, "-f", self._folder / "Modelfile"]
        subprocess.run(command, env=self._environment, check=True, capture_output=True)

    def loaded(self):
        with suppress(httpx2.TransportError):
            url = f"http://{self.host}/api/ps"
            return httpx2.get(url, trust_env=False, verify=False).json()["models"]

    def close(self):
        self._server.terminate()
        self._server.wait()
