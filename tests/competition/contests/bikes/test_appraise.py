import polars as pl
import pytest

from competition import load
from competition.contests.bikes import demo as bikes
from competition.contests.bikes.appraise import appraisal
from competition.contests.bikes.appraise.draft import AdDraft
from competition.contests.bikes.study.trials import draw

TITLE = ("--title", "Kestrova carbon road bike")
GOOD = ("--body", "Excellent condition, recently serviced. Moving overseas, must go this week.")
POOR = ("--body", "Some rust, sold as is. Price is firm, no offers.")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    bikes.write(folder := tmp_path_factory.mktemp("ads"), ads=900)
    return folder


@pytest.fixture
def ask(podium, folder):
    return lambda *arguments, data=folder: podium("appraise", "bikes", "--data", data, *arguments)


def test_the_advice_and_its_limits_are_printed(ask):
    out = ask(*TITLE, *GOOD, "--price", "R15,000").out
    for phrase in (
        "within four weeks",
        "kestrova",
        "15,000",
        "associations",
        "not the same as sold",
    ):
        assert phrase in out


def test_words_and_facts_move_it_as_in_the_data(ask):
    good = ask(*TITLE, *GOOD, "--price", 9000, "--images", 8, "--json").json
    poor = ask(*TITLE, *POOR, "--price", 45000, "--images", 0, "--json").json
    assert good["probability"] > poor["probability"] + 0.25
    assert [fact["effect"] > 0 for fact in good["facts"] + poor["facts"]] == [1, 1, 0, 0]
    assert {word["word"]: word["effect"] for word in poor["words"]}["rust"] < 0
    assert all("Kestrova" in row["title"] and row["sold"] in (0, 1) for row in good["similar"])


def test_typed_values_and_the_cached_model(ask, monkeypatch):
    plain = ask(*TITLE, "--price", 12000, "--region", "Midlands", "--json").json
    monkeypatch.setattr(appraisal, "_fit", None)
    assert ask(*TITLE, "--price", "R12,000", "--region", " midlands", "--json").json == plain


def test_a_fact_left_out_is_not_taken_for_an_empty_one(ask, folder, tmp_path):
    train = pl.read_csv(folder / "train.csv")
    unpriced = (pl.col("sold") == 0) & (pl.col("id") % 4 == 0)
    train.with_columns(price=pl.when(~unpriced).then("price")).write_csv(tmp_path / "train.csv")
    left, empty, usual = (
        ask(*TITLE, *price, "--json", data=tmp_path).json
        for price in ((), ("--price", ""), ("--price", 20000))
    )
    assert left["left_out"] == ["body", "price", "images", "region"]
    assert left["probability"] > empty["probability"] + 0.15
    assert left["probability"] == pytest.approx(usual["probability"], abs=0.1)


def test_an_unknown_region_is_left_out_and_said_to_be(ask):
    found = ask(*TITLE, "--region", "Midlnds", "--json").json
    assert "Did you mean 'Midlands'?" in found["notes"][0]
    assert found["probability"] == ask(*TITLE, "--json").json["probability"]


def test_nothing_that_came_later_changes_an_appraisal_in_the_past(ask, folder, tmp_path):
    draft = (*TITLE, "--at", "2021-09-01", "--seller", "dealer1", "--json")
    found = ask(*draft).json
    assert max(row["posted"] for row in found["similar"]) < "2021-08-04"
    posted, sold = pl.col("posted"), pl.col("sold")
    train = pl.read_csv(folder / "train.csv").filter(posted < "2021-10-01")
    flipped = pl.when(posted >= "2021-08-04").then(1 - sold).otherwise(sold)
    train.with_columns(sold=flipped).write_csv(tmp_path / "train.csv")
    assert ask(*draft, data=tmp_path).json == found


def test_a_time_before_any_outcome_is_refused(ask, folder):
    early = pl.read_csv(folder / "train.csv")["posted"].sort()[15]
    assert "Too few outcomes" in ask(*TITLE, "--at", early).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "nothing to appraise"),
        (("--title", " "), "nothing to appraise"),
        ((*TITLE, "--price", "cheap"), "--price: price 'cheap' is not a number"),
        ((*TITLE, "--price", "-5"), "never negative"),
        ((*TITLE, "--at", "soon"), "not a date"),
        ((*TITLE, "--at", "1999-01-01"), "The data starts"),
        ((*TITLE, "--fact", "prize=3"), "Did you mean 'price'"),
        ((*TITLE, "--fact", "title=other"), "twice"),
    ],
)
def test_bad_input(ask, arguments, cause):
    result = ask(*arguments)
    assert result.code == 2
    assert cause in result.err


def test_a_ranking_contest_is_refused(podium):
    assert "binary contest" in podium("appraise", "xbox", *TITLE).err


def test_a_price_is_not_read_as_another_named_column(ask, folder, tmp_path):
    pl.read_csv(folder / "train.csv")[:50].drop("price", "posted").write_csv(tmp_path / "train.csv")
    found = ask(*TITLE, "--price", 900, "--json", data=tmp_path).json
    assert found["facts"] == []
    assert any("only 50 labelled rows" in note for note in found["notes"])
    assert "--price is not used" in found["notes"][0]


def test_another_contest_without_text(podium, tmp_path):
    rows = pl.DataFrame({"key": range(200), "fare": range(200), "deck": ["A", "B"] * 100})
    rows.with_columns(lived=pl.col("fare") > 100).write_csv(tmp_path / "train.csv")
    (tmp_path / "contest.toml").write_text(
        'task = "binary"\nmetric = "auc"\nid = "key"\ntarget = "lived"\n'
        'numbers = ["fare"]\ncategories = ["deck"]\n'
    )
    assert (
        podium("appraise", "contest.toml", "--fact", "fare=10", "--json").json["probability"] < 0.1
    )
    out = podium("appraise", "contest.toml", "--price", 190).out
    assert "Chance of lived = 1" in out
    assert "--price is read as the column fare" in out
    assert "sold" not in out


def test_a_time_that_is_a_number(podium, tmp_path):
    rows = {"id": range(60), "title": ["a bike", "a car"] * 30, "week": [*range(20)] * 3}
    (tmp_path / "own").mkdir()
    pl.DataFrame(rows).write_csv("own/ads.csv")
    pl.DataFrame(rows | {"sold": [0, 1] * 30}).write_csv("own/train.csv")
    (tmp_path / "own/sightings.csv").write_text("id,seen\n1,2020-01-01\n")
    keys = 'task = "binary"\ntarget = "sold"\nid = "id"\ntext = ["title"]\ntime = "week"\n'
    (tmp_path / "own/contest.toml").write_text(keys)
    draft = ("appraise", "own", "--title", "bike", "--at")
    assert podium(*draft, 9, "--json").json["probability"] < 0.5
    assert "The data starts at" in podium(*draft, 0).err
    assert "as the data writes week" in podium(*draft, "2020-01-01").err
    refused = podium("label", "own", "--data", "own", "--out", "labelled.csv")
    assert refused.code == 2 and "week" in refused.err


def test_a_users_features_get_cached_models_of_their_own(folder, monkeypatch):
    def shouted(rows):
        return rows.assign(title=rows["title"] + "!")

    def key_only(key, make):
        raise LookupError(key)

    both = [load("bikes", folder, features=step, runs=None) for step in (None, shouted)]
    assert both[0].fingerprint == both[1].fingerprint
    assert draw(both[0], 40, 2, 0).key != draw(both[1], 40, 2, 0).key
    monkeypatch.setattr(appraisal, "cached", key_only)
    keys = set()
    for data in both:
        with pytest.raises(LookupError) as stop:
            appraisal.appraise(data, AdDraft({"title": "a"}, []))
        keys.add(stop.value.args)
    assert len(keys) == 2
