"""Contests that ask for k items for each user, given a log of users and items."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.log_dataset import KNOWN, LogDataset
from competition.core.metrics import Metric, formulas
from competition.core.parallel import cores
from competition.core.submission_format import Cells, SubmissionFormat
from competition.tasks import estimators, item_lists
from competition.tasks.base import Defaults, Target, Task
from competition.tasks.diagnostics import WORST_ROWS, Diagnostics, Distribution, commonest
from competition.tasks.estimators import Estimator, Estimators, Rows
from competition.tasks.label_lists import ListFormat
from competition.tasks.ranking import RankingSubmissions
from features.arrays import Array
from features.context import Context
from features.interactions.log import PART, SHARES
from features.roles import Roles
from models.errors import InputError
from models.predictions import Candidates

HEAD = 1_000  # rows in which the form of lists is looked for


def item_format(cells: pl.Series) -> ListFormat:
    """How the cells list items. Where only spaces part them, a comma or a bar is part of an id."""
    cells = cells.drop_nulls().head(HEAD)
    found = ListFormat.of(cells)
    is_spaced = cells.str.contains(r"[^\s,;|] +[^\s,;|]").any() and not found.brackets
    return ListFormat() if is_spaced else found


class ItemLists(Target):
    kind, empty = "text", True

    def parse(self, columns: pl.DataFrame, contest: Contest, classes: tuple[str, ...]) -> pl.Series:
        return item_format(columns.to_series()).split(columns.to_series())


class RecommendationSubmissions(RankingSubmissions):
    """A ranking's file, with lists in the sample's form."""

    def format(
        self, contest: Contest, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> SubmissionFormat:
        format = replace(super().format(contest, classes, sample), padded=True)
        lists = ListFormat() if sample is None else item_format(sample[format.columns[0]])
        return replace(format, list_format="" if lists == ListFormat() else str(lists))

    def imported_format(
        self, table: pl.DataFrame, column: str, format: SubmissionFormat
    ) -> SubmissionFormat:
        return replace(super().imported_format(table, column, format), list_format="")

    def write(self, predictions: Candidates, format: SubmissionFormat) -> list[pl.Series]:
        return [_in_form(spaced, format) for spaced in super().write(predictions, format)]

    def baseline(self, y: pl.Series, rows: int, context: Context) -> Candidates:
        return super().baseline(_items(y), rows, context)

    def read(self, columns: Sequence[Cells], format: SubmissionFormat, y: pl.Series) -> Candidates:
        if format.list_format:
            cells, lists = columns[0], ListFormat.parse(format.list_format)
            spaced = lists.split(cells.text).list.join(" ")
            given, wanted = (
                text.str.replace_all(" ", "") for text in (cells.text, _in_form(spaced, format))
            )
            cells.refuse(
                given != wanted, f"{{}} is no list like the sample's. Write it as {lists}."
            )
            columns = [replace(cells, text=spaced)]
        return super().read(columns, format, _items(y))

    def known_items(self, data: Dataset) -> pl.Series:
        assert isinstance(data, LogDataset)
        return data.log.items

    def review_against_answers(self, predictions: Candidates, y: pl.Series) -> list[str]:
        return super().review_against_answers(predictions, _items(y))


class RecommendationEstimators(Estimators):
    def target(self, y: pl.Series, context: Context) -> estimators.Labels:
        return y.to_pandas().map(list)

    def keywords(self, estimator: Estimator, context: Context) -> dict[str, object]:
        """The interactions that the fit may know, if it asks for them."""
        if "log" not in inspect.signature(estimator.fit).parameters:
            return {}
        assert context.log is not None
        return {"log": context.log.to_frame().to_pandas()}

    def adapt(self, estimator: Estimator, context: Context) -> Estimator:
        raise InputError(
            "A library's bare estimator cannot recommend. Write a class with fit(rows, y, log) "
            "and a predict(rows) that gives a list of items for each row."
        )

    def predict(
        self, estimator: Estimator, rows: Rows, y: pl.Series, context: Context
    ) -> Candidates:
        return item_lists.listed_candidates(estimators.call(estimator, "predict", rows), context.k)


class RecommendationDiagnostics(Diagnostics[Candidates]):
    row_win = "has the better list"

    def row_loss(self, y: pl.Series, predictions: Candidates, metric: Metric) -> Array:
        assert metric.k and metric.gain
        return 1 - formulas.row_gains(y, predictions, metric.k, metric.gain)

    def slice_keys(self, data: Dataset) -> dict[str, pl.Series]:
        return {}

    def slices(self, data: Dataset, scored: Array) -> dict[str, Array]:
        """A heavy user has more earlier interactions than half of the users that have any."""
        known = data.train[KNOWN].to_numpy()
        warm = known[scored & (known > 0)]
        heavy = known > (np.median(warm) if len(warm) else 0)
        return {"cold users": known == 0, "light users": (known > 0) & ~heavy, "heavy users": heavy}

    def sizes(self, data: Dataset) -> dict[str, tuple[int, str]]:
        assert isinstance(data, LogDataset)
        log, roles = data.log, data.contest.roles
        known = np.zeros(0) if data.test is None else data.test[KNOWN].to_numpy()
        cold = len(known) - np.count_nonzero(known)
        return {
            "Interactions": (len(log.user), ""),
            "Users": (int(np.count_nonzero(np.bincount(log.user))), f"in {roles.id}"),
            "Users to predict": (len(known), f"{cold:,} with no history"),
        }

    def given_rows(self, data: Dataset) -> tuple[pl.DataFrame, None]:
        """The log's times and values. `data.train` has the rows that validation makes of it."""
        assert isinstance(data, LogDataset)
        time, value = data.contest.roles.time, data.contest.value
        columns = [pl.Series(value, data.log.value, nan_to_null=True)] if value else []
        if time and data.log.time is not None:
            times = pl.Series(time, data.log.time)
            is_date = data.train[time].dtype.is_temporal()
            columns.append(pl.from_epoch(times.cast(pl.Int64)) if is_date else times)
        return pl.DataFrame(columns), None

    def distributions(self, data: Dataset) -> list[Distribution]:
        assert isinstance(data, LogDataset)
        items, counts = data.log.items.to_list(), np.bincount(data.log.item)
        shares = np.pad(counts, (0, len(items) - len(counts))) / counts.sum()
        summary = f"{np.count_nonzero(counts):,} items, by their shares of the interactions."
        return [commonest(data.contest.roles.target, summary, items, shares)]

    def tables(
        self, data: Dataset, rows: Array, oofs: Mapping[str, Candidates]
    ) -> dict[str, pl.DataFrame]:
        from models.recommend.two_stage import TwoStage

        assert isinstance(data, LogDataset)
        k, y, parts = data.contest.k, data.labels[rows], data.train[PART].to_numpy()
        taken = np.count_nonzero(np.bincount(data.log.item))
        lists = [
            {
                "model": name,
                f"recall@{k}": _recall(y, oof, k),
                "catalog coverage": round(len(np.setdiff1d(oof.codes[:, :k], -1)) / taken, 4),
            }
            for name, oof in oofs.items()
        ]
        last = parts[rows].max()
        split = "time" if last >= SHARES else "random"
        training, valid = data.trainable(parts != last, split), data.train.filter(parts == last)
        context = data.context(training, threads=cores(), split=split)
        model = TwoStage(networks=0, parts=1)
        model.fit(data.train.filter(training), data.labels.filter(training), context)
        sources = [
            {
                "source": name,
                "recall": _recall(data.labels.filter(parts == last), ranked, model.count),
            }
            for name, ranked in model.candidates_of(valid).items()
        ]
        coverage = f"Catalog coverage: the share of the {taken:,} items in some user's top {k}"
        recall = (
            f"Recall of two-stage's candidates in the last fold, at {model.count} for each user"
        )
        return {coverage: pl.DataFrame(lists), recall: pl.DataFrame(sources)}

    def worst_rows(
        self,
        data: Dataset,
        rows: Array,
        y: pl.Series,
        oof: Candidates,
        metric: Metric,
        columns: Sequence[str] = (),
    ) -> tuple[str, pl.DataFrame]:
        offered, offered_to = oof.hits(y, metric.k), "of them, recommended to"
        found = pl.Series(oof.codes[:, : metric.k][offered])
        counts = _items(y).alias("item").value_counts(name="taken by")
        hits = oof.names.gather(found).alias("item").value_counts(name=offered_to)
        table = counts.join(hits, "item", "left").fill_null(0)
        missed = pl.col("taken by") - pl.col(offered_to)
        worst = table.filter(missed > 0).sort(missed, "item", descending=[True, False])
        return "The items that were most often taken and not recommended.", worst[:WORST_ROWS]


class RecommendationDefaults(Defaults):
    portfolio = "models.recommend.portfolio:portfolio"
    baseline_model = "popular"

    def model(self, roles: Roles, classes: int = 0) -> str:
        return "two-stage"

    def bagging(self, data: Dataset) -> bool:
        return False  # a fold's model lacks a part of every user's history


RECOMMENDATION = Task(
    metrics=("map@k", "ndcg@k", "recall@k"),
    required_keys=("target", "id"),
    optional_keys=("value", "horizon", "k"),
    target=ItemLists(),
    submissions=RecommendationSubmissions(),
    estimators=RecommendationEstimators(),
    diagnostics=RecommendationDiagnostics(),
    defaults=RecommendationDefaults(),
    reads_log=True,
)


def _in_form(spaced: pl.Series, format: SubmissionFormat) -> pl.Series:
    """Lists with spaces between their items, as the sample writes lists."""
    if not format.list_format:
        return spaced
    start, between, end = re.split("[ab]", format.list_format)
    return start + spaced.str.replace_all(" ", between, literal=True) + end


def _items(y: pl.Series) -> pl.Series:
    return y.filter(y.list.len() > 0).explode()


def _recall(y: pl.Series, ranked: Candidates, k: int) -> float:
    return round(formulas.top_k(y, ranked, k, formulas.recall_gain)(np.ones(len(y))), 4)
