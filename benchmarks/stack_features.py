"""What each of `stack`'s switches adds: python -m benchmarks.stack_features data/bikes"""

import sys
from dataclasses import replace

import numpy as np

from competition.core.bootstrap import resampled_weights, standard_error
from competition.core.metrics import METRICS
from competition.data.load import load
from competition.runs.cross_validation import evaluate
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec


def main(folder: str) -> None:
    data = replace(load("bikes", folder), test=None)
    folds, default = make_folds(data, 4), make_spec(data.contest)
    switches = {name: on for name, on in default.model.parameters().items() if isinstance(on, bool)}
    specs = [make_spec(data.contest, None, {name: not on}) for name, on in switches.items()]
    scorers = (
        METRICS["auc"].scorer(data.labels[folds.scored], run.oof)
        for run in evaluate(data, [default, *specs], folds)
    )
    masks = [1.0 * (folds.of_row[folds.scored] == fold) for fold in range(folds.count)]
    weights = [np.sum(masks, axis=0), *masks, *resampled_weights(data.groups[folds.scored])]
    base = np.array(list(map(next(scorers), weights)))
    print("AUC overall and by fold:", base[: folds.count + 1].round(4))
    for (name, on), scorer in zip(switches.items(), scorers, strict=True):
        gain = (base - list(map(scorer, weights))) * (1 if on else -1)
        by_fold, error = gain[1 : folds.count + 1], standard_error(gain[folds.count + 1 :])
        print(f"{name} adds {gain[0]:+.4f} ± {error:.4f}; by fold {by_fold.round(4)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
