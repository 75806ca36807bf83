from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import output_path
from competition.cli import options
from competition.cli.output import say, say_records
from models.errors import InputError


def command(
    inputs: options.Contest,
    models: Annotated[
        list[str] | None, Option("--model", help="Only this model. May be repeated.")
    ] = None,
    folds: Annotated[int, Option(min=2, help="The number of folds.")] = 10,
    sample: Annotated[
        int | None, Option(min=1, help="Rows to draw. Default: all searches, or 600 ads.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Use every labelled row.")] = False,
    figures: Annotated[bool, Option(help="Draw the report's figures.")] = True,
    out: Annotated[Path | None, Option(help="The folder for the figures.")] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
) -> object:
    """Repeat the published report's experiments. Continues where it was interrupted."""
    from competition.contests import report_method
    from competition.contests.study import Plan
    from competition.core.parallel import Workers

    if every and sample:
        raise InputError("Give --sample or --all, not both.")
    dataset = inputs.dataset
    if dataset.weights is not None:
        raise InputError("The report's experiments do not weigh rows. Give --weight none.")
    inputs.remember()
    plan = Plan(
        out=output_path(out, dataset, "study"),
        store=inputs.stored_runs,
        workers=Workers(jobs, scheduler),
        models=tuple(models or ()),
        folds=folds,
        seed=seed,
        sample=0 if every else sample,
        figures=figures,
        force=force or not out,  # the default folder is podium's own
    )
    findings = report_method(dataset.contest, "study")(dataset, plan)
    for table in findings.tables:
        say(table.title)
        say_records(table.rows)
        say(*table.notes, "")
    say(*(f"Drew {figure}" for figure in findings.figures))
    return asdict(findings)
