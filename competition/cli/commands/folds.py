from competition.cli import options
from competition.cli.output import say


def command(
    inputs: options.Contest,
    folds: options.FoldCount = None,
    split: options.Split = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    force: options.Force = False,
) -> object:
    """Write the cross-validation folds, for a model made elsewhere."""
    from competition.api import runs

    table = runs.folds(inputs, folds, split=split, seed=seed, out=out or "", force=force)
    file, split, count = table.attrs["file"], table.attrs["split"], int(table["fold"].max())
    say(f"Wrote {file}: {len(table):,} rows, {count} folds, {split} split.")
    say("For each N, train on the rows where train_N is 1, and predict those whose fold is N.")
    say(f"`podium add` then takes a table of {table.columns[0]}, fold and prediction.")
    return {"file": file, "rows": len(table), "folds": count, "split": split}
