"""Which runs a plain `blend` takes: none that is stale, and none that is too good to be true."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from competition import InputError, blend, cv, example, load
from competition.ensemble.members import find_members
from competition.runs.store import Store
from models.tabular.linear import Linear
from tests.competition.made_runs import make_data, make_run

pytestmark = pytest.mark.usefixtures("one_penalty")

STORE = Store(Path("submissions/runs"))
TARGETS = {"binary": "late", "multiclass": "speed", "regression": "hours"}
MODEL = """
class M:
    def fit(self, rows, y): ...
    def predict(self, rows): return rows.to_x / 100
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("competition.core.bootstrap.RESAMPLES", 20)


@pytest.fixture
def data():
    data = load(example("c", rows=200))
    for model in ("linear", "baseline"):
        cv(data, model, folds=2)
    return data


def joined(data):
    return {run.info.id for run in find_members(STORE, data.contest).runs}


def test_an_own_model_joins_until_its_code_changes_and_then_only_by_name(data, caplog):
    Path("m.py").write_text(MODEL)
    own = cv(data, "m.py:M", folds=2).info.id
    Path("m.py").write_text(f"# A comment.\n{MODEL}")
    assert own in joined(data)
    Path("m.py").write_text(MODEL.replace("to_x", "to_y"))
    assert own not in joined(data) and f"earlier version of m.py: {own}" in caplog.text
    assert own in blend(data, [own, "linear"]).info.parameters["members"]


def test_a_change_that_leaves_the_predictions_alone_gives_a_current_run(data):
    for more in ("", "unused = 1"):
        Path("m.py").write_text(MODEL + more)
        assert cv(data, "m.py:M", folds=2).info.id in joined(data)


def test_features_join_until_their_file_changes(data):
    Path("f.py").write_text("def add(rows): return rows.assign(new=rows.to_x * 2)")
    own = cv(load("c", features="f.py:add"), "linear", folds=2).info.id
    assert own in joined(data) and len(joined(data)) == 3
    Path("f.py").write_text("def add(rows): return rows")
    assert own not in joined(data)


def test_a_run_whose_file_was_renamed_no_longer_joins(data):
    Path("m.py").write_text(MODEL)
    own = cv(data, "m.py:M", folds=2).info.id
    Path("m.py").rename("mended.py")
    assert own not in joined(data)


def test_a_redefined_function_replaces_its_runs_before_it_is_run_again(data):
    first = load("c", features=lambda rows: rows.assign(new=rows.to_x * 2))
    own = cv(first, "linear", folds=2).info.id
    mended = load("c", features=lambda rows: rows.assign(new=rows.to_y * 2))
    assert own in blend(first).info.parameters["members"]
    assert own not in blend(mended).info.parameters["members"]


def test_objects_join_side_by_side_and_a_redefined_class_replaces_its_runs(data):
    trees = {cv(data, DecisionTreeClassifier(max_depth=n), folds=2).info.id for n in (1, 2)}
    own = []
    for column in ("to_x", "to_y"):
        exec(MODEL.replace("to_x", column), notebook := {"__name__": "__main__"})
        own.append(cv(data, notebook["M"], folds=2).info.id)
    assert trees | {own[1]} < joined(data) and own[0] not in joined(data)


def test_other_pretrained_weights_make_another_run_and_replace_the_old(data, monkeypatch):
    ids = []
    for weights in ("first", "second"):
        monkeypatch.setattr(Linear, "source", lambda self, weights=weights: weights)
        ids.append(cv(data, "linear", {"C": len(weights)}, folds=2).info.id)
    assert ids[1] in joined(data) and ids[0] not in joined(data)
    assert cv(data, "linear", {"C": len("first")}, folds=2).info.id != ids[0]


def test_runs_of_an_older_podium_are_blended_only_by_name():
    data = make_data("data", "bikes", 100)
    ids = [make_run(data, name, folds=2, source="older").info.id for name in "ab"]
    with pytest.raises(InputError, match=" ".join(ids)):
        blend(data)
    assert blend(data, ids).info.parameters["members"] == ids


def shop_mean(task):
    """The classic leak: a target mean that includes the row's own label."""
    train = pd.read_csv("c/train.csv")
    y = train[TARGETS[task]].rank(method="dense" if task == "multiclass" else "average")
    means = y.groupby(train.to_x).mean()
    return lambda rows: rows.assign(new=rows.to_x.map(means).fillna(y.mean()))


def distance(rows):
    return rows.assign(distance=np.hypot(rows.to_x - rows.from_x, rows.to_y - rows.from_y))


@pytest.mark.parametrize("task", TARGETS)
def test_a_leak_that_came_first_is_marked_and_a_strong_feature_is_not(podium, task):
    example("c", task, 900)
    leaky = cv(load("c", features=shop_mean(task)), "linear", folds=3)
    assert leaky.doubts and len(STORE.infos("c")) == 1  # the reference is not stored
    assert podium("leaderboard", "c", "--json").json[0]["doubts"]
    plain = cv(data := load("c"), "linear", folds=3)
    strong = cv(load("c", features=distance), "linear", folds=3)
    assert data.contest.find_metric().sign * (strong.score - plain.score) > 0.03
    listed = podium("leaderboard", "c", "--json").json
    assert [run["run"] for run in listed if run.get("doubts")] == [leaky.info.id]
    made = podium("blend", "c", "--json")
    assert {one["run"] for one in made.json["members"]} == {plain.info.id, strong.info.id}
    assert f"check for a leak): {leaky.info.id}" in made.err
    assert "too good" in podium("blend", "c", leaky.info.id, plain.info.id).err


@pytest.mark.parametrize("fallback", ["0.4", "self.model.predict_proba(rows[['to_x']])[:, 1]"])
def test_cv_warns_of_an_own_model_that_looks_up_the_labels(podium, fallback):
    example("c", rows=600)
    Path("m.py").write_text(
        "import pandas as pd\nfrom sklearn.linear_model import LogisticRegression\nclass M:\n"
        " def fit(self, rows, y): self.model = LogisticRegression().fit(rows[['to_x']], y)\n"
        " def predict(self, rows):\n"
        "  known = rows.id.astype(int).map(pd.read_csv('c/train.csv', index_col='id').late)\n"
        f"  return known.where(known.notna(), {fallback})"
    )
    made = podium("cv", "c", "--model", "m.py:M", "--folds", 2, "--json")
    assert "too good" in made.err and made.json["doubts"]


def test_a_ranking_run_that_leaks_is_marked():
    data = make_data("data", "xbox", 400)
    honest = {make_run(data, name, 1.5).info.id for name in "ab"}
    make_run(data, "m.py:M", 9)
    assert joined(data) == honest
