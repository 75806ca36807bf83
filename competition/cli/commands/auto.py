import time
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.scores import say_blend


def command(
    contest: options.ContestName,
    data: options.Data = None,
    metric: options.Metric = None,
    seconds: Annotated[
        float, Option("--time", metavar="SECONDS", help="The time limit, from start to finish.")
    ] = 300,
    models: Annotated[
        list[str] | None, Option("--model", help="Try and tune only this model. May be repeated.")
    ] = None,
    features: options.Features = None,
    out: options.Out = None,
    folds: options.FoldCount = None,
    split: options.Split = None,
    seed: options.Seed = 0,
    jobs: Annotated[
        int | None,
        Option("--jobs", min=1, help="Parallel processes. Default: chosen from the CPU count."),
    ] = None,
    scheduler: options.Scheduler = None,
    runs: options.Runs = "",
    force: options.Force = False,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Try, tune and blend many models, and write a submission.

    Each model is stored as a run, so a second call continues from the first.
    """
    started = time.monotonic()
    from competition.api.ensembles import auto_submission

    made = auto_submission(
        Inputs(contest, data, metric, encoding, features),
        seconds,
        models or [],
        out=out,
        force=force,
        folds=folds,
        split=split,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        runs=runs,
        started=started,
    )
    say_blend(made, json, unused=False)
