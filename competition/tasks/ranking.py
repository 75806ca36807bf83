"""Contests that ask for up to k items a row, best first."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from competition.core.contest import CATALOG_KEYS, Contest
from competition.core.dataset import Dataset
from competition.core.metrics import Metric, formulas
from competition.core.submission_format import Cells, SubmissionFormat
from competition.tasks import estimators, item_lists
from competition.tasks.base import Defaults, Target, Task
from competition.tasks.detection import Detection, Suitability, TargetClues
from competition.tasks.diagnostics import WORST_ROWS, Diagnostics, Distribution, commonest
from competition.tasks.estimators import Estimator, Estimators, Rows
from competition.tasks.multiclass import MAX_CLASSES
from competition.tasks.submissions import Submissions, sample_format, sample_or_default
from features.arrays import Array
from features.context import Context
from features.roles import Roles
from features.search.normalise import normalise
from models.errors import InputError
from models.predictions import Candidates

BATCH = 100_000  # rows that are lists of text at one time
MAX_IMPORTED = 100  # items in a row of predictions made elsewhere
# Signs of a list that was written wrongly, unless the contest's own ids look that way.
FORMAT_ERRORS = {
    r"^[\[(]|[\])]$|['\"]": "{} is a printed list. Join the ids with spaces, without brackets.",
    r"[,;|\t\r\n\u00a0]": "the ids in {} are not separated by spaces. Use single spaces.",
    r"^\d+\.0+$|^\d\.\d+[eE]\+?\d+$": (
        "the ids in {} were written as floats, which also rounds long ones. Keep ids as text."
    ),
}


class RankingSubmissions(Submissions[Candidates]):
    def format(
        self, contest: Contest, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> SubmissionFormat:
        format = sample_format(contest, sample_or_default(contest, sample), "items")
        return replace(format, numeric=False, k=contest.k)

    def imported_format(
        self, table: pl.DataFrame, column: str, format: SubmissionFormat
    ) -> SubmissionFormat:
        columns = (column, "scores") if "scores" in map(str.lower, table.columns) else (column,)
        return replace(format, columns=columns, k=max(MAX_IMPORTED, format.k))

    def baseline(self, y: pl.Series, rows: int, context: Context) -> Candidates:
        counts = y.alias("item").value_counts().sort("count", "item", descending=[True, False])
        top = counts["item"].head(context.k).implode().to_frame("items")
        return Candidates.from_frame(top).take(np.zeros(rows, dtype=np.int64))

    def write(self, predictions: Candidates, format: SubmissionFormat) -> list[pl.Series]:
        batches = np.array_split(np.arange(len(predictions)), len(predictions) // BATCH + 1)
        return [pl.concat(predictions.take(rows).top(format.k).list.join(" ") for rows in batches)]

    def read(self, columns: Sequence[Cells], format: SubmissionFormat, y: pl.Series) -> Candidates:
        cells, k, known = columns[0], format.k, y.unique()
        # One id too many is enough to refuse a row, however long it is.
        text = cells.text.str.extract(rf"^ *((?:[^ ]+(?: +|$)){{0,{k + 1}}})")
        counts = text.str.count_matches("[^ ]+")
        cells.refuse(counts == 0, f"the row is empty. Give 1 to {k} ids.")
        lists = (
            text[start : start + BATCH].str.extract_all("[^ ]+")
            for start in range(0, len(counts), BATCH)
        )
        ranked = Candidates.concat([Candidates.from_frame(p.to_frame("items")) for p in lists])
        for pattern, cause in FORMAT_ERRORS.items():
            if not known.str.contains(pattern).any():
                cells.refuse(_rows_with(ranked, ranked.names.str.contains(pattern)), cause)
        cells.refuse(counts > k, f"{{}} has more than {k} ids. Keep the best {k}.")
        return item_lists.with_scores(ranked, columns[1]) if len(columns) > 1 else ranked

    def known_items(self, data: Dataset) -> pl.Series:
        listed = [data.catalog.products["item"]] if data.catalog else []
        return pl.concat([data.labels, *listed]).unique()

    def review(self, cells: Cells, predictions: Candidates, data: Dataset) -> list[str]:
        k, names, known = data.contest.k, predictions.names, self.known_items(data)

        strange = ~names.is_in(known.implode())
        if strange.all():
            raise InputError(
                f"{cells.path}: none of its ids, such as {names[0]!r}, is in the contest's data. "
                "Write the ids themselves, not class numbers or names."
            )
        shortened = strange & names.is_in(known.str.strip_chars_start("0").implode())
        cells.refuse(
            _rows_with(predictions, shortened),
            "an id in {} has lost its leading zeros. Keep ids as text.",
        )
        codes = np.sort(predictions.codes, axis=1)
        repeats = ((codes[:, 1:] == codes[:, :-1]) & (codes[:, 1:] >= 0)).any(axis=1)
        short, unknown = (codes >= 0).sum(axis=1) < k, _rows_with(predictions, strange)
        remarks = {
            "repeat an id, which uses a slot and earns nothing": repeats,
            f"have fewer than {k} ids; more cannot lower the score": short,
            "have an id that is in neither the training rows nor the catalog": unknown,
        }
        return [
            f"{rows.sum():,} of {len(rows):,} rows {remark} "
            f"(first at line {cells.lines[int(rows.argmax())]})."
            for remark, rows in remarks.items()
            if rows.any()
        ]

    def review_against_answers(self, predictions: Candidates, y: pl.Series) -> list[str]:
        strange = set(predictions.names) - set(y)
        if len(strange) == len(predictions.names):
            return ["None of the ids is among the answers. Is it the right file?"]
        short = strange & set(y.str.strip_chars_start("0"))
        return [f"has {min(short)!r} lost its leading zeros? It earns nothing."] if short else []


class RankingTarget(Target):
    kind = "item"


class RankingEstimators(Estimators):
    def predict(
        self, estimator: Estimator, rows: Rows, y: pl.Series, context: Context
    ) -> Candidates:
        method = estimators.richest_method(estimator)
        if hasattr(estimator, "classes_") and method != "predict":
            returned, classes = estimators.call(estimator, method, rows), estimator.classes_
            scores = estimators.class_scores(returned, method, classes)
            return item_lists.class_candidates(scores, classes, context.k)
        returned = estimators.call(estimator, "predict", rows)
        ranked = item_lists.listed_candidates(returned, context.k)
        if ranked.names.str.contains(",").any() and not y.str.contains(",").any():
            raise InputError("predict joined ids with commas. Return a list of ids for each row.")
        return ranked


class RankingDetection(Detection):
    def suitability(self, target: TargetClues) -> Suitability:
        """A search log: queries, and a target of item ids and not of grades or names of classes."""
        if target.list_length > 1:
            is_log = target.has_query or len(target.values) > MAX_CLASSES
        else:
            ids = target.values.str.contains(r"^[^\s.]*[0-9]{3}[^\s.]*$").all()
            is_log = target.has_query and bool(ids) and not target.sample
        return Suitability.CERTAIN if is_log else Suitability.NONE


class RankingDiagnostics(Diagnostics[Candidates]):
    row_win = "ranks the right item higher"

    def row_loss(self, y: pl.Series, predictions: Candidates, metric: Metric) -> Array:
        return 1 - formulas.average_precisions(y, predictions, metric.k or predictions.width)

    def slice_keys(self, data: Dataset) -> dict[str, pl.Series]:
        queries = normalise(data.train[str(data.contest.roles.query)])
        return {"query": queries, **super().slice_keys(data)}

    def distributions(self, data: Dataset) -> list[Distribution]:
        items, counts = data.labels.rename("item").value_counts().sort("item")
        summary, shares = f"{len(items):,} items were chosen.", counts.to_numpy() / len(data.labels)
        return [commonest(data.contest.roles.target, summary, _named(data, items), shares)]

    def worst_rows(
        self,
        data: Dataset,
        rows: Array,
        y: pl.Series,
        oof: Candidates,
        metric: Metric,
        columns: Sequence[str] = (),
    ) -> tuple[str, pl.DataFrame]:
        shown = {"query": data.train[str(data.contest.roles.query)][rows], "chosen": y}
        shown |= {"first guess": oof.top(1).list.first(), "score": pl.Series(oof.scores[:, 0])}
        missed = pl.DataFrame(shown).filter(self.row_loss(y, oof, metric) == 1)
        worst = missed.group_by("query", "chosen", maintain_order=True).agg(
            pl.col("first guess").mode().min(), pl.col("score").max(), rows=pl.len()
        )
        worst = worst.sort("rows", "score", descending=True, maintain_order=True)[:WORST_ROWS]
        named = (pl.Series(name, _named(data, worst[name])) for name in ("chosen", "first guess"))
        caption = f"The queries whose item was most often left out of the top {data.contest.k}."
        return caption, worst.drop("score").with_columns(named)


class RankingDefaults(Defaults):
    portfolio = "models.search.portfolio:portfolio"
    baseline_model = "popular"

    def model(self, roles: Roles, classes: int = 0) -> str:
        return "rerank"

    def bagging(self, data: Dataset) -> bool:
        return False  # every click counts toward its own query

    def split(self, roles: Roles) -> str:
        return "random"


RANKING = Task(
    metrics=("map@k",),
    required_keys=("target", "query"),
    optional_keys=("category", "query_time", "k", "catalog", *CATALOG_KEYS),
    submissions=RankingSubmissions(),
    target=RankingTarget(),
    estimators=RankingEstimators(),
    detection=RankingDetection(),
    diagnostics=RankingDiagnostics(),
    defaults=RankingDefaults(),
)


def _named(data: Dataset, items: pl.Series) -> list[str]:
    if data.catalog is None:
        return items.to_list()
    products = data.catalog.products.select("item", "name")
    names = dict(products.filter(pl.col("item").is_in(items.implode())).rows())
    return [f"{names[item]} ({item})" if names.get(item) else item for item in items]


def _rows_with(candidates: Candidates, marked: pl.Series) -> Array:
    """The rows that list any of the marked names."""
    return np.asarray(np.append(marked.to_numpy(), False)[candidates.codes].any(axis=1))
