"""What each part of `rerank` adds: 5-fold scores without it, paired with the whole model's."""

import argparse
import sys

import numpy as np

from competition import load
from competition.api.runs import cv
from competition.cli.output import say_table
from competition.core.bootstrap import resampled_weights, standard_error
from competition.core.metrics import find_metric

VARIANTS: dict[str, dict[str, object]] = {
    "whole model": {},
    "without the user's other rows": {"user": False},
    "without the click's time": {"delay": False},
    "without both": {"user": False, "delay": False},
    "without trends": {"time": False},
    "without the catalog": {"names": False},
    "without joint assignment": {"joint": False},
    "without the embedding": {"embedding": 0},
    "first stage alone": {"networks": 0},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    data = load("xbox", arguments.data)
    metric, scorers, rows = find_metric(data.contest.metric), [], []
    for name, settings in VARIANTS.items():
        run = cv(data, "rerank", settings, jobs=arguments.jobs)
        assert not isinstance(run, list) and run.oof is not None
        scorers.append(metric.scorer(data.labels, run.oof))
        gaps = np.array([scorers[-1](w) - scorers[0](w) for w in resampled_weights(data.groups)])
        change = run.score - scorers[0](np.ones(len(data.labels)))
        rows.append([name, run.score, change, standard_error(gaps)])
        print(rows[-1], file=sys.stderr)
    say_table(["", "MAP@5", "change", "its std. error"], rows)


if __name__ == "__main__":
    main()
