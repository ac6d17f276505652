"""Encoders, from a hub on loopback."""

import hashlib
import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants
from support.project import ROOT

from pairflow.base.errors import InputError
from pairflow.base.revisions import encoder_revision
from pairflow.planning import data_jobs
from pairflow.planning.run_jobs import Plan
from pairflow.planning.settings import load_settings
from pairflow.stages.download_encoder import download_encoder

COMMIT = "c0" * 20
FILES = ["bpe.codes", "config.json", "model.safetensors", "pytorch_model.bin", "vocab.txt"]


class Hub(BaseHTTPRequestHandler):
    """Each file holds its own name."""

    def do_HEAD(self):
        self.server.asked[self.command, self.path] += 1
        name, denied = self.path.rpartition("/")[2], self.server.denied
        body = name.encode()
        if "/tree/" in self.path:
            tree = [{"type": "file", "path": f, "size": len(f), "oid": etag(f)} for f in FILES]
            body = json.dumps(tree).encode()
        elif self.path.startswith("/api/"):
            siblings = [{"rfilename": file} for file in FILES]
            body = json.dumps({"id": "lab/bert", "sha": COMMIT, "siblings": siblings}).encode()
        status, code = denied[1:] if denied and denied[0] in self.path else (200, None)
        self.send_response(status)
        headers = {"X-Repo-Commit": COMMIT, "ETag": etag(name), "Content-Length": len(body)}
        for header, value in ({"X-Error-Code": code or ""} if status > 200 else headers).items():
            self.send_header(header, str(value))
        self.end_headers()
        return body * (status == 200)

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def etag(name):
    return hashlib.sha1(name.encode()).hexdigest()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.denied = Counter(), None
        server.url = f"http://127.0.0.1:{server.server_port}"
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_all_that_a_tokenizer_needs_comes_and_no_pickle(hub, tmp_path):
    download_encoder(folder := tmp_path / "encoder", "lab/bert", None)
    files = {path.name: path.read_text() for path in folder.glob("[!.]*")}
    assert files == {name: name for name in FILES if name != "pytorch_model.bin"}
    assert encoder_revision(folder) == COMMIT


@pytest.mark.parametrize(
    "denied",
    [
        ("/resolve/", 401, "GatedRepo"),
        ("/resolve/", 403, "GatedRepo"),
        ("/resolve/", 403, None),  # a token that may not read gated models
        ("/", 401, "RepoNotFound"),  # a private one
        ("/", 403, None),
    ],
)
def test_a_denial_is_not_tried_again_and_says_to_log_in(hub, tmp_path, denied):
    hub.denied = denied
    advice = f"{denied[1]}.*accept its terms at {hub.url}/lab/bert, and log in"
    with pytest.raises(InputError, match=advice):
        download_encoder(tmp_path / "encoder", "lab/bert", None)
    assert set(hub.asked.values()) == {1}
    assert not (tmp_path / "encoder").exists()


def test_a_missing_revision_is_not_taken_for_a_denial(hub, tmp_path):
    hub.denied = ("/", 404, "RevisionNotFound")
    with pytest.raises(InputError, match="Check its name and revision"):
        download_encoder(tmp_path / "encoder", "lab/bert", "v9")


def study_of(tmp_path, encoder):
    recipes = {f"m{n}": {"encoder": encoder, "epochs": n} for n in (1, 2, 3)}
    study = {"source": "synthetic", "tasks": ["rude"], "datasets": {"plain": {}}}
    path = tmp_path / "study.yaml"
    path.write_text(json.dumps(study | {"models": list(recipes), "recipes": recipes}))
    settings = {"study": str(path), "results": str(tmp_path / "results")}
    return data_jobs.DataJobs(load_settings(settings, ROOT / "config"))


def test_recipes_with_one_encoder_share_its_download_and_its_check(tmp_path):
    data = study_of(tmp_path, "lab/bert")
    plan = Plan(data)
    (download,) = [job for job in plan.jobs.values() if job.stage == "download_encoder"]
    assert all(download in run.needs for run in plan.select_runs())
    assert list(json.loads(data.check.order(data.settings.results))["arguments"]["models"]) == [
        "m1"
    ]


def test_a_folder_that_several_recipes_name_is_hashed_once(tmp_path, encoder, monkeypatch):
    hashed = []
    monkeypatch.setattr(data_jobs, "encoder_revision", lambda path: hashed.append(path) or "hash")
    study_of(tmp_path, str(encoder))
    assert hashed == [encoder]
