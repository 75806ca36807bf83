"""One run as a folder of JSON and Parquet."""

import hashlib
import io
import json
import logging
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_origin, get_type_hints

import polars as pl

from competition.core.metrics import find_metric
from competition.runs.run import Run, RunInfo, RunRef
from competition.runs.scores import summarise
from models.errors import InputError
from models.predictions import Predictions

log = logging.getLogger("podium")
FORMAT = 3  # 3 adds `user_code` and `weight` to the record, and `weight` to the rows
FIELD_TYPES = {
    name: get_origin(declared) if get_origin(declared) in (dict, list) else declared
    for name, declared in get_type_hints(RunInfo).items()
}
MAX_KEPT_RECORDS = 10_000


class DamagedRun(InputError):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(f"The run in {folder} is damaged ({cause}). Make it again, or delete it.")


class NewerRun(InputError):
    def __init__(self, folder: Path, version: int) -> None:
        super().__init__(
            f"The run in {folder} has format {version}, and this podium reads up to {FORMAT}. "
            "Upgrade podium to open it."
        )


def encode(run: Run) -> dict[str, bytes]:
    """The folder's files by name."""
    tables = {} if run.rows is None else {"rows": run.rows}
    kind = None
    for name, predictions in (("oof", run.oof), ("test", run.test)):
        if predictions is not None:
            kind, tables = type(predictions).__name__, tables | predictions.to_tables(name)
    files = {}
    for name, table in tables.items():
        content = io.BytesIO()
        table.write_parquet(content, row_group_size=100_000)  # a large run is not copied whole
        files[f"{name}.parquet"] = content.getvalue()
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    record = {"format": FORMAT, "run": asdict(run.info), "predictions": kind, "files": sums}
    return files | {"run.json": json.dumps(record, indent=1, default=repr).encode()}


@dataclass(frozen=True, repr=False)
class StoredRun(RunRef):
    """A run's folder. Its tables are read each time that they are asked for."""

    folder: Path
    digests: dict[str, str]  # by file name
    kind: type[Predictions]

    def read(self) -> Run:
        tables = self._tables(self.digests)
        oof, test = (
            self.kind.from_tables(tables, name) if name in tables else None
            for name in ("oof", "test")
        )
        info, rows = deepcopy(self.info), tables.get("rows")
        return Run(info, rows, oof, test, annotation=self.annotation, used=self.used)

    def read_oof(self) -> Predictions:
        files = (file for file in self.digests if file.startswith("oof"))
        return self.kind.from_tables(self._tables(files), "oof")

    @property
    def has_test(self) -> bool:
        return "test.parquet" in self.digests

    def is_intact(self) -> bool:
        try:
            for file in self.digests:
                self._content(file)
        except DamagedRun as error:
            log.warning("Skipped: %s", error)
            return False
        return True

    def _tables(self, files: Iterable[str]) -> dict[str, pl.DataFrame]:
        tables = {}
        for file in files:
            parse = _parse_rows if file == "rows.parquet" else pl.read_parquet
            tables[file.removesuffix(".parquet")] = parse(self._content(file)).clone()
        return tables

    def _content(self, file: str) -> bytes:
        if Path(file).name != file or not (path := self.folder / file).is_file():
            raise DamagedRun(self.folder, f"{file} is missing")
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.digests[file]:
            raise DamagedRun(self.folder, f"{file} has changed")
        return content


def read_record(folder: Path) -> StoredRun:
    try:
        run, version = _parse_record(folder, (folder / "run.json").read_bytes())
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise DamagedRun(folder, "run.json cannot be read") from error
    return replace(run, info=_rescored(run.read()).info) if version == 1 else run


def read_run(folder: Path) -> Run:
    return read_record(folder).read()


@lru_cache(maxsize=1)  # the runs on one set of folds all have the same rows, and share this table
def _parse_rows(content: bytes) -> pl.DataFrame:
    return pl.read_parquet(content)


def _rescored(run: Run) -> Run:
    """Format 1 holds an AUC that is pooled over the folds."""
    info = run.info
    if run.rows is None or run.oof is None or "auc" not in info.scores["metrics"]:
        return run
    metric = find_metric(info.metric)
    scores = info.scores | summarise(metric, info.task, run.rows, run.oof, info.split)
    if info.metric == "auc" and "verdict" in scores:
        scores["verdict"] = ["With AUC pooled over folds, as when it was made:", *scores["verdict"]]
    return run.with_scores(**scores)


@lru_cache(maxsize=MAX_KEPT_RECORDS)  # a command, or a notebook, lists the runs many times
def _parse_record(folder: Path, content: bytes) -> tuple[StoredRun, int]:
    """The run, and the version of its format."""
    record: dict[str, Any] = json.loads(content)
    if (version := record["format"]) > FORMAT:
        raise NewerRun(folder, version)
    info, files = RunInfo(**record["run"]), dict(record["files"])
    _check_fields(info)
    if info.folds and not {"rows.parquet", "oof.parquet"} <= set(files):
        raise DamagedRun(folder, "run.json does not list its tables")
    if version == 1:
        items = any(name.endswith("-items.parquet") for name in files)
        record["predictions"] = "Candidates" if items else "Probabilities"
    if (kind := Predictions.kinds.get(str(record.get("predictions")))) is None:
        raise DamagedRun(folder, "its kind of predictions is unknown")
    return StoredRun(info, folder, files, kind), version


def _check_fields(info: RunInfo) -> None:
    """Raise unless each field has its declared type, and a scored run has all its scores."""
    for name, kind in FIELD_TYPES.items():
        if not isinstance(getattr(info, name), kind):
            raise TypeError(name)
    if info.folds:
        scores = info.scores
        for part in (scores, scores["folds"][0], *scores["folds"], *scores["slices"].values()):
            if not all(isinstance(part[key], int | float) for key in ("score", "se", "rows")):
                raise TypeError("scores")
        lacks_members = info.kind == "blend" and not scores["members"]
        if lacks_members or not isinstance(scores["metrics"], dict):
            raise TypeError("scores")
