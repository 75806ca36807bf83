"""The record of one model, or one blend, on one contest's data."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self, TypeVar

import polars as pl

from competition.core.cache import versions
from competition.core.dataset import Dataset
from competition.core.metrics import Metric
from competition.core.notes import elide
from competition.core.validation import Validation
from features.splitters import Folds
from models.predictions import Predictions

MAX_NAME = 40  # characters


@dataclass(frozen=True)
class RunInfo:
    """The part of a run that is stored as JSON."""

    id: str
    contest: str
    task: str
    metric: str
    model: str
    parameters: dict[str, Any]  # all of them
    changed: dict[str, object]  # those that differ from the model's defaults
    data: str  # fingerprint
    data_path: str | None  # where the data was read from; None for frames
    demo: bool
    kind: str = "model"  # or "blend", or "added" for predictions made elsewhere
    seed: int = 0
    repeats: int = 1
    source: str = ""  # fingerprint of podium's code, or of imported predictions
    user_code: dict[str, str] = field(default_factory=dict)  # fingerprints, by file or name
    code: dict[str, str] = field(default_factory=dict)  # the text of that code, by file or name
    columns: dict[str, str] = field(default_factory=dict)  # see `Dataset.columns`
    split: str | None = None  # None, as is `folds`, where only the test rows were predicted
    folds: str | None = None  # fingerprint
    scores: dict[str, Any] = field(default_factory=dict)  # see `summarise`
    features: str | None = None  # the user's own
    trained_on: dict[str, str | None] = field(default_factory=dict)  # what else shaped the fits
    tuned_on: list[int] = field(default_factory=list)  # the folds, from 0, whose scores chose it
    metric_source: str = ""  # fingerprint of a user's own metric
    weight: str | None = None  # the column that weighs the rows, unless they weigh the same
    references: dict[str, float] = field(default_factory=dict)  # published scores on such data
    seconds: float | None = None  # fitting and predicting, over all fits
    versions: dict[str, str] = field(default_factory=versions)
    created: str = field(
        default_factory=lambda: datetime.now(UTC).isoformat(timespec="microseconds")
    )

    @classmethod
    def on(cls, data: Dataset, folds: Folds | None, **fields: Any) -> "RunInfo":
        """A record of what was done on this data and these folds; `fields` are the rest of it."""
        return cls(
            contest=data.contest.name,
            task=data.contest.task,
            metric=data.contest.metric,
            data=data.fingerprint,
            data_path=str(data.path.resolve()) if data.path else None,
            demo=data.demo,
            columns=data.columns,
            split=folds.split if folds else None,
            folds=folds.fingerprint if folds else None,
            metric_source=data.contest.find_metric().source,
            weight=None if data.weights is None else data.contest.weight,
            references=resolve_name(name)(data) if (name := data.contest.references) else {},
            **fields,
        )

    @property
    def fit(self) -> str:
        """Equal for runs that have the same test predictions, whatever their folds."""
        model = (self.kind, self.model, self.parameters, self.source, self.versions)
        code = sorted(self.user_code.values())  # not the paths, since a project may move
        return run_id(
            self.contest, self.data, model, code, self.seed, self.repeats, self.trained_on
        )

    @property
    def key(self) -> str:
        """Equal for one run under all metrics. A blend's weights belong to its metric."""
        return self.id if self.kind == "blend" else run_id(self.fit, self.folds)

    @property
    def test_key(self) -> str:
        """Equal for runs that make the same submission."""
        return self.id if self.kind == "blend" else run_id(self.fit, None)

    @property
    def members(self) -> list[str]:
        """The ids of the runs that a blend was made from, with or without weight."""
        return list(self.parameters["members"]) if self.kind == "blend" else []

    @property
    def members_with_weight(self) -> set[str]:
        return {member["run"] for member in self.scores.get("members", []) if member["weight"]}

    def is_scored_by(self, metric: Metric) -> bool:
        return (self.metric, self.metric_source) == (metric.name, metric.source)

    def has_files_of(self, data: Dataset) -> bool:
        """Whether it was made from this data, or from the very files, unchanged since then.

        A later podium may give a column another role, and so those files another fingerprint.
        """
        if self.data == data.fingerprint:
            return True
        path = str(data.path.resolve()) if data.path else ""
        stats = (file.stat() for file in (data.base or data).files if file.exists())
        changed = max((max(stat.st_mtime, stat.st_ctime) for stat in stats), default=float("inf"))
        is_unchanged = datetime.fromisoformat(self.created).timestamp() > changed
        return is_unchanged and (self.data_path, self.task) == (path, data.contest.task)

    def with_id(self, *more: object) -> "RunInfo":
        return replace(self, id=run_id(self.fit, self.metric, self.metric_source, self.folds, more))

    @property
    def scored_by(self) -> str:
        """The metric, as it is shown beside a score."""
        return f"weighted {self.metric}" if self.weight else self.metric

    @property
    def label(self) -> str:
        return " ".join([self.model, *self._words])

    @property
    def _words(self) -> list[str]:
        """What follows the model in the label: the changed settings first."""
        settings = [f"{key}={value}" for key, value in self.changed.items()]
        repeats = [f"x{self.repeats}"] if self.repeats > 1 else []
        chain = self.features.split(", ") if self.features else []
        features = ["".join(f"+{step.rpartition(':')[2]}" for step in chain)] if chain else []
        extra = []
        if use := self.trained_on.get("extra_use"):
            name = Path(self.trained_on.get("extra_file") or "frame").name
            extra = [f"+extra:{name}" if use == "rows" else f"+extra-means:{name}"]
        return [*settings, *repeats, *features, *extra]

    @property
    def abbreviation(self) -> str:
        """The label's words that fit in a name, whole or up to their values, and the id's start."""
        is_tuned = self.tuned_on and "seed" not in self.changed  # `auto` tunes or reseeds, not both
        room, words = MAX_NAME - 8, ["tuned"] if is_tuned else self._words
        model = self.model if len(self.model) <= room else self.model.rpartition(":")[2]
        # Switches say most, then the seed, features and extra rows. What is off says least.
        is_off = {f"{k}={value}": not value for k, value in self.changed.items() if k != "seed"}
        order = sorted(words, key=lambda w: (not w.endswith("=True"), w in is_off, is_off.get(w)))
        kept: dict[str, str] = {}
        for word in order:
            start = re.sub(r"(?s)(?<=.)([=:+]).+", r"\1…", word)
            fits = (f for f in (word, start) if len(" ".join([model, *kept.values(), f])) <= room)
            if form := next(fits, ""):
                kept[word] = form
        shown = [elide(model, room), *(kept[word] for word in words if word in kept)]
        return f"{' '.join(shown)} #{self.id[:6]}"

    @property
    def short_label(self) -> str:
        return self.label if len(self.label) <= MAX_NAME else self.abbreviation


@dataclass(frozen=True)
class Annotation:
    """What the user has said of a run. It is no part of the run's id."""

    name: str = ""
    note: str = ""
    public: float | None = None  # the host's score of a submission made from the run
    by_auto: bool = False  # whether `auto` gave the name, so that a later `auto` may take it over


@dataclass(frozen=True, repr=False)
class RunRef(ABC):
    """A run whose record is at hand. Its predictions may still be on disk."""

    info: RunInfo
    annotation: Annotation = field(default=Annotation(), kw_only=True)
    used: int = field(default=0, kw_only=True, compare=False)  # see `Store.last_used`, if listed

    @abstractmethod
    def read(self) -> "Run":
        """The run with all its tables."""

    @abstractmethod
    def read_oof(self) -> Predictions:
        """Only the out-of-fold predictions."""

    @property
    @abstractmethod
    def has_test(self) -> bool: ...

    def is_intact(self) -> bool:
        """Whether it can be read."""
        return True

    @property
    def score(self) -> float:
        """NaN where only the test rows were predicted."""
        return float(self.info.scores.get("score", "nan"))

    @property
    def name(self) -> str:
        """The one that the user gave, if any."""
        return self.annotation.name

    @property
    def note(self) -> str:
        return self.annotation.note

    @property
    def public(self) -> float | None:
        return self.annotation.public

    @property
    def doubts(self) -> list[str]:
        """Why its score may be too good to be true. Empty for most runs."""
        return list(self.info.scores.get("doubts", []))

    def with_scores(self, **more: object) -> Self:
        return replace(self, info=replace(self.info, scores=self.info.scores | more))

    def is_from(self, data: Dataset) -> bool:
        """Whether its predictions are for this data's rows and labels."""
        if self.info.data == data.fingerprint:
            return True
        if not self.info.has_files_of(data) or (rows := self.read().rows) is None:
            return False
        scored, labels = rows["row"], rows["label"]
        return scored[-1] < len(data.labels) and data.labels[scored].equals(labels)


AnyRun = TypeVar("AnyRun", bound=RunRef)


@dataclass(frozen=True, repr=False)
class Run(RunRef):
    """A model, a blend or imported predictions, with its scores.

    Attributes:
        info: The id, label, parameters, fingerprints and all the scores.
        rows: The scored training rows in file order: `row`, `fold`, `group`, `label`, any
            `weight`, and a Boolean column for each slice. None if only the test rows were
            predicted.
        oof: The out-of-fold predictions of those rows.
        test: The predictions of the test rows, if there are any.
        annotation: Its `name`, `note` and `public` score, which are attributes of the run too.
        used: When it was last made or reused, in nanoseconds; 0 unless it was listed from a store.

    Example:
        >>> from competition import cv, example
        >>> run = cv(example("parcels", rows=300), "baseline", folds=2)
        >>> run.score, len(run.oof), len(run.test)
        (0.5, 300, 100)
    """

    rows: pl.DataFrame | None = None
    oof: Predictions | None = None
    test: Predictions | None = None

    def read(self) -> "Run":
        return self

    def read_oof(self) -> Predictions:
        assert self.oof is not None
        return self.oof

    @property
    def has_test(self) -> bool:
        return self.test is not None

    @property
    def validation(self) -> Validation:
        assert self.rows is not None
        return Validation.of(self.rows, self.info.split)

    def with_ids(self, data: Dataset) -> "Run":
        """The same run, with predictions whose frames name their rows."""
        oof, test = self.oof, self.test
        if oof is not None and self.rows is not None:
            oof = replace(oof, ids=data.ids()[self.rows["row"]])
        if test is not None:
            test = replace(test, ids=data.shown_test_ids())
        return replace(self, oof=oof, test=test)

    def __repr__(self) -> str:
        info = self.info
        if not info.folds:
            return f"<Run {info.id}: {self.name or info.label}, no score>"
        score = f"{info.scored_by} {self.score:.5g} ± {info.scores['se']:.2g}"
        return f"<Run {info.id}: {self.name or info.label}, {score}>"


def run_id(*ingredients: object) -> str:
    """A short name that changes with any of the ingredients."""
    text = json.dumps(ingredients, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:10]
