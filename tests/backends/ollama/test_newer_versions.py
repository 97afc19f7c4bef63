"""What Ollama changed after 0.24, tested against a mock that follows its source."""

import json

import pytest
from support.server import Response, token

from localbench.backends.ollama import catalog

RUN = ("run", "ollama:tiny", "--judge=none", "--limit=1", "--set=probe=false", "--json")
LOOPED = {"error": "prediction aborted, token repeat limit reached"}
ORIGINAL, KEPT, CONVERTED, OTHER = (letter * 64 for letter in "abcd")


def stream(*chunks):
    return Response(b"".join(json.dumps(x, ensure_ascii=False).encode() + b"\n" for x in chunks))


def pieces(*texts, field="content"):
    return [{"message": {"content": "", field: text}, "done": False} for text in texts]


DONE = {"message": {"content": ""}, "done": True, "prompt_eval_count": 20, "eval_count": 3}


class NewOllama:
    def __init__(self):
        # For each runner, the digest of the model's version and the hash of its weights.
        self.versions = {"ggml": (ORIGINAL, "1")}
        # How a conversion shows: "twice", "once", or "replaced" if the old version is deleted.
        self.listing, self.converts, self.converted = "twice", None, False
        self.chats, self.loaded = [], None

    def chat(self, body):
        return stream(*pieces("Fine.", " Rating: [[7]]" * ("[[" in str(body))), DONE)

    def convert(self):
        kept = {} if self.listing == "replaced" else {"ggml": (KEPT, "1")}
        self.versions, self.converted = kept | {"llamacpp": (CONVERTED, "2")}, True

    def __call__(self, call):
        selected = list(self.versions)[-1]
        if call.path == "/api/chat":
            self.loaded = self.versions[selected][0]
            if self.converts == ("while answering" if call.body["messages"] else "while loading"):
                self.convert()
            if call.body["messages"]:
                self.chats.append(call.body)
                return self.chat(call.body)
        elif call.path == "/api/generate":
            self.loaded = None
        elif call.path == "/api/show":
            return self._show(call.body.get("runner", selected), selected)
        running = {"name": "tiny:latest", "digest": self.loaded, "size": 9, "size_vram": 9}
        replies = {
            "/api/version": {"version": "0.40.0"},
            "/api/tags": {"models": self._rows()},
            "/api/ps": {"models": [running] if self.loaded else []},
        }
        return Response(replies.get(call.path, {"done": True}))

    def _rows(self):
        rows = [("tiny:latest", runner, x[0]) for runner, x in self.versions.items()]
        if self.converted and self.listing == "twice":
            rows.append((f"llamacpp:{CONVERTED}", "llamacpp", CONVERTED))
        elif self.converted:
            rows = rows[-1:]
        return [{"name": name, "digest": x, "details": {"runner": of}} for name, of, x in rows]

    def _show(self, runner, selected):
        if runner not in self.versions:
            return Response({"error": "no compatible manifest"}, 400)
        # Go lists a map in another order each time.
        parameters = ["PARAMETER top_k 20", "PARAMETER min_p 0"][:: -1 if self.converted else 1]
        return Response(
            {
                "modelfile": "\n".join([f"FROM sha256-{self.versions[runner][1]}", *parameters]),
                "model_info": {"general.architecture": "llama", "llama.context_length": 8192},
                "manifests": [{"runner": x, "selected": x == selected} for x in self.versions],
            }
        )


@pytest.fixture
def mock(server, monkeypatch, own_cache):
    monkeypatch.setenv("OLLAMA_HOST", server.origin)
    server.handler = NewOllama()
    return server.handler


@pytest.mark.parametrize(
    ("listing", "converts"),
    [("twice", "while answering"), ("once", "while answering"), ("replaced", "while loading")],
)
def test_a_model_that_ollama_converts_stays_one_model(mock, cli, listing, converts):
    mock.listing, mock.converts = listing, converts
    first = cli(*RUN, "--judge=ollama:tiny", "--judge-mode=explain").model
    assert (mock.converted, first["score"]) == (True, 7)
    assert first["setups"]["judge"][0]["device"] == "gpu"

    mock.chats.clear()
    assert cli(*RUN, "--judge=ollama:tiny", "--judge-mode=explain").model["score"] == 7
    assert mock.chats == []
    assert [x.name for x in catalog.models()] == ["tiny:latest"]


@pytest.mark.parametrize(
    "pulled",
    [
        {"llamacpp": (OTHER, "3")},
        {"ggml": (OTHER, "3")},
        pytest.param({"ggml": (KEPT, "1"), "llamacpp": (OTHER, "3")}, id="beside the old"),
        pytest.param({"ggml": (ORIGINAL, "1"), "mlx": (OTHER, "3")}, id="for a Mac"),
    ],
)
def test_other_weights_under_the_same_name_are_another_model(mock, cli, pulled):
    cli(*RUN)
    mock.versions = pulled
    assert cli(*RUN).model["setups"]["model"][0]["revision"] == OTHER
    assert len(mock.chats) == 4


def test_a_loop_that_ends_in_an_error_is_asked_once_and_graded_on_its_text(mock, cli):
    mock.chat = lambda body: stream(*pieces("It is", *[" very"] * 100), LOOPED)
    model = cli(*RUN).model
    chats = [x for x in mock.chats if not x.get("_debug_render_only")]
    assert (model["answered"], model["cut_off"], len(chats)) == (2, 2, 2)
    assert chats[0]["stream"]
    assert chats[1]["messages"][1]["content"] == "It is" + " very" * 100


def test_a_loop_whose_text_is_withheld_still_counts_against_the_model(mock, cli):
    answering = mock.chat
    mock.chat = lambda body: Response(LOOPED, 500) if body["messages"][1:] else answering(body)
    model = cli(*RUN).model
    assert (model["answered"], model["cut_off"], len(mock.chats)) == (2, 1, 2)


def test_a_stream_is_put_together_with_its_reasoning_set_apart(mock, cli):
    chunks = [*pieces("two and", " two", field="thinking"), *pieces("Fo\u2028", "ur")]
    mock.chat = lambda body: stream(*chunks, DONE)
    cli(*RUN)
    assert mock.chats[1]["messages"][1]["content"] == "Fo\u2028ur"


def test_a_streams_logprobs_reach_the_judge(mock, cli):
    lead, rating = pieces("[[", "8")
    lead["logprobs"], rating["logprobs"] = [token("[[")], [token("8", {"8": 0.5, "4": 0.5})]
    mock.chat = lambda body: stream(lead, rating, DONE)
    model = cli(*RUN, "--judge=ollama:tiny", "--judge-mode=direct").model
    assert model["score"] == pytest.approx(1 + 5 * 9 / 8)


@pytest.mark.parametrize("ending", [[], [{"error": "the runner stopped"}]])
def test_a_stream_that_breaks_off_is_never_an_answer(mock, cli, ending):
    mock.chat = lambda body: stream(*pieces("Hel", "lo"), *ending)
    assert cli(*RUN, status=1).model["answered"] == 0


def test_a_probe_that_fails_does_not_fail_the_run(mock, cli):
    answering, refused = mock.chat, Response({"error": "unable to allocate a buffer"}, 500)
    mock.chat = lambda body: refused if "ferry" in str(body) else answering(body)
    result = cli(*RUN, "--set=probe=true")
    assert result.model["answered"] == 2
    assert "was not measured" in result.stderr
