"""From ads and their sightings to a training file."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from competition.contests.bikes import BIKES
from competition.contests.bikes.scraper.sightings import COLUMNS, histories, read_sightings
from competition.contests.bikes.scraper.state import ADS, SIGHTINGS, STATE, read_state
from competition.core.contest import Contest
from competition.core.outputs import check_output, write_output
from competition.data.sources import contest_columns
from competition.readers.archives import Source
from competition.readers.canonical import plain_cells
from competition.readers.cells import shown, with_value
from competition.readers.formulas import guarded, unguarded
from competition.readers.parts import data_folder
from competition.readers.table import Column, read_table, read_text, sibling_table
from models.errors import InputError

DAYS, MAX_AGE = 28, 7
PRICE = "price"
Reason = tuple[str, str, pl.Expr]  # to leave an ad out: its key, its words and its rule

log = logging.getLogger("podium")


@dataclass(frozen=True)
class Labelled:
    ads: int
    labelled: int
    positive: int
    left_out: dict[str, int]  # each ad under the first reason that applies
    reasons: dict[str, int]  # the same, with each reason in words
    unmatched_ids: int  # ids that have sightings and no ad


def ad_columns(contest: Contest) -> tuple[str, str]:
    """The names of the id and of the time of posting."""
    roles = contest.roles
    if contest.task != BIKES.task or not roles.id or not roles.time:
        raise InputError(
            f"{contest.name} is not a contest of ads, which is binary and has an id and a time "
            "of posting. Try bikes."
        )
    return roles.id, roles.time


def label(
    contest: Contest,
    data: Path,
    out: Path,
    days: int = DAYS,
    max_age: int = MAX_AGE,
    min_price: float | None = None,
    force: bool = False,
) -> Labelled:
    """Nothing is written if no ad has a label."""
    (key, time), encoding = ad_columns(contest), contest.encoding
    folder, source = data_folder(data, ADS)
    read_state(folder.path)
    if (polls := folder.find(SIGHTINGS)) is None:
        raise InputError(f"{folder.label} has no {SIGHTINGS}, with the columns id and seen.")
    inputs = source.path, polls.path, folder.path / STATE
    check_output(out, "training file", inputs, force)
    columns = contest_columns(replace(contest, optional=contest.optional - {time}), target=False)
    # A number that no label depends on is no reason to stop.
    needed = None if min_price is None else PRICE
    columns = [replace(c, words=c.kind == "number" and c.name != needed) for c in columns]
    columns = [replace(c, numeric=False) for c in columns]  # the deadline needs a date
    sibling = sibling_table(polls, COLUMNS, encoding)
    ads = read_table(source, columns, encoding=encoding, empty=True, sibling=sibling)
    if min_price is not None and (PRICE not in ads.columns or PRICE not in contest.roles.numbers):
        raise InputError(f"--min-price needs a column of numbers named {PRICE} in {source.label}.")
    sightings = read_sightings(polls, encoding, sibling_table(source, columns, encoding))
    history = histories(sightings)
    info = ads.select(
        id=key,
        posted=pl.col(time).dt.date(),
        price=pl.lit(None) if min_price is None else PRICE,
        last_poll=pl.lit(sightings["seen"].dt.date().max(), pl.Date),
    ).join(history, on="id", how="left", maintain_order="left")
    outcome, reasons = _rules(days, max_age, min_price)
    labels = info.select(
        outcome=outcome,
        reason=pl.coalesce(pl.when(rule).then(pl.lit(name)) for name, _, rule in reasons),
    )

    cells = plain_cells(source, columns, ads, encoding)
    prose = set(cells.columns) - {c.name for c in columns if c.kind in ("id", "number", "time")}
    table = cells.with_columns(
        *(guarded(unguarded(cells[name])) for name in prose),
        labels["outcome"].alias(contest.roles.target),
    ).filter(labels["reason"].is_null())
    if len(table):
        write_output(out, table.write_csv(), "training file", inputs, force)
        _note_words(source, columns, ads, encoding)
    left_out = {name: int((labels["reason"] == name).sum()) for name, _, _ in reasons}
    return Labelled(
        ads=len(ads),
        labelled=len(table),
        positive=int(table[contest.roles.target].sum()),
        left_out=left_out,
        reasons={words: left_out[name] for name, words, _ in reasons},
        unmatched_ids=len(history.join(info, on="id", how="anti")),
    )


def _note_words(source: Source, columns: list[Column], ads: pl.DataFrame, encoding: str) -> None:
    text = read_text(source, columns, encoding, extra=False)
    for name in (column.name for column in columns if column.words and column.name in ads):
        cells = with_value(text[name].str.strip_chars())
        if len(words := cells.filter((cells != "") & ads[name].is_null())):
            log.warning(
                "Ads whose %s is not a number, such as %s, and is left empty: %d.",
                name,
                shown(words[0]),
                len(words),
            )


def _rules(days: int, max_age: int, min_price: float | None) -> tuple[pl.Expr, list[Reason]]:
    """The label, and the reasons to leave an ad out in the order in which they are tried."""
    posted, first, ending = pl.col("posted"), pl.col("first"), pl.col("ending")
    deadline = posted + pl.duration(days=days)
    outcome = (
        pl.when(ending == "expired")
        .then(0)
        .when(pl.col("ended") <= deadline)
        .then(1)
        .when(pl.col("last") >= deadline)
        .then(0)
    )
    # A day's grace, as either time may be local.
    early, late = posted - pl.duration(days=1), posted + pl.duration(days=max_age)
    reasons = [
        ("no_posting_time", "no time of posting", posted.is_null()),
        ("never_seen", "never seen by a poll", first.is_null()),
        ("seen_early", "seen more than a day before posting", first < early),
        ("seen_late", f"first seen more than {max_age} days after posting", first > late),
        ("too_recent", "deadline after the last poll", deadline > pl.col("last_poll")),
        ("flagged", "flagged for removal", ending == "flagged"),
        ("between_polls", "deadline between two polls", outcome.is_null() & ending.is_not_null()),
        ("unknown", "no status on or after the deadline", outcome.is_null()),
    ]
    if min_price is not None:
        cheap = (pl.col("price") < min_price).fill_null(True)
        reasons.append(("below_price", "below the minimum price, or no price", cheap))
    return outcome, reasons
