import tomllib
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition.data.load import load

SIZE, TRAIN = 400, 300
random = np.random.default_rng(0)
WON = random.integers(2, size=SIZE)
TABLE = pl.DataFrame(
    {
        "Key": [f"{key:04}" for key in random.permutation(SIZE)],
        "notes": [f"one\nmore, {at}\nline, x" if at % 5 == 0 else None for at in range(SIZE)],
        "title": [f"thing number {at}" for at in range(SIZE)],
        "size": WON + random.normal(size=SIZE),
        "price": [f"${price:,}" for price in random.integers(3000, size=SIZE)],
        'the "colour"': random.choice(["red", "light blue"], SIZE),
        "zip": random.choice(["01234", "20000"], SIZE),
        "created": [datetime(2020, 1, 1) + timedelta(days=at) for at in range(SIZE)],
        "customer_id": random.integers(60, size=SIZE),
        "won": WON,
    }
)


@pytest.fixture
def init(podium, tmp_path):
    def run(table, *options, target="won", sample=None):
        table[:TRAIN].write_csv(tmp_path / "train.csv")
        table[TRAIN:].drop(target).write_csv(tmp_path / "test.csv")
        if sample is not None:
            sample.write_csv(tmp_path / "sampleSubmission.csv")
        return podium("init", tmp_path, *options)

    return run


def keys(folder):
    return tomllib.loads((folder / "contest.toml").read_text())


def test_a_binary_draft_loads_as_it_stands(init, tmp_path):
    result = init(TABLE, sample=TABLE[TRAIN:].select(Row="Key", Chance=0.5))
    assert result.code == 0, result.err
    assert keys(tmp_path) == {
        "task": "binary",
        "metric": "auc",
        "id": "Key",
        "target": "won",
        "text": ["title", "notes"],
        "numbers": ["size", "price"],
        "categories": ['the "colour"', "zip"],
        "time": "created",
        "group": "customer_id",
        "sample": "sampleSubmission.csv",
    }
    assert "leak" not in result.out
    assert load(tmp_path / "contest.toml").layout.header == ("Row", "Chance")


won = pl.col("won")
LEAKS = {
    "copy": won,
    "noisy number": -10 * won + pl.col("size"),
    "category": pl.when(won == 1).then(pl.lit("closed")).otherwise(pl.lit("open")),
    "gap": pl.when(won == 1).then(pl.col("size") - 1),
    "date": pl.when(won == 1).then("created"),
    "band": pl.when(won == 1).then(0).otherwise(pl.col("size").sign() * 5) + pl.col("size"),
    "word": pl.col("title") + pl.when(won == 1).then(pl.lit(" SOLD")).otherwise(pl.lit("")),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_gives_the_target_away_is_named_and_left_out(init, tmp_path, leak):
    result = init(TABLE.with_columns(status=LEAKS[leak]))
    assert "Left out 'status': it gives the target away" in result.out
    assert "status" not in (tmp_path / "contest.toml").read_text()
    assert keys(tmp_path)["numbers"] == ["size", "price"]


def test_the_only_column_is_kept_and_a_telling_id_is_named(init, tmp_path):
    out = init(TABLE.select("won", id=won * 1000 + pl.int_range(SIZE), text=LEAKS["word"])).out
    assert "'text' gives the target away" in out
    assert "The order of 'id' gives the target away" in out
    assert keys(tmp_path)["text"] == ["text"]


def test_the_split_is_random_where_the_test_rows_are_not_later(init, tmp_path):
    init(TABLE.sample(fraction=1, shuffle=True, seed=0))
    assert (keys(tmp_path)["time"], keys(tmp_path)["split"]) == ("created", "random")


def test_it_never_replaces_a_file(init, tmp_path):
    (tmp_path / "contest.toml").write_text("mine")
    result = init(TABLE)
    assert (result.code, (tmp_path / "contest.toml").read_text()) == (2, "mine")
    assert "already exists" in result.err


def test_an_unclear_target_is_asked_for(init, tmp_path):
    result = init(TABLE, target=["won", "size"])
    assert (result.code, "--target" in result.err) == (2, True)
    drafted = init(TABLE, "--target", "WON", "--json", target=["won", "size"]).json
    assert drafted["notes"] == ["Left out 'size': test.csv has no values for it."]


@pytest.mark.parametrize(
    ("target", "task"), [(pl.col("size"), "regression"), (pl.col("customer_id") % 3, "multiclass")]
)
def test_other_tasks_are_refused_by_name(init, tmp_path, target, task):
    result = init(TABLE.with_columns(won=target))
    assert (result.code, task in result.err) == (2, True)
    assert not (tmp_path / "contest.toml").exists()


def test_a_ranking_draft(init, tmp_path):
    item = pl.col("customer_id") % 7
    table = TABLE.select(
        item=item,
        search="title",
        user=pl.int_range(SIZE) % 50,
        searched="created",
        category=pl.format("c{}", item),
    )
    result = init(table, target="item", sample=pl.DataFrame({"item": ["1 2 3"] * 100}))
    assert "Left out 'category': it gives the target away" in result.out
    contest = load(tmp_path / "contest.toml").contest
    assert (contest.metric, contest.roles.query, contest.roles.group) == ("map@3", "search", "user")


@pytest.mark.parametrize("name", ["birth_date", "last_service"])
def test_a_date_that_is_not_the_rows_time_is_named_and_left_out(init, tmp_path, name):
    table = TABLE.select(pl.col("created").shuffle(seed=0).alias(name), pl.all())
    assert f"Left out {name!r}: it does not seem to be when the row happened" in init(table).out
    assert (keys(tmp_path)["time"], "split" in keys(tmp_path)) == ("created", False)


@pytest.mark.parametrize("gap", ["?", "N/A", "-", "--", "."])
def test_numbers_with_a_sign_for_gaps_are_numbers(init, tmp_path, gap):
    size = pl.when(pl.int_range(SIZE) % 3 > 0).then(pl.col("size").cast(pl.String))
    init(TABLE.with_columns(size.fill_null(gap)))
    assert keys(tmp_path)["numbers"] == ["size", "price"]
    assert load(tmp_path).train["size"].null_count() == TRAIN / 3


@pytest.mark.parametrize("name", ["^a.*$", "*"])
def test_a_name_that_is_a_pattern_is_left_out(podium, tmp_path, name):
    for file, part in (("train.csv", TABLE[:TRAIN]), ("test.csv", TABLE[TRAIN:].drop("won"))):
        (tmp_path / file).write_text(part.write_csv().replace("size", name, 1))
    assert f"Left out {name!r}: a column cannot have that name" in podium("init", tmp_path).out


def test_a_sample_of_labels_points_to_accuracy(podium):
    Path("train.csv").write_text(
        "id,size,won\n" + "".join(f"{n},{n % 7},{n % 2}\n" for n in range(40))
    )
    Path("test.csv").write_text("id,size\n50,1\n51,2\n")
    Path("sample_submission.csv").write_text("id,won\n50,0\n51,1\n")
    result = podium("init", ".")
    assert result.code == 0 and 'metric = "accuracy"' in result.out + result.err
