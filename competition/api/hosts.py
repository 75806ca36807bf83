"""Scoring a submission against answers on this machine."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from competition.api.inputs import Data, inputs_of
from competition.core.atomic import as_file
from competition.core.options import MetricChoice, given_options
from competition.data.answers import open_answers
from competition.hosts.practice.standings import PracticeLeaderboard
from competition.readers.frames import Frame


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
