"""Each table task from its files to a scored submission, in Python and on the command line."""

import json
import subprocess

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import competition as podium

for task, metric in [("binary", "f1"), ("multiclass", "logloss"), ("regression", "rmsle")]:
    folder = podium.example(task, task, rows=600)
    subprocess.run(["podium", "init", folder, "--metric", metric], check=True)
    data = podium.load(folder)
    forest = RandomForestRegressor if task == "regression" else RandomForestClassifier
    models = ["baseline", "lightgbm", "linear", "extra-trees", "mlp", forest(n_estimators=20)]
    baseline, trees, *_ = (podium.cv(data, model, folds=3) for model in models)
    assert podium.compare(baseline, trees).winner is trees
    assert len(podium.leaderboard(data)) == len(models)
    podium.report(data)
    made = podium.submission(data, podium.blend(data))
    print(task, podium.score(data, made.file, folder / "answers/answers.csv")["score"])

printed = subprocess.check_output(["podium", "auto", "binary", "--time", "15", "--json"])
podium.check("binary", json.loads(printed)["file"])
