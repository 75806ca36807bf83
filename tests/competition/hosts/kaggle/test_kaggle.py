"""Against a stand-in. The official client is never run: PATH and the fallback lead only here."""

import json
import sys
import zipfile
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from types import SimpleNamespace

import pytest

from competition.data.load import load
from competition.hosts.kaggle import client
from competition.hosts.kaggle import upload as uploading
from competition.readers import archives as sources
from competition.runs.annotations import listed
from competition.runs.store import Store

STAND_IN = """
import json, os, shutil, sys
home = os.path.dirname(__file__)
with open(home + "/calls", "a") as file:
    print(json.dumps(sys.argv[1:]), file=file)
calls = [json.loads(line) for line in open(home + "/calls")]
verb = sys.argv[2]
replies = json.load(open(home + "/replies"))[verb]
code, out, err = replies[min(sum(call[1] == verb for call in calls), len(replies)) - 1]
if verb == "download" and os.path.exists(home + "/served"):
    shutil.copy(home + "/served", f"{sys.argv[6]}/{sys.argv[4]}.zip")
sent = [call[-1] for call in calls if call[1] == "submit"]
size = int(sys.argv[sys.argv.index("--page-size") + 1]) if "--page-size" in sys.argv else 20
if verb == "submissions":
    out = "".join(out.splitlines(True)[: 2 + min(size, 200)])
print(out.replace("DESCRIPTION", sent[-1] if sent else ""), end="")
print(err, file=sys.stderr)
sys.exit(code)
"""
NAME = "acm-sf-chapter-hackathon-small"
# These are the client's own words, which a test below looks up in its source.
NO_LOGIN = "Authentication required to call the Kaggle API."
RULES = "If this is a competition, you may need to accept its rules first at"
NOT_FOUND = "Could not find competition - please verify that you entered the correct competition ID"
NOT_SENT = "Could not submit to competition"
CANCELLED = "User cancelled operation"
REF = "Submission ref: "
LIMITED = (1, "", "429 Client Error: Too Many Requests for url: x")
FIELDS = ["ref", "fileName", "date", "description", "status", "publicScore", "privateScore"]


def listing(status, score, ref=403, description="DESCRIPTION", newer=1):
    return (
        0,
        f"Warning: an outdated version, please upgrade\n{','.join(FIELDS)}\n"
        + "404,s.csv,2026-01-03,another file,SubmissionStatus.COMPLETE,0.111,\n" * newer
        + f"{ref},s.csv,2026-01-02,{description},SubmissionStatus.{status},{score},\n",
        "",
    )


@pytest.fixture(autouse=True)
def kaggle(tmp_path, monkeypatch):
    home = tmp_path / "bin"
    home.mkdir()
    (home / "kaggle").write_text(f"#!{sys.executable} -IS{STAND_IN}")
    (home / "kaggle").chmod(0o755)
    (home / "calls").touch()
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setattr(client, "SCRIPTS", str(home))
    monkeypatch.setattr(uploading, "POLL", 0)

    def reply(**replies):
        usual = {
            "download": [(0, "", "")],
            "submit": [(0, f"{REF}403\n4 submissions remaining today.\n", "100%|#| 401/401")],
            "submissions": [listing("COMPLETE", 0.75)],
        }
        (home / "replies").write_text(json.dumps(usual | replies))

    def serve(files):
        with zipfile.ZipFile(home / "served", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(name, text)

    def calls():
        return [json.loads(line) for line in (home / "calls").read_text().splitlines()]

    reply()
    return SimpleNamespace(reply=reply, serve=serve, calls=calls, home=home)


@pytest.fixture
def upload(podium):
    Path("data/xbox").mkdir(parents=True)
    header, rest = "user,category,query,click_time,query_time", "c,halo,2011-09-01,2011-09-01"
    train = "".join(f"u{n},{rest},{n % 3 + 1}\n" for n in range(10))
    Path("data/xbox/train.csv").write_text(f"{header},sku\n{train}")
    Path("data/xbox/test.csv").write_text(f"{header}\nu,{rest}\n")
    Path("s.csv").write_text("sku\n1 2 3\n")
    return lambda *more: podium("upload", "xbox", "s.csv", *more)


def public():
    return next((run.public for run in listed(Store(Path("submissions/runs")), "xbox")), None)


def test_the_stand_in_speaks_as_the_installed_client_does():
    try:
        source = distribution("kaggle").locate_file("kaggle/")
    except PackageNotFoundError:
        pytest.skip("needs the kaggle extra, whose source it reads")
    text = "".join(
        (source / name).read_text("utf-8") for name in ("cli.py", "api/kaggle_api_extended.py")
    )
    options = ['"-c", "--competition"', '"-p", "--path"', '"-f", "--file"', '"-m", "--message"']
    words = [NO_LOGIN, RULES, NOT_FOUND, NOT_SENT, CANCELLED, REF, json.dumps(FIELDS), '"--csv"']
    options += ['"--page-size"', "max is 200"]
    assert [phrase for phrase in words + options if phrase not in text] == []


def test_a_download_adds_files_and_replaces_none(podium, kaggle):
    kaggle.serve({"train.csv": "theirs", "test.csv": "theirs", "more/a.xml": "theirs"})
    assert len(podium("download", "xbox", "--json").json["new"]) == 3
    assert kaggle.calls()[0][:5] == ["competitions", "download", "-c", NAME, "-p"]
    Path("data/xbox/train.csv").write_text("mine")
    Path("data/xbox/test.csv").unlink()
    result = podium("download", "xbox")
    assert (result.code, "Kept your data/xbox/train.csv" in result.err) == (0, True)
    found = {file.name: file.read_text() for file in Path("data").rglob("*.*")}
    assert found == {"train.csv": "mine", "test.csv": "theirs", "a.xml": "theirs"}


@pytest.mark.parametrize(
    ("files", "reply", "message"),
    [
        (None, (1, NO_LOGIN, ""), "credentials (401)"),
        (None, (1, "", f"403 Client Error: Forbidden for url: x\n{RULES}"), f"{NAME}/rules"),
        (None, (0, "", ""), "did not download"),
        ({"train.csv": "x"}, (0, CANCELLED, ""), "interrupted"),
        ({"train.csv": "x", "../../../out.csv": "x"}, (0, "", ""), "outside its folder"),
        ({"train.csv": "0" * 10**6}, (0, "", ""), "unpacks to more than"),
        ({}, (0, "", ""), "holds no files"),
        (b"PK half", (0, "", ""), "cannot be unpacked"),
    ],
    ids=range(8),
)
def test_a_failed_download_leaves_nothing(podium, kaggle, monkeypatch, files, reply, message):
    monkeypatch.setattr(sources, "UNPACKED_FLOOR", 1000)
    if isinstance(files, bytes):
        (kaggle.home / "served").write_bytes(files)
    elif files is not None:
        kaggle.serve(files)
    kaggle.reply(download=[reply])
    result = podium("download", "xbox")
    assert (result.code, message in result.err) == (2, True), result.err
    assert list(Path().iterdir()) == [Path("bin")]


def test_the_public_score_is_recorded_beside_the_local_one(upload, podium, kaggle):
    run = podium("cv", "xbox", "--model", "popular", "--folds", 2, "--json").json
    podium("submission", "xbox", "--run", run["run"], "--out", "s.csv", "--force")
    kaggle.reply(submissions=[listing("PENDING", ""), listing("COMPLETE", 0.75)])
    result = upload("--json", "--message", "-x; $(y)").json
    assert (result["public"], result["local"], public()) == (0.75, run["score"], 0.75)
    *sent, description = kaggle.calls()[0]
    assert sent == ["competitions", "submit", "-c", NAME, "-f", str(Path.cwd() / "s.csv"), "-m"]
    assert description.endswith("] -x; $(y)")


def test_it_waits_for_a_submission_that_is_listed_late_and_far_down(upload, kaggle):
    unlisted = [(0, "No submissions found", ""), listing("COMPLETE", 0.9, 7, "older")]
    kaggle.reply(submissions=[*unlisted, listing("COMPLETE", 0.5, newer=150)])
    assert upload("--json").json["public"] == 0.5


def test_a_late_score_is_fetched_without_a_second_upload(upload, podium, kaggle):
    podium("submission", "xbox", "--model", "popular", "--out", "s.csv", "--force")
    kaggle.reply(submissions=[listing("PENDING", ""), listing("COMPLETE", 0.5)])
    assert ("no public score" in upload("--wait", 0).out, public()) == (True, None)
    assert ("0.50000" in upload("--score-only").out, public()) == (True, 0.5)
    assert [call[1] for call in kaggle.calls()].count("submit") == 1


@pytest.mark.parametrize(
    "reply",
    [listing("COMPLETE", 0.9, 7, "older"), (0, "No submissions found", ""), (1, "", "500")],
)
def test_no_other_files_score_is_taken(upload, kaggle, reply):
    kaggle.reply(submit=[(0, "Successfully submitted to X", "")], submissions=[reply])
    assert (upload("--json", "--wait", 0).json["public"], public()) == (None, None)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((1, NO_LOGIN, ""), "credentials (401)"),
        ((1, "", "401 Client Error: Unauthorized for url: x"), "credentials (401)"),
        ((1, "", f"403 Client Error: Forbidden for url: x\n{RULES}"), "accept the contest's rules"),
        ((1, "", NOT_FOUND), "it is closed, or"),
        ((1, "", f"Submissions have been disabled for this competition.\n{RULES}"), "is closed,"),
        ((0, "This competition is closed", ""), "is closed,"),
        ((1, "", "400 Client Error: Bad Request for url: x"), "may be closed"),
        ((1, "", f"Submissions must be made from a notebook.\n{RULES}"), "takes only notebooks"),
        ((1, "", "ModuleNotFoundError: No module named 'six'"), "pip install kaggle six"),
        ((1, "", NOT_SENT), "nothing was submitted"),
        ((0, NOT_SENT, "3%|#| 403/9000"), "nothing was submitted"),
        ((0, CANCELLED, ""), "interrupted"),
        ((1, "", "Remote end has closed connection"), "did not confirm"),
        ((0, "\x1b[2J{odd}", ""), "did not confirm"),
    ],
)
def test_each_refusal_has_its_own_message(upload, kaggle, reply, message):
    kaggle.reply(submit=[reply])
    result = upload()
    assert (result.code, result.out, public()) == (2, "", None)
    assert message in result.err.partition("The client said")[0]
    assert "\x1b" not in result.err


def test_a_429_is_retried_only_within_the_wait(upload, kaggle):
    kaggle.reply(submit=[LIMITED])
    assert ("(429)" in upload("--wait", 0).err, len(kaggle.calls())) == (True, 1)
    kaggle.reply(submissions=[LIMITED])
    result = upload("--wait", 0)
    assert (result.code, "(429)" in result.err, len(kaggle.calls())) == (0, True, 3)


@pytest.mark.parametrize(
    "reply",
    [
        (1, f"{REF}403", LIMITED[2]),
        (1, "", f"Request failed: {LIMITED[2]}. Will retry\nRemote end has closed connection"),
    ],
)
def test_a_file_that_kaggle_may_have_is_not_sent_again(upload, kaggle, reply):
    kaggle.reply(submit=[reply, (0, f"{REF}404", "")])
    upload()
    assert [call[1] for call in kaggle.calls()].count("submit") == 1


def test_a_file_that_kaggle_cannot_score_is_an_error(upload, kaggle):
    kaggle.reply(submissions=[listing("ERROR", "")])
    assert "could not score it" in upload().err


def test_a_bad_file_is_not_sent(upload, kaggle):
    Path("s.csv").write_text("sku\n1\n2\n")
    assert ("2 rows" in upload().err, kaggle.calls()) == (True, [])


def test_a_demo_is_never_uploaded(podium, kaggle):
    podium("submission", "xbox", "--model", "popular", "--out", "s.csv")
    assert "a demo is never uploaded" in podium("upload", "xbox", "s.csv").err
    assert "demo data" in podium("upload", "xbox", "s.csv", "--data", load("xbox").path).err
    assert kaggle.calls() == []


def test_a_contest_needs_a_kaggle_name_and_the_client(podium, kaggle):
    assert "bikes is not a Kaggle contest" in podium("download", "bikes").err
    assert "bikes is not a Kaggle contest" in podium("upload", "bikes", "s.csv").err
    Path("own.toml").write_text('task = "ranking"\ntarget = "a"\nquery = "b"\nkaggle = "--force"')
    assert "not a contest's name" in podium("download", "own.toml").err
    assert kaggle.calls() == []
    (kaggle.home / "kaggle").unlink()
    assert "pip install kaggle" in podium("download", "xbox").err
