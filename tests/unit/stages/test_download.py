"""Downloads, against a server on loopback."""

import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import pytest

from pairflow.base.errors import InputError
from pairflow.settings.source import Source
from pairflow.stages import download as downloading

CONTENT = b"item,annotator,text,rude\n" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        answer = server.answers.pop(0) if len(server.answers) > 1 else server.answers[0]
        if answer == "silence":
            time.sleep(0.5)
            return
        self.send_response(int(answer) if answer.isdecimal() else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"cut": CONTENT[:5000], "wrong": CONTENT.upper()}.get(answer, CONTENT))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", Mock())  # no pause before a retry
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answers = [], ["whole"]
        server.url = f"http://127.0.0.1:{server.server_port}"
        file = {"url": f"{server.url}/public/a.csv", "sha256": hashlib.sha256(CONTENT).hexdigest()}
        server.source = {"name": "mine", "files": [file]}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def fetch(server, tmp_path, mirror=None):
    downloading.download(tmp_path / "out", "mine", Source(**server.source).files, mirror)
    return {path.name: path.read_bytes() for path in (tmp_path / "out").glob("[!.]*")}


def test_a_cut_connection_is_tried_again(server, tmp_path):
    server.answers = ["cut", "whole"]
    assert fetch(server, tmp_path) == {"a.csv": CONTENT}
    assert len(server.asked) == 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [("cut", "connection failed"), ("404", "404"), ("wrong", "SHA-256"), ("silence", "no answer")],
)
def test_a_failure_names_its_cause_and_leaves_no_file(server, tmp_path, monkeypatch, answer, cause):
    monkeypatch.setattr(downloading, "TIMEOUT_SECONDS", 0.2 if answer == "silence" else 30)
    server.answers = [answer]
    with pytest.raises(InputError, match=cause):
        fetch(server, tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_mirrors_address_comes_first(server, tmp_path):
    assert fetch(server, tmp_path, f"{server.url}/mirror/") == {"a.csv": CONTENT}
    assert server.asked == ["/mirror/mine/a.csv"]


@pytest.mark.parametrize(("held", "asked"), [(CONTENT, []), (b"wrong", ["/public/a.csv"])], ids=len)
def test_a_mirrors_folder_comes_first_if_its_bytes_are_right(server, tmp_path, held, asked):
    (tmp_path / "mirror/mine").mkdir(parents=True)
    (tmp_path / "mirror/mine/a.csv").write_bytes(held)
    assert fetch(server, tmp_path, str(tmp_path / "mirror")) == {"a.csv": CONTENT}
    assert server.asked == asked


def test_an_address_on_the_hub(server, tmp_path, monkeypatch):
    template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
    server.source = {"files": ["hf://datasets/lab/ratings@v1/data/a.csv"]}
    assert fetch(server, tmp_path) == {"a.csv": CONTENT}
    assert server.asked == ["/datasets/lab/ratings/resolve/v1/data/a.csv"]


@pytest.mark.parametrize("status", ["401", "403"])
@pytest.mark.parametrize("on_the_hub", [True, False])
def test_a_denial_is_not_tried_again_and_says_to_log_in(
    server, tmp_path, monkeypatch, status, on_the_hub
):
    server.answers, advice = [status], "Log in with a browser, accept any terms"
    if on_the_hub:
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(downloading, "get_token", lambda: None)
        server.source = {"files": ["hf://datasets/lab/ratings/a.csv"]}
        advice = f"accept its terms at {server.url}/datasets/lab/ratings, and log in"
    with pytest.raises(InputError, match=f"{status}.*{advice}") as raised:
        fetch(server, tmp_path)
    assert len(server.asked) == 1
    assert "network" not in str(raised.value)


def test_a_mirror_that_denies_access_is_passed_over(server, tmp_path):
    server.answers = ["403", "whole"]
    assert fetch(server, tmp_path, f"{server.url}/mirror") == {"a.csv": CONTENT}
    assert server.asked == ["/mirror/mine/a.csv", "/public/a.csv"]
