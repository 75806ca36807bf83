"""One run as a folder of JSON and Parquet."""

import hashlib
import io
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from competition.runs.run import Run, RunInfo
from models.errors import InputError
from models.predictions import Candidates, Predictions, Probabilities

FORMAT = 1


class DamagedRun(InputError):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(f"The run in {folder} is damaged ({cause}). Make it again, or delete it.")


class NewerRun(InputError):
    def __init__(self, folder: Path, found: int) -> None:
        super().__init__(
            f"The run in {folder} has format {found}, and this podium reads up to {FORMAT}. "
            "Upgrade podium to open it."
        )


def encode(run: Run) -> dict[str, bytes]:
    """The folder's files by name."""
    tables = {} if run.rows is None else {"rows": run.rows}
    for name, predictions in (("oof", run.oof), ("test", run.test)):
        if isinstance(predictions, Probabilities):
            tables[name] = predictions.to_frame()
        elif predictions is not None:
            tables[name] = pl.DataFrame({"codes": predictions.codes, "scores": predictions.scores})
            tables[f"{name}-items"] = predictions.names.to_frame("item")
    files = {}
    for name, table in tables.items():
        content = io.BytesIO()
        table.write_parquet(content)
        files[f"{name}.parquet"] = content.getvalue()
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    record = {"format": FORMAT, "run": asdict(run.info), "files": sums}
    return files | {"run.json": json.dumps(record, indent=1, default=repr).encode()}


def read_info(folder: Path) -> RunInfo:
    return _read_record(folder)[0]


def read_run(folder: Path) -> Run:
    info, sums = _read_record(folder)
    tables = {}
    for name in ("rows", "oof", "oof-items", "test", "test-items"):
        if (file := f"{name}.parquet") in sums:
            if not (folder / file).is_file():
                raise DamagedRun(folder, f"{file} is missing")
            content = (folder / file).read_bytes()
            if hashlib.sha256(content).hexdigest() != sums[file]:
                raise DamagedRun(folder, f"{file} has changed")
            tables[name] = pl.read_parquet(content)
    return Run(info, tables.get("rows"), _predictions(tables, "oof"), _predictions(tables, "test"))


def _read_record(folder: Path) -> tuple[RunInfo, dict[str, str]]:
    try:
        record: dict[str, Any] = json.loads((folder / "run.json").read_bytes())
        if record["format"] <= FORMAT:
            return RunInfo(**record["run"]), dict(record["files"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedRun(folder, "run.json cannot be read") from error
    raise NewerRun(folder, record["format"])


def _predictions(tables: dict[str, pl.DataFrame], name: str) -> Predictions | None:
    if name not in tables:
        return None
    table = tables[name]
    if f"{name}-items" not in tables:
        return Probabilities.from_frame(table)
    names = tables[f"{name}-items"]["item"]
    return Candidates(names, table["codes"].to_numpy(), table["scores"].to_numpy())
