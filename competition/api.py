"""What `podium cv` and `podium submission` do, for a notebook."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from competition.dataset import Dataset
from competition.evaluation import evaluate, predict_test
from competition.files import check_output
from competition.folds import make_folds
from competition.jobs import Workers
from competition.recipes import make_recipe
from competition.runs.run import Run
from competition.runs.store import Store
from competition.submitting import Submission, write_submission

if TYPE_CHECKING:
    import pandas as pd

Settings = Mapping[str, object] | None
RUNS = "submissions/runs"


def cv(
    data: Dataset,
    model: object = None,
    settings: Settings = None,
    *,
    folds: int = 5,
    split: str | None = None,
    seed: int = 0,
    repeats: int = 1,
    jobs: int = 1,
    scheduler: str | None = None,
    runs: str | Path | None = RUNS,
) -> Run:
    """Cross-validate a name, "FILE.py:Name" or an estimator. `runs=None` keeps nothing."""
    recipes = [make_recipe(data.contest, model, settings)]
    parts, workers = make_folds(data, folds, split, seed), Workers(jobs, scheduler)
    [run] = evaluate(data, recipes, parts, _store(runs), seed, repeats, workers)
    return run


def predict(
    data: Dataset, model: object = None, settings: Settings = None, *, seed: int = 0
) -> "pd.DataFrame":
    """The test rows' `probability`, or their `items` and `scores`, after the id if there is one."""
    run = predict_test(data, make_recipe(data.contest, model, settings), seed=seed)
    assert run.test is not None
    frame, id = run.test.to_frame(), data.contest.roles.id
    return (frame.insert_column(0, data.test_rows()[id]) if id else frame).to_pandas()


def submission(
    data: Dataset,
    model: object = None,
    settings: Settings = None,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    repeats: int = 1,
    runs: str | Path | None = RUNS,
    progress: bool = False,
) -> Submission:
    """Train on every labelled row, and write a checked submission. `model` may be a Run too."""
    store, file = _store(runs), Path(out) if out else None
    if file:
        check_output(file, data.files)
    if isinstance(model, Run):
        return write_submission(data, model, file, store)
    recipe = make_recipe(data.contest, model, settings)
    if file:
        check_output(file, recipe.model.files())
    run = predict_test(data, recipe, store, seed, repeats, progress)
    return write_submission(data, run, file, store)


def _store(runs: str | Path | None) -> Store | None:
    return None if runs is None else Store(Path(runs))
