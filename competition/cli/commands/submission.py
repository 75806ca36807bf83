from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import note, say, say_json
from models.errors import InputError


def command(
    contest: options.ContestName,
    data: options.Data = None,
    model: options.ModelName = None,
    settings: options.Settings = None,
    run: Annotated[
        str | None, Option("--run", help="Write a kept run's predictions, without fitting.")
    ] = None,
    out: options.Out = None,
    seed: options.Seed = 0,
    repeats: options.Repeats = 1,
    runs: options.Runs = options.RUNS,
    force: options.Force = False,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Train a model, and write a checked submission."""
    from competition.api import submission
    from competition.runs.store import Store

    if run and (model or settings or seed or repeats > 1):
        raise InputError("--run is finished, so it takes no --model, --set, --seed or --repeats.")
    dataset = options.open_data(contest, data, encoding)
    chosen = Store(runs).find(dataset.contest.name, run, dataset.fingerprint) if run else model
    made = submission(
        dataset,
        chosen,
        options.parse_settings(settings),
        out=out,
        seed=seed,
        repeats=repeats,
        runs=runs,
        progress=True,
        force=force,
    )
    for remark in made.remarks:
        note(remark)
    info = made.run.info
    if json:
        facts = {"model": info.model, "run": info.id, "demo": info.demo}
        say_json({"file": str(made.file), "rows": made.rows, **facts})
    else:
        demo = ", on generated demo data" if info.demo else ""
        rows = "1 row" if made.rows == 1 else f"{made.rows:,} rows"
        say(f"Wrote {made.file}")
        say(f"{rows}, checked; from run {info.id} ({info.label}){demo}.")
