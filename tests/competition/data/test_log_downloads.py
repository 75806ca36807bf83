"""Generated logs of users and items, with the oddities of real downloads."""

from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition import load
from competition.readers import batches
from models.errors import InputError

ROWS, DAY = 1_200, 86_400
random = np.random.default_rng(0)
LOG = pl.DataFrame({"user": random.integers(60, size=ROWS), "item": random.integers(1, 40, ROWS)})
SECONDS = 1_600_000_000 + np.arange(ROWS) // 20 * DAY


def download(lists="1 2 3", **tables):
    Path("c").mkdir()
    tables["sample_submission"] = pl.DataFrame({"user": range(60), "prediction": lists})
    for name, table in tables.items():
        table.write_csv(f"c/{name}.csv")
    return "c"


@pytest.mark.parametrize("form", ["{},{},{}", "[{}, {}, {}]", "['{}', '{}', '{}']"])
def test_lists_are_written_checked_and_scored_in_the_form_of_the_sample(podium, form):
    download(form.format(1, 2, 3), train=LOG)
    assert podium("submission", "c", "--model", "popular", "--out", "out.csv").code == 0
    written = pl.read_csv("out.csv")
    items = written["prediction"].str.extract_all(r"\d+")
    assert written["prediction"].to_list() == [form.format(*row) for row in items]
    assert podium("score", "c", "out.csv", "--answers", "out.csv", "--json").json["score"] == 1
    written.with_columns(items.list.join(" ")).write_csv("spaced.csv")
    refused = podium("check", "c", "spaced.csv")
    assert refused.code == 2 and "no list like the sample's" in refused.err


def test_a_log_that_has_lost_its_leading_zeros_is_refused(podium):
    with pytest.raises(InputError, match="spells"):
        load(download("01 02 03", train=LOG))


@pytest.mark.parametrize("last", [3, 5, 12])
def test_each_window_of_a_monthly_log_holds_one_month(podium, last):
    months = pl.date_range(datetime(2014, 1, 28), datetime(2015, last, 28), "1mo", eager=True)
    log = LOG.with_columns(at=months.gather(np.arange(ROWS) % len(months)))
    cutoffs = load(download(train=log), horizon="1mo").log.cutoffs
    ahead = [(months.dt.epoch("s") > cutoff).sum() for cutoff in cutoffs]
    assert ahead == list(range(len(cutoffs), 0, -1))


def test_a_large_catalog_is_of_the_items_and_friends_are_no_log(podium):
    catalog = pl.select(article_id=pl.int_range(70), kind=pl.int_range(70) % 3)
    clicks, friends = LOG.rename({"item": "click_article_id"}), LOG.rename({"item": "friend"})
    contest = load(download(clicks=clicks, friends=friends, meta=catalog)).contest
    assert (contest.train, contest.tables[-1].on) == ("clicks.csv", ("click_article_id",))


def test_a_matrix_of_ones_needs_no_sample(podium):
    download(train=LOG.select(row="user", col="item", data=1.0), test=LOG.select("user").unique())
    Path("c/sample_submission.csv").unlink()
    assert load("c", metric="map@10").contest.roles.target == "col"


def test_stray_times_do_not_move_the_windows(podium):
    seconds = pl.Series("at", SECONDS).scatter([3, 7], [0, 2_900_000_000])
    log = load(download(train=LOG.with_columns(seconds)), horizon="7d").log
    assert (log.now, log.horizon, len(log.user)) == (SECONDS[-1], 7 * DAY, ROWS - 1)


def test_a_missing_cell_costs_neither_the_time_nor_the_value(podium):
    numbers = LOG.with_columns(stars=random.integers(1, 6, ROWS), at=SECONDS).cast(pl.String)
    numbers[5, "stars"] = numbers[9, "at"] = "NA"
    contest = load(download(train=numbers)).contest
    assert (contest.roles.time, contest.value) == ("at", "stars")


def test_a_time_is_found_though_the_first_rows_share_one(podium, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1_500)
    assert load(download(train=LOG.with_columns(week=np.arange(ROWS) // 200))).log.now == 5


def test_the_dates_of_items_and_users_are_not_the_logs_time(podium):
    start = pl.lit(datetime(2020, 1, 1))
    log = LOG.with_columns(
        released=start + pl.duration(days="item"),
        joined=start + pl.duration(days="user"),
        week=np.arange(ROWS) // 100,
    )
    assert load(download(train=log)).contest.roles.time == "week"
    log.drop("joined", "week").write_csv("c/train.csv")
    assert load("c").splitter().name == "random"


def test_counts_are_not_the_items_and_a_second_training_file_is_not_the_log(podium):
    log = LOG.select("user", plays=random.integers(1, 200, ROWS), band_id="item")
    contest = load(download(train=log, train_sequential=log[:500])).contest
    assert (contest.train, contest.roles.target, contest.value) == ("train.csv", "band_id", "plays")
