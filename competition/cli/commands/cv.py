from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import say
from competition.cli.scores import run_json, say_ranked, say_run


def command(
    inputs: options.ContestToFit,
    models: options.ModelNames = None,
    settings: options.Settings = None,
    folds: options.FoldCount = None,
    split: options.Split = None,
    seed: options.Seed = 0,
    repeats: options.Repeats = 1,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    name: options.Name = None,
    by_fold: Annotated[
        bool, Option("--by-fold", help="With several runs, also show each one's folds and slices.")
    ] = False,
) -> object:
    """Cross-validate models, and store each as a run.

    --set KEY=A,B runs each value, and several such keys make a grid.
    """
    from competition.api.runs import cv

    result = cv(
        inputs,
        models or [],
        options.parse_settings(settings),
        folds=folds,
        split=split,
        seed=seed,
        repeats=repeats,
        jobs=jobs,
        scheduler=scheduler,
        name=name,
    )
    assert isinstance(result, list)
    if len(result) == 1:
        say_run(result[0])
        return run_json(result[0])
    for run in result if by_fold else []:
        say_run(run)
        say("")
    say_ranked(result, inputs.contest.find_metric().sign)
    return [run_json(run) for run in result]
