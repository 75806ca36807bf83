from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import say
from competition.core.notes import note


def command(
    inputs: options.ContestToFit,
    model: options.ModelName = None,
    settings: options.Settings = None,
    run: Annotated[
        str | None,
        Option(help="Write a stored run's predictions, without fitting. best is the top run."),
    ] = None,
    out: options.Out = None,
    split: options.Split = None,
    seed: options.Seed = 0,
    repeats: options.Repeats = 1,
    force: options.Force = False,
) -> object:
    """Train a model, and write a checked submission."""
    from competition.api.runs import submission

    written = submission(
        inputs,
        model,
        options.parse_settings(settings),
        run=run,
        out=out,
        split=split,
        seed=seed,
        repeats=repeats,
        progress=True,
        force=force,
    )
    note(*written.remarks)
    info = written.run.info
    demo = ", on generated demo data" if info.demo else ""
    rows = "1 row" if written.rows == 1 else f"{written.rows:,} rows"
    name = written.run.name or info.short_label
    say(f"Wrote {written.file}", f"{rows}, checked; from run {info.id} ({name}){demo}.")
    details = {"model": info.model, "run": info.id, "demo": info.demo}
    return {"file": written.file, "rows": written.rows, **details}
