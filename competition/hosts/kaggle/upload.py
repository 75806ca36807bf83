"""A checked submission to Kaggle, and its public score back."""

import csv
import hashlib
import io
import logging
import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from competition.core.dataset import Dataset
from competition.data.submission import check
from competition.hosts.kaggle.client import Client, rate_limited
from competition.runs.annotations import annotate
from competition.runs.provenance import trace
from competition.runs.store import Store
from models.errors import InputError

log = logging.getLogger("podium")
POLL = 5  # seconds; the least that the client itself allows between polls
# The client's largest page. It prints no token for the next one, so no more can be read.
PAGE_SIZE = 200


@dataclass(frozen=True)
class Uploaded:
    kaggle: str  # the contest's name there
    run: str | None
    local: float | None
    public: float | None


def upload_file(
    client: Client,
    data: Dataset,
    file: Path,
    store: Store,
    message: str | None,
    wait: float,
    send: bool,
) -> Uploaded:
    """Without `send`, only look up the score of an earlier upload of the same content."""
    if data.demo:
        raise InputError(
            "A submission is checked against the contest's real files before it is uploaded, and "
            "a demo is never uploaded. Give the files with --data, or run `podium download`."
        )
    run = trace(store, file).get("run")
    infos = store.infos(data.contest.name)
    info = next((info for info in infos if info.id == run), None)
    if info and not info.folds:  # the same model may have been cross-validated since
        info = next((other for other in infos if other.folds and other.fit == info.fit), info)
        run = info.id
    if info and info.demo:
        raise InputError(
            f"{file} was made from generated demo data, so it is not uploaded. "
            "Make it again with --data."
        )
    for remark in check(data, file).remarks:
        log.warning("%s", remark)
    # Kaggle's list repeats the description, so this mark tells our file from others of its name.
    mark = f"[podium {hashlib.sha256(file.read_bytes()).hexdigest()[:12]}]"
    ref = None
    if send:
        description = f"{mark} {message or (info.label if info else file.name)}"
        ref, wait = _submit(client, file, description, wait)
    public = _public_score(client, mark, ref, wait)
    if info and public is not None:
        try:
            annotate(store, info, public=public)
        except (InputError, OSError) as error:  # an error here would invite a second upload
            log.warning("The public score was not recorded: %s", error)
    return Uploaded(client.name, run, info.scores.get("score") if info else None, public)


def _submit(client: Client, file: Path, description: str, wait: float) -> tuple[str | None, float]:
    """The submission's number, where the client gives one, and the seconds of `wait` left."""
    deadline = time.monotonic() + wait
    while True:
        left = deadline - time.monotonic()  # the upload that succeeds does not count as waiting
        done = client.run("submit", "-f", str(file.absolute()), "-m", description)
        if ref := re.search(r"Submission ref: ([0-9]+)", done.stdout):
            return ref[1], left
        # Some versions print "Could not submit" and exit with 0, so success has to be stated.
        if not done.returncode and re.search(r"(?i)successfully submitted", done.stdout):
            return None, left
        # A 429 is a refusal. After any other failure Kaggle may have the file, so it is not resent.
        if not (rate_limited(done) and _pause(deadline)):
            raise client.error(
                done,
                "Kaggle did not confirm the submission. Before you upload again, look at "
                "https://www.kaggle.com/competitions/{name}/submissions.",
            )


def _public_score(client: Client, mark: str, ref: str | None, wait: float) -> float | None:
    deadline = time.monotonic() + wait
    while True:
        done = client.run("submissions", "--csv", "--page-size", str(PAGE_SIZE), timeout=60)
        if rate_limited(done) and _pause(deadline):
            continue
        if done.returncode:
            log.warning("%s", client.error(done, "Kaggle's list of submissions was not read."))
            return None
        row = _find(done.stdout, mark, ref)
        status = row.get("status", "").lower().removeprefix("submissionstatus.")
        if status == "error":
            raise InputError(
                "Kaggle has the file, and could not score it. The cause is at "
                f"https://www.kaggle.com/competitions/{client.name}/submissions."
            )
        with suppress(ValueError):
            if math.isfinite(score := float(row.get("publicScore", ""))):
                return score
        # Without a status, Kaggle has not listed the submission yet.
        if status not in ("pending", "") or not _pause(deadline):
            return None


def _pause(deadline: float) -> bool:
    """Sleep until the next request is due, unless that is after the deadline."""
    if time.monotonic() + POLL > deadline:
        return False
    time.sleep(POLL)
    return True


def _find(listing: str, mark: str, ref: str | None) -> dict[str, str]:
    """Our row, or an empty one. A warning about the client's version may precede the header."""
    if header := re.search(r"(?m)^.*\bpublicScore\b", listing):
        for row in csv.DictReader(io.StringIO(listing[header.start() :]), restval=""):
            ours = row["ref"] == ref if ref and "ref" in row else mark in row.get("description", "")
            if ours:
                return row
    return {}
