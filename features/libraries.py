"""Libraries that only some jobs need, and that a notebook without internet may lack."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingLibrary(ImportError):
    """No InputError, since code that skips a bad file or a failed model must not skip this."""


@contextmanager
def needed(packages: str, job: str) -> Iterator[None]:
    """Surround the imports of `packages`, as pip names them, without which `job` cannot be done."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingLibrary(
            f"{job} needs a library that is not installed ({error}). Run `pip install {packages}` "
            "or, without internet, attach it as docs/kaggle.md shows."
        ) from None
