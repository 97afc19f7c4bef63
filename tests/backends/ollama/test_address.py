"""OLLAMA_HOST, and which addresses are local. Only the tests' own servers are contacted."""

from contextlib import ExitStack, suppress

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.server import Response, Server

from localbench.backends.loopback import is_loopback, is_private
from localbench.backends.ollama import catalog
from localbench.errors import InputError


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8000", "http://127.0.0.1:8000"),
        ("::1", "http://[::1]:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("::", "http://[::1]:11434"),
        ("[0:0::0]:8000", "http://[::1]:8000"),
        ("http://fd00::5/ollama", "http://[fd00::5]/ollama"),
        ("' box.example '", "http://box.example:11434"),
        ("box.example:/ollama", "http://box.example:11434/ollama"),
        ("https://box.example/ollama/", "https://box.example/ollama"),
        ("ollama.com", "https://ollama.com"),
    ],
)
def test_the_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert catalog.address() == url


@pytest.mark.parametrize("host", ["box:99999", "ftp://box", ":secret@box", "bo\nx", "[box"])
def test_a_bad_host_is_refused_without_being_quoted(monkeypatch, host):
    monkeypatch.setenv("OLLAMA_HOST", host)
    with pytest.raises(InputError, match=r"^Write OLLAMA_HOST as HOST:PORT or a URL, with no"):
        catalog.address()


@given(st.lists(st.sampled_from([*":/[]@%. 01aé", "::", "http://"])).map("".join))
def test_any_host_gives_a_url_or_a_clear_error(monkeypatch, host):
    monkeypatch.setenv("OLLAMA_HOST", host)
    with suppress(InputError):
        assert httpx2.URL(catalog.address()).host


@pytest.mark.parametrize(
    ("hosts", "loopback", "private"),
    [
        ("localhost LOCALHOST. a.localhost 127.0.1.1 0.0.0.0 [::] [::ffff:127.0.0.1]", True, True),
        ("192.168.1.5 10.0.0.2 100.64.0.9 [fd00::5] box box.local docker.internal", False, True),
        ("api.example.com localhost.example.com 127.0.0.1.example.com 8.8.8.8", False, False),
    ],
)
def test_local_addresses_are_told_from_hosted_ones(hosts, loopback, private):
    for host in hosts.split():
        url = f"http://{host}:8000/v1"
        assert (is_loopback(url), is_private(url)) == (loopback, private), host


@pytest.mark.parametrize("host", ["0.0.0.0", "localhost"])
def test_a_server_on_this_machine_is_not_called_through_a_proxy(server, monkeypatch, cli, host):
    with ExitStack() as stack:
        stack.callback((proxy := Server()).stop)
        monkeypatch.setenv("http_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", "")
        spec = server.spec("model").replace("127.0.0.1", host)
        assert cli("run", spec, "--judge=none", "--limit=1", "--json").model["answered"] == 2

        monkeypatch.setenv("OLLAMA_HOST", server.origin.replace("127.0.0.1", host))
        server.handler = lambda call: Response({"version": "0.24.0"})
        assert catalog.version() == "0.24.0"
        assert proxy.calls == []
