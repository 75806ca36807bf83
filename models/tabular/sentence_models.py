"""A pretrained sentence model, and the one that suits a contest's texts."""

import json
import logging
from collections.abc import Sequence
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
from features.tabular.text_columns import Pair, text_columns
from features.tabular.vector_store import Input, VectorStore
from models.cache import cache_folder
from models.errors import InputError
from models.pretrained import model_digest, model_folder

if TYPE_CHECKING:
    from features.tabular.embeddings import SentenceEncoder

log = logging.getLogger("podium")
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # the first found is used
LIBRARIES = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")
INSTALL = "in a clone of podium, run pip install '.[text]'"
STORE_VERSION = 1  # to be raised when the same model would give other vectors
MIN_PROSE_LENGTH = 40  # bytes, on average; shorter texts are names or labels
MIN_ENGLISH_SHARE = 0.5  # of the letters in longer words


def installed() -> bool:
    return all(map(find_spec, LIBRARIES))


class SentenceModel:
    """Its files are downloaded if they are not cached. Raises InputError if they cannot be had.

    Args:
        name: A name at Hugging Face, or a folder.
    """

    def __init__(self, name: str) -> None:
        self.name, folder = name, _settings_folder(name)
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


def _settings_folder(name: str) -> Path:
    if not installed():
        raise InputError(f"Sentence embeddings need the extra `text`: {INSTALL}")
    return model_folder(name, ("tokenizer.json",))


def prose_columns(rows: pl.DataFrame, roles: Roles) -> list[str]:
    lengths = {name: rows[name].str.len_bytes().sum() for name in text_columns(rows, roles)}
    return [name for name in lengths if lengths[name] >= MIN_PROSE_LENGTH * len(rows)]


def default_model(rows: pl.DataFrame, context: Context, pairs: Sequence[Pair]) -> str | None:
    """The model to try, if the rows have prose or pairs and the model can be had."""
    roles, given = context.roles, context.text_model
    own = text_columns(rows, roles) if given else prose_columns(rows, roles)
    if not (names := list(dict.fromkeys([*own, *(name for pair in pairs for name in pair)]))):
        return None
    try:
        if given:
            return given if not SentenceModel(given).settings.n_scores or pairs else None
        _settings_folder(ENGLISH)  # without the extra, nothing is downloaded
        some = rows[sample(np.arange(len(rows)), 1_000)]
        texts = pl.concat(some[name] for name in names)
        return SentenceModel(ENGLISH if is_english(texts) else MULTILINGUAL).name
    except InputError as error:
        left_out = ", ".join(names)
        log.info("Embeddings of %s are left out, though they often help. %s", left_out, error)
        return None


def is_english(texts: pl.Series) -> bool:
    return english_share(texts) >= MIN_ENGLISH_SHARE


def english_share(texts: pl.Series) -> float:
    """Of the letters in words of four or more, those in words that the English model knows."""
    folder = model_folder(ENGLISH, ("tokenizer.json",))
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    plain = texts.str.head(1_000).str.to_lowercase().str.replace_all(r"\S*://\S*|[@#]\w+", " ")
    words = plain.str.extract_all(r"[\p{L}\p{M}]{4,}").explode().drop_nulls()
    lengths, known = words.str.len_chars(), words.is_in(list(tokenizer["model"]["vocab"]))
    return int(lengths.filter(known).sum()) / int(lengths.sum()) if len(words) else 1.0
