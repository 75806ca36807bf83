"""What `stack`'s switches add: python -m benchmarks.stack_features data/bikes [SWITCH...]"""

import sys
from dataclasses import replace

from competition.core.bootstrap import PairedBootstrap
from competition.data.load import load
from competition.runs.cross_validation import evaluate
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec


def main(folder: str, *names: str) -> None:
    data = replace(load("bikes", folder), test=None)
    default = make_spec(data.contest)
    params = default.model.parameters()
    switches = names or [name for name, value in params.items() if isinstance(value, bool)]
    specs = [make_spec(data.contest, None, {name: not params[name]}) for name in switches]
    runs = evaluate(data, [default, *specs], make_folds(data))
    base = next(runs)
    for name, run in zip(switches, runs, strict=True):
        oofs = [one.oof for one in ((base, run) if params[name] else (run, base)) if one.oof]
        gain = PairedBootstrap(data.contest.find_metric(), base.validation, oofs).difference(0, 1)
        print(f"{name} adds {gain.value:+.4f} ({gain.low:+.4f} to {gain.high:+.4f})", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
