from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say, say_json, say_table
from models.errors import InputError


@takes_contest()
def command(
    inputs: Inputs,
    models: Annotated[
        list[str] | None, Option("--model", help="Only this model. May be repeated.")
    ] = None,
    folds: Annotated[int, Option("--folds", min=2, help="The number of folds.")] = 10,
    sample: Annotated[
        int | None,
        Option("--sample", min=1, help="Rows to draw. Default: all searches, or 600 ads."),
    ] = None,
    every: Annotated[bool, Option("--all", help="Use every labelled row.")] = False,
    figures: Annotated[bool, Option(help="Draw the report's figures.")] = True,
    out: Annotated[Path | None, Option("--out", help="The folder for the figures.")] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Repeat the published report's experiments. Continues where it was interrupted."""
    from competition.api.contests import study

    if every and sample:
        raise InputError("Give --sample or --all, not both.")
    findings = study(
        inputs,
        models=models or [],
        folds=folds,
        sample=0 if every else sample,
        figures=figures,
        out=out,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        force=force,
    )
    if json:
        say_json(asdict(findings))
        return
    for table in findings.tables:
        say(table.title)
        if table.rows:
            say_table(list(table.rows[0]), (list(row.values()) for row in table.rows))
        for line in [*table.notes, ""]:
            say(line)
    for figure in findings.figures:
        say(f"Drew {figure}")
