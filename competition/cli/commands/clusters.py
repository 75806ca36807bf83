from pathlib import Path
from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import say, say_json, say_table
from models.errors import InputError


def command(
    contest: options.ContestName,
    data: options.Data = None,
    file: Annotated[
        Path | None, Option("--catalog", help="The product XML alone, in place of --data.")
    ] = None,
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """List the clusters of the catalog's products, by name."""
    from competition.core.contest import CatalogFormat
    from competition.data.load import find_contest
    from competition.readers.archives import Source
    from competition.readers.catalog_xml import read_catalog
    from models.search.clustering import cluster_products, list_clusters

    if file and data:
        raise InputError("Give --data or --catalog, not both.")
    catalog = (
        read_catalog(Source.at(file), find_contest(contest).catalog or CatalogFormat())
        if file
        else options.open_data(contest, data, encoding).catalog
    )
    if catalog is None:
        raise InputError(
            "The data has no product catalog, so there is nothing to cluster. "
            "Give the product XML with --catalog."
        )
    found = cluster_products(catalog, seed)
    listed = list_clusters(catalog, found)
    if json:
        parts = listed.partition_by("cluster", include_key=False, as_dict=True)
        clusters = [{"cluster": key[0], "products": part.to_dicts()} for key, part in parts.items()]
        say_json({"clusters": clusters, "fields": found.kept, "dropped": found.dropped})
        return
    say_table(listed.columns, listed.iter_rows())
    say(
        f"{len(listed):,} products in {found.groups.max() + 1:,} groups of similar names and "
        f"{found.clusters.max() + 1:,} clusters, by {len(found.kept)} fields."
    )
