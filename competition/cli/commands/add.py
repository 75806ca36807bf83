from pathlib import Path
from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import note, say_json
from competition.cli.scores import run_json, say_run


def command(
    contest: options.ContestName,
    oof: Annotated[
        Path,
        Option("--oof", help="Out-of-fold predictions: the id (or row), fold and prediction."),
    ],
    test: Annotated[
        Path | None,
        Option("--test", help="Test predictions: the id (or row) and prediction, or a submission."),
    ] = None,
    name: Annotated[
        str | None, Option("--name", help="The run's label. Default: the name of the --oof file.")
    ] = None,
    data: options.Data = None,
    folds: options.FoldCount = 5,
    split: options.Split = None,
    seed: options.Seed = 0,
    runs: options.Runs = options.RUNS,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Enter predictions made elsewhere, on the folds of `podium folds`, as a run.

    A prediction is a probability, or item ids with spaces between, best first.
    """
    from competition.runs.external import add_run
    from competition.runs.folds import make_folds
    from competition.runs.store import Store

    dataset = options.open_data(contest, data, encoding)
    parts, label = make_folds(dataset, folds, split, seed), (name or "").strip() or oof.stem
    run = add_run(dataset, parts, label, oof, test, Store(runs), encoding)
    if json:
        say_json(run_json(run.info))
    else:
        say_run(run.info)
    for doubt in run.info.scores["doubts"]:
        note(f"Warning: {doubt}")
