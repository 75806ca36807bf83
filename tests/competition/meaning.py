"""A small generated contest whose labels, sample and extra columns a test chooses."""

from pathlib import Path

import numpy as np
import polars as pl

TRAIN, TEST = 300, 150


def write_contest(labels, shown, shares=None, target="y", folder="c", **extra):
    """`labels` rise with the column x, and the sample holds `shown`. Returns the answers."""
    random, size = np.random.default_rng(0), TRAIN + TEST
    x = random.normal(size=size)
    latent = x + 0.5 * random.normal(size=size)
    if labels is None:
        y = np.exp(3 + 1.3 * latent).round(2)
    else:
        cuts = np.cumsum(shares or [1 / len(labels)] * len(labels))[:-1]
        y = pl.Series(labels).gather(np.searchsorted(np.quantile(latent, cuts), latent))
    columns = {name: np.resize(values, size) for name, values in extra.items()}
    rows = pl.DataFrame({"id": range(size), "x": x, **columns, target: y})
    Path(folder).mkdir(exist_ok=True)
    rows[:TRAIN].write_csv(f"{folder}/train.csv")
    rows[TRAIN:].select("id", "x").write_csv(f"{folder}/test.csv")
    answers = rows[TRAIN:].select("id", target)
    answers.write_csv("answers.csv")
    answers.with_columns(pl.lit(shown).alias(target)).write_csv(f"{folder}/sample_submission.csv")
    return answers[target]


def submit(podium, *options, contest="c"):
    return podium("submission", contest, "--model", "linear", "--out", "o.csv", *options)


def submitted():
    return pl.read_csv("o.csv").to_series(1)


def scored(podium, *options):
    return podium("score", "c", "o.csv", "--answers", "answers.csv", "--json", *options).json
