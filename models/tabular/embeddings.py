"""Finding a sentence model, and embedding a contest's prose with it once."""

import hashlib
import logging
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from models.base import Context
from models.cache import cache_folder
from models.errors import InputError
from models.predictions import Array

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


class Embeddings:
    """The embeddings of each text column. A text's vector depends on no other row."""

    def __init__(self, model: str, rows: pl.DataFrame, context: Context) -> None:
        self.model, self.columns = model, prose_columns(rows, context) or context.roles.text
        self.vectors: dict[str, Array] = context.cache.setdefault((__name__, digest(model)), {})
        # All rows at once, so that every fold asks for the same chunks.
        self._embed([frame[name] for frame in (rows, context.unlabelled) for name in self.columns])

    def blocks(self, rows: pl.DataFrame) -> list[list[Array]]:
        self._embed([rows[name] for name in self.columns])
        return [[self.vectors[text or ""] for text in rows[name]] for name in self.columns]

    def _embed(self, columns: list[pl.Series]) -> None:
        if new := sorted({text or "" for texts in columns for text in texts} - self.vectors.keys()):
            folder = cache_folder() / "embeddings"
            self.vectors.update(zip(new, _load(self.model).encode(new, folder), strict=True))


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
    folder, revision = Path(model).expanduser(), REVISIONS.get(model)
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
