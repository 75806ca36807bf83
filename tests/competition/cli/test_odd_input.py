"""Names and values that look like something else."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from competition import InputError, check, from_frames, load, recommend
from features.tabular.plain import PlainEncoder
from tests.competition.meaning import write_contest


def test_a_tilde_that_names_no_user_is_part_of_the_name(podium):
    write_contest(None, 0)
    Path("c").rename("~zz")
    Path("~zz.py").write_text("def error(y, values):\n    return abs(y - values).mean()\n")
    options = ("--model", "baseline", "--metric", "~zz.py:error", "--out", "~zz.csv")
    assert podium("submission", "~zz", *options).code == 0
    assert check("~zz", "~zz.csv").rows > 0
    assert podium("cv", "xbox", "--data", "~zz.zip").code == 2


@pytest.mark.parametrize("unclear", ["train", "test"])
def test_the_other_file_settles_a_decimal_point_among_semicolons(tmp_path, unclear):
    for name, target in (("train", ";y"), ("test", "")):
        cells = ["1.200", "1.300"] if name == unclear else ["1.5", "1.1"]
        rows = (f"{name}{i};{cells[i % 2]}{target and f';{i % 7}.5'}\n" for i in range(40))
        (tmp_path / f"{name}.csv").write_text(f"id;x{target}\n{''.join(rows)}")
    assert getattr(load(tmp_path, runs=None), unclear)["x"][:2].to_list() == [1.2, 1.3]


def test_recommend_takes_a_number_where_the_times_are_numbers(tmp_path):
    weeks = [week for week in range(1, 11) for _ in range(20)]
    log = pd.DataFrame({"query": "halo", "week": weeks, "sku": [f"w{w > 5}" for w in weeks]})
    toml = tmp_path / "contest.toml"
    toml.write_text('task = "ranking"\ntarget = "sku"\nquery = "query"\ntime = "week"\n')
    data = from_frames(toml, log)
    assert recommend(data, "halo", at="2")[0].item == "wFalse"
    assert recommend(data, "halo", at=9)[0].item == "wTrue"
    with pytest.raises(InputError, match="far from the log"):
        recommend(data, "halo", at=2011)


def test_a_practice_contest_says_which_label_is_positive(podium):
    write_contest(("cat", "dog"), 0.5, shares=[0.3, 0.7])
    for file in Path("c").iterdir():
        if file.name != "train.csv":
            file.unlink()
    assert podium("split", "c", "--target", "y", "--metric", "auc", "--out", "class").code == 0
    assert (
        podium("submission", "class/handout.zip", "--model", "linear", "--out", "s.csv").code == 0
    )
    scored = podium("score", "class", "s.csv", "--answers", "class/answers.csv", "--json")
    assert scored.json["score"] > 0.6


def test_a_step_asks_for_a_frame():
    with pytest.raises(TypeError, match="frame, not a ndarray"):
        PlainEncoder().fit(np.ones((5, 2)))
