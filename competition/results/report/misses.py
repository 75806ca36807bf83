"""The rows that a run got most wrong."""

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from competition.core.metrics import find_metric
from competition.results.comparison import row_merits
from competition.runs.run import Run
from models.predictions import Candidates

SHOWN = 12


def worst_misses(data: Dataset, run: Run) -> pl.DataFrame:
    assert run.rows is not None and run.oof is not None
    roles, labels, rows = data.contest.roles, run.rows["label"], data.train[run.rows["row"]]
    merits = row_merits(find_metric(run.info.metric), labels, run.oof)
    if isinstance(run.oof, Candidates):
        said = run.oof.top(1).list.first()
        found = {"query": rows[str(roles.query)], "clicked": labels, "first guess": said}
        found["sure"] = pl.Series(run.oof.scores[:, 0])
        missed = pl.DataFrame(found).filter(merits == 0)
        worst = missed.group_by("query", "clicked", maintain_order=True).agg(
            pl.col("first guess").mode().min(), pl.col("sure").max(), rows=pl.len()
        )
        worst = worst.sort("rows", "sure", descending=True, maintain_order=True)[:SHOWN].drop(
            "sure"
        )
        return worst.with_columns(
            _product(data, worst[name]) for name in ("clicked", "first guess")
        )
    at = np.argsort(merits, kind="stable")[:SHOWN]
    at = at[merits[at] <= 0.5]
    columns = [roles.id, *roles.text[:1], *roles.numbers[:2], *roles.categories[:1]]
    predicted = pl.Series(f"predicted {roles.target}", run.oof.values[at]).round(4)
    shown = rows[at].select(name for name in dict.fromkeys(columns) if name)
    return shown.with_columns(labels[at].alias(roles.target), predicted)


def _product(data: Dataset, items: pl.Series) -> pl.Series:
    """Each item's name and id, or the id alone where the catalog has no name."""
    names = dict(data.catalog.products.select("item", "name").rows()) if data.catalog else {}
    return pl.Series(items.name, [f"{names[i]} ({i})" if names.get(i) else i for i in items])
