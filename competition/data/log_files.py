"""A log of users and items, its side tables and the users to predict, as a Dataset."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.links import Link
from competition.core.log_dataset import KNOWN, LogDataset
from competition.data.horizons import parse_horizon, round_horizon
from competition.data.side_files import SideFiles
from competition.data.side_tables import declared_kinds, side_source
from competition.data.sources import Sources, read_sample
from competition.data.time_columns import MIN_UNIX_TIME, as_dates
from competition.readers.columns import Column, Kind
from competition.readers.header import name_key
from competition.readers.table import TableSource, read_header, read_table
from competition.tasks import TASKS
from competition.tasks.recommendation import HEAD, item_format
from features.codes import positions
from features.interactions.log import PART, TEST_PART, Log, as_seconds, usual_horizon
from features.roles import ROW, Roles
from models.errors import InputError

log = logging.getLogger("podium")
MIN_UNIX_SHARE = 0.9  # of a column's numbers; a 0 or a -1 may stand for an unknown time


def assemble_log(contest: Contest, sources: Sources, features: object = None) -> Dataset:
    """`features` are the user's own, which a log does not take."""
    features = contest.features if features is None else features
    given = {"extra": contest.extra is not None, "weight": contest.weight}
    given["features"] = features not in ("", "none", (), [], ["none"])
    for key in filter(given.get, given):
        raise InputError(f"A {contest.task} contest takes no --{key}. Remove or --forget it.")
    frame = _complete(contest, read_log(contest, sources.train))
    sample = read_sample(contest, sources.sample) if sources.sample else None
    listed = listed_users(contest, sources.test, sample)
    if sample is not None:
        _check_spelling(contest, frame["item"].unique().cast(pl.String), sample)
    tables = _side_tables(contest, sources)
    users, items = ([table.to_series().cast(pl.String) for table in side] for side in tables)
    users += [] if listed is None else [listed]
    horizon = _horizon(contest, frame)
    whole = Log.of(frame, horizon, *(pl.concat(ids) if ids else None for ids in (users, items)))
    dated = "time" in frame and frame["time"].dtype.is_temporal()
    del frame
    if horizon and whole.horizon < horizon and contest.split == "time":
        log.info(
            "The log is too short for three windows as long as the horizon. They are %.0f%% of "
            "it, so the score may differ from the host's.",
            100 * whole.horizon / horizon,
        )
    whole = _with_attributes(whole, *tables)
    rows = whole.rows()
    train, test = _rows(contest, whole, rows, dated), None
    if listed is not None:
        known = np.bincount(whole.user, minlength=len(whole.users))[positions(listed, whole.users)]
        part = pl.lit(TEST_PART, pl.Int8).alias(PART)
        asked = pl.DataFrame({"user": listed, "known": known}).with_columns(part)
        test = _rows(contest, whole, asked, dated).with_columns(pl.col(ROW) + len(train))
    roles = Roles(contest.roles.target, contest.roles.id, contest.roles.time, contest.roles.id)
    return LogDataset(
        replace(contest, roles=roles),
        train,
        rows["items"].alias(roles.target),
        test,
        sample=sample,
        files=tuple(dict.fromkeys(filter(None, (contest.path, *sources.paths())))),
        origins={link.name: link.name for link in contest.tables},
        log=whole,
    )


def log_columns(contest: Contest) -> dict[str, str]:
    """The contest's names for the columns of a Log."""
    roles = contest.roles
    names = {"user": roles.id, "item": roles.target, "time": roles.time, "value": contest.value}
    return {role: name for role, name in names.items() if name}


def read_log(contest: Contest, source: TableSource) -> pl.DataFrame:
    """Every row of the file, under a Log's names. Unix times become dates, and strays null."""
    files = SideFiles((source,), (), contest.encoding)
    names = {role: files.spelling(name) for role, name in log_columns(contest).items()}
    if len(set(names.values())) < len(names):
        raise InputError(
            f"Give {', '.join(names)} a column each. They have {', '.join(names.values())}."
        )
    kinds: dict[str, Kind] = {"user": "id", "item": "id", "time": "time", "value": "number"}
    frame = files.read({names[role]: kinds[role] for role in names}, list(names.values()))
    frame = pl.DataFrame({role: frame[name] for role, name in names.items()})
    if "time" not in frame or not frame["time"].count():
        return frame
    times = _without_strays(frame["time"])
    if (
        times.dtype.is_numeric()
        and (times >= MIN_UNIX_TIME).sum() >= MIN_UNIX_SHARE * times.count()
    ):
        times = as_dates(times)
    return frame.with_columns(times)


def _without_strays(times: pl.Series) -> pl.Series:
    """A few times long after all others, as in 2099, would leave the last windows empty."""
    seconds = as_seconds(times)
    recent, late = (seconds.quantile(share, "lower") or 0.0 for share in (0.8, 0.99))
    last = seconds.filter(seconds >= late).unique().sort()
    strays = last.filter(last.diff() > late - recent)
    if late == recent or strays.is_empty():
        return times
    return pl.select(pl.when(seconds < strays[0]).then(times)).to_series()


def _complete(contest: Contest, frame: pl.DataFrame) -> pl.DataFrame:
    """The rows that have a user, an item and any time."""
    kept = frame.drop_nulls([name for name in frame.columns if name != "value"])
    if kept.is_empty():
        raise InputError(f"{contest.train} has no row with a user, an item and any time.")
    if missing := len(frame) - len(kept):
        log.info(
            "Left out %s rows of the log that lack a user, an item or a likely time.",
            f"{missing:,}",
        )
    items = kept["item"].unique().cast(pl.String)
    if spaced := items.filter(items.str.contains(r"\s")).min():
        raise InputError(
            f"{contest.train}: the item {spaced!r} holds white space, which in a submission "
            "separates items. Give ids without any, or name another column with --target."
        )
    return kept


def sample_lists(cells: pl.Series) -> pl.Series:
    """The items in each of a sample's first rows."""
    return item_format(cells).split(cells.head(HEAD))


def _check_spelling(contest: Contest, items: pl.Series, sample: pl.DataFrame) -> None:
    """A log that was once read as numbers has lost the leading zeros of its ids."""
    column = TASKS[contest.task].submissions.format(contest, (), sample).columns[0]
    shown = {item for row in sample_lists(sample[column]).to_list() for item in row}
    known = set(items)
    for item in () if shown & known else sorted(shown):
        if (own := item.lstrip("0")) in known:
            raise InputError(
                f"{contest.sample} has the item {item!r}, which {contest.train} spells {own!r}, so "
                "the host would know none of the items. Use the log as it was downloaded, or save "
                "it with its ids as text."
            )


def listed_users(
    contest: Contest, test: TableSource | None, sample: pl.DataFrame | None
) -> pl.Series | None:
    """The users to predict: the test file's, or else the sample's."""
    if test:
        header = read_header(test, encoding=contest.encoding)
        own = (name for name in header if name_key(name) == name_key(str(contest.roles.id)))
        column = Column(next(own, header[0]), "id")
        return (
            read_table(test, [column], encoding=contest.encoding)
            .to_series()
            .unique(maintain_order=True)
        )
    if sample is None or sample.is_empty():
        return None
    key = TASKS[contest.task].submissions.format(contest, (), sample).id
    users = sample[str(key)].str.strip_chars()
    if len(repeated := users.filter(users.is_duplicated())):
        raise InputError(
            f"{contest.sample} has several rows for the user {repeated[0]!r}. podium writes one "
            "row for each user, with a list of items, so give it a sample of that form."
        )
    return users


def _horizon(contest: Contest, frame: pl.DataFrame) -> float | None:
    if "time" not in frame:
        if contest.log_horizon:
            raise InputError(
                f"{contest.train} has no time, so it takes no --horizon. Remove or --forget it."
            )
        return None
    dated, text = frame["time"].dtype.is_temporal(), contest.log_horizon
    if not text:
        text = round_horizon(usual_horizon(as_seconds(frame["time"]).to_numpy()), dated)
        if contest.split == "time":
            log.info(
                "Assuming that the host asks for the next %s: --horizon sets that. If the host "
                "held out interactions at random, give --split random.",
                text,
            )
    return parse_horizon(text, dated)


def _rows(contest: Contest, whole: Log, rows: pl.DataFrame, dated: bool) -> pl.DataFrame:
    """The user, any cut-off, and how many of the user's interactions are known then."""
    columns = [rows["user"].alias(str(contest.roles.id)), rows["known"].alias(KNOWN), rows[PART]]
    if name := contest.roles.time:
        ends = dict(zip(whole.parts(forward=True), whole.cutoffs, strict=True))
        cutoff = rows[PART].replace_strict(ends, default=whole.now, return_dtype=pl.Float64)
        if dated:
            cutoff = (cutoff * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        columns.insert(1, cutoff.alias(name))
    return pl.DataFrame(columns).with_columns(pl.int_range(pl.len()).alias(ROW))


def _side_tables(contest: Contest, sources: Sources) -> tuple[list[pl.DataFrame], ...]:
    """Those of the users, and those of the items."""
    sides: dict[object, list[pl.DataFrame]] = {(contest.roles.id,): [], (contest.roles.target,): []}
    for link in contest.tables:
        if link.on not in sides or link.parent or link.time:
            raise InputError(
                f"[tables.{link.name}]: a log's side table has one key, which is on "
                f"{contest.roles.id!r} or on {contest.roles.target!r}, and no parent or time."
            )
        files = SideFiles(
            tuple(side_source(n, sources.tables) for n in link.file), (), contest.encoding
        )
        sides[link.on].append(_side_table(link, files))
    return tuple(sides.values())


def _side_table(link: Link, files: SideFiles) -> pl.DataFrame:
    """The key, and then its attributes. A date may lie after a cut-off, so none is read."""
    key, ignored = files.spelling(link.key[0]), set(map(files.spelling, link.ignore))
    if is_triplets(files, key):
        _, token, weight = files.cells
        table = files.read({key: "id", token: "category", weight: "number"}, [key, token, weight])
        if table[token].n_unique() == 1:
            return table.select(key, weight).drop_nulls(key)
        return table.select(key, pl.struct(token=token, weight=weight).alias(token)).drop_nulls(key)
    kinds: dict[str, Kind] = {n: kind for n, kind in files.kinds.items() if n not in ignored}
    kinds |= declared_kinds(link, files)
    kinds = {name: kind for name, kind in kinds.items() if kind != "time" and name != key}
    return files.read({**kinds, key: "id"}, [key]).select(key, pl.exclude(key)).drop_nulls(key)


def is_triplets(files: SideFiles, key: str) -> bool:
    """Whether a table lists a sparse matrix's cells by row, column and value.

    Its second column then holds whole numbers. That may be so in a plain table of three columns
    too, but there a key has one row, and the other two columns vary.
    """
    if len(files.cells) != 3 or key != next(iter(files.cells)):
        return False
    rows, columns, values = (c.cast(pl.Float64, strict=False) for c in files.cells.values())
    if columns.has_nulls() or values.has_nulls() or (columns % 1 != 0).any():
        return False
    repeats = files.cells[key].n_unique() < len(rows)
    return repeats or 1 in (columns.n_unique(), values.n_unique())


def _with_attributes(whole: Log, users: list[pl.DataFrame], items: list[pl.DataFrame]) -> Log:
    from features.interactions.attributes import Attributes

    return replace(
        whole,
        user_attributes=Attributes.of(whole.users, users) if users else None,
        item_attributes=Attributes.of(whole.items, items) if items else None,
    )
