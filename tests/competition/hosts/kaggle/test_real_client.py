"""The official client, against a mock server on loopback. `.ci/try-extras` runs these.

The mock's replies have the form that the client's source expects. Their wording is made up.
"""

import io
import json
import os
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path

import pytest

import competition
from competition.hosts.kaggle import upload as uploading

# Never import kaggle here: that logs in.
pytestmark = pytest.mark.skipif(not find_spec("kaggle"), reason="needs the extra kaggle")

# The client has no setting for its address. This starts it with the mock's, and ends it before it
# could look up or connect to any other.
LAUNCHER = """
import os, sys

MOCK = ("127.0.0.1", int(os.environ["MOCK_PORT"]))

def only_the_mock(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        address = arguments[1] if event == "socket.connect" else arguments[:2]
        if address != MOCK:
            print("Not the mock:", address, file=sys.stderr, flush=True)
            os._exit(70)

sys.addaudithook(only_the_mock)
from kagglesdk import kaggle_env

for name in kaggle_env._env_to_endpoint:
    kaggle_env._env_to_endpoint[name] = "http://%s:%d" % MOCK
from kaggle.cli import main

main()
"""
NOTEBOOKS = "Submission not allowed: This competition only accepts Submissions from Notebooks."


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, call = self.server, self.path.rpartition("/")[2]
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if server.refusals.get(call):
            return self.reply(*server.refusals[call].pop(0))
        if call == "StartSubmissionUpload":
            return self.reply(200, {"token": "t", "createUrl": f"{server.url}/blob"})
        if call == "CreateSubmission":
            description = json.loads(body)["submissionDescription"]
            row = {"ref": 7, "description": description, "status": "COMPLETE", "publicScore": "0.5"}
            server.submissions.append(row)
            return self.reply(200, {"message": "Done", "ref": 7})
        if call == "ListSubmissions":
            return self.reply(200, {"submissions": server.submissions})
        if call == "DownloadDataFiles":
            return self.reply(302, b"", Location=f"{server.url}/files.zip")
        return self.reply(404, {})

    def do_PUT(self):
        self.server.received = self.rfile.read(int(self.headers["Content-Length"]))
        self.reply(200, {})

    def do_GET(self):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("train.csv", "theirs")
        self.reply(200, content.getvalue())

    def reply(self, status, body, **headers):
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    (home / "kaggle").write_text(f"#!{sys.executable}{LAUNCHER}")
    (home / "kaggle").chmod(0o755)
    for name in list(os.environ):
        if name.startswith(("KAGGLE", "XDG")) or "proxy" in name.lower():
            monkeypatch.delenv(name)
    monkeypatch.setattr(uploading, "POLL", 0)
    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        settings = {"HOME": home, "PATH": home, "MOCK_PORT": mock.server_port}
        for name, value in (settings | {"KAGGLE_USERNAME": "me", "KAGGLE_KEY": "made-up"}).items():
            monkeypatch.setenv(name, str(value))
        mock.url, mock.refusals, mock.submissions = f"http://127.0.0.1:{mock.server_port}", {}, []
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.fixture
def upload(podium):
    folder = competition.example("own", "binary", rows=200)
    assert podium("init", folder, "--metric", "auc").code == 0
    toml = Path(folder, "contest.toml")
    toml.write_text('kaggle = "mock"\n' + toml.read_text())
    assert podium("submission", toml, "--model", "baseline", "--out", "s.csv").code == 0
    return lambda *more: podium("upload", toml, "s.csv", *more)


def test_a_download(podium):
    result = podium("download", "xbox")
    assert result.code == 0, result.err
    assert Path("data/xbox/train.csv").read_text() == "theirs"


def test_without_credentials(podium, monkeypatch):
    monkeypatch.delenv("KAGGLE_KEY")
    assert "valid credentials" in podium("download", "xbox").err


def test_an_upload_outlasts_a_429_at_each_step_and_submits_once(upload, server):
    limited = (429, {"code": 429, "message": "Slow down"})
    server.refusals = {
        "StartSubmissionUpload": [(429, b"")],
        "CreateSubmission": [limited],
        "ListSubmissions": [limited, (429, b"")],
    }
    assert upload("--json").json["public"] == 0.5
    assert (len(server.submissions), server.received) == (1, Path("s.csv").read_bytes())
    assert not any(server.refusals.values())


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (403, {"code": 403, "message": NOTEBOOKS}, "takes only notebooks"),
        (400, {"code": 400, "message": NOTEBOOKS}, "takes only notebooks"),
        # The client drops a reason in this form, so podium can only list the causes.
        (400, {"error": {"code": 400, "message": NOTEBOOKS}}, "or take only notebooks"),
        (403, b"", "accept the contest's rules"),
        (404, b"", "no open contest"),
        (500, b"", "did not confirm"),
    ],
)
def test_a_refusal_names_its_cause_and_is_not_retried(upload, server, status, body, cause):
    server.refusals = {"CreateSubmission": [(status, body)]}
    result = upload()
    assert (result.code, server.submissions) == (2, [])
    assert cause in result.err.partition("The client said")[0], result.err
