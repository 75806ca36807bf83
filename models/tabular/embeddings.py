"""Finding a sentence model, and embedding a contest's prose with it once."""

import hashlib
import logging
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import distinct
from features.context import Context
from features.steps import DataStep
from models.cache import cache_folder
from models.errors import InputError
from models.paths import expand_home

if TYPE_CHECKING:
    from features.tabular.embeddings import SentenceEncoder

log = logging.getLogger("podium")
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}
NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # the first found is used
INSTALL = "in a clone of podium, run pip install '.[text]'"
MIN_PROSE_LENGTH = 40  # characters, on average; shorter texts are names or labels


def installed() -> bool:
    return all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers")))


def prose_columns(rows: pl.DataFrame, context: Context) -> list[str]:
    lengths = {name: rows[name].str.len_chars().fill_null(0) for name in context.roles.text}
    return [name for name in lengths if lengths[name].sum() >= MIN_PROSE_LENGTH * len(rows)]


def default_model(rows: pl.DataFrame, context: Context) -> str | None:
    """The sentence model to try, if the rows have prose and the model can be had."""
    if not (prose := prose_columns(rows, context)):
        return None
    try:
        digest(DEFAULT_MODEL)
    except InputError as error:
        log.info(
            "Sentence embeddings of %s are left out, though they often help on English texts. %s",
            ", ".join(prose),
            error,
        )
        return None
    return DEFAULT_MODEL


def digest(model: str) -> str:
    """A hash of the model's tokenizer and weights, which are downloaded if they are not cached."""
    return _hash(*((file, file.stat().st_mtime_ns) for file in _files(model)))


@dataclass
class Embeddings(DataStep[Array]):
    """The sentence embeddings of the prose columns, side by side.

    Args:
        model: A name at Hugging Face, or a folder with tokenizer.json and model.onnx.
    """

    row_wise = True

    model: str = DEFAULT_MODEL

    def _identity(self) -> Hashable:
        return type(self), digest(self.model)

    def _fit_transform(self, rows: pl.DataFrame) -> Array:
        self.columns = prose_columns(rows, self.context) or self.context.roles.text
        return self._transform(rows)

    def _transform(self, rows: pl.DataFrame) -> Array:
        if not self.columns:
            return np.zeros((len(rows), 0), np.float32)
        texts, codes = distinct(pl.concat(rows[c].fill_null("") for c in self.columns).to_frame())
        vectors = _load(self.model).encode(
            texts.to_series().to_list(), cache_folder() / "embeddings"
        )
        return np.hstack(np.split(vectors[codes], len(self.columns)))


def _load(model: str) -> "SentenceEncoder":
    from features.tabular.embeddings import SentenceEncoder

    files, weights = _files(model), digest(model)
    try:
        return SentenceEncoder(*files, weights)
    except Exception as error:  # the libraries share no narrower class
        raise InputError(f"Cannot load the sentence model {model!r}: {error}") from error


def _files(model: str) -> tuple[Path, Path]:
    """The tokenizer and the network."""
    if not installed():
        raise InputError(f"Sentence embeddings need the extra `text`: {INSTALL}")
    try:
        return _find(model, ("tokenizer.json",)), _find(model, NETWORKS)
    except Exception as error:  # the hub's errors depend on its HTTP library
        raise InputError(
            f"Cannot load the sentence model {model!r} ({error}). It must be a folder with "
            "tokenizer.json and model.onnx, or a model at Hugging Face, whose first use needs "
            "the network."
        ) from error


def _find(model: str, names: tuple[str, ...]) -> Path:
    """The first of these files in the folder, or else in the hub's cache, or else at the hub."""
    folder, revision = expand_home(model), REVISIONS.get(model)
    if folder.is_dir():
        for name in names:
            if (folder / name).is_file():
                return folder / name
        raise FileNotFoundError(f"it has no {names[-1]}")

    import huggingface_hub as hub
    from huggingface_hub.errors import EntryNotFoundError

    for name in names:
        if isinstance(cached := hub.try_to_load_from_cache(model, name, revision=revision), str):
            return Path(cached)
    for name in names:
        with suppress(EntryNotFoundError):
            # Without a network this fails at once, whereas a download sleeps between retries.
            hub.get_hf_file_metadata(hub.hf_hub_url(model, name, revision=revision))
            return Path(hub.hf_hub_download(model, name, revision=revision))
    raise FileNotFoundError(f"no {names[-1]} could be downloaded")


@cache
def _hash(*files: tuple[Path, int]) -> str:
    """Each file comes with the time of its last change, so that new weights are read again."""
    return hashlib.sha256(b"".join(file.read_bytes() for file, _ in files)).hexdigest()
