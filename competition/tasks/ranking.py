"""Contests that ask for up to k items a row, best first."""

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from competition.tasks.base import Cells, Task
from features.search.normalise import normalise
from models.errors import InputError
from models.predictions import Array, Candidates

# Signs of a list that was written wrongly, unless the contest's own ids look that way.
FORMAT_ERRORS = {
    r"^[\[(]|[\])]$|['\"]": "{} is a printed list. Join the ids with spaces, without brackets.",
    r"[,;|\t\r\n\u00a0]": "the ids in {} are not separated by spaces. Use single spaces.",
    r"^\d+\.0+$|^\d\.\d+[eE]\+?\d+$": (
        "the ids in {} were written as floats, which also rounds long ones. Keep ids as text."
    ),
}


class Ranking(Task):
    target_kind = "item"

    def write_cells(self, predictions: Candidates, k: int) -> pl.Series:
        return predictions.top(k).list.join(" ")

    def read_cells(self, cells: Cells, k: int, known: pl.Series) -> Candidates:
        items = cells.text.str.extract_all("[^ ]+")
        cells.refuse(items.list.len() == 0, f"the row is empty. Give 1 to {k} ids.")
        known = known.unique()
        for pattern, cause in FORMAT_ERRORS.items():
            if not known.str.contains(pattern).any():
                cells.refuse(items.list.eval(pl.element().str.contains(pattern)).list.any(), cause)
        cells.refuse(items.list.len() > k, f"{{}} has more than {k} ids. Keep the best {k}.")
        return Candidates.from_frame(items.to_frame("items"))

    def review(self, cells: Cells, predictions: Candidates, data: Dataset) -> list[str]:
        k, names, known = data.contest.k, predictions.names, data.labels.unique()
        if data.catalog is not None:
            known = pl.concat([known, data.catalog.products["item"]]).unique()

        def rows_with(marked: pl.Series) -> Array:
            return np.asarray(np.append(marked.to_numpy(), False)[predictions.codes].any(axis=1))

        strange = ~names.is_in(known.implode())
        if strange.all():
            raise InputError(
                f"{cells.path}: none of its ids, such as {names[0]!r}, is in the contest's data. "
                "Write the ids themselves, not class numbers or names."
            )
        shortened = strange & names.is_in(known.str.strip_chars_start("0").implode())
        cells.refuse(
            pl.Series(rows_with(shortened)),
            "an id in {} has lost its leading zeros. Keep ids as text.",
        )
        codes = np.sort(predictions.codes, axis=1)
        remarks = {
            "repeat an id, which uses a slot and earns nothing": (
                (codes[:, 1:] == codes[:, :-1]) & (codes[:, 1:] >= 0)
            ).any(axis=1),
            f"have fewer than {k} ids; more cannot lower the score": (codes >= 0).sum(axis=1) < k,
            "have an id that is in neither the training rows nor the catalog": rows_with(strange),
        }
        return [
            f"{rows.sum():,} of {len(rows):,} rows {remark} "
            f"(first at line {cells.lines[int(rows.argmax())]})."
            for remark, rows in remarks.items()
            if rows.any()
        ]

    def slice_keys(self, data: Dataset) -> dict[str, pl.Series]:
        queries = normalise(data.train[str(data.contest.roles.query)])
        return {"query": queries, **super().slice_keys(data)}
