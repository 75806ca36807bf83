"""podium beside LightGBM, AutoGluon and another checkout of itself, on real contests in turn.

FOLDER holds a folder or zip for each contest, its test rows' targets in answers/NAME.csv,
and an index.json that gives each one's `task`, `metric`, `id`, `targets` and `sample`.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import PODIUM, measure
from competition import load
from competition.core.bootstrap import PairedBootstrap
from competition.core.validation import Validation
from competition.data.answers import open_answers
from competition.runs.export import decided_test
from competition.runs.store import Store

ENTRANTS = ("lightgbm", "autogluon", "submission", "other", "auto")


def enter(entrant: str, name: str, about: Any, options: Any, scratch: Path) -> dict[str, Any]:
    folder, out, runs = options.folder / name, scratch / "out.csv", scratch / "runs"
    folder = folder if folder.is_dir() else folder.with_name(f"{name}.zip")
    given = [folder, "--metric", about["metric"], "--out", out, "--runs", runs]
    if entrant == "submission":
        command = [PODIUM, "submission", *given]
    elif entrant == "auto":
        command = [PODIUM, "auto", *given, "--time", options.time]
    elif entrant == "other":
        command = ["env", f"PYTHONPATH={options.other.resolve()}", PODIUM, "auto", *given]
        command += ["--time", options.other_time or options.time]
    else:
        python = options.autogluon if entrant == "autogluon" else sys.executable
        rivals = Path(__file__).with_name("rivals.py")
        command = [python, rivals, entrant, folder, json.dumps(about), options.time, out]
    cost, data = measure(*command, workers=True), load(folder, metric=about["metric"])
    answers = open_answers(data.contest, options.folder / "answers" / f"{name}.csv")
    tests = [answers.predictions(out)]
    row = {"contest": name, "entrant": entrant, **vars(cost)}
    if stored := Store(runs).runs(data.contest.name) if entrant in ("auto", "other") else []:
        *members, blend = sorted(stored, key=lambda run: run.info.created)
        sign = data.contest.find_metric().sign
        best = max(members or [blend], key=lambda run: sign * run.score)
        ids = data.ids(test=True).to_list()
        order = np.array(
            list(
                map(
                    {id: at for at, id in enumerate(ids)}.get,
                    ids if answers.ids is None else answers.ids,
                )
            )
        )
        tests.append(decided_test(data, best).take(order))
        row |= {"cv": blend.score, "cv_se": blend.info.scores["se"], "members": len(members) or 1}
        row["best_member"] = best.info.label
    rows = np.arange(len(answers.y))
    scored = Validation(answers.y, np.zeros(len(rows)), rows)
    bootstrap = PairedBootstrap(replace(data.contest.find_metric(), tune=None), scored, tests)
    row |= {"test": bootstrap.scores[0], "test_se": bootstrap.standard_error(0)}
    return row | ({"best_member_test": bootstrap.scores[1]} if len(tests) > 1 else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", help="Default: every contest in the index.")
    parser.add_argument("--time", type=float, default=60)
    parser.add_argument("--autogluon", metavar="PYTHON", help="Of an environment that has it.")
    parser.add_argument("--other", type=Path, metavar="CHECKOUT", help="Whose `auto` runs too.")
    parser.add_argument("--other-time", type=float, help="Its time limit. Default: --time.")
    parser.add_argument("--only", nargs="+", choices=ENTRANTS, default=ENTRANTS)
    parser.add_argument("--keep", type=Path, help="A folder for the submissions and the runs.")
    options = parser.parse_args()
    index = json.loads((options.folder / "index.json").read_text())
    needs = {"autogluon": options.autogluon, "other": options.other}
    for name in options.names or index:
        for entrant in options.only:
            if needs.get(entrant, True):
                with tempfile.TemporaryDirectory() as scratch:
                    work = options.keep / name / entrant if options.keep else Path(scratch)
                    work.mkdir(parents=True, exist_ok=True)
                    row = enter(entrant, name, index[name], options, work)
                short = {
                    k: float(f"{v:.5g}") if isinstance(v, float) else v for k, v in row.items()
                }
                print(json.dumps(short), flush=True)


if __name__ == "__main__":
    main()
