"""A folder of collected ads. Each page is on disk before the next one is asked for."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from competition.contests.bikes.scraper import sheet
from competition.contests.bikes.scraper.pages import Ad
from competition.contests.bikes.scraper.sightings import COLUMNS as POLL_COLUMNS
from competition.contests.bikes.scraper.sightings import histories, read_sightings
from competition.contests.bikes.scraper.state import ADS, SIGHTINGS, read_state
from competition.core.locks import locked
from competition.readers.archives import Source
from competition.readers.formulas import guarded, unguarded
from competition.readers.table import Column, read_table, sibling_table
from models.errors import InputError

COLUMNS = (
    Column("id", "id", unique=True),
    Column("title", "text", empty=True),
    Column("body", "text", empty=True),
    Column("price", "number", required=False, empty=True, words=True),
    Column("images", "number", required=False, empty=True, words=True),
    Column("posted", "time", required=False, empty=True),
    Column("region", "category", required=False, empty=True),
    Column("url", "category", required=False, empty=True),
    Column("post_id", "category", required=False, empty=True),
)
NAMES = [column.name for column in COLUMNS]
GUARDED = ("title", "body", "region", "url")  # a stranger's text, which could be a formula


@dataclass
class Tracked:
    url: str | None = None
    posted: date | None = None
    last: date | None = None  # when it was last listed
    ended: date | None = None


class Collection:
    def __init__(self, folder: Path) -> None:
        self.folder, self.state = folder, read_state(folder)
        self.ads: dict[str, Tracked] = {}
        self.recorded: set[tuple[str, date, str]] = set()
        # With a status column, absence no longer ends an ad. These rows record the earlier ends.
        self.implied: list[dict[str, object]] = []
        ads, polls = self._find(ADS), self._find(SIGHTINGS)
        if ads:
            sibling = sibling_table(polls, POLL_COLUMNS, "utf-8")
            table = read_table(ads, COLUMNS, empty=True, sibling=sibling)
            table = table.with_columns(unguarded(table[name]) for name in GUARDED if name in table)
            for row in table.iter_rows(named=True):
                posted = row["posted"].date() if row.get("posted") else None
                self.ads[row["id"]] = Tracked(row.get("url"), posted)
        if polls:
            rows = read_sightings(polls, sibling=sibling_table(ads, COLUMNS, "utf-8"))
            history = histories(rows).sort("ended", "id")
            if "status" not in rows.columns:
                rows = rows.with_columns(status=pl.lit("listed"))
                ends = history.drop_nulls("ended").select("id", seen="ended", status="ending")
                self.implied = ends.to_dicts()
            self.recorded = set(rows.select("id", pl.col("seen").dt.date(), "status").iter_rows())
            for name, last, ended in history.select("id", "last", "ended").iter_rows():
                if ad := self.ads.get(name):
                    ad.last, ad.ended = last, ended

    def add(self, name: str, url: str, ad: Ad, day: date) -> str | None:
        """Store a new ad as listed on that day. If that fails, return the reason."""
        row = {**asdict(ad), "id": name, "url": url}
        for key in GUARDED:
            row[key] = guarded(pl.Series([row[key]])).item()
        with TemporaryDirectory() as scratch:  # one odd ad must not make ads.csv unreadable
            sheet.append(trial := Path(scratch, ADS), NAMES, [row])
            try:
                read_table(trial, COLUMNS)
            except InputError as error:
                return f"it cannot be stored ({str(error).partition(': ')[2]})"
        # In this order, a kill in between leaves an ad that the next pass takes for new.
        self.record(name, "listed", day)
        sheet.append(self.folder / ADS, NAMES, [row])
        self.ads[name] = Tracked(url)
        return None

    def record(self, name: str, status: str, day: date) -> None:
        if (name, day, status) not in self.recorded:
            row = {"id": name, "seen": day, "status": status}
            sheet.append(self.folder / SIGHTINGS, list(row), [*self.implied, row], filler="listed")
            self.implied = []
            self.recorded.add((name, day, status))
        if self.state.missing.get(name, date.max) <= day:
            del self.state.missing[name]

    def _find(self, name: str) -> Source | None:
        source = Source.at(self.folder).find(name)
        if source and source.path != self.folder / name:
            raise InputError(f"Rows cannot be added to {source.label}. Save it as plain {name}.")
        return source


@contextmanager
def open_collection(folder: Path) -> Iterator[Collection]:
    """One pass at a time has the folder."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give --data the folder for {ADS}.")
    folder.mkdir(parents=True, exist_ok=True)
    busy = f"Another pass is collecting into {folder}. Let it finish."
    with locked(folder / ".collect.lock", timeout=0, busy=busy):
        try:
            collection = Collection(folder)
        except InputError as error:  # rows are added in UTF-8, so there is no --encoding
            raise InputError(re.sub(r", or name its encoding .*", ".", str(error))) from error
        yield collection
