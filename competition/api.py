"""What `podium cv` and `podium submission` do, for a notebook.

`runs` is a folder, by default the commands' own; None keeps nothing.
"""

import os
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

from competition.core.dataset import Dataset
from competition.core.parallel import Workers
from competition.runs.cross_validation import evaluate, predict_test
from competition.runs.export import Submission, check_target, write_submission
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec
from competition.runs.run import Run
from competition.runs.store import Store
from models.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

RUNS = Path("submissions/runs")
Settings = Mapping[str, object] | None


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
    runs: str | Path | None = "",
) -> Run:
    """Cross-validate a name, "FILE.py:Name" or an estimator."""
    _check(data, folds=folds, seed=seed, repeats=repeats, jobs=jobs)
    specs = [make_spec(data.contest, model, settings)]
    parts, workers = make_folds(data, folds, split, seed), Workers(jobs, scheduler)
    [run] = evaluate(data, specs, parts, _store(runs), seed, repeats, workers)
    return run


def predict(
    data: Dataset, model: object = None, settings: Settings = None, *, seed: int = 0
) -> "pd.DataFrame":
    """The test rows' `probability`, or their `items` and `scores`, after the id if there is one."""
    _check(data, seed=seed)
    run = predict_test(data, make_spec(data.contest, model, settings), seed=seed)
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
    runs: str | Path | None = "",
    progress: bool = False,
    force: bool = False,
) -> Submission:
    """Train on every labelled row, and write a checked submission. `model` may be a Run too."""
    _check(data, seed=seed, repeats=repeats)
    store, file = _store(runs), Path(out).expanduser() if out else None
    check_target(file or Path("submissions", "new.csv"), data.files, force, store)
    if not isinstance(model, Run):
        spec = make_spec(data.contest, model, settings)
        model = predict_test(data, spec, store, seed, repeats, progress)
    return write_submission(data, model, file, store, force)


def _store(runs: str | Path | None) -> Store | None:
    if runs is None:
        return None
    return Store(Path(runs or os.environ.get("PODIUM_RUNS") or RUNS))


def _check(data: object, **numbers: object) -> None:
    """What the command line's own types see to."""
    if not isinstance(data, Dataset):
        raise InputError(f"Give the result of load or from_frames, not a {type(data).__name__}.")
    for name, value in numbers.items():
        least = 0 if name == "seed" else 1
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number from {least}, not {value!r}.")
