from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from competition.data.config import parse_contest
from competition.data.infer.contest import infer_contest
from competition.data.load import load

SIZE, TRAIN = 400, 300


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def table(random):
    """A generated table, in which `size` tells something about `won`."""
    won = random.integers(2, size=SIZE)
    return pl.DataFrame(
        {
            "id": np.arange(SIZE),
            "size": won + random.normal(size=SIZE),
            "plan": random.choice(["basic", "plus"], SIZE),
            "won": won,
        }
    )


@pytest.fixture
def days():
    return pl.Series([datetime(2020, 1, 1) + timedelta(days=at) for at in range(SIZE)])


@pytest.fixture
def write(tmp_path):
    """Write a table's first rows as train.csv, and the rest as test.csv and a sample."""

    def run(table, hidden=("won",), sample=None):
        table[:TRAIN].write_csv(tmp_path / "train.csv")
        table[TRAIN:].drop(hidden).write_csv(tmp_path / "test.csv")
        if sample is not None:
            table[TRAIN:].select(**sample).write_csv(tmp_path / "sample_submission.csv")
        return tmp_path

    return run


@pytest.fixture
def infer():
    """What is inferred from a folder, once its files are seen to load under that."""

    def run(folder, **options):
        inferred = infer_contest(folder, **options)
        load(parse_contest(inferred.text, folder / "contest.toml"), folder)
        return inferred

    return run
