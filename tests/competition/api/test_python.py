"""The loop of a notebook, through the names that users import."""

from pathlib import Path

import pandas as pd
import pytest

import competition
from competition import InputError, add, blend, compare, cv, folds, leaderboard, load, submission

pytestmark = pytest.mark.usefixtures("one_penalty", "few_resamples")


@pytest.fixture
def data(podium):
    return load(competition.example("parcels", "regression", rows=300), metric="rmse")


def test_the_leaderboard_is_the_commands_as_a_frame(data, podium):
    assert leaderboard(data).empty
    runs = [cv(data, model) for model in ("baseline", "linear")]
    frame, listed = leaderboard(data), podium("leaderboard", "parcels", "--json").json
    assert list(frame["run"]) == [runs[1].info.id, runs[0].info.id] == [r["run"] for r in listed]
    assert list(frame["score"]) == pytest.approx([runs[1].score, runs[0].score])
    assert list(frame["significant"]) == [False, True] and set(frame["metric"]) == {"rmse"}


def test_runs_that_were_never_stored_are_compared_blended_and_submitted(data):
    weak, good = (cv(data, model, runs=None) for model in ("baseline", "linear"))
    compared = compare(weak, good)
    assert compared.difference == pytest.approx(weak.score - good.score)
    assert (compared.significant, compared.winner) == (True, good)
    assert "linear is better" in repr(compared) and len(compared.to_pandas()) == 6

    mixed = blend(data, [weak, good], weights=[1, 3], store=None)
    a, b, both = (run.test.to_pandas().set_index("id") for run in (weak, good, mixed))
    pd.testing.assert_frame_equal(both, (a + 3 * b) / 4)
    written = pd.read_csv(submission(data, mixed, out="s.csv", runs=None).file, dtype={"id": str})
    assert list(written["hours"]) == pytest.approx(list(both.loc[written["id"]].iloc[:, 0]))
    assert not Path("submissions").exists()

    with pytest.raises(InputError, match="other data, folds"):
        compare(good, cv(data, "baseline", folds=3, runs=None))


def test_predictions_made_elsewhere_join_the_stored_runs(data):
    table = folds(data).assign(prediction=20.0)
    added = add(data, table[["id", "fold", "prediction"]], name="<b>twenty</b>")
    errors = pd.read_csv("parcels/train.csv").hours - 20
    assert added.score == pytest.approx((errors**2).mean() ** 0.5)
    assert list(added.oof.to_pandas()["id"]) == list(table["id"])
    cv(data, "linear")
    assert "<b>" not in compare("<b>twenty</b>", "linear", data)._repr_html_()
    assert {member["name"] for member in blend(data).info.scores["members"]} == {
        "<b>twenty</b>",
        "linear",
    }
    page = competition.report(data)
    assert page.runs == 3 and page._repr_html_().count("<") == 2


def test_auto_gives_a_run_that_submission_takes(data):
    run = competition.auto(data, time=5, models="baseline", jobs=1)
    assert len(run.test.to_pandas()) == competition.check(data, submission(data, run).file).rows


@pytest.mark.parametrize("odd", [{"task": "binary"}, None, 3, ["xbox"]], ids=repr)
def test_an_odd_value_as_the_contest_is_an_input_error(odd):
    calls = [load, cv, submission, leaderboard, blend, folds, competition.auto, competition.report]
    calls += [lambda x: competition.score(x, "a", "b"), lambda x: competition.recommend(x, "q")]
    for call in calls:
        with pytest.raises(InputError, match=f"not a {type(odd).__name__}"):
            call(odd)
