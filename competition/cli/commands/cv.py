from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say, say_json
from competition.cli.scores import run_json, say_run


def command(
    contest: options.ContestName,
    data: options.Data = None,
    models: options.ModelNames = None,
    settings: options.Settings = None,
    folds: options.FoldCount = 5,
    split: options.Split = None,
    seed: options.Seed = 0,
    repeats: options.Repeats = 1,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    runs: options.Runs = "",
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Cross-validate models, and keep each as a run.

    --set KEY=A,B runs each value, and several such keys make a grid.
    """
    from competition.api.runs import cv_grid

    results: list[object] = []
    for run in cv_grid(
        Inputs(contest, data, encoding),
        models or [],
        options.parse_settings(settings),
        folds=folds,
        split=split,
        seed=seed,
        repeats=repeats,
        jobs=jobs,
        scheduler=scheduler,
        runs=runs,
    ):
        if not json:
            if results:
                say()
            say_run(run.info)
        results.append(run_json(run.info))
    if json:
        say_json(results[0] if len(results) == 1 else results)
