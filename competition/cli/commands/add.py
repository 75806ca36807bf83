from pathlib import Path
from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.scores import run_json, say_run
from competition.core.notes import note


def command(
    inputs: options.Contest,
    oof: Annotated[
        Path, Option(help="Out-of-fold predictions: the id (or row), fold and prediction.")
    ],
    test: Annotated[
        Path | None,
        Option(help="Test predictions: the id (or row) and prediction, or a submission."),
    ] = None,
    name: Annotated[
        str | None, Option(help="The run's label. Default: the name of the --oof file.")
    ] = None,
    folds: options.FoldCount = None,
    split: options.Split = None,
    seed: options.Seed = 0,
) -> object:
    """Store predictions made elsewhere as a run.

    They must be out-of-fold predictions on the folds of `podium folds`.
    """
    from competition.api.runs import add

    run = add(inputs, oof, test, name, folds=folds, split=split, seed=seed)
    say_run(run)
    for doubt in run.info.scores["doubts"]:
        note(f"Warning: {doubt}")
    return run_json(run)
