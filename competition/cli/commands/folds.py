from pathlib import Path

from competition.cli import options
from competition.cli.output import say, say_json


def command(
    contest: options.ContestName,
    data: options.Data = None,
    folds: options.FoldCount = 5,
    split: options.Split = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    force: options.Force = False,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Write the folds of `podium cv` as a table, for a model made elsewhere."""
    from competition.core.outputs import write_output
    from competition.runs.external import folds_table
    from competition.runs.folds import make_folds

    dataset = options.open_data(contest, data, encoding)
    parts = make_folds(dataset, folds, split, seed)
    table = folds_table(dataset, parts)
    name = f"{'demo-' if dataset.demo else ''}{dataset.contest.name}-folds-{parts.fingerprint[:6]}"
    out = out or Path("submissions", f"{name}.csv")
    write_output(out, table.write_csv(), "table of folds", dataset.files, force)
    if json:
        say_json({"file": out, "rows": len(table), "folds": folds, "split": parts.split})
        return
    say(f"Wrote {out}: {len(table):,} rows, {folds} folds, {parts.split} split.")
    say("For each N, train on the rows where train_N is 1, and predict those whose fold is N.")
    say(f"`podium add` then takes a table of {table.columns[0]}, fold and prediction.")
