"""Extra rows, such as original data or pseudo-labels: adding them to a Dataset, and to a fit."""

import hashlib
import logging
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import polars as pl

from competition.core.copies import MIN_COPIED_SHARE, find_copies
from competition.core.dataset import Dataset, ExtraUse, Pooled
from competition.core.extra_splitting import ExtraSplitting
from competition.data.extra_file import ExtraTable, read_extra
from competition.data.side_tables import with_side_columns
from competition.data.time_columns import with_columns
from competition.data.user_features import in_fold
from competition.readers.archives import Source
from competition.readers.frames import NamedFrame
from competition.readers.parts import parquet_parts
from features.arrays import Array
from features.codes import positions
from features.roles import ROW
from models.errors import InputError

log = logging.getLogger("podium")
MIN_PSEUDO_SHARE = 0.05  # of the test rows; original data may hold a few of them too


def with_extra(data: Dataset) -> Dataset:
    """The data with the extra rows that its contest names, if any."""
    if (given := data.contest.extra) is None:
        return data
    if isinstance(given, str | Path):
        file = Path(given)
        if not is_table(file):
            raise InputError(f"{file} is not a file. Correct --extra, or give --extra none.")
        table = read_extra(data, Source.at(file))
        data = replace(data, files=(*data.files, *_files(file)))
    else:
        file, table = None, read_extra(data, NamedFrame(given, "extra"))
    count, own, label = len(data.train), len(data.every_row), str(file or "extra")
    copies = find_copies(data.every_row, table.rows, _same_id(data, table))
    if (relabelled := _relabelled(data, table, copies)).any():
        log.warning(
            "%s repeats training rows (%s), some with other labels. They are left out, since "
            "labels that a model gave them would leak the validation labels.",
            *(label, f"{relabelled.sum():,}"),
        )
        if relabelled.all():
            return data
        table, copies = table.filter(~relabelled), np.delete(copies, own + relabelled.nonzero()[0])
    pseudo = np.isin(copies[own:], copies[count:own]) | table.predicted
    share = _pseudo_share(copies[:own], copies[own:], count, table.predicted)
    rows = _as_training_rows(data, table)
    if not set(data.origins) <= set(table.rows.columns):
        rows = with_side_columns(data, rows, _linking_ids(data, table, copies), pseudo)
    copies = np.delete(copies, np.s_[count:own])
    added = ExtraSplitting(data.splitting, rows, label, copies, pseudo)
    _explain(data, added, table, remade=share > 0)
    both = replace(
        data,
        train=pl.concat([data.train, rows]),
        labels=pl.concat([data.labels, table.labels.alias(data.labels.name)]),
        test=None if data.test is None else data.test.with_columns(pl.col(ROW) + len(rows)),
    )
    if data.weights is not None and table.weights is not None:
        both = replace(both, weights=np.append(data.weights, table.weights))
    pooled = Pooled(
        **{declared.name: getattr(both, declared.name) for declared in fields(both)},
        added=added,
        file=file,
        pseudo_share=share,
        drawn=table.drawn,
        digest=file_digest(file) if file else both.content,
    )
    return replace(data, extra=pooled)


def is_table(path: Path) -> bool:
    """A file, or a Parquet folder."""
    return path.is_file() or (path.is_dir() and bool(parquet_parts(Source.at(path))))


def _files(table: Path) -> list[Path]:
    parts = parquet_parts(Source.at(table)) if table.is_dir() else []
    return [part.file.path for part in parts] or [table]


def file_digest(file: Path) -> str:
    if file.is_dir():  # the folders' names are values too
        parts = [(part.relative_to(file).as_posix(), file_digest(part)) for part in _files(file)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _as_training_rows(data: Dataset, table: ExtraTable) -> pl.DataFrame:
    """With every column: empty where the table lacks it, and an id that no other row has."""
    roles, count = data.contest.roles, len(table.rows)
    numbers = pl.int_range(count, eager=True)
    columns = table.rows.to_dict() | {ROW: numbers + len(data.train)}
    if roles.id:
        whole = data.every_row[roles.id].cast(pl.Int64, strict=False)
        if whole.has_nulls():  # a user's code may take it apart, so it keeps the contest's form
            like = data.train[roles.id].gather(numbers % len(data.train))
            columns[roles.id] = like + "0" + numbers.cast(pl.String)
        else:
            columns[roles.id] = (numbers + int(whole.to_numpy().max()) + 1).cast(pl.String)
        if table.ids is not None and roles.id in roles.categories:  # then it is a feature
            columns[roles.id] = table.ids.fill_null(columns[roles.id])
    for name, dtype in data.train.schema.items():
        if name not in columns:
            empty = "" if name in (*roles.text, roles.query) else None
            columns[name] = pl.repeat(empty, count, dtype=dtype, eager=True)
    return pl.DataFrame({name: columns[name] for name in data.train.columns})


def _relabelled(data: Dataset, table: ExtraTable, copies: Array) -> Array:
    """A mask of the copies of training rows, if any of them has another label.

    None is marked if they are few, or merely coincide, as most rows do when there are few columns.
    """
    own, tested, extra = np.split(copies, [len(data.train), len(data.every_row)])
    is_copy, is_copied = np.isin(extra, own) & ~np.isin(extra, tested), np.isin(own, extra)
    if is_copied.mean() < MIN_COPIED_SHARE or _are_repeated(own[is_copied]).mean() > 0.5:
        return np.zeros(len(extra), bool)
    known = pl.DataFrame({"copy": own, "label": data.labels}).unique()
    given = pl.DataFrame({"copy": extra, "label": table.labels}).filter(is_copy)
    return np.asarray(is_copy & (positions(given, known) < 0).any())


def _are_repeated(copies: Array) -> Array:
    return np.bincount(copies)[copies] > 1


def _pseudo_share(own: Array, extra: Array, count: int, predicted: bool) -> float:
    """Of the test rows, the share with a copy, less the share that coincides by chance.

    The first `count` rows show that chance, unless the table holds the training rows too. Then
    it shows in how often the contest's rows coincide with each other.
    """
    train, test = np.split(np.isin(own, extra), [count])
    repeated = _are_repeated(own).mean()
    chance = 0 if predicted else min(train.mean(), repeated * max(len(extra) / len(own), 1))
    share = test.sum() / max(len(test), 1) - chance
    return float(share) if share >= MIN_PSEUDO_SHARE else 0.0


def _linking_ids(data: Dataset, table: ExtraTable, copies: Array) -> pl.Series | None:
    """The ids that side tables know the extra rows by: their own, unless the contest gives one
    to another row, and else those of the test rows that they copy.
    """
    if not (name := data.contest.roles.id):
        return None
    count, (own, extra) = len(data.train), np.split(copies, [len(data.every_row)])
    if table.ids is not None and all(
        (own[at] == extra)[at >= 0].all() for at in _same_id(data, table)
    ):
        return table.ids.alias(name)
    tested = pl.DataFrame({"copy": own, name: data.every_row[name]})[count:]
    tested = tested.filter(pl.col("copy").is_unique())
    at = pl.Series(positions(pl.Series(extra), tested["copy"])).replace(-1, None)
    return tested[name].gather(at)


def _same_id(data: Dataset, table: ExtraTable) -> list[Array]:
    """For each extra row, the training row with its id and the test row with it, or -1."""
    if table.ids is None:
        return []
    found = [positions(table.ids, data.ids().cast(pl.String))]
    if data.test is not None:
        at = positions(table.ids, data.ids(test=True).cast(pl.String))
        found.append(np.where(at < 0, -1, at + len(data.train)))
    return found


def _explain(data: Dataset, added: ExtraSplitting, table: ExtraTable, remade: bool) -> None:
    said = [f"{added.label}: {len(added.rows):,} extra rows, which only train."]
    if not added.pseudo.all():
        said.append("If a model of the training rows made their labels, the scores are too good.")
    if copies := int((added.are_copies & ~added.pseudo).sum()):
        said.append(f"Copies of training rows ({copies:,}) stay out of the folds that score those.")
    if pseudo := int(added.pseudo.sum()):
        said.append(
            f"Test rows ({pseudo:,}) may be pseudo-labelled, so only the last fit uses them."
        )
    if remade:
        said.append("Each fold makes pseudo-labels of its own instead, which takes a second fit.")
    log.info("%s", " ".join(said))
    given = (*table.rows.columns, *data.origins, ROW, data.contest.roles.id)
    if lacking := [name for name in data.train.columns if name not in given]:
        shown = ", ".join(lacking if len(lacking) <= 8 else [*lacking[:8], "…"])
        log.warning("%s lacks %s, so its rows have missing values there.", added.label, shown)


def fold_data(
    data: Dataset, mask: Array | None, valid: Array | None, split: str | None, use: ExtraUse | None
) -> tuple[Dataset, Array | None]:
    """What one fit reads, and a mask of its training rows there, or None for all.

    `mask` marks the contest's training rows and `valid` lists the validation rows, if any.
    """
    pooled, training = data.extra, data.weighing(mask)
    if pooled is None or use is None:
        return in_fold(data, training, split, valid), training
    own = np.ones(len(data.train), bool) if training is None else training
    admitted = pooled.added.admitted(np.flatnonzero(own), valid, split)
    if use == "features" or not admitted.any():
        return _with_extra_means(in_fold(data, training, split, valid), pooled, admitted), training
    training = pooled.weighing(np.append(own, admitted))
    return _with_source_flag(in_fold(pooled, training, split, valid), pooled.added), training


def _with_source_flag(data: Dataset, added: ExtraSplitting) -> Dataset:
    """A column that lets a model learn how the extra rows differ. Test rows do not differ."""
    if added.pseudo.all():
        return data
    flag = np.zeros(len(data.every_row))
    flag[added.rows[ROW]] = ~added.pseudo
    return _with_numbers(data, {"is extra": flag})


def _with_extra_means(data: Dataset, pooled: Pooled, admitted: Array) -> Dataset:
    """The contest's rows, with target means from the admitted extra rows as columns.

    Copies are left out, since a row would find its own label among them.
    """
    from features.tabular.extra_means import ExtraMeans
    from models.tabular.targets import make_target

    added, own = pooled.added, data.base or data
    used = admitted & ~added.pseudo & ~added.are_copies
    if pooled.weights is not None:
        used &= pooled.weights[len(own.train) :] > 0
    if not used.any():
        return data
    labels, context = pooled.labels[len(own.train) :].filter(used), own.context()
    if not (target := make_target(labels.to_numpy(), context)).varies:
        return data
    step = ExtraMeans().fit(added.rows.filter(used), target.encoding_targets(), context)
    means = step.transform(own.every_row).T
    return _with_numbers(data, {f"extra mean {i}": column for i, column in enumerate(means)})


def _with_numbers(data: Dataset, numbers: dict[str, Array]) -> Dataset:
    columns = [pl.Series(f"({name})", values, pl.Float64) for name, values in numbers.items()]
    roles = data.contest.roles
    roles = replace(roles, numbers=(*roles.numbers, *(column.name for column in columns)))
    contest = replace(data.contest, roles=roles)
    return replace(with_columns(data, *columns), contest=contest, base=data.base or data)
