from pathlib import Path
from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import say_table
from competition.core.notes import note


def command(
    inputs: options.Contest,
    out: Annotated[
        Path | None, Option(help="A folder for the sparse matrices (.npz) and their column names.")
    ] = None,
    force: options.Force = False,
) -> object:
    """Build the published report's features, and print their sizes."""
    from competition.contests.matrices import build, save

    built = build(inputs.dataset)
    if out:
        note(f"Wrote {len(save(built, out, inputs.dataset, force))} files in {out}")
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
    header = ["features", "columns", "train rows", "test rows", "non-zeros in train"]
    say_table(header, (size.values() for size in sizes))
    return sizes
