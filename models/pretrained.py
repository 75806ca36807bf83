"""Finding the files of a pretrained model: in a folder, in the hub's cache, or at Hugging Face."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from threading import Thread
from time import monotonic

from models.cache import cache_folder
from models.errors import InputError
from models.paths import expand_home

# podium's default models are pinned, so that a change at the hub changes no result.
REVISIONS = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
}
SETTINGS = (".json", ".txt", ".model", ".md")  # the endings of the small files by the weights
DENSE = "_Dense/model.safetensors"  # the ending of a layer that follows the pooling
TIMEOUT = 10  # seconds, for the list of a model's files
_DEADLINE: ContextVar[float | None] = ContextVar("deadline", default=None)


@contextmanager
def downloads_within(seconds: float) -> Iterator[None]:
    """In this block, a model that comes too late is an InputError. Its download goes on.

    Args:
        seconds: From now, for all downloads together.

    Example:
        >>> _ = Path("model.safetensors").write_text("weights")
        >>> with downloads_within(0):  # a folder needs none
        ...     model_folder(".").is_dir()
        True
    """
    token = _DEADLINE.set(monotonic() + seconds)
    try:
        yield
    finally:
        _DEADLINE.reset(token)


def model_folder(model: str, weights: Sequence[str] = ("model.safetensors",)) -> Path:
    """The folder with a model's settings, tokenizer and weights, downloaded once if need be.

    Args:
        model: A folder, or a name at Hugging Face.
        weights: The files that may hold its weights. Only the first that it has is downloaded.

    Example:
        >>> _ = Path("model.safetensors").write_text("weights")
        >>> model_folder(".") == Path.cwd()
        True
    """
    folder = expand_home(model)
    try:
        folder = folder.resolve() if folder.is_dir() else _from_hub(model, tuple(weights))
        _first(weights, folder)
    except Exception as error:  # the hub's errors depend on its HTTP library
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot load the model {model!r} ({reason}). It must be a model's folder, or a name "
            "at Hugging Face, whose first use needs the network."
        ) from error
    return folder


def model_digest(folder: Path, weights: Sequence[str] = ("model.safetensors",)) -> str:
    """A hash of a model's weights and settings, wherever they are kept.

    Args:
        folder: What `model_folder` gave.
        weights: As for `model_folder`.

    Example:
        >>> _ = Path("model.safetensors").write_text("weights")
        >>> len(model_digest(Path()))
        64
    """
    settings = sorted([*folder.glob("*"), *folder.glob("[0-9]_*/*")])
    files = [_first(weights, folder), *(file for file in settings if file.suffix in SETTINGS)]
    files += sorted(folder.glob(f"*{DENSE}"))
    hashes = (_hash(file.resolve(), file.stat().st_mtime_ns) for file in files)
    return hashlib.sha256(b"".join(hashes)).hexdigest()


def _first(weights: Sequence[str], folder: Path) -> Path:
    for name in weights:
        if (folder / name).is_file():
            return folder / name
    raise FileNotFoundError(f"it has no {' or '.join(weights)}")


@cache  # a hub that does not answer is waited for only once
def _from_hub(model: str, weights: tuple[str, ...]) -> Path:
    from huggingface_hub import try_to_load_from_cache

    # Another library may have cached only some of the files, so a whole download leaves a mark.
    mark = (
        cache_folder() / "downloaded" / hashlib.sha256(repr((model, weights)).encode()).hexdigest()
    )
    found = (try_to_load_from_cache(model, name, revision=REVISIONS.get(model)) for name in weights)
    cached = [
        Path(file).parents[name.count("/")]
        for name, file in zip(weights, found, strict=True)
        if isinstance(file, str)
    ]
    if cached and mark.exists():
        return cached[0]
    try:
        return _in_time(partial(_download, model, weights, mark))
    except Exception:
        if cached:
            return cached[0]
        raise


def _in_time(download: Callable[[], Path]) -> Path:
    if (deadline := _DEADLINE.get()) is None:
        return download()
    future: Future[Path] = Future()

    def run() -> None:
        try:
            future.set_result(download())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()  # an executor's thread would delay the exit
    if not wait([future], deadline - monotonic()).done:
        raise InputError("its download takes too much of --time, so try again with more")
    return future.result()


def _download(model: str, weights: Sequence[str], mark: Path) -> Path:
    import huggingface_hub as hub

    revision = REVISIONS.get(model)
    # Without a network this fails at once, whereas a download sleeps between retries.
    listing = hub.model_info(model, revision=revision, timeout=TIMEOUT)
    names = [file.rfilename for file in listing.siblings or ()]
    if not (held := [name for name in weights if name in names]):
        raise FileNotFoundError(f"it has no {' or '.join(weights)}")
    settings = [n for n in names if n.endswith(SETTINGS) and ("/" not in n or n[0].isdigit())]
    for name in (*settings, *(n for n in names if n.endswith(DENSE)), held[0]):
        file = Path(hub.hf_hub_download(model, name, revision=revision))
    with suppress(OSError):  # a cache that cannot be written only costs time
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
    return file.parents[held[0].count("/")]


@cache
def _hash(file: Path, changed: int) -> bytes:
    """The time of its last change is in the key, so that new weights are read again."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()
