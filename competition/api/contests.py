"""The commands of the two built-in contests. Each imports only its own contest's code."""

import logging
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from competition.api.inputs import Data, inputs_of, output_path
from competition.contests import report_method
from competition.contests.study import Findings, Plan
from competition.core.parallel import Workers
from models.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from competition.contests.bikes.appraise.appraisal import Appraisal
    from competition.contests.bikes.scraper.collecting import Tally
    from competition.contests.bikes.scraper.labelling import Labelled
    from competition.contests.matrices import FeatureMatrices
    from competition.contests.xbox.recommend import Recommendation
    from models.search.report.clustering import Clustering

log = logging.getLogger("podium")


def study(
    data: Data,
    *,
    models: Sequence[str],
    folds: int,
    sample: int | None,
    figures: bool,
    out: Path | None,
    seed: int,
    jobs: int,
    scheduler: str | None,
    force: bool,
) -> Findings:
    """Run the experiments of the contest's published report."""
    inputs = inputs_of(data)
    dataset = inputs.dataset
    inputs.remember()
    plan = Plan(
        out=output_path(out, dataset, "study"),
        store=inputs.stored_runs,
        workers=Workers(jobs, scheduler),
        models=tuple(models),
        folds=folds,
        seed=seed,
        sample=sample,
        figures=figures,
        force=force or not out,  # the default folder is podium's own
    )
    findings: Findings = report_method(dataset.contest, "study")(dataset, plan)
    return findings


def feature_matrices(data: Data, *, out: Path | None, force: bool) -> "list[FeatureMatrices]":
    """Build the report's features, and save them if `out` names a folder."""
    from competition.contests.matrices import build, save

    dataset = inputs_of(data).dataset
    built = build(dataset)
    if out:
        log.info("Wrote %d files in %s", len(save(built, out, dataset, force)), out)
    return built


def clusters(data: Data, *, catalog: Path | None, seed: int) -> "tuple[Clustering, pl.DataFrame]":
    """The clusters of the catalog's products, and a row for each product."""
    from competition.core.contest import CatalogFormat
    from competition.readers.archives import Source
    from competition.readers.catalog_xml import read_catalog
    from models.search.report.clustering import cluster_products, list_clusters

    inputs = inputs_of(data)
    if catalog and "data" in inputs.given:
        raise InputError("Give --data or --catalog, not both.")
    products = (
        read_catalog(Source.at(catalog), inputs.contest.catalog or CatalogFormat())
        if catalog
        else inputs.dataset.catalog
    )
    if products is None:
        raise InputError(
            "The data has no product catalog, so there is nothing to cluster. "
            "Give the product XML with --catalog."
        )
    found = cluster_products(products, seed)
    return found, list_clusters(products, found)


def recommend(
    data: Data, query: str, at: str | datetime | None = None, category: str | None = None
) -> "list[Recommendation]":
    """The best products for a search, each with its probability and reasons.

    Args:
        data: A ranking contest's data, name or path.
        query: What was typed in the search box.
        at: When. By default the end of the log.
        category: The search's category. By default that of the most similar query.

    Example:
        >>> import pandas as pd
        >>> from competition import from_frames
        >>> log = pd.DataFrame({"query": ["halo", "forza"] * 20, "sku": ["1001", "2002"] * 20})
        >>> recommend(from_frames(log, target="sku", metric="map@5"), "forza")[0].item
        '2002'
    """
    from competition.contests.xbox.recommend import recommend

    return recommend(inputs_of(data).dataset, query, at, category)


def appraise(
    data: Data, given: Mapping[str, str | None], facts: Sequence[str], *, seed: int
) -> "Appraisal":
    """A draft ad's probability of the outcome. `facts` are COLUMN=VALUE."""
    from competition.contests.bikes.appraise.appraisal import appraise
    from competition.contests.bikes.appraise.draft import read_draft

    dataset = inputs_of(data).dataset
    return appraise(dataset, read_draft(dataset, given, list(facts)), seed)


def collect(
    data: Data,
    url: str,
    folder: Path,
    *,
    delay: float,
    daily_cap: int,
    timeout: float,
    seen: date | None,
) -> "Tally":
    """Poll a listing site, or read a folder of its saved pages, into `folder`."""
    from competition.contests.bikes.scraper.collecting import collect_saved, collect_site
    from competition.contests.bikes.scraper.labelling import ad_columns
    from competition.contests.bikes.scraper.site import CrawlPolicy, origin_of

    ad_columns(inputs_of(data).described)
    if origin_of(url):
        if seen:
            raise InputError("--seen is for saved pages. A site is always seen today.")
        return collect_site(url, folder, CrawlPolicy(delay, daily_cap, timeout))
    if url and Path(url).is_dir():
        return collect_saved(Path(url), folder, seen)
    raise InputError(
        f"{url!r} is neither an address that starts with http:// or https:// and holds no "
        "password, nor a folder of saved pages."
    )


def label(
    data: Data,
    folder: Path,
    out: Path,
    *,
    days: int,
    max_age: int,
    min_price: float | None,
    force: bool,
) -> "Labelled":
    """Write the ads that `collect` put in `folder` as a training file."""
    from competition.contests.bikes.scraper.labelling import label

    made = label(inputs_of(data).described, folder, out, days, max_age, min_price, force)
    if not made.labelled:
        counts = "".join(f"\n  {reason}: {n:,}" for reason, n in made.reasons.items() if n)
        raise InputError(
            f"No ad has a label, so {out} was not written. An ad needs polls up to {days} days "
            f"after its posting. Ads left out: {made.ads:,}.{counts}"
        )
    return made
