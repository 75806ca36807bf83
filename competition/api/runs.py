"""Making runs: cross-validation, submissions, and predictions made elsewhere."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from competition.api.inputs import (
    Data,
    RunsFolder,
    as_path,
    check_counts,
    inputs_of,
    open_store,
    output_path,
    stored_runs,
)
from competition.core.atomic import as_file
from competition.core.dataset import Dataset
from competition.core.outputs import write_output
from competition.core.parallel import Workers
from competition.runs.cross_validation import evaluate, predict_test
from competition.runs.export import Submission, check_submittable, check_target, write_submission
from competition.runs.external import add_run, folds_table
from competition.runs.folds import make_folds
from competition.runs.model_spec import grid_of_specs, make_spec
from competition.runs.run import Run
from competition.runs.store import Store
from models.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Settings = Mapping[str, object] | None


def cv(
    data: Data,
    model: object = None,
    settings: Settings = None,
    *,
    folds: int | None = None,
    split: str | None = None,
    seed: int = 0,
    repeats: int = 1,
    jobs: int = 1,
    scheduler: str | None = None,
    runs: RunsFolder = "",
) -> Run:
    """Cross-validate a model: a name, "FILE.py:Name", an estimator, or None for the default."""
    check_counts(folds=folds, seed=seed, repeats=repeats, jobs=jobs)
    dataset = inputs_of(data).dataset
    specs = [make_spec(dataset.contest, model, settings)]
    parts, workers = make_folds(dataset, folds, split, seed), Workers(jobs, scheduler)
    [run] = evaluate(dataset, specs, parts, open_store(runs), seed, repeats, workers)
    return run.with_ids(dataset)


def cv_grid(
    data: Data,
    models: Sequence[str],
    settings: Mapping[str, str],
    *,
    folds: int | None,
    split: str | None,
    seed: int,
    repeats: int,
    jobs: int,
    scheduler: str | None,
    runs: RunsFolder,
) -> Iterator[Run]:
    """`cv` for each model and each combination of the settings' comma-separated values."""
    dataset = inputs_of(data).dataset
    specs = grid_of_specs(dataset.contest, models or [dataset.contest.model], settings)
    parts, workers = make_folds(dataset, folds, split, seed), Workers(jobs, scheduler)
    return evaluate(dataset, specs, parts, open_store(runs), seed, repeats, workers, progress=True)


def predict(
    data: Data, model: object = None, settings: Settings = None, *, seed: int = 0
) -> "pd.DataFrame":
    """Train on every labelled row, and give the test rows' predictions with their ids."""
    check_counts(seed=seed)
    dataset = inputs_of(data).dataset
    run = predict_test(dataset, make_spec(dataset.contest, model, settings), seed=seed)
    predictions = run.with_ids(dataset).test
    assert predictions is not None
    frame = predictions.to_pandas()
    return frame if dataset.contest.roles.id or dataset.test_ids is not None else frame.iloc[:, 1:]


def submission(
    data: Data,
    model: object = None,
    settings: Settings = None,
    *,
    run: str | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    repeats: int = 1,
    runs: RunsFolder = "",
    progress: bool = False,
    force: bool = False,
) -> Submission:
    """Train on every labelled row, and write a checked submission.

    Nothing is fitted if `model` is a Run, or if `run` gives the id or label of a stored one.
    """
    check_counts(seed=seed, repeats=repeats)
    if run and (model is not None or settings or seed or repeats > 1):
        raise InputError("--run is finished, so it takes no --model, --set, --seed or --repeats.")
    inputs, store = inputs_of(data), open_store(runs)
    dataset = (replace(inputs, features="").with_latest_metric(store) if run else inputs).dataset
    file = submission_path(out, dataset, force, store)
    if run:
        model = stored_runs(runs).find(dataset.contest.name, run, dataset.fingerprint)
    if not isinstance(model, Run):
        spec = make_spec(dataset.contest, model, settings)
        model = predict_test(dataset, spec, store, seed, repeats, progress)
    made = write_submission(dataset, model, file, store, force)
    return replace(made, run=model.with_ids(dataset))


def submission_path(
    out: str | Path | None, data: Dataset, force: bool, store: Store | None
) -> Path | None:
    """The checked `out`. Without one the run gives the name, so only the folder is checked."""
    check_submittable(data)
    check_target(output_path(out, data, "new.csv"), data.files, force or not out, store)
    return as_path(out) if out else None


@dataclass(frozen=True)
class FoldsFile:
    file: Path
    rows: int
    folds: int
    split: str
    id: str  # the column that names a row


def folds(
    data: Data, folds: int | None = None, *, split: str | None = None, seed: int = 0
) -> "pd.DataFrame":
    """The folds of `cv`. Fold N is predicted by a model of the rows whose train_N is 1."""
    check_counts(folds=folds, seed=seed)
    dataset = inputs_of(data).dataset
    return folds_table(dataset, make_folds(dataset, folds, split, seed)).to_pandas()


def write_folds(
    data: Data, folds: int | None, *, split: str | None, seed: int, out: Path | None, force: bool
) -> FoldsFile:
    dataset = inputs_of(data).dataset
    parts = make_folds(dataset, folds, split, seed)
    table = folds_table(dataset, parts)
    file = output_path(out, dataset, f"folds-{parts.fingerprint[:6]}.csv")
    write_output(file, table.write_csv(), "table of folds", dataset.files, force)
    return FoldsFile(file, len(table), parts.count, parts.split, table.columns[0])


def add(
    data: Data,
    oof: Any,
    test: Any = None,
    name: str | None = None,
    *,
    folds: int | None = None,
    split: str | None = None,
    seed: int = 0,
    runs: RunsFolder = "",
) -> Run:
    """Store predictions that were made elsewhere, on these folds. Takes paths or frames."""
    check_counts(folds=folds, seed=seed)
    store = stored_runs(runs)
    dataset = inputs_of(data).with_latest_metric(store).dataset
    parts = make_folds(dataset, folds, split, seed)
    with ExitStack() as stack:
        oof_file = stack.enter_context(as_file(oof))
        test_file = None if test is None else stack.enter_context(as_file(test))
        label = (name or "").strip() or oof_file.stem
        return add_run(dataset, parts, label, oof_file, test_file, store).with_ids(dataset)
