import gc
import shutil
import tomllib
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from competition import cv, example, from_frames, load
from competition.data.infer.contest import infer_contest
from competition.readers import batches
from features.tables import linked
from models.errors import InputError

N = 400
RANDOM = np.random.default_rng(0)
IDS = np.arange(1, N + 1)
DAYS = [date(2024, 1, 1) + timedelta(int(day)) for day in RANDOM.integers(100, 200, N)]
DATES = np.array(DAYS, "datetime64[D]")


def days(low, high, count):
    return [date(2024, 1, 1) + timedelta(int(day)) for day in RANDOM.integers(low, high, count)]


def numbers(count):
    return RANDOM.normal(size=count).round(3)


@pytest.fixture
def download(tmp_path):
    """Write a contest whose rows have these further columns, and its side tables."""

    def write(columns=None, **tables):
        y = np.random.default_rng(1).integers(2, size=N)
        rows = pl.DataFrame({"id": IDS, "x": numbers(N), **(columns or {}), "won": y})
        is_test = pl.col("id") % 4 == 0
        rows.filter(~is_test).write_csv(tmp_path / "train.csv")
        rows.filter(is_test).drop("won").write_csv(tmp_path / "test.csv")
        rows.filter(is_test).select("id", won=0.5).write_csv(tmp_path / "sample_submission.csv")
        for name, table in tables.items():
            pl.DataFrame(table).write_csv(tmp_path / f"{name}.csv")
        return tmp_path

    return write


def links(folder):
    """The sections without their files, after checking that they load."""
    inferred = infer_contest(folder)
    assert len(load(folder, runs=None).train) == 300
    return {
        name: {k: v for k, v in s.items() if k != "file"} for name, s in inferred.tables.items()
    }


def notes(folder):
    return " ".join(infer_contest(folder).notes)


def test_a_tables_own_id_is_not_the_main_rows(download):
    stores = {"id": np.arange(1, 31), "area": numbers(30)}
    orders = {"id": np.arange(1, 2001), "user_id": RANDOM.choice(IDS, 2000), "paid": numbers(2000)}
    orders["product_id"] = RANDOM.integers(1, 60, 2000)
    folder = download({"store_id": RANDOM.integers(1, 31, N)}, stores=stores, orders=orders)
    assert links(folder) == {
        "stores": {"key": "id", "on": "store_id"},
        "orders": {"key": "user_id", "on": "id"},
    }


@pytest.mark.parametrize(
    "codes", [[f"Q{i:03}" for i in range(60)], RANDOM.choice(10**6, 60, False)]
)
def test_values_link_columns_whose_names_differ(download, codes):
    firms = {"staff": numbers(60), "reference": codes}
    folder = download({"maker": RANDOM.choice(codes, N)}, firms=firms)
    assert links(folder) == {"firms": {"key": "reference", "on": "maker"}}


def test_counters_that_merely_overlap_are_left_out_by_name(download):
    notes_table = {"id": np.arange(1, 5001), "length": numbers(5000)}
    folder = download({"rooms": RANDOM.integers(1, 40, N)}, posts=notes_table)
    assert links(folder) == {}
    assert "Left out 'posts.csv': the files do not show whether id = id" in notes(folder)


def test_a_dictionary_and_a_broken_file_are_left_out(download):
    folder = download(columns_described={"column": ["id", "x", "won"], "meaning": ["a", "b", "c"]})
    (folder / "broken.csv").write_bytes(b"id,note\n1,caf\xe9\n")
    assert links(folder) == {}
    assert "'columns_described.csv': no key" in notes(folder) and "'broken.csv'" in notes(folder)


def test_labels_reach_no_feature(download):
    trained = IDS[IDS % 4 != 0]
    folder = download(
        outcomes={"id": trained, "days": numbers(300)},
        history={"id": IDS, "won": IDS % 2, "year": 2020},
        meanings={"code": [0, 1], "prize": [0.5, 9.5]},
    )
    assert links(folder) == {}
    assert "100% of the training rows and 0% of the test rows" in notes(folder)
    assert "'history.csv': it holds the target" in notes(folder)


def test_a_column_that_the_test_rows_lack_is_no_feature(download):
    late = pl.Series(np.where(IDS % 4 == 0, np.nan, numbers(N)), nan_to_null=True)
    folder = download(details={"id": IDS, "early": numbers(N), "late": late})
    assert list(load(folder, runs=None).origins) == ["details.early"]


def test_each_role_gets_a_link(download):
    roles = {f"{side}_team_id": RANDOM.integers(1, 21, N) for side in ("home", "away")}
    folder = download(roles, teams={"team_id": np.arange(1, 21), "budget": numbers(20)})
    assert [link["on"] for link in links(folder).values()] == ["home_team_id", "away_team_id"]


def test_a_key_of_two_columns_and_a_calendar(download):
    every = sorted(set(DAYS))
    prices = pl.DataFrame({"shop": range(1, 6)}).join(pl.DataFrame({"day": every}), how="cross")
    weather = {"station": [1, 2] * len(every), "day": np.repeat(every, 2).tolist()}
    weather["rain"] = [
        "M" if i % 7 == 0 else "T" if i % 50 == 1 else f"{i / 9:.2f}" for i in range(2 * len(every))
    ]
    folder = download(
        {"shop": RANDOM.integers(1, 6, N), "day": DAYS},
        prices=prices.with_columns(price=numbers(len(prices))),
        holidays={"calendar_date": every, "closed": [day.weekday() // 6 for day in every]},
        weather=weather,
    )
    assert links(folder) == {
        "holidays": {"key": "calendar_date", "on": "day"},
        "prices": {"key": ["shop", "day"]},
        "weather": {"key": "day"},
    }
    assert "weather.rain mean" in load(folder, runs=None).contest.roles.numbers


def test_a_log_counts_only_before_the_rows_date(download):
    users = RANDOM.integers(1000, 1060, N)
    log = {"user_id": RANDOM.choice(users, 3000), "day": days(0, 300, 3000)}
    folder = download({"user_id": users, "day": DAYS, "born": days(-9000, -5000, N)}, visits=log)
    assert links(folder) == {"visits": {"key": "user_id", "time": "day"}}
    data, log = load(folder, runs=None), pl.DataFrame(log)
    for user, day, count in data.train.select("user_id", "day", "visits.count")[:20].rows():
        assert count == len(log.filter(pl.col("user_id") == int(user), pl.col("day") < day))


def test_numbered_times_are_cut_too(download):
    log = {"id": RANDOM.choice(IDS, 3000), "week": RANDOM.integers(1, 50, 3000)}
    folder = download({"week": RANDOM.integers(20, 30, N)}, visits=log)
    assert links(folder) == {"visits": {"key": "id", "time": "week"}}
    assert infer_contest(folder).keys["cutoff"] == "week"


def test_a_sign_up_date_is_no_cutoff(download):
    log = {"id": RANDOM.choice(IDS, 3000), "day": days(200, 400, 3000)}
    data = load(download({"first_active": DAYS}, visits=log), runs=None)
    assert data.every_row["visits.count"].sum() == 3000


def test_a_table_in_a_training_and_a_test_file(download):
    devices = pl.DataFrame({"id": IDS, "v_01": IDS / 8})
    tested = devices.filter(pl.col("id") % 4 == 0).rename({"v_01": "v-01"})
    folder = download(train_devices=devices.filter(pl.col("id") % 4 != 0), test_devices=tested)
    assert links(folder) == {"devices": {"test_file": "test_devices.csv", "key": "id"}}
    assert load(folder, runs=None).test["devices.v_01"].to_list() == list(IDS[3::4] / 8)


def test_a_list_leads_to_tables_that_are_parts_of_one(download):
    parts = [f"P-{i:02}" for i in range(40)]
    kits = {"id": IDS} | {
        f"part_{i}": [RANDOM.choice(parts) if id % 3 >= i - 1 else "NA" for id in IDS]
        for i in (1, 2, 3)
    }
    nuts = {"part": parts[:20], "mass": [1.5] * 20, "thread": numbers(20)}
    folder = download(kits=kits, item_nut=nuts, item_pin={"part": parts[20:], "mass": [4.5] * 20})
    assert links(folder) == {"kits": {"key": "id"}, "item": {"key": "part", "parent": "kits"}}
    data = load(folder, runs=None)
    first = [kits[f"part_{i}"][1] for i in (1, 2, 3)]
    assert data.train["kits.part.item.mass sum"][1] == sum(
        1.5 if p < "P-20" else 4.5 for p in first
    )
    assert data.origins["kits.part.item.mass sum"] == "item"


def test_rows_that_are_only_ids_learn_from_their_tables(download):
    folder = download(details={"id": IDS, "size": numbers(N)})
    for name in ("train.csv", "test.csv"):
        pl.read_csv(folder / name).drop("x").write_csv(folder / name)
    data = load(folder, runs=None)
    assert (data.contest.model, data.contest.roles.numbers) == ("lightgbm", ("details.size",))


def test_batches_give_what_one_reading_does(download, monkeypatch, two_cores):
    log = {"id": RANDOM.choice(IDS, 900), "note": ['a "b"\nc', "d,e", "f"] * 300, "v": numbers(900)}
    folder = download(log=log)
    whole = load(folder, runs=None)
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 5000)
    assert "log.v sum" in whole.train and load(folder, runs=None).content == whole.content


def test_a_key_of_two_columns_gets_a_link_for_each_role(download):
    molecules = [f"m{i:03}" for i in range(40)]
    ends = {f"atom_index_{i}": RANDOM.integers(8, size=N) for i in (0, 1)}
    atoms = {"molecule": np.repeat(molecules, 8), "atom_index": [*range(8)] * 40, "z": numbers(320)}
    folder = download({"molecule": RANDOM.choice(molecules, N), **ends}, atoms=atoms)
    assert {name: link["on"] for name, link in links(folder).items()} == {
        f"atoms_{end}": ["molecule", end] for end in ends
    }


def test_a_table_of_the_training_rows_is_not_linked_by_another_column(download):
    rows = {"type": RANDOM.choice([*"abc"], N)}
    rows["bond_id"] = np.where(IDS % 4 == 0, 9000 + IDS // 16, IDS // 4)
    terms = pl.DataFrame(rows | {"term": numbers(N)}).filter(IDS % 4 != 0)
    folder = download(rows, terms=terms)
    assert links(folder) == {}
    assert "100% of the training rows and 0% of the test rows" in notes(folder)


def test_a_customer_is_known_on_the_day_of_signing_up(download):
    people = pl.DataFrame({"person_id": IDS // 2, "date": DAYS}).group_by("person_id").min()
    people = people.with_columns(grade=numbers(len(people)))
    data = load(download({"person_id": IDS // 2, "date": DAYS}, people=people), runs=None)
    assert data.every_row["people.grade"].null_count() == 0
    assert data.every_row["people.date age"].min() == 0


def test_a_lookup_row_that_may_be_later_is_hidden_until_then(download):
    later = np.where(IDS % 3, -5, 5).astype("timedelta64[D]")
    reviews = {"id": IDS, "written": DATES + later, "stars": numbers(N)}
    data = load(download({"date": DAYS}, reviews=reviews), runs=None).every_row
    assert (data["reviews.stars"].is_null() == (data["id"].cast(int) % 3 == 0)).all()


def test_a_date_that_few_rows_have_hides_no_row(download):
    died = pl.Series(DATES + 400).set(pl.Series(IDS % 5 > 0), None)
    folder = download({"date": DAYS}, patients={"id": IDS, "died": died, "height": numbers(N)})
    assert links(folder) == {"patients": {"key": "id", "ignore": "died"}}
    assert load(folder, runs=None).every_row["patients.height"].null_count() == 0


def test_a_log_is_not_linked_by_the_day_to_predict(download):
    users = 1000 + IDS % 50
    day = np.datetime64("2024-01-01") + IDS // 50
    log = pl.DataFrame({"user_id": np.tile(users, 3), "day": np.tile(day, 3), "v": numbers(3 * N)})
    assert links(download({"user_id": users, "day": day}, log=log)) == {
        "log": {"key": "user_id", "time": "day"}
    }


def test_the_cutoff_holds_through_tables_without_a_time(download):
    accounts = {"id": np.repeat(IDS, 2), "account_id": np.arange(2 * N)}
    cards = {"account_id": np.repeat(np.arange(2 * N), 2), "card_id": np.arange(4 * N)}
    shift = np.tile([-3, 3], 4 * N).astype("timedelta64[D]")
    payments = {"card_id": np.repeat(np.arange(4 * N), 2), "paid": np.repeat(DATES, 8) + shift}
    payments["amount"] = np.where(shift.astype(int) > 0, 1000, RANDOM.random(8 * N))
    folder = download({"date": DAYS}, accounts=accounts, cards=cards, payments=payments)
    data = load(folder, runs=None)
    amounts = [name for name in data.origins if "amount" in name]
    assert amounts and data.every_row[amounts].max().max_horizontal().item() <= 4


def test_a_models_outputs_and_copies_are_no_side_tables(download):
    folder = download({"z": numbers(N)})
    train, test = (pl.read_csv(folder / f"{name}.csv") for name in ("train", "test"))
    files = {
        "oof_train": train.select("id", p="won"),
        "oof_test": test.select("id", p=0.5 + pl.col("x")),
        "lgbm_train": train.select("id", pred="won"),
        "lgbm_test": test.select("id", pred="x"),
        "everything": pl.concat([train.drop("won"), test]).with_columns(twice=pl.col("x") * 2),
        "mine": test.select("id", won=0.3),
        "original": train.drop("id"),
    }
    for name, rows in files.items():
        rows.write_csv(folder / f"{name}.csv")
    assert links(folder) == {}
    said = notes(folder)
    assert "'mine.csv': it has the columns of a submission" in said
    assert "'original.csv': it holds the target. To train" in said


def test_labels_of_other_things_are_a_side_table(download):
    owned = {"id": RANDOM.choice(IDS, 900), "app_id": RANDOM.integers(50, size=900)}
    folder = download(apps=owned, app_labels={"app_id": range(50), "genre": ["a", "b"] * 25})
    assert links(folder)["app_labels"] == {"key": "app_id", "parent": "apps"}


@pytest.mark.parametrize("name", ["loans", "data1"])
def test_the_test_file_is_named_like_the_training_file(download, name):
    folder = download()
    for part in ("train", "test"):
        (folder / f"{part}.csv").rename(folder / f"{part}{name}.csv")
    assert infer_contest(folder).keys["test"] == f"test{name}.csv"


def test_a_saved_target_encoding_is_no_feature(download):
    folder = download({"town_id": IDS % 45})
    rates = pl.read_csv(folder / "train.csv").group_by("town_id").agg(rate=pl.mean("won").round(3))
    rates.with_columns(area=numbers(45)).write_csv(folder / "towns.csv")
    assert list(load(folder, runs=None).origins) == ["towns.area"]


@pytest.mark.parametrize("other", ["estimated_delivery", "next_bill_date"])
def test_a_plan_is_no_cutoff(download, other):
    log = {"id": RANDOM.choice(IDS, 900), "day": days(0, 300, 900)}
    folder = download({"ordered": DAYS, other: DATES + 20}, log=log)
    assert infer_contest(folder).keys["cutoff"] == "ordered"


SECONDS = DATES.astype("datetime64[s]").astype(int)


@pytest.mark.parametrize(
    ("cutoff", "name", "times"),
    [
        ({"ordered": DAYS}, "created_at", (SECONDS - 5000, SECONDS + 5000)),
        ({"ts": SECONDS}, "event_time", (SECONDS - 1, SECONDS)),
        ({"snapshot_day": IDS % 90}, "event_day", (IDS % 90 - 1, IDS % 90)),
        ({"ordered": DAYS}, "month", [(DATES.astype("M8[M]") - i).astype("M8[D]") for i in (1, 0)]),
    ],
)
def test_later_rows_do_not_count_however_times_are_written(download, cutoff, name, times):
    log = {"id": np.tile(IDS, 2), name: np.concatenate(times), "v": np.r_[IDS / 8, np.full(N, 99)]}
    rows = load(download(cutoff, log=log), runs=None).every_row
    assert rows["log.v mean"].to_list() == (rows["id"].cast(int) / 8).to_list()


@pytest.mark.parametrize(("name", "first"), [("period", 202401), ("paid_at", 45400)])
def test_a_log_whose_time_cannot_be_compared_is_left_out(download, name, first):
    bills = {"id": np.repeat(IDS, 3), name: first + RANDOM.integers(12, size=3 * N)}
    folder = download({"ordered": DAYS}, bills=bills)
    assert f"'bills.csv': {name} cannot be compared with ordered" in notes(folder)


def test_a_side_rows_second_date_counts_once_it_has_come(download):
    taken, late = np.tile(DATES - 30, 2), np.r_[IDS % 20, np.full(N, 45)]
    loans = {"id": np.tile(IDS, 2), "taken": taken, "repaid": taken + late}
    rows = load(download({"date": DAYS}, loans=loans), runs=None).every_row
    assert rows["loans.repaid delay mean"].to_list() == (rows["id"].cast(int) % 20).to_list()


def test_a_calendar_may_list_only_holidays(download):
    holidays = {"date": days(100, 200, 12), "kind": ["local", "national"] * 6}
    assert links(download({"date": DAYS}, holidays=holidays)) == {"holidays": {"key": "date"}}


def test_a_table_in_two_forms_is_linked_once(download):
    folder = download(sizes={"id": IDS, "size": numbers(N)})
    pl.read_csv(folder / "sizes.csv").write_parquet(folder / "sizes.parquet")
    assert "Joined 'sizes.csv' by id." in notes(folder)


@pytest.fixture(scope="module")
def parcels(tmp_path_factory):
    return example(tmp_path_factory.mktemp("tables") / "parcels", "regression", 600, tables=True)


def test_the_tables_help_and_leave_the_leaderboard_as_it_is(parcels, tmp_path):
    for name in ("train.csv", "test.csv", "sample_submission.csv"):
        shutil.copy(parcels / name, tmp_path)
    joined, alone = (cv(load(f, runs=None), "linear", runs=None) for f in (parcels, tmp_path))
    assert joined.score < 0.92 * alone.score
    assert (joined.info.data, joined.info.folds) == (alone.info.data, alone.info.folds)


def test_frames_give_what_files_do(parcels):
    frames = {file.stem: pd.read_csv(file) for file in parcels.glob("*.csv")}
    train, test, sample = (frames.pop(name) for name in ("train", "test", "sample_submission"))
    data = from_frames(train, test, sample=sample, tables=frames)
    assert data.content == load(parcels, runs=None).content


def test_a_table_of_noise_does_no_harm(download):
    x, at = np.random.default_rng(1).integers(2, size=N) + numbers(N), RANDOM.choice(IDS, 3000)
    alone = cv(load(download({"x": x}), runs=None), "linear", folds=3, runs=None)
    noise = {"id": at} | {name: numbers(3000) for name in "abcdefghijklmnop"}
    data = load(download({"x": x}, noise=noise), runs=None)
    assert len(data.origins) > 60
    assert cv(data, "linear", folds=3, runs=None).score == pytest.approx(alone.score, abs=0.01)


def test_a_users_features_read_the_tables(parcels):
    def staff(rows, tables):
        return rows.assign(own=rows["depot"].map(tables["depots"].set_index("code")["staff"]))

    class Scans:
        def fit(self, rows, y):
            return self

        def transform(self, rows, tables):
            return rows.assign(scans=rows["id"].map(tables["scans"]["parcel_id"].value_counts()))

    data = load(parcels, features=[staff, Scans], runs=None)
    assert data.train["own"].equals(data.train["depots.staff"], check_names=False)
    assert cv(data, "linear", folds=2, runs=None).score > 0


@pytest.mark.usefixtures("one_penalty")
def test_the_commands_work_and_the_user_can_correct_the_links(parcels, podium):
    shutil.copytree(parcels, "p")
    said = podium("init", "p", "--metric", "mae")
    assert (
        "Aggregated 'scans.csv' by parcel_id = id, where scanned is before" in said.out + said.err
    )
    text = Path("p/contest.toml").read_text()
    assert tomllib.loads(text)["tables"]["regions"]["parent"] == "depots"
    for model in ("linear", "baseline"):
        assert podium("cv", "p", "--model", model, "--folds", 2).code == 0
    assert podium("report", "p", "--out", "r.html").code == 0
    assert "<td>regions.hills</td><td>regions</td>" in Path("r.html").read_text()

    assert podium("split", "p", "--out", "class").code == 0
    assert (
        podium("submission", "class/handout.zip", "--model", "linear", "--out", "s.csv").code == 0
    )
    assert load("class/handout.zip").origins.keys() >= {"regions.hills", "scans.count"}

    Path("p/contest.toml").write_text(text[: text.index("[tables.regions]")])
    assert podium("cv", "p", "--model", "lightgbm", "--folds", 2).code == 0
    assert "made with other side tables" in podium("blend", "p").err


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ('file = "gone.csv"\nkey = "code"\non = "depot"', "names gone.csv"),
        ('key = "cod"\non = "depot"', "code"),
        ('key = "code"\non = "depo"', "depo"),
        ('key = "code"\non = "hours"', "give the answer away"),
        ('key = "code"\non = "weight"', "fractions"),
        ('key = "code"\nparent = "nobody"', "must be a table above it"),
        ('key = "code"\nmetric = "mae"', "go above all"),
        ("", "It needs key"),
    ],
)
def test_a_wrong_section_is_named(parcels, tmp_path, section, message):
    keys = f'task = "regression"\ntarget = "hours"\nnumbers = ["weight"]\ndata = "{parcels}"\n'
    (tmp_path / "contest.toml").write_text(f"{keys}[tables.depots]\n{section}")
    with pytest.raises(InputError, match=message):
        load(tmp_path, runs=None)


@pytest.mark.parametrize("last_for_test_rows", [200, 300])
def test_with_no_cutoff_a_log_may_not_outlast_the_test_rows(download, last_for_test_rows):
    random, ids = np.random.default_rng(0), np.repeat(IDS, 5)
    day = random.integers(np.where(ids % 4, 300, last_for_test_rows))
    folder = download(visits={"id": ids, "day": np.datetime64("2024-01-01") + day})
    assert ("visits" in links(folder)) == (last_for_test_rows == 300)
    assert "the rows have no cut-off" in notes(folder)


def test_lazy_joins_of_large_tables_give_the_same_features(tmp_path, monkeypatch):
    folder = example(tmp_path / "parcels", rows=200, tables=True)
    eager = load(folder, runs=None).every_row
    monkeypatch.setattr(linked, "MAX_EAGER_CELLS", 0)
    assert load(folder, runs=None).every_row.equals(eager)


def test_inference_frees_its_tables_without_a_garbage_collection(tmp_path):
    def columns():
        return sum(type(one) is pl.Series for one in gc.get_objects())

    folder = example(tmp_path / "parcels", rows=200, tables=True)
    gc.collect()
    gc.disable()
    try:
        before = columns()
        infer_contest(folder)
        assert columns() <= before
    finally:
        gc.enable()
