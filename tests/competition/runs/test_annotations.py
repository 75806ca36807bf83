"""Names, notes and public scores, `best`, and deleting runs."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from lxml import html

import competition
from competition import InputError, annotate, auto, blend, cv, delete_run, example, get_run, load
from competition.runs import annotations
from competition.runs.run import Annotation, run_id
from competition.runs.store import Store

pytestmark = pytest.mark.usefixtures("one_penalty", "few_resamples")

STORE = Store(Path("submissions/runs"))
FILE = STORE.folder / "annotations.json"
MINE = """from sklearn.dummy import DummyClassifier
model = DummyClassifier(strategy="uniform", random_state=1)
"""


@pytest.fixture
def data(podium):
    return load(example("parcels", rows=300))


@pytest.fixture
def runs(data):
    return cv(data, ["linear", "baseline"], folds=2)


def board(podium, *options):
    return podium("leaderboard", "parcels", "--json", *options).json


def test_annotations_change_no_run_and_outlast_reuse_remaking_and_other_metrics(podium, runs):
    folder = STORE.folder / runs[0].info.id
    before = {file: file.read_bytes() for file in folder.iterdir()}
    podium("run", "parcels", "linear", "--name", "first", "--note", "a\nb", "--public", "0.75")
    assert before == {file: file.read_bytes() for file in folder.iterdir()}
    again = ("cv", "parcels", "--model", "linear", "--folds", 2, "--json")
    reused = podium(*again, "--name", "first").json
    shutil.rmtree(folder)
    remade = podium(*again).json
    rescored = board(podium, "--metric", "logloss")[0]
    stored_again = podium(*again).json
    shown = podium("run", "parcels", "first", "--json").json
    for one in (reused, remade, rescored, stored_again, shown):
        assert (one["name"], one["note"], one["public"]) == ("first", "a\nb", 0.75)
    assert (reused["run"], shown["metric"]) == (runs[0].info.id, "logloss")
    assert podium("compare", "parcels", "first", "baseline", "--metric", "auc").code == 0
    cleared = podium("run", "parcels", "first", "--name", "", "--public", "", "--json").json
    assert (cleared["name"], cleared["note"], cleared["public"]) == ("linear", "a\nb", None)


@pytest.mark.parametrize(
    "name", ["first", "Best", "baseline", "a\x1b[2J", "x" * 41, "a.csv", "0123456789", " a"]
)
def test_a_bad_name_is_refused_before_any_fit(podium, data, runs, name):
    annotate(data, "linear", name="first")
    for command in (["cv", "--model", "linear", "--folds", 3], ["blend"], ["auto"]):
        result = podium(command[0], "parcels", *command[1:], "--name", name)
        assert (result.code, len(STORE.infos("parcels"))) == (2, 2)


def test_a_name_and_best_serve_wherever_a_run_is_named(podium, data, runs):
    annotate(data, runs[1], name="flat")
    id = runs[0].info.id
    assert podium("submission", "parcels", "--run", "best", "--json").json["run"] == id
    assert podium("compare", "parcels", "best", "flat", "--json").json["a"]["run"] == id
    for _ in range(2):
        mixed = podium("blend", "parcels", "best", "flat", "--name", "mix", "--json").json
    assert [member["name"] for member in mixed["members"]] == ["linear", "flat"]
    assert get_run(data, "mix").test.to_pandas().columns[0] == "id"
    assert mixed["members"][1]["weight"] == 0
    assert runs[1].info.id not in podium("run", "parcels", "mix").out


def test_each_name_on_the_leaderboard_means_its_own_run(podium, data, runs):
    cv(data, "baseline", folds=2, repeats=2)
    for seed in (1, 2):
        STORE.save(replace(runs[0], info=replace(runs[0].info, id=run_id(seed), seed=seed)))
    annotate(data, run_id(2), name="latest")
    rows = board(podium)
    assert [get_run(data, row["name"]).info.id for row in rows] == [row["run"] for row in rows]
    assert "Did you mean 'latest'" in podium("run", "parcels", "lattest").err


def test_best_is_never_a_leak(podium, data, runs):
    oof = data.labels.to_numpy() / 2 + runs[0].oof.values.ravel() / 4
    competition.add(data, oof, name="leak", folds=2)
    assert (board(podium)[0]["name"], get_run(data).info.model) == ("leak", "linear")
    with pytest.raises(InputError, match="always means"):
        competition.add(data, oof, name="best", folds=2)


def test_a_run_is_shown_with_its_parameters_versions_and_code(podium, data):
    Path("mine.py").write_text(MINE)
    for _ in range(2):
        made = podium("cv", "parcels", "--model", "mine.py:model", "--folds", 2, "--name", "own")
        assert made.code == 0, made.err
    shown = podium("run", "parcels", "own", "--note", "\x1b[2J<b>").out
    assert all(text in shown for text in (MINE, "strategy=uniform", "scikit-learn", r"\x1b[2J<b>"))


def test_delete_takes_the_blends_and_every_metric_and_never_guesses(podium, data, runs):
    mixed = blend(data, name="mix")
    other = cv(data, "baseline", folds=3)
    assert "none is deleted" in podium("run", "parcels", "baseline", "--delete").err
    twin = cv(load("parcels", metric="logloss"), "linear", folds=2, name="first")
    said = podium("run", "parcels", "first", "--delete").out
    assert f"{mixed.info.id} (mix), a blend made from it" in said and twin.info.id in said
    assert {info.id for info in STORE.infos("parcels")} == {runs[1].info.id, other.info.id}
    assert json.loads(FILE.read_text())["contests"] == {"parcels": {}}


def test_deleting_a_run_of_no_weight_spares_an_annotated_blend(podium, data, runs):
    kept, plain = annotate(data, blend(data), public=0.7), blend(data, method="mean")
    assert list(delete_run(data, runs[1])) == [runs[1].info.id, plain.info.id]
    assert get_run(data, kept).public == 0.7
    id = kept.info.id
    for command, *more in (["run", id], ["submission", "--run", id], ["report"]):
        assert podium(command, "parcels", *more).code == 0
    assert "with the public score 0.7" in podium("run", "parcels", "linear", "--delete").out


def test_repeating_a_delete_takes_no_other_run_of_the_model(podium, data, runs):
    twice = cv(data, "linear", folds=2, repeats=2)
    assert [podium("run", "parcels", "linear", "--delete").code for _ in range(2)] == [0, 2]
    assert twice.info.id in {info.id for info in STORE.infos("parcels")}


def test_contests_of_one_name_keep_their_runs_apart(podium, data, runs):
    other = cv(load(example("other/parcels", rows=200)), "linear", folds=2)
    assert other.info.contest == "parcels"
    assert podium("run", "parcels", "linear", "--json").json["run"] == runs[0].info.id
    assert podium("run", "other/parcels", "baseline", "--delete").code == 2
    assert podium("run", "parcels", "baseline", "--delete").code == 0


def test_a_label_means_the_run_that_the_leaderboard_shows_under_it(podium, data, runs):
    STORE.save(replace(runs[0], info=replace(runs[0].info, id=run_id(1), seed=1, created="2999")))
    cv(data, "baseline", folds=3)
    cv(data, "linear", folds=2)  # which is reused
    shown = {row["name"]: row["run"] for row in board(podium) if row["group"] == 1}
    assert shown["linear"] == runs[0].info.id
    assert {name: get_run(data, name).info.id for name in shown} == shown


def test_a_label_may_be_that_of_a_folder_beside_the_runs(data, runs):
    competition.submission(data, runs[0])
    added = competition.add(data, runs[0].oof.values.ravel(), name="submitted", folds=2)
    assert get_run(data, "submitted").info.id == added.info.id


def test_a_later_auto_takes_over_the_name_of_an_earlier_one(data, runs, monkeypatch):
    results = iter(runs)
    monkeypatch.setattr("competition.ensemble.auto.session.auto", lambda *_: next(results))
    annotate(data, auto(data, name="night"), public=0.7)
    assert auto(data, name="night").info.id == get_run(data, "night").info.id == runs[1].info.id
    assert get_run(data, runs[0]).annotation == Annotation(public=0.7)
    annotate(data, "night", name="mine")
    with pytest.raises(InputError, match="already named"):
        auto(data, name="mine")


def test_exclude(podium, data, runs):
    third = cv(data, "linear", folds=2, repeats=2, name="twice")
    mixed = podium("blend", "parcels", "--exclude", "twice", "--json").json
    assert set(mixed["parameters"]["members"]) == {run.info.id for run in runs}
    assert third.info.id in blend(data, exclude=runs[1]).info.members
    assert "Unknown run" in podium("blend", "parcels", "--exclude", "thrice").err


def test_writers_at_once_lose_nothing_and_share_no_name(runs):
    def write(change):
        try:
            return annotations.annotate(STORE, change[0].info, **change[1])
        except InputError:
            return "refused"

    changes = [(run, one) for one in ({"name": "a"}, {"note": "b"}, {"public": 1}) for run in runs]
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(write, changes)).count("refused") == 1
    found = {run.annotation for run in annotations.annotated(STORE, runs)}
    assert found == {Annotation("a", "b", 1), Annotation("", "b", 1)}


@pytest.mark.parametrize(
    "text", ["{", '{"format": 2}', '{"format": 1, "contests": {"a": {"b": 1}}}']
)
def test_a_file_that_cannot_be_read_is_not_replaced(podium, runs, text):
    FILE.write_text(text)
    assert podium("run", "parcels", "linear", "--note", "a").code == 2
    assert podium("cv", "parcels", "--model", "linear", "--folds", 3, "--name", "a").code == 2
    assert (FILE.read_text(), len(board(podium))) == (text, 2)


def test_format_1_opens(tmp_path):
    here = Path(__file__).parent
    shutil.copytree(here / "format-3", tmp_path, dirs_exist_ok=True)
    shutil.copy(here / "annotations-format-1.json", tmp_path / "annotations.json")
    [run] = annotations.annotated(Store(tmp_path), Store(tmp_path).runs("weighted"))
    assert run.annotation == Annotation("first", "Weighted rows.", 0.75)


def test_many_runs_have_short_names_and_fit_the_terminal(podium, data, runs, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    first = blend(data)
    for i in range(25):
        changed = {f"long_parameter_{j}": 1 for j in range(7)} | {"step": i}
        info = replace(runs[0].info, id=run_id(i), changed=changed, parameters=changed)
        STORE.save(replace(runs[0], info=info))
    outputs = [podium("blend", "parcels"), podium("compare", "parcels", run_id(3), run_id(4))]
    competition.add(
        data, runs[0].oof.values.ravel()[::-1], runs[0].test.values.ravel(), "x", folds=2
    )
    annotate(data, "best", public=0.7)
    outputs += [top := podium("leaderboard", "parcels"), podium("run", "parcels", run_id(3))]
    lines = [line for one in outputs for line in one.out.splitlines() if "/" not in line]
    assert max(map(len, lines)) <= 80
    assert "Showing 20 of 30 runs" in top.out and "Suggested final submissions" in top.out
    rows = {row["run"]: row for row in board(podium)}
    assert len({row["name"] for row in rows.values()}) == 30
    assert (name := rows[run_id(3)]["name"]) == f"linear step=3 #{run_id(3)[:6]}"
    assert get_run(data, name).info.id == run_id(3)
    assert rows[first.info.id]["superseded"] and first.info.id not in top.out
    assert first.info.id in podium("leaderboard", "parcels", "--all").out


def test_a_baseline_is_no_second_final_submission(podium, data, runs):
    annotate(data, "linear", public=0.7)
    assert not any(row["final"] for row in board(podium))


def test_the_finals_are_strong_and_unlike_and_the_page_keeps_text_as_text(podium, data, runs):
    own = runs[0].oof.values.ravel()
    noise = np.random.default_rng(0).uniform(size=len(own))
    for name, share in (("twin", 0.02), ("other", 0.15), ("noise", 1.0)):
        oof = (1 - share) * own + share * noise
        competition.add(data, oof, runs[0].test.values.ravel(), name, folds=2)
    assert not any(row["final"] for row in board(podium))
    annotate(data, "twin", name="<script>a</script>", note="<img src=x>", public=0.8)
    annotate(data, "noise", public=0.5)
    rows = board(podium)
    finals = [row["name"] for row in rows if row["final"]]
    assert finals[0] == rows[0]["name"] and "other" in finals and len(finals) == 2
    page = html.fromstring(competition.report(data).file.read_text())
    [section] = page.xpath("//section[h2='Public scores']")
    assert len(section.xpath(".//circle")) == 2 and "final submissions" in section.text_content()
    assert not page.xpath("//script | //img") and "<img src=x>" in page.text_content()


def test_a_short_name_keeps_whole_words(runs):
    settings = {"pairs": 0, "learning_rate": 0.05, "encode_numbers": True}
    for changed, features, name in [
        (settings, None, "encode_numbers=True"),
        ({"embeddings": "sentence-models/small-english-v2"}, None, "embeddings=…"),
        ({"embeddings": "small-english-v2"}, "f.py:ratios", "embeddings=… +ratios"),
        ({}, "f.py:ratios, f.py:distances, f.py:neighbour_counts", "+ratios+…"),
    ]:
        info = replace(runs[0].info, model="lightgbm", changed=changed, features=features)
        assert info.short_label == f"lightgbm {name} #{info.id[:6]}"


def test_the_finals_are_the_same_under_a_marked_run(podium, data, runs):
    own, test = runs[0].oof.values.ravel(), runs[0].test.values.ravel()
    noise = np.random.default_rng(0).uniform(size=len(own))
    for name, share in (("twin", 0.02), ("other", 0.15)):
        competition.add(data, (1 - share) * own + share * noise, test, name, folds=2)
    annotate(data, "twin", public=0.8)
    before = {row["name"] for row in board(podium) if row["final"]}
    assert competition.add(data, 0.9 * data.labels.to_numpy(), test, "leak", folds=2).doubts
    assert {row["name"] for row in board(podium) if row["final"]} == before > {"other"}


def test_kept_columns_go_with_the_last_run_that_has_them(data):
    def far(rows):
        return rows.assign(far=rows["to_x"] - rows["from_x"])

    for run in cv(load("parcels", features=far), ["baseline", "linear"], folds=2):
        assert len(list(STORE.folder.glob("features/*.parquet"))) == 1
        delete_run(data, run)
    assert not list(STORE.folder.glob("features/*.parquet"))


def test_a_run_with_another_seed_is_not_called_tuned(runs):
    changed = {"subsets": 80, "shares": True, "pairs": 0, "formulas": 0}
    tuned = replace(runs[0].info, model="mlp", changed=changed, tuned_on=[0])
    assert tuned.short_label.startswith("mlp tuned #")
    reseeded = replace(tuned, changed=changed | {"seed": 2})
    assert reseeded.short_label.startswith("mlp ") and "tuned" not in reseeded.short_label
    assert {"shares=True", "seed=2"} <= set(reseeded.short_label.split())
