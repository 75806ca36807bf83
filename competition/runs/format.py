"""One run as a folder of JSON and Parquet."""

import hashlib
import io
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_origin, get_type_hints

import polars as pl

from competition.core.metrics import find_metric
from competition.runs.run import Run, RunInfo
from competition.runs.scores import summarise
from models.errors import InputError
from models.predictions import Predictions

FORMAT = 3  # 3 adds `user_code` and `weight` to the record, and `weight` to the rows
FIELD_TYPES = get_type_hints(RunInfo)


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


def read_info(folder: Path) -> RunInfo:
    """The record alone. Only `read_run` gives its scores as this version computes them."""
    return _read_record(folder)[0]


def read_run(folder: Path) -> Run:
    info, record = _read_record(folder)
    tables = {}
    for file, digest in record["files"].items():
        if Path(file).name != file or not (folder / file).is_file():
            raise DamagedRun(folder, f"{file} is missing")
        content = (folder / file).read_bytes()
        if hashlib.sha256(content).hexdigest() != digest:
            raise DamagedRun(folder, f"{file} has changed")
        tables[file.removesuffix(".parquet")] = pl.read_parquet(content)
    if info.folds and not {"rows", "oof"} <= set(tables):
        raise DamagedRun(folder, "run.json does not list its tables")
    if record["format"] == 1:
        items = any(name.endswith("-items") for name in tables)
        record["predictions"] = "Candidates" if items else "Probabilities"
    if (kind := Predictions.kinds.get(str(record.get("predictions")))) is None:
        raise DamagedRun(folder, "its kind of predictions is unknown")
    oof, test = (kind.from_tables(tables, n) if n in tables else None for n in ("oof", "test"))
    run = Run(info, tables.get("rows"), oof, test)
    return _rescored(run) if record["format"] == 1 else run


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


def _read_record(folder: Path) -> tuple[RunInfo, dict[str, Any]]:
    try:
        record: dict[str, Any] = json.loads((folder / "run.json").read_bytes())
        if record["format"] <= FORMAT:
            info, record["files"] = RunInfo(**record["run"]), dict(record["files"])
            _check_fields(info)
            return info, record
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise DamagedRun(folder, "run.json cannot be read") from error
    raise NewerRun(folder, record["format"])


def _check_fields(info: RunInfo) -> None:
    """Raise unless each field has its declared type, and a scored run has all its scores."""
    for name, declared in FIELD_TYPES.items():
        kind = get_origin(declared) if get_origin(declared) in (dict, list) else declared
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
