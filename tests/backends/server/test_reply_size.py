import gzip
import json
import sys
import zlib
from itertools import chain, repeat

import httpx2
import pytest
from support.server import Response, completion, error

from localbench import limits
from localbench.backends.reply_size import ReplyTooLargeError, limit_sync

GZIP = {"Content-Encoding": "gzip"}
MEGABYTE = 1_000_000


def endless(piece=b"a"):
    return repeat(piece * MEGABYTE)


def endless_gzip():
    packer = zlib.compressobj(wbits=31)
    first, later = (
        packer.compress(b"a" * MEGABYTE) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12"
    )
    return chain([first], repeat(later * 50))


def choices(value, count):
    return Response(b'{"choices": [' + b",".join([value] * count) + b"]}")


# Each with the reason for which its turn fails.
REPLIES = {
    "endless": (lambda: Response(endless()), "larger than 16 MB"),
    "3 GB": (lambda: Response(endless(), headers={"Content-Length": 3 * 10**9}), "than 16 MB"),
    "compressed": (lambda: Response(endless_gzip(), headers=GZIP), "larger than 16 MB"),
    "compressed padding": (
        lambda: Response(chain([gzip.compress(b"{")], endless(b"\0")), headers=GZIP),
        "larger than 16 MB",
    ),
    "endless error": (lambda: Response(endless(b"<a"), 500), "HTTP 500"),
    "compressed error": (lambda: Response(endless_gzip(), 400, GZIP), "refused the request"),
    "endless redirect": (lambda: Response(endless(), 307, {"Location": "/v1/x"}), "redirects"),
    "tiny values": (lambda: choices(b"[]", 5 * MEGABYTE), "over 1,000,000 values"),
    "wrong values": (lambda: choices(b"1", 900_000), "not a completion"),
    "deep": (lambda: Response(b"[" * 100_000), "not a completion"),
    "broken gzip": (lambda: Response(b"plain", headers=GZIP), "connection failed"),
    "huge count": (lambda: completion("Hi", usage={"completion_tokens": 10**400}), "completion"),
    "lone surrogate": (lambda: error(400, "bad \ud83d"), "bad ?"),
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_outsize_replies_fail_their_turns_within_1_gb_and_lose_nothing(server, spawn, suite_file):
    import resource

    def run():
        process = spawn(
            *("run", server.spec("m"), "--judge=none", "--json", "--set=retries=0"),
            # On a busy machine, reading one could make another's connection time out.
            "--parallel=1",
            *("--suite", suite_file("First", *chain(*((x, f"After {x}") for x in REPLIES)))),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9)),
        )
        printed, log = process.communicate()
        assert "Traceback" not in log
        return json.loads(printed)["models"][0]

    server.model = lambda call: REPLIES[call.prompt][0]() if call.prompt in REPLIES else "Hello."
    model = run()
    assert (model["answered"], model["failed"]) == (len(REPLIES) + 1, len(REPLIES)), list(
        model["failures"]
    )
    for name, (_, reason) in REPLIES.items():
        assert any(reason in text for text in model["failures"]), name
    server.calls.clear()
    server.model = lambda call: "Hello."
    assert run()["answered"] == 2 * len(REPLIES) + 1
    assert {call.prompt for call in server.calls} == set(REPLIES)


def test_a_reply_at_the_limit_is_read_and_one_byte_more_is_not(server, monkeypatch):
    monkeypatch.setattr(limits, "REPLY_BYTES", 1000)
    server.handler = lambda call: Response(gzip.compress(b"a" * int(call.path[1:])), headers=GZIP)
    with httpx2.Client(event_hooks={"response": [limit_sync]}, trust_env=False) as client:
        assert client.get(f"{server.origin}/1000").content == b"a" * 1000
        with pytest.raises(ReplyTooLargeError):
            client.get(f"{server.origin}/1001")


def test_an_endless_error_still_stops_the_run_by_its_status(server, run):
    server.judge = lambda call: Response(endless(), 401)
    assert "HTTP 401" in run(status=1).stderr


def test_an_endless_stream_fails_only_the_probe(server, run):
    events = {"Content-Type": "text/event-stream"}
    line = b": " + b"a" * 100_000 + b"\n\n"
    server.model = lambda x: Response(repeat(line), 200, events) if "stream" in x.body else "Hi."
    result = run("--limit", 1, "--set=probe=true")
    assert result.model["answered"] == 2
    assert "larger than 16 MB" in result.stderr
