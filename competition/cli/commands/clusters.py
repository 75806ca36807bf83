from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say, say_json, say_table


@takes_contest()
def command(
    inputs: Inputs,
    file: Annotated[
        Path | None, Option("--catalog", help="The product XML alone, in place of --data.")
    ] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """List the clusters of the catalog's products, by name."""
    from competition.api.contests import clusters

    found, listed = clusters(inputs, catalog=file, seed=seed)
    if json:
        parts = listed.partition_by("cluster", include_key=False, as_dict=True)
        named = [{"cluster": key[0], "products": part.to_dicts()} for key, part in parts.items()]
        say_json({"clusters": named, "fields": found.kept, "dropped": found.dropped})
        return
    say_table(listed.columns, listed.iter_rows())
    say(
        f"{len(listed):,} products in {found.groups.max() + 1:,} groups of similar names and "
        f"{found.clusters.max() + 1:,} clusters, by {len(found.kept)} fields."
    )
