"""Two commands on one store at once."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from support.server import error, is_trial

FOLDER = Path("localbench-results")


def test_two_runs_that_create_one_store_agree_on_one_result_for_each_turn(
    server, spawn, finish, chats, stored
):
    both = threading.Barrier(2)

    def in_step(call):
        """Each is asked everything, at the same moment, and gets an answer of its own."""
        return f"{call.prompt} Answer {both.wait(120)} to {call.body['messages'][0]['content']}"

    server.model = in_step
    command = ("run", server.spec("model"), "--judge", server.spec("judge"), "--parallel=1")
    processes = [spawn(*command, "--json", suite) for suite in [chats(10)] * 2]
    one, other = (finish(process)[0] for process in processes)
    assert (one["scored"], one["total"]) == (other["scored"], other["total"]) == (20, 20)
    assert len(server.calls_to("model")) == 40
    assert len(dict(stored())) == len(stored()) == 40
    assert stored("SELECT count(*), count(DISTINCT answer_id) FROM turns") == [(20, 20)]


def test_a_run_waits_for_the_command_that_is_creating_the_store(run, monkeypatch):
    FOLDER.mkdir()
    other = sqlite3.connect(FOLDER / "results.sqlite", isolation_level=None)
    with closing(other):
        other.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr("localbench.store.connection.time.sleep", lambda _: other.rollback())
        assert run("--limit=1").model["scored"] == 2
        assert not other.in_transaction


def test_a_store_that_stays_locked_can_be_read_and_says_why_it_cannot_be_written(
    run, cli, monkeypatch
):
    run("--limit=1")
    monkeypatch.setattr("localbench.store.connection.SECONDS_TO_WAIT", 0.05)
    with closing(sqlite3.connect(FOLDER / "results.sqlite", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert cli("show", "--json").model["scored"] == 2
        assert "Let it finish or close it" in run("--limit=2", status=1).stderr
    assert run("--limit=2").model["scored"] == 4


@pytest.mark.parametrize(
    ("role", "pairwise"),
    [("model", False), *(pytest.param("judge", x, marks=pytest.mark.slow) for x in (False, True))],
)
def test_one_commands_failure_does_not_undo_the_others_result(
    server, spawn, cli, suite_file, role, pairwise
):
    asked, overtaken = threading.Event(), threading.Event()
    server.judge = lambda call: "[[A]]" if pairwise else "[[7]]"
    usual = getattr(server, role)

    def fails_late(call):
        if is_trial(call) or (asked.is_set() and not overtaken.is_set()):
            return usual(call)
        asked.set()
        overtaken.wait(120)
        return error(451, "Unavailable")

    setattr(server, role, fails_late)
    command = ["run", server.spec("model"), "--judge", server.spec("judge"), "--parallel=1"]
    command += ["--suite", suite_file("Hi"), *["--pairwise", server.spec("rival")] * pairwise]
    slow = spawn(*command)
    assert asked.wait(120)
    cli(*command)
    shown = cli("show", "--json").json
    overtaken.set()
    log = slow.communicate()[1]
    assert cli("show", "--json").json == shown
    assert slow.returncode == 0, log
