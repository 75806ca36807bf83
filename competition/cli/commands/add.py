from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.scores import run_json, say_run
from competition.core.notes import note


@takes_contest()
def command(
    inputs: Inputs,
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
    folds: options.FoldCount = None,
    split: options.Split = None,
    seed: options.Seed = 0,
) -> object:
    """Store predictions made elsewhere as a run.

    They must be out-of-fold predictions on the folds of `podium folds`.
    """
    from competition.api.runs import add

    run = add(inputs, oof, test, name, folds=folds, split=split, seed=seed)
    say_run(run.info)
    for doubt in run.info.scores["doubts"]:
        note(f"Warning: {doubt}")
    return run_json(run.info)
