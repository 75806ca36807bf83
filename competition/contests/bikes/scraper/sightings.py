"""What the polls say of each ad."""

import polars as pl

from competition.readers.archives import Source
from competition.readers.cells import shown
from competition.readers.columns import SiblingTable
from competition.readers.header import nearest
from competition.readers.table import LINE, Column, read_table
from models.errors import InputError

STATUSES = ("listed", "deleted", "expired", "flagged", "gone")
COLUMNS = (
    Column("id", "id"),
    Column("seen", "time"),
    Column("status", "category", required=False, empty=True),
)


def read_sightings(
    source: Source, encoding: str = "utf-8", sibling: SiblingTable | None = None
) -> pl.DataFrame:
    """`id`, `seen` and, if the file has it, `status`, in which an empty cell is a sighting."""
    rows = read_table(
        source, COLUMNS, encoding=encoding, lines=True, extra=True, empty=True, sibling=sibling
    )
    if "status" in rows.columns:
        rows = rows.with_columns(pl.col("status").str.to_lowercase().fill_null("listed"))
        if len(bad := rows.filter(~pl.col("status").is_in(STATUSES))):
            status = bad["status"][0]
            hint = f" Did you mean {near!r}?" if (near := nearest(status, STATUSES)) else ""
            raise InputError(
                f"{source.label}, line {bad[LINE][0]}: Unknown status {shown(status)}.{hint} "
                f"Known: {', '.join(STATUSES)}. Where a poll could not tell, leave the row out."
            )
        return rows.select("id", "seen", "status")
    # To ignore such a column would count every removal notice as a sighting.
    for cells in rows.drop("id", "seen", LINE):
        values = set(cells.str.strip_chars().str.to_lowercase().drop_nulls()) - {"", "listed"}
        if values and values <= set(STATUSES):
            raise InputError(
                f"{source.label}: the column {shown(cells.name)} holds statuses. Name it status."
            )
    return rows.select("id", "seen")


def histories(sightings: pl.DataFrame) -> pl.DataFrame:
    """For each id, the days `first` seen, `last` listed and `ended`, and the `ending` status.

    The last two are null while nothing has ended the ad. One that reappears had not ended.
    """
    seen, status = pl.col("seen"), pl.col("status")
    if "status" not in sightings.columns:
        days = sightings.select("id", seen.dt.date())
        polls = days.select(last=seen.unique().sort()).with_columns(ended=pl.col("last").shift(-1))
        spans = days.group_by("id").agg(first=seen.min(), last=seen.max())
        return spans.join(polls, on="last").with_columns(
            ending=pl.when(pl.col("ended").is_not_null()).then(pl.lit("gone"))
        )
    listed = status == "listed"
    rows = sightings.with_columns(last=pl.when(listed).then(seen).max().over("id"))
    ends = ~listed & (seen >= pl.col("last")).fill_null(True)
    # The first notice counts. It says more than a bare 404, whenever that came.
    noticed = seen.filter(ends & (status != "gone")).min()
    ending = pl.coalesce(
        pl.when((ends & (status == name) & (seen <= noticed).fill_null(True)).any()).then(
            pl.lit(name)
        )
        for name in ("flagged", "expired", "deleted", "gone")
    )
    return rows.group_by("id").agg(
        first=seen.min().dt.date(),
        last=pl.col("last").first().dt.date(),
        ended=seen.filter(ends).min().dt.date(),
        ending=ending,
    )
