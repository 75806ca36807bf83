"""A user's own function, class or object: named as FILE.py:NAME, or given in Python."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import cloudpickle

from competition.core.source import code_fingerprint
from competition.core.user_modules import Sources
from models.errors import InputError, unknown
from models.paths import expand_home


def names_a_file(given: str) -> bool:
    return ".py" in given


def is_maker(given: object) -> bool:
    """Whether it is a class or a function, and not an object made by one."""
    return inspect.isclass(given) or inspect.isfunction(given)


def library_version(module: str) -> str | None:
    """The version of the library that an imported module is part of. None for the user's own."""
    name = module.partition(".")[0]
    if name == "__main__" or name in sys.stdlib_module_names:
        return None
    if version := getattr(sys.modules.get(name), "__version__", None):
        return str(version)
    folders = Path(getattr(sys.modules.get(module), "__file__", None) or "").parts
    if {"site-packages", "dist-packages"}.isdisjoint(folders):
        return None
    return next((each.version for each in metadata.distributions(name=name)), "unknown")


@dataclass(frozen=True)
class UserCode:
    """It can be pickled, and so sent to a worker that shares no disk."""

    name: str
    origin: Sources | bytes  # the user's files, or a pickled object
    source: str = ""  # of an object: the text of the user's functions and classes in it

    @classmethod
    def find(cls, given: object, what: str, folder: Path = Path()) -> Self:
        if not isinstance(given, str):
            name = getattr(given, "__name__", type(given).__name__)
            return cls(name, cloudpickle.dumps(given), _source_of(given))
        file, _, name = given.rpartition(":")
        if not file.endswith(".py") or not name:
            raise InputError(f"Name your own {what} as FILE.py:Name, not as {given!r}.")
        if not (path := folder / expand_home(file)).is_file():
            raise InputError(f"There is no file {path}.")
        with running(given):
            return cls(name, Sources.read(path))

    @property
    def label(self) -> str:
        return self.name if isinstance(self.origin, bytes) else f"{self.origin.file}:{self.name}"

    @property
    def files(self) -> list[Path]:
        origin = self.origin
        return [] if isinstance(origin, bytes) else [path for path, _ in origin.files.values()]

    @property
    def texts(self) -> dict[str, str]:
        """The code as it was read: by path from the main file's folder, or by the object's name."""
        if isinstance(self.origin, bytes):
            return {self.name: self.source} if self.source else {}
        folder = self.files[0].parent
        files = self.origin.files.values()
        return {path.relative_to(folder).as_posix(): text for path, text in files if text}

    @property
    def fingerprint(self) -> str:
        """Changes with the code, and not with its comments."""
        origin = self.origin
        if isinstance(origin, bytes):
            return self.text_fingerprint
        files = sorted((name, code_fingerprint(text)) for name, (_, text) in origin.files.items())
        return hashlib.sha256(repr(files).encode()).hexdigest()

    @property
    def text_fingerprint(self) -> str:
        """What stored runs identify a user's metric by."""
        origin = self.origin
        return hashlib.sha256(origin if isinstance(origin, bytes) else origin.text).hexdigest()

    def load(self) -> Any:
        if isinstance(self.origin, bytes):
            return cloudpickle.loads(self.origin)
        with running(self.label):
            names = vars(self.origin.load())
        if self.name not in names:
            public = [name for name in names if not name.startswith("_")]
            raise unknown(f"name in {self.origin.file}:", self.name, public)
        return names[self.name]


def _source_of(given: Any) -> str:
    """Python keeps no text of a notebook's class, but does of its methods."""
    inside = given.get_params() if hasattr(given, "get_params") and not is_maker(given) else {}
    makers = [part if is_maker(part) else type(part) for part in (given, *inside.values())]
    texts = []
    for maker in dict.fromkeys(makers):
        if not library_version(module := maker.__module__ or "builtins") and module != "builtins":
            methods = filter(inspect.isfunction, vars(maker).values())
            texts.append(_text(maker) or "\n".join(map(_text, methods)))
    return "\n\n".join(filter(None, texts))


def _text(maker: Any) -> str:
    with suppress(OSError, TypeError):
        return inspect.getsource(maker)
    return ""


@contextmanager
def running(name: str) -> Iterator[None]:
    """Show a failure with its traceback, and keep the user's prints out of the results."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        report = traceback.TracebackException.from_exception(error)
        ours = (str(Path(__file__).parents[1]), "<frozen ", inspect.getfile(contextmanager))
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
        raise InputError(f"{name} failed.\n{''.join(report.format()).rstrip()}") from error
