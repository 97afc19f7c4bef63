"""Counting Ollama's slots, against a mock that queues requests as Ollama does."""

import json
import threading
import time

import pytest
from support.server import Response

RUN = ("run", "ollama:tiny", "--judge=none", "--limit=8", "--json")
DONE = {"message": {"content": "Hello."}, "done": True, "prompt_eval_count": 20, "eval_count": 3}


class Slotted:
    def __init__(self, slots, **listed):
        self._free = threading.Semaphore(slots)
        self._tags = {"models": [{"name": "tiny:latest", "digest": "ab" * 32, **listed}]}
        self.counting, self.counts = self._write, 0

    def __call__(self, call):
        if call.body.get("raw"):
            self.counts += 1
            return Response(self.counting())
        replies = {"/api/version": {"version": "0.24.0"}, "/api/tags": self._tags}
        return Response(replies.get(call.path, DONE | {"model_info": {}}))

    def _write(self):
        with self._free:
            # Until every request is here, so that a busy machine does not change the count.
            while self.counts < 8:
                time.sleep(0.01)
            for done in [False] * 20 + [True]:
                time.sleep(0.01)
                yield json.dumps({"response": "4", "done": done}).encode() + b"\n"


@pytest.fixture(autouse=True)
def _host(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.origin)


@pytest.mark.parametrize(("slots", "used"), [(1, 1), (3, 3), (20, 8)])
def test_the_servers_slots_are_counted_whatever_our_own_variable_says(
    server, cli, monkeypatch, slots, used
):
    monkeypatch.setenv("OLLAMA_NUM_PARALLEL", "2")
    server.handler = Slotted(slots)
    result = cli(*RUN)
    assert result.model["cost"]["batch"]["parallel"] == used
    assert ("OLLAMA_NUM_PARALLEL=4" in result.stderr) == (slots == 1)


def test_the_variable_serves_where_the_slots_cannot_be_counted(server, cli, monkeypatch):
    monkeypatch.setenv("OLLAMA_NUM_PARALLEL", "2")
    server.handler = Slotted(4)
    server.handler.counting = lambda: {"error": "no raw prompts"}
    assert cli(*RUN).model["cost"]["batch"]["parallel"] == 2


@pytest.mark.parametrize(
    ("flags", "listed"),
    [(["--parallel=2"], {}), (["--set=probe=false"], {}), ([], {"remote_host": "a cloud"})],
)
def test_they_are_not_counted_against_the_users_wish_or_on_a_hosted_model(
    server, cli, flags, listed
):
    server.handler = Slotted(4, **listed)
    cli(*RUN, *flags)
    assert server.handler.counts == 0
