"""A user's Python file, with the files beside it that it imports, carried as text.

As text they can be sent to a worker that shares no disk. They are imported
inside a private package, so the user's `models.py` or `features.py` never meets podium's.
"""

import ast
import builtins
import linecache
import secrets
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

import cloudpickle

from competition.core.startup import collect_garbage_at_exit


@dataclass(frozen=True)
class Sources:
    main: str  # a module name
    files: dict[str, tuple[Path, str]]  # module name: its path and its text
    # Each reading is imported afresh, since what the files open on import may have changed.
    token: str = field(default_factory=lambda: secrets.token_hex(6))

    @classmethod
    def read(cls, path: Path) -> "Sources":
        main = path.stem.replace(".", "_")
        files: dict[str, tuple[Path, str]] = {}
        waiting = [(main, path)]
        while waiting:
            name, file = waiting.pop()
            if name not in files:
                text = decode_source(file.read_bytes()) if file.is_file() else ""
                files[name] = (file.absolute(), text)
                waiting += _local_imports(name, file, text, path.parent)
        return cls(main, files)

    @property
    def file(self) -> str:
        return self.files[self.main][0].name

    @property
    def text(self) -> bytes:
        return repr(sorted((name, text) for name, (_, text) in self.files.items())).encode()

    def load(self) -> ModuleType:
        package = f"_podium_own_{self.token}"
        if package not in sys.modules:
            collect_garbage_at_exit()
            sys.meta_path.insert(0, _Importer(package, self.files))
        return import_module(f"{package}.{self.main}")


def _local_imports(name: str, file: Path, text: str, root: Path) -> Iterator[tuple[str, Path]]:
    """The modules and packages under `root` that a file's import statements can mean."""
    package = name.split(".") if file.name == "__init__.py" else name.split(".")[:-1]
    for node in ast.walk(ast.parse(text, str(file))):
        wanted = []
        if isinstance(node, ast.Import):
            wanted = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else []
            start += node.module.split(".") if node.module else []
            wanted = [[*start, alias.name] for alias in node.names]
        for parts in wanted:
            paths = [_file(root, parts[: depth + 1]) for depth in range(len(parts))]
            # A folder without __init__.py counts only if a file in it is wanted. podium's own
            # packages, as seen from a clone, are not the user's.
            if any(path.is_file() for path in paths) and not _is_podium(paths[0]):
                for depth, path in enumerate(paths):
                    if path.is_file() or path.parent.is_dir():
                        yield ".".join(parts[: depth + 1]), path


def _file(root: Path, parts: list[str]) -> Path:
    module = root.joinpath(*parts[:-1], f"{parts[-1]}.py")
    return module if module.is_file() else root.joinpath(*parts, "__init__.py")


def _is_podium(path: Path) -> bool:
    return (path.parent / "py.typed").exists() and (path.parent.parent / "competition").is_dir()


class _Importer(MetaPathFinder, Loader):
    """A finder and loader for the private package."""

    def __init__(self, package: str, files: dict[str, tuple[Path, str]]) -> None:
        self.package = package
        self.files = {f"{package}.{name}": file for name, file in files.items()}
        self.files[package] = (Path("__init__.py"), "")

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.files:
            return None
        is_package = self.files[name][0].name == "__init__.py"
        return ModuleSpec(name, self, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        path, text = self.files[module.__name__]
        # So that a traceback shows the lines that ran, also on a worker without the file.
        linecache.cache[str(path)] = (len(text), None, text.splitlines(True), str(path))
        module.__file__ = str(path)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        # For the processes of an estimator's own n_jobs, which could not import it by name.
        cloudpickle.register_pickle_by_value(module)
        exec(compile(text, path, "exec"), vars(module))

    def _import(
        self,
        name: str,
        globals: dict[str, object] | None = None,
        locals: dict[str, object] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top = f"{self.package}.{name.partition('.')[0]}"
        if level or top not in self.files:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[top]
