"""Where a submission is scored: at Kaggle, or against answers on this machine."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from competition.api.inputs import Data, Inputs, RunsFolder, as_path, inputs_of, stored_runs
from competition.core.atomic import as_file
from competition.data.answers import open_answers
from competition.hosts.kaggle.client import find_client
from competition.hosts.kaggle.download import Downloaded, download_files
from competition.hosts.kaggle.upload import Uploaded, upload_file
from competition.hosts.practice.split import Practice, split_contest
from competition.hosts.practice.standings import PracticeLeaderboard

log = logging.getLogger("podium")


def download(data: Data) -> Downloaded:
    """Fetch the contest's files into its data folder."""
    inputs = inputs_of(data)
    contest = inputs.contest
    client = find_client(contest)
    default = contest.data or Path("data", contest.name)
    log.info("Downloading %s …", client.name)
    return download_files(client, as_path(inputs.data or default))


def upload(
    data: Data, file: Path, *, message: str | None, wait: float, send: bool, runs: RunsFolder
) -> Uploaded:
    inputs = inputs_of(data)
    client = find_client(inputs.contest)
    return upload_file(client, inputs.dataset, file, stored_runs(runs), message, wait, send)


def split(
    data: Data, out: Path, *, split: str | None, test_share: float, public_share: float, seed: int
) -> Practice:
    """Write the labelled rows as a practice contest."""
    inputs = inputs_of(data)
    contest = inputs.contest
    # The test and sample files that a contest.toml names are yet to be made.
    unsplit = replace(contest, keys=tuple(set(contest.keys) - {"test", "sample"}))
    dataset = Inputs(unsplit, inputs.data).dataset
    return split_contest(contest, dataset, out, split, test_share, public_share, seed)


def score(
    contest: Data,
    file: Any,
    answers: Any,
    *,
    private: bool = False,
    name: str | None = None,
    metric: object = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """The contest's metric as `score`, and the task's other metrics. Takes paths or frames.

    With a `name`, the file is entered on the practice leaderboard beside the answers.
    """
    inputs = inputs_of(contest)
    inputs = replace(inputs, metric=metric or inputs.metric, encoding=encoding or inputs.encoding)
    found = inputs.with_latest_metric(stored_runs("")).contest
    with as_file(file) as path, as_file(answers) as answers_path:
        known = open_answers(found, answers_path, data=inputs.data)
        part, predictions = known.part(private), known.predictions(path)
        result = known.score(predictions, part)
        if private:
            result["public"] = known.score(predictions, "public")["score"]
        if name is not None:
            team = PracticeLeaderboard(known).enter(name, path, predictions)
            result |= {"name": team.name, "rank": team.rank}
    return result


@dataclass(frozen=True)
class Standings:
    metric: str
    part: str
    rows: int
    teams: list[dict[str, Any]]


def standings(data: Data, answers: Path, *, private: bool) -> Standings:
    inputs = inputs_of(data)
    known = open_answers(inputs.contest, answers)
    part, leaderboard = known.part(private), PracticeLeaderboard(known)
    teams = leaderboard.standings()
    public = {team.name: {"public": team.score, "public_rank": team.rank} for team in teams}
    listed = [
        {"rank": team.rank, "name": team.name, "score": team.score}
        | (public.get(team.name, {}) if private else {})
        | {"entries": team.entries, "file": team.chosen.file, "entered": team.chosen.entered}
        for team in (leaderboard.standings(private) if private and teams else teams)
    ]
    return Standings(known.contest.metric, part, len(known.parts[part]), listed)
