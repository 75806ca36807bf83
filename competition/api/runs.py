"""Making runs: cross-validation, submissions, and predictions made elsewhere."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from competition.api.inputs import Data, RunsFolder, as_path, check_counts, inputs_of, output_path
from competition.api.tracking import check_new_name, named
from competition.core.atomic import as_file
from competition.core.dataset import Dataset
from competition.core.outputs import write_output
from competition.core.parallel import Workers
from competition.readers.frames import Frame
from competition.results.lookup import find_run
from competition.runs.annotations import BEST, check_unused, with_name
from competition.runs.cross_validation import CrossValidation, evaluate, predict_test
from competition.runs.export import (
    Submission,
    check_submittable,
    check_target,
    decided_test,
    write_submission,
)
from competition.runs.external import add_run, as_table, folds_table
from competition.runs.folds import make_folds
from competition.runs.model_spec import grid_of_specs, make_spec
from competition.runs.own_folds import split_name
from competition.runs.run import Run, RunInfo
from competition.runs.store import Store
from models.errors import InputError
from models.registry import models_for

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

Settings = Mapping[str, object] | None


def cv(
    data: Data,
    model: object = None,
    settings: Settings = None,
    *,
    folds: int | None = None,
    split: object = None,
    seed: int = 0,
    repeats: int = 1,
    jobs: int = 1,
    scheduler: str | None = None,
    name: str | None = None,
    runs: RunsFolder = "",
) -> Run | list[Run]:
    """Cross-validate a model, and store it as a run.

    A list of models gives a list of runs: one for each model and each combination of the settings,
    in which "1,10" stands for two values.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        model: A name from `podium models`, "FILE.py:Name", an estimator, or None for the default.
        settings: The model's parameters, by name.
        folds: The number of folds. By default 5, or as many windows as the history holds.
        split: "random", "group", "time" or "matched", or your own folds: a column, a file, an
            array or a scikit-learn splitter. By default it mirrors the test rows.
        seed: The seed of the folds and of any model.
        repeats: The number of seeds whose predictions are averaged.
        jobs: The number of processes to spread the fits over.
        scheduler: The address of a Dask cluster to send the fits to.
        name: A name for the run, which no other has.
        runs: The folder of stored runs: by default the command line's. None stores nothing.

    Example:
        >>> from competition import example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> linear, baseline = cv(data, ["linear", "baseline"], folds=3)
        >>> linear.score < baseline.score
        True
    """
    check_counts(folds=folds, seed=seed, repeats=repeats, jobs=jobs)
    inputs, is_grid = inputs_of(data, runs), isinstance(model, list)
    dataset = inputs.dataset
    if isinstance(model, list):
        values = {key: str(value) for key, value in (settings or {}).items()}
        specs = grid_of_specs(dataset.contest, model or [dataset.contest.model], values)
    else:
        specs = [make_spec(dataset.contest, model, settings)]
    parts, workers = make_folds(dataset, folds, split, seed), Workers(jobs, scheduler)
    if name and len(specs) > 1:
        raise InputError(f"A name is for one run, and this makes {len(specs)}. Name them later.")
    job = CrossValidation(dataset, specs[0], parts, seed, repeats)
    check_new_name(inputs, name, lambda info: _may_make(job, info))
    inputs.remember()
    done = evaluate(dataset, specs, parts, inputs.store, seed, repeats, workers, progress=True)
    made = [named(inputs, run, name).with_ids(dataset) for run in done]
    return made if is_grid else made[0]


def _may_make(job: CrossValidation, info: RunInfo) -> bool:
    """A user's model is also known by its predictions, which are still to come."""
    if not job.spec.model.reusable:
        info = replace(info, trained_on=info.trained_on | {"model": None})
    return info.key == job.info.key


def predict(
    data: Data, model: object = None, settings: Settings = None, *, seed: int = 0
) -> "pd.DataFrame":
    """Train on every labelled row, and give the test rows' predictions with their ids.

    The rows are in the test rows' order, and have the index of a pandas test frame.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        model: A name from `podium models`, "FILE.py:Name", an estimator, or None for the default.
        settings: The model's parameters, by name.
        seed: The model's seed.

    Example:
        >>> from competition import example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> list(predict(data, "linear").columns)
        ['id', 'hours']
    """
    check_counts(seed=seed)
    dataset = inputs_of(data).dataset
    run = predict_test(dataset, make_spec(dataset.contest, model, settings), seed=seed)
    is_value = dataset.contest.find_metric().needs == "value"  # classes stay probabilities
    predictions = decided_test(dataset, run) if is_value else run.test
    assert predictions is not None
    has_ids = dataset.contest.roles.id or dataset.test_ids is not None
    frame = replace(predictions, ids=dataset.shown_test_ids() if has_ids else None).to_pandas()
    if dataset.test_index is None:
        return frame
    return frame.set_axis(dataset.test_index)


def submission(
    data: Data,
    model: object = None,
    settings: Settings = None,
    *,
    run: str | None = None,
    out: str | Path | None = None,
    split: object = None,
    seed: int = 0,
    repeats: int = 1,
    runs: RunsFolder = "",
    progress: bool = False,
    force: bool = False,
) -> Submission:
    """Train on every labelled row, and write a checked submission.

    Nothing is fitted if `model` is a Run, or if `run` names a stored one.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        model: A name from `podium models`, "FILE.py:Name", an estimator, or None for the default.
        settings: The model's parameters, by name.
        run: A stored run's name, id or label, or "best".
        out: The file to write. By default a new one under submissions/.
        split: How the model validates its own choices. By default it mirrors the test rows.
        seed: The model's seed.
        repeats: The number of seeds whose predictions are averaged.
        runs: The folder of stored runs: by default the command line's. None stores nothing.
        progress: Whether to show a progress bar.
        force: Whether to replace a file that podium did not write.

    Example:
        >>> from competition import example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> submission(data, "linear", out="linear.csv").file.name
        'linear.csv'
    """
    check_counts(seed=seed, repeats=repeats)
    if run and (model is not None or settings or split is not None or seed or repeats > 1):
        raise InputError(
            "--run is finished, so it takes no --model, --set, --split, --seed or --repeats."
        )
    inputs = replace(inputs_of(data, runs), features="") if run else inputs_of(data, runs)
    dataset = inputs.data_of(model.info) if isinstance(model, Run) else inputs.dataset
    file = submission_path(out, dataset, force, inputs.store)
    if run:
        model = find_run(inputs.stored_runs, dataset.contest, run, dataset)
    if not isinstance(model, Run):
        _refuse_run_name(model, dataset, inputs.store)
        spec = make_spec(dataset.contest, model, settings)
        dataset.splitter(split := split_name(dataset, split, seed))  # a wrong one is not remembered
        inputs.remember()
        model = predict_test(dataset, spec, inputs.store, seed, repeats, progress, split)
    written = write_submission(dataset, model, file, inputs.store, force)
    return replace(written, run=model.with_ids(dataset))


def _refuse_run_name(model: object, data: Dataset, store: Store | None) -> None:
    if not isinstance(model, str) or model in models_for(data.contest.task):
        return
    if model == BEST or (store and with_name(store, data.contest.name, model)):
        raise InputError(
            f"{model!r} names a run, not a model. Give it as --run, or as run= in Python."
        )


def submission_path(
    out: str | Path | None, data: Dataset, force: bool, store: Store | None
) -> Path | None:
    """The checked `out`. Without one the run gives the name, so only the folder is checked."""
    check_submittable(data)
    check_target(output_path(out, data, "new.csv"), data.files, force or not out, store)
    return as_path(out) if out else None


def folds(
    data: Data,
    folds: int | None = None,
    *,
    split: object = None,
    seed: int = 0,
    out: str | Path | None = None,
    force: bool = False,
) -> "pd.DataFrame":
    """The folds of `cv`. Fold N is predicted by a model of the rows whose train_N is 1.

    The frame's `attrs` hold the `split` and any `file` that was written.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        folds: The number of folds. By default 5, or as many windows as the history holds.
        split: "random", "group", "time" or "matched", or your own folds: a column, a file, an
            array or a scikit-learn splitter. By default it mirrors the test rows.
        seed: The seed of the folds and of any model.
        out: A CSV file to write them to, or "" for a new one under submissions/.
        force: Whether to replace a file that podium did not write.

    Example:
        >>> from competition import example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> list(folds(data, 2).columns)
        ['id', 'fold', 'train_1', 'train_2']
    """
    check_counts(folds=folds, seed=seed)
    dataset, file = inputs_of(data).dataset, None
    parts = make_folds(dataset, folds, split, seed)
    table = folds_table(dataset, parts)
    if out is not None:
        file = output_path(out, dataset, f"folds-{parts.fingerprint[:6]}.csv")
        write_output(file, table.write_csv(), "table of folds", dataset.files, force)
    frame = table.to_pandas()
    frame.attrs = {"split": parts.split, "file": file and str(file)}
    return frame


def add(
    data: Data,
    oof: "str | Path | Frame | ArrayLike",
    test: "str | Path | Frame | ArrayLike | None" = None,
    name: str | None = None,
    *,
    folds: int | None = None,
    split: object = None,
    seed: int = 0,
    runs: RunsFolder = "",
) -> Run:
    """Store predictions that were made elsewhere, on the same folds, as a run.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        oof: A file or frame of the id, the fold and the out-of-fold prediction. Or an array in the
            training rows' order, perhaps with a column for each class or target.
        test: A file or frame of the id and the test prediction, a submission, or an array.
        name: The run's label. By default the name of the `oof` file.
        folds: The number of folds. By default 5, or as many windows as the history holds.
        split: "random", "group", "time" or "matched", or your own folds: a column, a file, an
            array or a scikit-learn splitter. By default it mirrors the test rows.
        seed: The seed of the folds and of any model.
        runs: The folder of stored runs: by default the command line's.

    Example:
        >>> from competition import example, folds, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> oof = folds(data)[["id", "fold"]].assign(prediction=30.0)
        >>> add(data, oof, name="thirty").info.label
        'thirty'
    """
    check_counts(folds=folds, seed=seed)
    inputs = inputs_of(data, runs)
    store, dataset = inputs.stored_runs, inputs.dataset
    parts = make_folds(dataset, folds, split, seed)
    inputs.remember()
    with ExitStack() as stack:
        oof_file = stack.enter_context(as_file(as_table(dataset, oof, parts), "oof"))
        test_file = None
        if test is not None:
            test_file = stack.enter_context(as_file(as_table(dataset, test), "test"))
        label = (name or "").strip() or oof_file.stem
        check_unused(label, with_name(store, dataset.contest.name, label))
        return add_run(dataset, parts, label, oof_file, test_file, store).with_ids(dataset)
