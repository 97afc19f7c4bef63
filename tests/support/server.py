"""A scriptable HTTP server on loopback, and replies in OpenAI's shape."""

import json
import math
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = object()


@dataclass
class Response:
    # JSON, bytes, or an iterator of bytes, which need not end.
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    method: str
    path: str
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body.get("model")

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


def completion(content, finish_reason="stop", *, usage=None, model=None, logprobs=None, **message):
    choice = {
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
        "logprobs": logprobs and {"content": logprobs},
    }
    return Response({"choices": [choice], "usage": usage, "model": model})


def token(text, alternatives=None):
    top = [{"token": x, "logprob": math.log(p)} for x, p in (alternatives or {text: 1}).items()]
    return {"token": text, "top_logprobs": top}


def error(status, message, headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


class Server:
    """`judge` answers for models whose name starts with "judge", and `model` for the others.

    Setting `handler` replaces both. Each takes a `Call`, and returns a reply's text, a `Response`,
    or `DROP` to close the connection.
    """

    def __init__(self):
        self.calls = []
        # What the server says about itself, by path, and the GET requests for it.
        self.published, self.lookups = {}, []
        self.model = lambda call: f"{call.model} on: {call.prompt}"
        self.judge = lambda call: "Fine. Rating: [[7]]"
        self.handler = self._route
        self.stopping = threading.Event()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def _route(self, call):
        return self.judge(call) if call.model.startswith("judge") else self.model(call)

    def spec(self, name):
        return f"openai:{name}@{self.url}"

    def calls_to(self, name):
        return [call for call in self.calls if call.model == name]

    def gradings(self):
        """The judge's calls, except the first one, which checks that it works."""
        return [call for call in self.calls_to("judge") if not is_trial(call)]

    def stop(self):
        self.stopping.set()
        self._http.shutdown()
        self._http.server_close()


def is_trial(call):
    return "How many days does a week have?" in call.prompt


class _Http(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.command, self.path, headers, json.loads(data or "{}"))
        owner, path = self.server.owner, self.path.partition("?")[0]
        if self.command == "GET" and (path in owner.published or path.endswith("/v1/models")):
            owner.lookups.append(call)
            found = owner.published.get(path, error(404, "Not found"))
            response = found if isinstance(found, Response) else Response(found)
        else:
            owner.calls.append(call)
            response = owner.handler(call)
        if response is DROP:
            return
        if isinstance(response, str):
            response = completion(response)
        body = response.body
        defaults = {"Content-Type": "application/json"}
        if not isinstance(body, Iterator):
            body = [body if isinstance(body, bytes) else json.dumps(body).encode()]
            defaults["Content-Length"] = len(body[0])
        with suppress(OSError):
            self.send_response(response.status)
            for name, value in (defaults | response.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.writelines(body)

    do_POST = do_GET = do_HEAD = _serve

    def log_message(self, *_):
        pass
