"""Embedding, against sentence-transformers: python -m benchmarks.embedding FILE.csv COLUMN

It needs the extra `text` and `pip install sentence-transformers`. Both get all the cores.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from competition.core.parallel import cores
from features.arrays import Array
from features.context import Context, as_rows
from features.tabular.embeddings import SentenceEncoder
from features.tabular.vector_store import VectorStore
from models.tabular.sentence_models import ENGLISH, SentenceModel

MAX_TEXTS = 3_000


def timed(name: str, encode: Callable[[list[str]], Array], texts: list[str]) -> Array:
    encode(["The first call is slower."])
    start = time.perf_counter()
    vectors = encode(texts)
    print(f"{name}: {len(texts) / (time.perf_counter() - start):,.0f} texts a second")
    return vectors


def main(file: str, column: str) -> None:
    rows = pl.read_csv(file, columns=[column], encoding="utf8-lossy", infer_schema=False)
    texts = rows[column].drop_nulls().unique(maintain_order=True).head(MAX_TEXTS).to_list()
    folder = SentenceModel(ENGLISH).folder
    encoder = SentenceEncoder(folder, "model.safetensors")
    context = replace(Context.of(as_rows(rows)), threads=cores())
    with TemporaryDirectory() as empty:
        store = VectorStore(Path(empty) / "vectors")
        ours = timed("podium", lambda some: encoder.encode(some, store, context), texts)
    import_module("torch").set_num_threads(cores())
    rival = import_module("sentence_transformers").SentenceTransformer(str(folder), device="cpu")
    theirs = timed("sentence-transformers", rival.encode, texts)
    print(f"Mean cosine between the two: {np.mean(np.sum(ours * theirs, axis=1)):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
