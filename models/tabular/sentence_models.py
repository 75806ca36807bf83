"""A pretrained sentence model, and what decides which one suits a contest's texts."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from features.arrays import Array
from features.context import Context
from features.roles import Roles
from features.tabular.encoder_settings import EncoderSettings
from features.tabular.numbers import sample
from features.tabular.text_columns import text_columns
from features.tabular.vector_store import Input, VectorStore
from models.cache import cache_folder
from models.errors import InputError
from models.pretrained import model_digest, model_folder

if TYPE_CHECKING:
    from features.tabular.embeddings import SentenceEncoder

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # the first found is used
LIBRARIES = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")
STORE_VERSION = 1  # to be raised when the same model would give other vectors
MIN_PROSE_LENGTH = 40  # bytes, on average; shorter texts are names or labels

# For the language. The shares are of the letters in words of four or more.
SAMPLE_ROWS = 2_000
MIN_KNOWN, MIN_KNOWN_IN_TEXT, MAX_FOREIGN = 0.5, 0.3, 0.15
MIN_LETTERS = 25  # a shorter text may be only names or technical terms


def installed() -> bool:
    return all(map(find_spec, LIBRARIES))


def require_extra() -> None:
    if not installed():
        raise InputError(
            "Sentence embeddings need the extra `text`: in a clone of podium, run "
            "pip install '.[text]'"
        )


class SentenceModel:
    """Its files are downloaded if they are not cached. Raises InputError if they cannot be had.

    Args:
        name: A name at Hugging Face, or a folder.
    """

    def __init__(self, name: str) -> None:
        require_extra()
        self.name, folder = name, model_folder(name, ("tokenizer.json",))
        try:
            self.settings = EncoderSettings.read(folder)
        except (OSError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"Cannot read the settings of the model {name!r}: {error}") from error
        self.weights = ("model.safetensors", *NETWORKS) if self.settings.is_bert else NETWORKS
        self.folder = model_folder(name, self.weights)

    @cached_property
    def digest(self) -> str:
        return model_digest(self.folder, self.weights)

    @property
    def store(self) -> VectorStore:
        return VectorStore(cache_folder() / "embeddings" / f"{self.digest}-{STORE_VERSION}.sqlite")

    def encode(self, inputs: Sequence[Input], context: Context) -> Array:
        """A row for each text, or for each pair if this is a cross-encoder."""
        weights = next(name for name in self.weights if (self.folder / name).is_file())
        try:
            encoder = _encoder(self.folder, weights, self.digest)
            return encoder.encode(inputs, self.store, context)
        except Exception as error:  # the libraries share no narrower class
            raise InputError(f"Cannot run the model {self.name!r}: {error}") from error


@lru_cache(maxsize=1)
def _encoder(folder: Path, weights: str, digest: str) -> "SentenceEncoder":
    from features.tabular.embeddings import SentenceEncoder

    return SentenceEncoder(folder, weights)


def prose_columns(rows: pl.DataFrame, roles: Roles) -> list[str]:
    lengths = {name: rows[name].str.len_bytes().sum() for name in text_columns(rows, roles)}
    return [name for name in lengths if lengths[name] >= MIN_PROSE_LENGTH * len(rows)]


def is_english(columns: Iterable[pl.Series]) -> bool:
    """Whether the English model knows most words, and few texts are in other languages."""
    folder = model_folder(ENGLISH, ("tokenizer.json",))
    vocabulary = list(json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"])
    some = (column.gather(sample(np.arange(len(column)), SAMPLE_ROWS)) for column in columns)
    texts = pl.concat(column.cast(pl.String) for column in some).str.head(1_000)
    plain = texts.str.to_lowercase().str.replace_all(r"\S*://\S*|[@#]\w+", " ")
    words = plain.str.extract_all(r"[\p{L}\p{M}]{4,}").to_frame("word").with_row_index("text")
    length, is_known = pl.col("word").str.len_chars(), pl.col("word").is_in(vocabulary)
    counts = words.explode("word").group_by("text")
    letters = counts.agg(all=length.sum(), known=length.filter(is_known).sum())
    every, known = letters["all"].to_numpy(), letters["known"].to_numpy()
    foreign = every[(every >= MIN_LETTERS) & (known < MIN_KNOWN_IN_TEXT * every)].sum()
    return bool(known.sum() >= MIN_KNOWN * every.sum() and foreign <= MAX_FOREIGN * every.sum())
