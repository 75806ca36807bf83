"""The four tables of a practice contest that is made from a log of users and items."""

from dataclasses import replace

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.log_dataset import LogDataset
from competition.data.answers import usage_column
from competition.data.horizons import parse_horizon
from competition.data.log_files import log_columns, read_log
from competition.data.side_files import SideFiles
from competition.data.sources import Sources
from competition.data.submission import submission_format, submission_frame
from competition.hosts.practice.tables import without_formulas
from competition.readers.canonical import plain_cells
from competition.readers.columns import Column
from competition.tasks import TASKS
from features.arrays import Array
from features.interactions.log import as_seconds
from features.splitters import stratified_sample
from models.errors import InputError


def log_tables(
    contest: Contest,
    data: LogDataset,
    sources: Sources,
    split: str | None,
    shares: tuple[float, float],
    seed: int,
) -> tuple[Contest, list[pl.DataFrame], Array]:
    """The new contest; its log, users, sample and answers; and which answers are public.

    All users are listed, since who is active would tell something about the answers.
    """
    frame, random = read_log(contest, sources.train), np.random.default_rng(seed)
    contest = replace(contest, split=data.splitter(split).name, test=Contest.test)
    if contest.split == "time":
        contest, held_out = _latest(contest, frame["time"], shares[0])
    else:
        held_out = stratified_sample(np.zeros(len(frame)), shares[0], random)
    pairs = frame.select(pl.col("user", "item").cast(pl.String))
    users = pairs["user"].drop_nulls().unique().sort()
    lists = pairs.filter(held_out).drop_nulls().unique().sort("user", "item")
    lists = lists.group_by("user", maintain_order=True).agg("item")
    if len(lists) < 2 or held_out.all():
        raise InputError(
            f"With the {contest.split} split, a part of the contest would be empty. Use other "
            "shares, another --horizon or another --split."
        )
    public = stratified_sample(np.zeros(len(lists)), shares[1], random)
    task, format = TASKS[contest.task], submission_format(data)
    key, column = str(format.id), format.columns[0]
    answers = {key: lists["user"], column: lists["item"].list.join(" ")}
    answers[usage_column(answers)] = pl.Series(np.where(public, "Public", "Private"))
    earlier = pairs["item"].filter(~held_out).drop_nulls().implode()
    baseline = task.submissions.baseline(earlier, len(users), data.context())
    tables = [
        _cells(contest, sources, frame).filter(~held_out),
        users.to_frame(str(contest.roles.id)),
        submission_frame(task, format, users, baseline),
        pl.DataFrame(answers),
    ]
    keys = {*contest.keys, "split", *(["horizon"] if contest.log_horizon else [])} - {"test"}
    return replace(contest, keys=tuple(sorted(keys))), list(map(without_formulas, tables)), public


def _latest(contest: Contest, times: pl.Series, share: float) -> tuple[Contest, Array]:
    """The interactions of the last horizon. Without one, `share` sets it."""
    seconds, dated = as_seconds(times).to_numpy(), times.dtype.is_temporal()
    if not contest.log_horizon:
        length = np.nanmax(seconds) - np.nanquantile(seconds, 1 - share, method="lower")
        contest = replace(contest, log_horizon=f"{max(length, 1):.0f}{'s' if dated else ''}")
    # A row without a time may be a late one, so it is not handed out.
    return contest, ~(
        seconds <= np.nanmax(seconds) - parse_horizon(str(contest.log_horizon), dated)
    )


def _cells(contest: Contest, sources: Sources, frame: pl.DataFrame) -> pl.DataFrame:
    """The log as text, with all its columns."""
    spelling, names = (
        SideFiles((sources.train,), (), contest.encoding).spelling,
        log_columns(contest),
    )
    typed = {spelling(names[role]): frame[role] for role in ("time", "value") if role in frame}
    columns = [Column(name, "number", empty=True) for name in typed]
    return plain_cells(sources.train, columns, pl.DataFrame(typed), contest.encoding)
