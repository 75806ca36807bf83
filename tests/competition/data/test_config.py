import pytest

from competition.contests.xbox import XBOX
from competition.data.load import find_contest, load
from models.errors import InputError
from models.roles import Roles

METRICS = 'task = "binary"\nid = "key"\ntarget = "won"\nnumbers = ["size"]\n'
RANKING = 'task = "ranking"\ntarget = "sku"\nquery = "query"\n'


@pytest.fixture
def contest(tmp_path):
    def run(text):
        (tmp_path / "contest.toml").write_bytes(text.encode())
        return find_contest(tmp_path / "contest.toml")

    return run


def test_binary_defaults(contest):
    found = contest(METRICS + "text = []\n")
    assert found.roles == Roles(target="won", id="key", numbers=("size",))
    assert (found.metric, found.model, found.split) == ("auc", "stack", "random")
    found = contest("\ufeff" + METRICS.replace("\n", "\r\n") + 'time = "at"\nmetric = "LogLoss"')
    assert (found.metric, found.split) == ("logloss", "time")


def test_ranking_keys_cover_the_xbox_contest(contest):
    found = contest(
        RANKING + 'group = "user"\ncategory = "category"\ntime = "click_time"\n'
        'query_time = "query_time"\nsample = "popular_skus.csv"\nkaggle = "small"'
    )
    for name in ("roles", "metric", "k", "model", "split", "sample"):
        assert getattr(found, name) == getattr(XBOX, name)


@pytest.mark.parametrize("keys", ["k = 3", 'metric = "MAP@3"', 'metric = "map@k"\nk = 3'])
def test_k_and_the_metric_follow_each_other(contest, keys):
    found = contest(RANKING + keys)
    assert (found.k, found.metric) == (3, "map@3")


@pytest.mark.parametrize(("name", "safe"), [("../a b/c", "a-b-c"), ("..", "contest")])
def test_the_name_is_safe_as_a_file_name(contest, name, safe):
    assert contest(METRICS + f'name = "{name}"').name == safe


def test_files_and_catalog_elements_are_found_beside_it(contest, tmp_path):
    found = contest(
        RANKING + 'train = "log.tsv"\ncatalog = "books.xml"\ncatalog_product = "book"\n'
        'catalog_item = "isbn"\ncatalog_name = "about/title"'
    )
    (tmp_path / "log.tsv").write_text("sku\tquery\n01\tx\n")
    with pytest.raises(InputError, match=r"has no books\.xml"):
        load(found)
    (tmp_path / "books.xml").write_text(
        "<book><isbn>01</isbn><about><title>X</title></about></book>"
    )
    data = load(found)
    assert data.catalog.products.row(0)[:2] == ("01", "X")
    assert tmp_path / "contest.toml" in data.files


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            METRICS + 'catagories = ["a"]',
            "line 5: Unknown key 'catagories'. Did you mean 'categories'",
        ),
        (METRICS.replace("binary", "regression"), "line 1: The task 'regression' is not supported"),
        (METRICS.replace("binary", "multiclass"), "'multiclass' is not supported"),
        (METRICS.replace("task", "tsak"), "Did you mean 'task'"),
        (METRICS + 'metric = "acc"', "line 5: Unknown metric 'acc'"),
        (METRICS + 'categories = ["Won"]', "line 5: The column 'Won' is under target and again"),
        (METRICS + 'text = ["key"]', "under id and again under text"),
        (METRICS + "text = [1]", "list of column names"),
        (METRICS + "time = 5", "one name in quotes"),
        (METRICS + 'split = "group"', "needs group"),
        (METRICS + 'text = ["_row"]', "cannot be named"),
        (METRICS.replace('"size"', ""), "nothing to learn from"),
        (METRICS.replace('id = "key"', ""), "needs id"),
        ("[contest]\n" + METRICS, "remove the heading"),
        (METRICS + "time = posted", "not valid TOML.*line 5"),
        (RANKING + 'k = 3\nmetric = "map@5"', "Make them agree"),
        (RANKING + "k = 0", "whole number"),
        (RANKING + 'metric = "auc"', "map@k"),
        (RANKING + 'catalog_item = "id"', "needs catalog"),
        (RANKING + 'catalog = "p.xml"\ncatalog_item = "@id"', "XML element"),
    ],
)
def test_faults(contest, text, expected):
    with pytest.raises(InputError, match=f"contest.toml.*{expected}"):
        contest(text + "\n")
