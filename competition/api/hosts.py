"""Where a submission is scored: at Kaggle, or against answers on this machine."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from competition.api.inputs import Data, Inputs, as_path, inputs_of
from competition.core.atomic import as_file
from competition.core.options import MetricChoice, given_options
from competition.data.answers import open_answers
from competition.hosts.kaggle.client import find_client
from competition.hosts.kaggle.download import Downloaded, download_files
from competition.hosts.kaggle.upload import Uploaded, upload_file
from competition.hosts.practice.split import Practice, split_contest
from competition.hosts.practice.standings import PracticeLeaderboard
from competition.readers.frames import Frame

log = logging.getLogger("podium")


def download(data: Data) -> Downloaded:
    """Fetch the contest's files into its data folder."""
    inputs = inputs_of(data)
    contest = inputs.described
    client = find_client(contest)
    default = contest.data or Path("data", contest.name)
    log.info("Downloading %s …", client.name)
    return download_files(client, as_path(inputs.data or default))


def upload(data: Data, file: Path, *, message: str | None, wait: float, send: bool) -> Uploaded:
    inputs = inputs_of(data)
    client = find_client(inputs.described)
    return upload_file(client, inputs.dataset, file, inputs.stored_runs, message, wait, send)


def split(
    data: Data, out: Path, *, split: str | None, test_share: float, public_share: float, seed: int
) -> Practice:
    """Write the labelled rows as a practice contest."""
    inputs = inputs_of(data)
    contest = inputs.described
    # The test and sample files that a contest.toml names are yet to be made.
    unsplit = replace(contest, keys=tuple(set(contest.keys) - {"test", "sample"}))
    dataset = Inputs(unsplit, given_options(data=inputs.options.get("data")), runs=None).dataset
    return split_contest(contest, dataset, out, split, test_share, public_share, seed)


def score(
    contest: Data,
    file: "str | Path | Frame",
    answers: "str | Path | Frame",
    *,
    private: bool = False,
    name: str | None = None,
    metric: MetricChoice | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Score a submission against answers: the contest's metric as `score`, and the task's others.

    Args:
        contest: The result of `load` or `from_frames`, or a contest's name or path.
        file: The submission, as a path or a frame.
        answers: A file or frame with the target, and the id if there is one.
        private: Whether to score the answers' private part, and not the public one.
        name: A team's name, to enter the practice leaderboard beside the answers.
        metric: Another metric than the contest's.
        encoding: That of the answers and the contest's tables.

    Example:
        >>> from competition import example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> import pandas as pd
        >>> answers = pd.DataFrame({"id": [1, 2], "hours": [10, 20]})
        >>> score(data, answers.assign(hours=[11, 23]), answers, metric="mae")["score"]
        2.0
    """
    inputs = inputs_of(contest)
    inputs = replace(inputs, given=inputs.given | given_options(metric=metric, encoding=encoding))
    with as_file(file) as path, as_file(answers) as answers_path:
        # Remembered data may be another split than the one that these answers belong to.
        data = inputs.data if "data" in inputs.given else None
        known = open_answers(inputs.described, answers_path, data)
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
    known = open_answers(inputs.described, answers)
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
