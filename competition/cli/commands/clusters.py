from pathlib import Path
from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import say, say_table
from models.errors import InputError


def command(
    inputs: options.Contest,
    file: Annotated[
        Path | None, Option("--catalog", help="The product XML alone, in place of --data.")
    ] = None,
    seed: options.Seed = 0,
) -> object:
    """List the clusters of the catalog's products, by name."""
    from competition.core.contest import CatalogFormat
    from competition.readers.archives import Source
    from competition.readers.catalog_xml import read_catalog
    from models.search.report.clustering import cluster_products, list_clusters

    if file and "data" in inputs.given:
        raise InputError("Give --data or --catalog, not both.")
    format = inputs.described.catalog or CatalogFormat()
    products = read_catalog(Source.at(file), format) if file else inputs.dataset.catalog
    if products is None:
        raise InputError(
            "The data has no product catalog, so there is nothing to cluster. "
            "Give the product XML with --catalog."
        )
    clustering = cluster_products(products, seed)
    listed = list_clusters(products, clustering)
    say_table(listed.columns, listed.iter_rows())
    say(
        f"{len(listed):,} products in {clustering.groups.max() + 1:,} groups of similar names and "
        f"{clustering.clusters.max() + 1:,} clusters, by {len(clustering.kept)} fields."
    )
    parts = listed.partition_by("cluster", include_key=False, as_dict=True)
    named = [{"cluster": key[0], "products": part.to_dicts()} for key, part in parts.items()]
    return {"clusters": named, "fields": clustering.kept, "dropped": clustering.dropped}
