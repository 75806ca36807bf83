from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say, say_json


def command(
    contest: options.ContestName,
    data: options.Data = None,
    folds: options.FoldCount = None,
    split: options.Split = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    force: options.Force = False,
    metric: options.Metric = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Write the cross-validation folds, for a model made elsewhere."""
    from competition.api.runs import write_folds

    inputs = Inputs(contest, data, metric, encoding)
    made = write_folds(inputs, folds, split=split, seed=seed, out=out, force=force)
    if json:
        say_json({"file": made.file, "rows": made.rows, "folds": made.folds, "split": made.split})
        return
    say(f"Wrote {made.file}: {made.rows:,} rows, {made.folds} folds, {made.split} split.")
    say("For each N, train on the rows where train_N is 1, and predict those whose fold is N.")
    say(f"`podium add` then takes a table of {made.id}, fold and prediction.")
