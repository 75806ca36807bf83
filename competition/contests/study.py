"""What a study is asked for, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path

from competition.core.parallel import Workers
from competition.runs.store import Store


@dataclass(frozen=True)
class Plan:
    out: Path  # the folder for the figures
    store: Store
    workers: Workers
    models: tuple[str, ...] = ()  # empty for all of the report's
    folds: int = 10
    seed: int = 0
    sample: int | None = None  # rows to draw; None for as many as the report used, 0 for all
    figures: bool = True
    force: bool = False  # replace files that podium did not draw


@dataclass(frozen=True)
class ResultTable:
    title: str
    rows: list[dict[str, object]]  # the keys are the columns, and the keys of --json
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Findings:
    tables: list[ResultTable]
    figures: list[Path]
