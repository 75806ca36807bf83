"""Spelling correction against the words that are known to be in use."""

import numpy as np
import polars as pl

from features.libraries import needed

MIN_LENGTH = 4  # below this, one edit makes another word
MAX_LENGTH = 40
TRUSTED = 3  # a word used this often is not corrected
BATCH = 2_000


class Speller:
    """Knows the words of normalised texts. Each partition has a vocabulary of its own.

    Args:
        texts: A frame with the columns `partition`, `text` and `weight`, the number of its uses.

    Example:
        >>> speller = Speller(pl.DataFrame({"partition": 0, "text": "gears of war", "weight": 9}))
        >>> speller.correct(pl.DataFrame({"partition": 0, "text": "gers of war"})).to_list()
        ['gears of war']
    """

    def __init__(self, texts: pl.DataFrame) -> None:
        self.words = (
            _split(texts)
            .group_by("partition", "word")
            .agg(pl.col("weight").sum())
            .sort("partition", "weight", "word", descending=[False, True, False])
        )

    def correct(self, texts: pl.DataFrame) -> pl.Series:
        """The `text` column, with each rare word replaced by the nearest trusted one."""
        trusted = self.words.filter(pl.col("weight") >= TRUSTED)
        words = _split(texts.select("partition", "text").with_row_index())
        rare = (
            words.select("partition", "word")
            .filter(pl.col("word").str.contains(rf"^\D{{{MIN_LENGTH - 1},{MAX_LENGTH}}}$"))
            .unique()
            .join(trusted, on=["partition", "word"], how="anti")
        )
        known = trusted.filter(pl.col("word").str.contains(r"^\D")).partition_by(
            "partition", as_dict=True
        )
        corrections = [
            (partition[0], word, meant)
            for partition, group in rare.partition_by("partition", as_dict=True).items()
            if partition in known
            for word, meant in _nearest(group["word"].to_list(), known[partition]["word"].to_list())
        ]
        schema = rare.with_columns(meant="word").schema
        table = pl.DataFrame(corrections, schema, orient="row")
        return (
            words.join(table, on=["partition", "word"], how="left", maintain_order="left")
            .group_by("index", maintain_order=True)
            .agg(text=pl.coalesce("meant", "word").str.join(" "))["text"]
        )


def _split(texts: pl.DataFrame) -> pl.DataFrame:
    return texts.with_columns(word=pl.col("text").str.split(" ")).drop("text").explode("word")


def _nearest(words: list[str], known: list[str]) -> list[tuple[str, str]]:
    """One edit, or two in a long word. `known` starts with the commonest, which win ties."""
    with needed("rapidfuzz", "Correcting spelling"):
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

    corrections = []
    for start in range(0, len(words), BATCH):
        batch = words[start : start + BATCH]
        edits = process.cdist(batch, known, scorer=OSA.distance, score_cutoff=2, dtype=np.uint8)
        for word, i, least in zip(batch, edits.argmin(axis=1), edits.min(axis=1), strict=True):
            longer = max(len(word), len(known[i]))
            if longer >= MIN_LENGTH and least <= (2 if longer >= 7 else 1):
                corrections.append((word, known[i]))
    return corrections
