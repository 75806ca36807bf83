"""Spelling correction against the words that are known to be in use."""

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

SHORTEST = 4  # below this, one edit makes another word
LONGEST = 40
TRUSTED = 3  # a word used this often is taken as meant
BATCH = 2_000


class Speller:
    """Knows the words of normalised texts. Each scope has a vocabulary of its own."""

    def __init__(self, texts: pl.DataFrame) -> None:
        """`texts` has the columns `scope`, `text` and `weight`."""
        self.words = (
            _split(texts)
            .group_by("scope", "word")
            .agg(pl.col("weight").sum())
            .sort("scope", "weight", "word", descending=[False, True, False])
        )

    def correct(self, texts: pl.DataFrame) -> pl.Series:
        """The `text` column, with each doubtful word replaced by the nearest trusted one."""
        trusted = self.words.filter(pl.col("weight") >= TRUSTED)
        words = _split(texts.select("scope", "text").with_row_index())
        doubtful = (
            words.select("scope", "word")
            .filter(pl.col("word").str.contains(rf"^\D{{{SHORTEST - 1},{LONGEST}}}$"))
            .unique()
            .join(trusted, on=["scope", "word"], how="anti")
        )
        known = trusted.filter(pl.col("word").str.contains(r"^\D")).partition_by(
            "scope", as_dict=True
        )
        mended = [
            (scope[0], word, meant)
            for scope, group in doubtful.partition_by("scope", as_dict=True).items()
            if scope in known
            for word, meant in _nearest(group["word"].to_list(), known[scope]["word"].to_list())
        ]
        schema = doubtful.with_columns(meant="word").schema
        table = pl.DataFrame(mended, schema, orient="row")
        return (
            words.join(table, on=["scope", "word"], how="left", maintain_order="left")
            .group_by("index", maintain_order=True)
            .agg(text=pl.coalesce("meant", "word").str.join(" "))["text"]
        )


def _split(texts: pl.DataFrame) -> pl.DataFrame:
    return texts.with_columns(word=pl.col("text").str.split(" ")).drop("text").explode("word")


def _nearest(words: list[str], known: list[str]) -> list[tuple[str, str]]:
    """One edit, or two in a long word. `known` starts with the commonest, which win ties."""
    found = []
    for start in range(0, len(words), BATCH):
        batch = words[start : start + BATCH]
        edits = process.cdist(batch, known, scorer=OSA.distance, score_cutoff=2, dtype=np.uint8)
        for word, at, least in zip(batch, edits.argmin(axis=1), edits.min(axis=1), strict=True):
            longer = max(len(word), len(known[at]))
            if longer >= SHORTEST and least <= (2 if longer >= 7 else 1):
                found.append((word, known[at]))
    return found
