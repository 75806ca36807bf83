"""Extra rows only train, and give no validation label away. All the data is generated."""

from pathlib import Path
from string import ascii_letters

import numpy as np
import polars as pl
import pytest

from competition import auto, cv, example, from_frames, load, submission
from competition.data.extra_rows import fold_data
from competition.data.pseudo_labels import with_remade_labels
from competition.runs.folds import make_folds
from features.roles import ROW
from models.errors import InputError
from models.predictions import Probabilities

pytestmark = pytest.mark.usefixtures("podium", "few_resamples")  # the first for its empty folder


def table(count, seed=0, signal=1.0, first_id=0):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, count)).round(6)
    return pl.DataFrame(
        {
            "id": np.arange(count) + first_id,
            "body mass": x,
            "z": z,
            "sex": random.choice(["F", "M"], count),
            "y": (signal * np.sin(9 * x) + 0.3 * random.normal(size=count) > 0).astype(int),
        }
    )


def contest(extra, signal=1.0, count=120, **options):
    train, test = table(count, 0, signal), table(80, 1, signal, 1000).drop("y")
    return from_frames(train, test, target="y", id="id", metric="auc", extra=extra, **options)


class Nearest:
    def fit(self, rows, y):
        self.x, self.y = rows[["body mass", "z"]].fillna(0).to_numpy(), np.asarray(y)

    def predict_proba(self, rows):
        x = rows[["body mass", "z"]].fillna(0).to_numpy()
        y = self.y[np.square(x[:, None] - self.x).sum(axis=2).argmin(axis=1)]
        return np.column_stack([1 - y, y])


def extra_in_folds(data):
    """For each fold, its validation rows, its own training rows and its extra rows."""
    folds = make_folds(data)
    for fold in range(folds.count):
        valid, mask = np.flatnonzero(folds.valid_mask(fold)), folds.train_mask(fold)
        pooled, training = fold_data(data, mask, valid, folds.split, "rows")
        extra = pooled.train.filter(training).filter(pl.col(ROW) >= len(data.train))
        yield data.train[valid], data.train.filter(mask), extra


def test_extra_rows_help_on_the_same_data_and_folds():
    plain, more = (cv(contest(extra), Nearest, runs=None) for extra in (None, table(1500, 2)))
    assert more.score > plain.score + 0.05
    assert (more.info.data, more.info.folds) == (plain.info.data, plain.info.folds)
    assert more.rows.equals(plain.rows) and more.info.label.endswith("+extra:frame")


@pytest.mark.parametrize(
    "resaved",
    [
        lambda rows: rows.drop("id").reverse(),
        lambda rows: rows.with_columns(pl.col("id") + 5000, pl.col("z").round(2)),
        lambda rows: rows.drop("id").with_columns(pl.col("z").cast(pl.Float32).cast(pl.Float64)),
        lambda rows: rows.drop("id").with_columns(z=pl.when(pl.col("z") > 0).then("z")),
        lambda rows: rows.drop("id", "z").with_columns(pl.col("sex").replace("F", "woman")),
        lambda rows: rows.with_columns(pl.col("z") * 1.001 + 0.001),  # known by the id
        lambda rows: rows.drop("id").with_columns(pl.col("z") * 2.54),
        lambda rows: rows.with_columns(pl.col("id") + 5000, (pl.col("z") * 100).floor() / 100),
        lambda rows: pl.concat([rows, rows]).drop("id").with_columns(32 - pl.col("z")),
    ],
)
def test_copies_stay_out_of_the_fold_that_scores_them(resaved):
    data = contest(resaved(table(120, signal=0)), signal=0)
    for valid, train, extra in extra_in_folds(data):
        assert set(extra["body mass"]) == set(train["body mass"]) - set(valid["body mass"])


@pytest.mark.parametrize("form", ["submission", "joined", "some", "other units", "with train"])
def test_pseudo_labels_do_not_raise_the_score_on_noise(form):
    # Test rows lie next to training rows, so their predictions repeat the validation labels.
    train = table(200, signal=0)
    test = train.drop("y").with_columns(pl.col("id") + 1000, pl.col("z", "body mass") + 0.001)

    def data(extra=None):
        return from_frames(train, test, target="y", id="id", metric="auc", extra=extra)

    plain = cv(data(), Nearest, runs=None)
    labelled = test.with_columns(y=plain.test.values)
    assert labelled["y"].cast(int).equals(train["y"])
    extra = {
        "submission": labelled["id", "y"].reverse(),
        "joined": labelled.drop("id"),
        "some": pl.concat([labelled[:150].cast({"y": int}), table(1, 5)]),
        "other units": labelled.drop("id").with_columns(pl.col("z") * 1.001),
        "with train": pl.concat([train, labelled.cast({"y": int})]),
    }[form]
    assert cv(data(extra), Nearest, runs=None).score == pytest.approx(plain.score, abs=0.02)
    assert data(extra).extra.pseudo_share > 0.7
    last_fit, mask = fold_data(data(extra), None, None, None, "rows")
    assert mask.all() and len(last_fit.train) == len(train) + len(extra)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_submission_is_read_as_labelled_test_rows(task):
    folder = example("parcels", task, rows=150)
    written = submission(load(folder), "linear", out="first.csv")
    data = load(folder, extra=written.file)
    assert data.extra.added.pseudo.all() and data.extra.added.rows["to_x"].equals(data.test["to_x"])
    assert data.extra.labels.dtype == data.labels.dtype
    again = submission(data, "linear", out="second.csv").run
    assert not np.allclose(again.test.values, written.run.test.values)
    with pytest.raises(InputError, match="input"):
        submission(data, "linear", out="first.csv", force=True)


def test_a_download_is_typed_against_the_training_rows(caplog):
    Path("original.csv").write_text(
        "\ufeffRow#;Y;SEX;BodyMass\n1;1.0;Female;1,5\n2;0;Male;NA\n3;;Male;2\n4;7;Male;3\n"
        "5;yes;NA;4\n",
        "utf-8",
    )
    extra = contest("original.csv").extra
    assert extra.added.rows["body mass", "z", "sex"].rows() == [
        (1.5, None, "F"),
        (None, None, "M"),
        (4.0, None, None),
    ]
    assert extra.labels[-3:].to_list() == [1, 0, 1] and extra.every_row["id"].is_unique().all()
    assert "Such rows (2)" in caplog.text and "lacks z" in caplog.text


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (table(9, 2).drop("y"), "no column 'y'"),
        (table(9, 2).with_columns(y=pl.lit("cat")), "y holds 'cat'"),
        (table(9, 2)["id", "y"], "none of the contest's features"),
        (table(9, 2).clear(), "no rows"),
        ("absent.csv", "--extra none"),
    ],
)
def test_unusable_tables_are_refused(extra, cause):
    with pytest.raises(InputError, match=cause):
        contest(extra)


def test_held_out_groups_do_not_enter():
    def visits(seed, first):
        return table(200, seed).with_columns(patient=pl.format("p{}", first + pl.col("id") // 5))

    train, test = visits(0, 0).drop("id"), visits(1, 100).drop("id", "y")
    data = from_frames(train, test, target="y", extra=visits(2, 20))
    for valid, _, extra in extra_in_folds(data):
        assert set(extra["patient"]) == set(visits(2, 20)["patient"]) - set(valid["patient"])
    with pytest.raises(InputError, match="has no 'patient'"):
        cv(from_frames(train, test, target="y", extra=table(50, 2)), "baseline", runs=None)


def test_later_rows_do_not_enter():
    def days(seed, first, count):
        day = pl.date(2020, 1, 1) + pl.duration(days=first + pl.col("id"))
        return table(count, seed).with_columns(date=day).drop("id")

    original = days(2, -50, 500)
    data = from_frames(days(0, 0, 300), days(1, 300, 40).drop("y"), target="y", extra=original)
    assert data.splitter().forward
    for _, train, extra in extra_in_folds(data):
        assert len(extra) == (original["date"] <= train["date"].max().date()).sum() > 50
    assert cv(data, "lightgbm", folds=2, runs=None).score > 0.7


def test_inner_folds_validate_the_contests_rows_and_hold_copies_out():
    data = contest(pl.concat([table(120), table(60, 2)]).drop("id"))
    rows, context = data.extra.train, data.extra.context()
    for train, valid in context.inner_folds(rows, None, 5):
        assert valid.max() < 120 and len(train) == 300 - 2 * len(valid)
    splits = context.partition(rows, None)
    assert sorted(np.concatenate([valid for _, valid in splits])) == list(range(300))
    assert not any(set(rows[train]["z"]) & set(rows[valid]["z"]) for train, valid in splits)


def test_own_features_and_transformers_see_the_extra_rows():
    class Count:
        def fit(self, rows, y):
            self.count = len(y)

        def transform(self, rows):
            return rows.assign(count=self.count)

    def double(rows):
        return rows.assign(double=2 * rows["z"])

    for _, _, extra in extra_in_folds(contest(table(400, 2), features=[double, Count])):
        assert extra["double"].equals(2 * extra["z"]) and extra["count"].min() > 300


def test_target_means_come_from_other_rows_alone():
    original = table(2000, 2)
    data = contest(original)
    with_copies = contest(pl.concat([original, table(120)]).drop("id"))
    one, other = (fold_data(d, None, None, None, "features")[0].train for d in (data, with_copies))
    assert one.equals(other) and len(one) == 120
    assert max(np.corrcoef(c, data.labels)[0, 1] for c in one.select("^.*extra mean.*$")) > 0.6


@pytest.mark.usefixtures("one_penalty")
def test_the_option_is_remembered_and_a_changed_file_makes_runs_stale(podium):
    example("parcels", rows=150)
    original = pl.read_csv(example("other", rows=200, seed=1) / "train.csv")
    original.write_csv("original.csv")
    podium("cv", "parcels", "--model", "baseline", "--extra", "original.csv")
    assert "linear +extra:original.csv" in podium("cv", "parcels", "--model", "linear").out
    original[:100].write_csv("original.csv")
    assert "earlier version of original.csv" in podium("blend", "parcels").err
    podium("init", "parcels")
    assert "+extra:" in podium("cv", "parcels", "--model", "baseline").out
    podium("check", "parcels", "parcels/sample_submission.csv", "--extra", "none")
    assert "+extra:" not in podium("cv", "parcels", "--model", "baseline").out


def test_auto_keeps_extra_rows_that_help(two_cores):
    run = auto(contest(table(1000, 2)), time=600, models=[Nearest], jobs=2, runs=None)
    weights = {member["name"]: member["weight"] for member in run.info.scores["members"]}
    assert any("+extra-means:" in name for name in weights)
    assert "+extra:" in max(weights, key=weights.get)


def test_each_series_has_its_own_cut_off():
    def sales(seed, start, days):
        rows = table(12 * days, seed)
        shop, day = pl.col("id") % 12, pl.col("id") // 12 + start
        date = pl.date(2020, 1, 1) + pl.duration(days=day + 20 * shop)
        return rows.with_columns(shop=pl.format("s{}", shop), date=date).drop("id")

    Path("contest.toml").write_text(
        'task = "binary"\ntarget = "y"\ntime = "date"\ngroup = "shop"\nnumbers = ["z"]\n'
    )
    tables = sales(0, 0, 60), sales(1, 60, 10).drop("y")
    data = from_frames("contest.toml", *tables, extra=sales(2, 0, 70))
    for _, train, extra in extra_in_folds(data):
        assert extra["shop", "date"].equals(train["shop", "date"])


def test_a_submission_whose_id_is_a_date_is_joined_to_the_test_rows():
    day = pl.date(2020, 1, 1) + pl.duration(days=pl.col("id"))
    rows = table(200).with_columns(id=day.cast(pl.String)).rename({"id": "date"})
    test, extra = rows[150:].drop("y"), rows[150:]["date", "y"]
    data = from_frames(rows[:150], test, target="y", id="date", extra=extra)
    assert data.extra.added.pseudo.all() and data.extra.added.rows["z"].equals(test["z"])


@pytest.mark.parametrize("as_lists", [False, True])
def test_extra_rows_with_several_labels(as_lists):
    def tagged(count, seed):
        rows = table(count, seed).with_columns(high=(pl.col("z") > 0).cast(int))
        words = [pl.when(pl.col(name) == 1).then(pl.lit(name)) for name in ("y", "high")]
        tags = pl.concat_str(*words, separator=",", ignore_nulls=True).replace("", "other")
        return rows.with_columns(tags=tags).drop("y", "high") if as_lists else rows

    def data(extra):
        targets = ["tags"] if as_lists else ["y", "high"]
        test = tagged(50, 1).drop(targets).with_columns(pl.col("id") + 1000)
        return from_frames(tagged(150, 0), test, target=targets, metric="samples-f1", extra=extra)

    same = data(tagged(150, 0))
    assert same.contest.task == "multilabel" and same.extra.labels[150:].equals(same.labels)
    assert cv(data(tagged(300, 2)), "linear", folds=2, runs=None).score > 0.6
    written = submission(data(None), "linear", out="first.csv")
    assert data(written.file).extra.added.pseudo.sum() == 50


@pytest.mark.parametrize("kept", [80, 20])
def test_a_fold_trains_on_its_own_pseudo_labels(kept):
    data, valid = contest(table(80, 1, 0, 1000)[:kept]), np.arange(40)
    predicted = Probabilities(np.linspace(0.01, 0.99, 40))
    remade = with_remade_labels(data, valid, predicted)
    pooled, mask = fold_data(remade, np.arange(120) >= 40, valid, None, "rows")
    surest = np.sort(np.argsort(-abs(predicted.values - 0.5))[: kept // 2])
    assert pooled.train.filter(mask)["z"].to_list() == [
        *data.train["z"][40:],
        *data.train["z"][surest],
    ]
    assert pooled.labels.filter(mask)[80:].to_list() == predicted.most_likely()[surest].tolist()


def test_an_extra_file_in_the_contests_folder_is_no_side_table():
    folder = example("parcels", rows=150)
    pl.read_csv(folder / "train.csv").write_csv(folder / "original.csv")
    data = load(folder, extra=folder / "original.csv")
    (folder / "original.csv").unlink()
    assert data.train.columns == load(folder).train.columns


def test_pseudo_labels_that_hurt_show_in_the_score():
    train, test = table(300, signal=0), table(150, 1, 0, 1000)
    plain, pseudo = (
        cv(
            from_frames(train, test.drop("y"), target="y", metric="logloss", extra=extra),
            "extra-trees",
            folds=2,
            runs=None,
        )
        for extra in (None, test)
    )
    assert pseudo.score > plain.score


def test_pseudo_labelled_rows_have_their_side_features():
    def shopped(rows):
        return rows.with_columns(shop=pl.format("s{}", pl.col("id") % 20))

    shops = pl.DataFrame({"shop": [f"s{i}" for i in range(20)], "size": np.arange(20) * 1.5})
    train, test = shopped(table(120)), shopped(table(80, 1, first_id=1000))
    data = from_frames(train, test.drop("y"), target="y", tables={"shops": shops}, extra=test)
    assert data.origins and data.extra.added.rows[[*data.origins]].equals(
        data.test[[*data.origins]]
    )
    assert cv(data, "linear", folds=2, runs=None).rows.height == 120


@pytest.mark.parametrize("key", ["shop", "id"])
@pytest.mark.parametrize("first_id", [200, 0])
def test_extra_rows_get_side_features_by_their_keys(key, first_id):
    def shopped(count, seed, first_id):
        return table(count, seed, 1, first_id).with_columns(
            id=pl.format("c{}", "id"), shop=pl.format("s{}", pl.col("id") % (20 + seed))
        )

    def sizes(rows):
        return rows[key].str.slice(1).cast(float) * 1.5

    train, test, extra = shopped(120, 0, 0), shopped(80, 0, 120), shopped(60, 2, first_id)
    test = test.with_columns(pl.col("z", "body mass") + 1).drop("y")
    side = pl.concat(rows[[key]] for rows in (train, test, extra)).unique().sort(key)
    tables = {"side": side.with_columns(size=sizes(side))}
    data = from_frames(train, test, target="y", id="id", tables=tables, extra=extra)
    found = data.extra.added.rows["side.size"]
    if key == "id" and not first_id:  # the contest gives these ids to other rows
        assert not found.count()
    else:
        assert found.to_list() == sizes(extra).to_list()


@pytest.mark.parametrize("new", [0, 30])
def test_training_rows_with_predicted_labels_are_left_out(new, caplog):
    predicted = cv(contest(None, signal=0), Nearest, runs=None).oof.most_likely()
    relabelled = table(120, signal=0).with_columns(y=predicted.astype(int))
    data = contest(pl.concat([relabelled, table(new, 2, first_id=5000)]), signal=0)
    assert len((data.extra or data).train) == 120 + new
    assert "repeats training rows (120)" in caplog.text


def test_rows_that_merely_coincide_are_kept_and_are_no_pseudo_labels():
    train, test, extra = (
        table(count, seed).drop("id").with_columns(pl.col("z", "body mass").round())
        for count, seed in ((300, 0), (200, 1), (900, 2))
    )
    data = from_frames(train, test.drop("y"), target="y", extra=extra)
    assert len(data.extra.added.rows) == 900 and not data.extra.pseudo_share


def test_extra_rows_have_their_own_weights_or_the_mean():
    train = table(120).with_columns(w=1 + 2 * (pl.col("id") % 2))
    extra = table(4, 2).with_columns(W=pl.Series([5.0, 0, None, 0.5]))
    for given, expected in ((extra, [5, 2, 0.5]), (extra.drop("W"), [2] * 4)):
        data = from_frames(train, target="y", weight="w", extra=given)
        pooled, mask = fold_data(data, None, None, None, "rows")
        weights = pooled.context(mask).weights_of(pooled.train.filter(mask))
        assert weights[120:] / weights[0] == pytest.approx(expected)


def test_extra_rows_of_weight_zero_change_no_target_mean():
    train, extra = table(120).with_columns(w=pl.col("id") + 1), table(400, 2).with_columns(w=1)
    one, other = (
        fold_data(
            from_frames(train, target="y", weight="w", extra=rows), None, None, None, "features"
        )[0]
        for rows in (extra, pl.concat([extra, table(400, 3).with_columns(w=0)]))
    )
    assert one.train.equals(other.train)


def test_extra_rows_get_the_same_side_categories_as_the_training_rows():
    def shopped(rows, shops):
        return rows.with_columns(shop=pl.format("s{}", pl.col("id") % shops)).drop("id")

    random = np.random.default_rng(0)
    stock = pl.DataFrame(
        {"shop": [f"s{i // 4}" for i in range(240)], "item": random.choice([*ascii_letters], 240)}
    )
    train, test, extra = (
        shopped(table(120), 40),
        shopped(table(80, 1), 40),
        shopped(table(60, 2), 60),
    )
    data = from_frames(train, test.drop("y"), target="y", tables={"stock": stock}, extra=extra)
    sets = data.extra.added.rows["stock.item set"]
    assert sets[:40].equals(data.train["stock.item set"][:40]) and sets.n_unique() == 60


def test_a_side_table_with_nothing_usable_adds_no_column():
    train, test = (
        table(*a).with_columns(id=pl.format("c{}", "id")) for a in ([99], [50, 1, 1, 99])
    )
    side = pl.concat([train, test]).select("id", constant=1.5)
    data = from_frames(train, test.drop("y"), target="y", tables={"side": side}, extra=table(9, 2))
    assert data.tables and not data.origins and len(data.extra.train) == 108
