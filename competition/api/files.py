"""A contest's own files: its contest.toml, and checking or scoring a submission."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from competition.api.inputs import Data, Inputs, RunsFolder, as_path, inputs_of
from competition.core.atomic import as_file
from competition.core.options import MetricChoice, given_options
from competition.core.outputs import check_output, write_output
from competition.core.user_code import names_a_file
from competition.data import submission
from competition.data.answers import open_answers
from competition.data.config import FILE_NAME, data_name, extra_source, parse_contest
from competition.data.infer.contest import InferredConfig, infer_contest
from competition.data.load import load
from competition.hosts.practice.standings import PracticeLeaderboard
from competition.readers.frames import Frame
from competition.runs.provenance import trace
from competition.runs.remembered import RememberedOptions
from models.errors import InputError


def init(inputs: Inputs, out: Path | None, force: bool) -> tuple[Path, InferredConfig]:
    """Write a contest.toml for a folder or zip: there or, if that is read-only, in this folder."""
    data = as_path(inputs.source)
    if not data.exists():
        raise InputError(f"{data} does not exist. Give the contest's folder or zip.")
    home = data if data.is_dir() else data.parent
    file = out or (home if os.access(home, os.W_OK) else Path()) / FILE_NAME
    file = file / FILE_NAME if file.is_dir() else file
    if file.suffix.lower() != ".toml":
        raise InputError(f"A contest's description is TOML, so name it {file.stem}.toml.")
    if not (out or force) and os.path.lexists(file):
        raise InputError(
            f"{file} already exists. Edit it, replace it with --force, or give --out NAME.toml."
        )
    check_output(file, "contest file", force=force)
    config, metric = infer_contest(data, **inputs.options), inputs.options.get("metric")
    if data.resolve() != file.parent.resolve():
        config.keys.update(name=data_name(data), data=_seen_from(file, data))
    if isinstance(metric, str) and names_a_file(metric):
        code, colon, function = metric.rpartition(":")
        config.keys["metric"] = _seen_from(file, Path(code)) + colon + function
    if isinstance(extra := extra_source(inputs.options.get("extra")), Path):
        config.keys["extra"] = _seen_from(file, extra)
    if split := inputs.options.get("split"):
        config.keys["split"] = _seen_from(file, Path(split)) if Path(split).is_absolute() else split
    load(parse_contest(config.text, file))  # a file that no command could use is not written
    write_output(file, config.text, "contest file", force=force)
    if inputs.store:  # the new file overrides the remembered options
        RememberedOptions.of(inputs.store, file).clear()
    return file, config


def _seen_from(file: Path, path: Path) -> str:
    """Relative if the two can move together, and otherwise absolute."""
    folder, path = file.parent.resolve(), path.resolve()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


@dataclass(frozen=True)
class ValidFile:
    """What `check` found in a file that the host would accept.

    Args:
        rows: Its number of rows.
        remarks: What is allowed but looks unintended.
        run: The id of the stored run that made it, if any.

    Example:
        >>> from competition import example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> check(data, "parcels/sample_submission.csv").remarks
        ['Every row has the same prediction.']
    """

    rows: int
    remarks: list[str]
    run: str | None


def check(data: Data, file: "str | Path | Frame", *, runs: RunsFolder = "") -> ValidFile:
    """Raise InputError unless the host would accept a submission.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        file: The submission, as a path or a frame.
        runs: The folder of stored runs: by default the command line's.

    Example:
        >>> from competition import example, load, submission
        >>> data = load(example("parcels", "regression", rows=200))
        >>> written = submission(data, "linear")
        >>> check(data, written.file).run == written.run.info.id
        True
    """
    inputs = inputs_of(data, runs)
    store, dataset = inputs.store, inputs.dataset
    with as_file(file, "submission") as path:
        checked = submission.check(dataset, path)
        run = trace(store, path).get("run") if store else None
    return ValidFile(checked.rows, checked.remarks, run)


def score(
    contest: Data,
    file: "str | Path | Frame",
    answers: "str | Path | Frame",
    *,
    private: bool = False,
    name: str | None = None,
    metric: MetricChoice | None = None,
    weight: str | None = None,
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
        weight: The answers' column of row weights, if its name does not show it, or "none".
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
    given = given_options(metric=metric, weight=weight, encoding=encoding)
    inputs = replace(inputs, given=inputs.given | given)
    inputs.check_metric()
    with as_file(file, "submission") as path, as_file(answers, "answers") as answers_path:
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
