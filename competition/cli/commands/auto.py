import time
from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.scores import say_blend
from competition.core.notes import note


def command(
    inputs: options.ContestToFit,
    seconds: Annotated[
        float, Option("--time", metavar="SECONDS", help="The time limit, from start to finish.")
    ] = 300,
    models: Annotated[
        list[str] | None, Option("--model", help="Try and tune only this model. May be repeated.")
    ] = None,
    text_model: Annotated[
        str | None,
        Option(
            metavar="FOLDER", help="A pretrained model for the texts, or its Hugging Face name."
        ),
    ] = None,
    name: options.Name = None,
    out: options.Out = None,
    folds: options.FoldCount = None,
    split: options.Split = None,
    seed: options.Seed = 0,
    jobs: Annotated[
        int | None, Option(min=1, help="Parallel processes. Default: as cores and memory allow.")
    ] = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
) -> object:
    """Try, tune and blend many models, and write a submission.

    Each model is stored as a run, so a second call continues from the first.
    """
    started = time.monotonic()
    from competition.api.ensembles import auto
    from competition.api.runs import submission, submission_path

    data = inputs.dataset
    if out or data.test is not None:  # a file that cannot be written is refused before the work
        submission_path(out, data, force, inputs.store)
    else:
        note(f"No submission: the data has no {data.contest.test}.")
    run = auto(
        inputs,
        seconds,
        models or [],
        folds=folds,
        split=split,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        text_model=text_model,
        name=name,
        started=started,
    )
    written = None if data.test is None else submission(inputs, run, out=out, force=force)
    return say_blend(run, written)
