"""Finding a sentence model, and embedding a contest's prose with it once."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from platformdirs import user_cache_path

from models.base import Context
from models.errors import InputError
from models.predictions import Array

if TYPE_CHECKING:
    from features.tabular.embeddings import SentenceEncoder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # the first found is used
INSTALL = "in a clone of podium, run pip install '.[text]'"
MIN_PROSE_LENGTH = 40  # characters, on average; shorter texts are names or labels


def installed() -> bool:
    return all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers")))


def prose_columns(rows: pl.DataFrame, context: Context) -> list[str]:
    lengths = {name: rows[name].str.len_chars().fill_null(0) for name in context.roles.text}
    return [name for name in lengths if lengths[name].sum() >= MIN_PROSE_LENGTH * len(rows)]


class Embeddings:
    """The embeddings of each text column. A text's vector depends on no other row."""

    def __init__(self, model: str, rows: pl.DataFrame, context: Context) -> None:
        if not installed():
            raise InputError(f"Sentence embeddings need the extra `text`: {INSTALL}")
        self.model, self.columns = model, prose_columns(rows, context) or context.roles.text
        self.vectors: dict[str, Array] = context.cache.setdefault((__name__, model), {})
        # All rows at once, so that every fold asks for the same chunks.
        self._learn([frame[name] for frame in (rows, context.unlabelled) for name in self.columns])

    def blocks(self, rows: pl.DataFrame) -> list[list[Array]]:
        self._learn([rows[name] for name in self.columns])
        return [[self.vectors[text or ""] for text in rows[name]] for name in self.columns]

    def _learn(self, columns: list[pl.Series]) -> None:
        if new := sorted({text or "" for texts in columns for text in texts} - self.vectors.keys()):
            cache = Path(os.environ.get("PODIUM_CACHE") or user_cache_path("podium")) / "embeddings"
            self.vectors.update(zip(new, _load(self.model).encode(new, cache), strict=True))


def _load(model: str) -> "SentenceEncoder":
    from features.tabular.embeddings import SentenceEncoder

    try:
        return SentenceEncoder(_find(model, ("tokenizer.json",)), _find(model, NETWORKS))
    except Exception as error:  # the three libraries share no narrower class
        raise InputError(
            f"Cannot load the sentence model {model!r}. Name a model at Hugging Face, or a folder "
            f"with tokenizer.json and model.onnx. ({error})"
        ) from error


def _find(model: str, names: tuple[str, ...]) -> Path:
    """The first of these files that the folder, or else the model at Hugging Face, has."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    folder = Path(model).expanduser()
    for name in names:
        if folder.is_dir():
            if (folder / name).is_file():
                return folder / name
        else:
            with suppress(EntryNotFoundError):
                return Path(hf_hub_download(model, name))
    raise FileNotFoundError(f"{names[-1]} was not found or could not be downloaded")
