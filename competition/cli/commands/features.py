from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say_json, say_table


@takes_contest()
def command(
    inputs: Inputs,
    out: Annotated[
        Path | None,
        Option("--out", help="A folder for the sparse matrices (.npz) and their column names."),
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Build the published report's features, and print their sizes."""
    from competition.api.contests import feature_matrices

    built = feature_matrices(inputs, out=out, force=force)
    sizes = [
        {
            "name": one.name,
            "columns": len(one.columns),
            "train_rows": one.train.shape[0],
            "test_rows": None if one.test is None else one.test.shape[0],
            "train_nonzeros": int(one.train.count_nonzero()),
        }
        for one in built
    ]
    if json:
        say_json(sizes)
    else:
        header = ["features", "columns", "train rows", "test rows", "non-zeros in train"]
        say_table(header, (list(size.values()) for size in sizes))
