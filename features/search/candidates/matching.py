"""Which known queries and catalog names a query resembles. Nothing here reads a label."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.batch import Batch
from features.codes import distinct, one_hot, positions
from features.search.partitions import clean
from features.search.spelling import TRUSTED, Speller
from features.search.tokens import TokenIndex
from features.sparse import gather, tally

NAMES = 30


@dataclass(frozen=True)
class Matches(Batch):
    """One row for each distinct query."""

    queries: pl.DataFrame  # partition and text
    corrected: pl.Series
    known: Array  # its position among the known queries, or -1
    by_letters: sparse.csr_array  # similarity to known queries
    by_words: sparse.csr_array
    name_letters: sparse.csr_array  # similarity to items' names
    name_words: sparse.csr_array
    typed: sparse.csr_array  # the item whose id was typed


class Matcher:
    def __init__(
        self,
        known: pl.DataFrame,
        asked: Array,
        names: pl.DataFrame,
        ids: pl.Series,
        neighbours: int,
        threads: int,
    ) -> None:
        """`asked` counts each known query's rows; `names` has partition, text and code."""
        self.known, self.neighbours, self.threads = known, neighbours, threads
        self.ids = pl.DataFrame({"text": clean(ids), "code": np.arange(len(ids), dtype=np.int32)})
        weighted = [
            known.with_columns(weight=asked.astype(float)),
            names.select("partition", "text", weight=float(TRUSTED)),
        ]
        self.speller = Speller(pl.concat(weighted))
        self.by_letters, self.by_words = TokenIndex(known, (2, 3, 4)), TokenIndex(known)
        self.name_letters, self.name_words = TokenIndex(names, (3,)), TokenIndex(names)
        self.to_items = one_hot(names["code"].to_numpy(), len(ids))
        named = names.unique("code", keep="first", maintain_order=True)
        name_rows = positions(self.ids["code"], named["code"])
        self.item_names = pl.concat([named["text"], pl.Series([""])])[name_rows]
        self.of_known = self._match(known)

    def share_words(self, texts: pl.DataFrame, count: int = NAMES) -> sparse.csr_array:
        return (self.name_words.nearest(texts, count) @ self.to_items).sorted_indices()

    def match(self, queries: pl.DataFrame) -> tuple[Matches, Array]:
        """Matches, and each query's position among them. Known queries are not matched again."""
        query = positions(queries, self.known)
        new, among_new = distinct(queries.filter(query < 0))
        if new.is_empty():
            return self.of_known, query
        query[query < 0] = len(self.known) + among_new
        return Matches.concat([self.of_known, self._match(new)]), query

    def _match(self, queries: pl.DataFrame) -> Matches:
        with ThreadPoolExecutor(self.threads) as pool:
            by_letters = pool.submit(self.by_letters.nearest, queries, self.neighbours)
            by_name = pool.submit(self.name_letters.nearest, queries, NAMES)
            corrected = queries.with_columns(text=self.speller.correct(queries))
            by_words = pool.submit(self.by_words.nearest, corrected, self.neighbours)
            by_name_words = pool.submit(self.share_words, corrected)
        return Matches(
            queries,
            corrected["text"],
            positions(queries, self.known),
            by_letters.result(),
            by_words.result(),
            (by_name.result() @ self.to_items).sorted_indices(),
            by_name_words.result(),
            self._typed_ids(queries),
        )

    def _typed_ids(self, queries: pl.DataFrame) -> sparse.csr_array:
        """An id counts where it is the whole query, or a number too long to mean anything else."""
        text = pl.col("text")
        typed = (
            queries.select(pl.concat_list(text, text.str.extract_all(r"\d{6,}")).list.unique())
            .with_row_index()
            .explode("text")
            .join(self.ids.filter(text != ""), on="text")
        )
        shape = (len(queries), len(self.ids))
        return tally(typed["index"].to_numpy(), typed["code"].to_numpy(), shape)

    def compare(self, matches: Matches, query: Array, item: Array) -> dict[str, Array]:
        """Features of each query against an item's name, worked out once for each distinct pair."""
        pairs, inverse = np.unique(
            query.astype(np.int64) * len(self.ids) + item, return_inverse=True
        )
        query, item = np.divmod(pairs, len(self.ids))
        items, place = np.unique(item, return_inverse=True)
        named = self.item_names[items]
        numbers = pl.DataFrame(
            {
                "asked": matches.corrected.str.extract_all(r"\p{N}+")[query],
                "named": named.str.extract_all(r"\p{N}+")[place],
            }
        ).select(
            missing=pl.col("asked").list.set_difference("named").list.len(),
            shared=pl.col("asked").list.set_intersection("named").list.len(),
            extra=pl.col("named").list.set_difference("asked").list.len(),
        )
        features = {
            "typed": gather(matches.typed, query, item),
            "name_letters": gather(matches.name_letters, query, item),
            "name_words": gather(matches.name_words, query, item),
            "name_length": named.str.len_chars().to_numpy()[place],
            **{f"numbers_{column.name}": column.to_numpy() for column in numbers},
        }
        return {name: values[inverse] for name, values in features.items()}
