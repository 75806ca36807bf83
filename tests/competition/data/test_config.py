import pytest

from competition.contests.xbox import XBOX
from competition.data.load import find_contest, load
from features.roles import Roles
from models.errors import InputError

BINARY = 'task = "binary"\nid = "key"\ntarget = "won"\nnumbers = ["size"]\n'
RANKING = 'task = "ranking"\ntarget = "sku"\nquery = "query"\n'


@pytest.fixture
def contest(tmp_path):
    def run(text):
        (tmp_path / "contest.toml").write_bytes(text.encode())
        return find_contest(tmp_path / "contest.toml")

    return run


def test_binary_defaults(contest):
    found = contest(BINARY + "text = []\n")
    assert found.roles == Roles(target="won", id="key", numbers=("size",))
    assert (found.metric, found.model, found.split) == ("auc", "lightgbm", "random")
    found = contest("\ufeff" + BINARY.replace("\n", "\r\n") + 'time = "at"\nmetric = "LogLoss"')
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
    assert contest(BINARY + f'name = "{name}"').name == safe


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
            BINARY + 'catagories = ["a"]',
            "line 5: Unknown key 'catagories'. Did you mean 'categories'",
        ),
        (BINARY.replace("binary", "images"), "line 1: The task 'images' is not supported"),
        (BINARY.replace('"won"', '["won", "lost"]'), "has one target"),
        (BINARY + 'metric = "rmse"', "Unknown binary metric 'rmse'"),
        (BINARY.replace("task", "tsak"), "Did you mean 'task'"),
        (BINARY + 'metric = "acc"', "line 5: Unknown binary metric 'acc'"),
        (BINARY + 'categories = ["won"]', "line 5: The column 'won' is under target and again"),
        (BINARY + 'text = ["key"]', "under id and again under text"),
        (BINARY + "text = [1]", "list of column names"),
        (BINARY + "time = 5", "one name in quotes"),
        (BINARY + 'split = "group"', "needs group"),
        (BINARY + 'text = ["_row"]', "cannot be named"),
        (BINARY.replace('"size"', ""), "nothing to learn from"),
        ("[contest]\n" + BINARY, "remove the heading"),
        (BINARY + "time = posted", "not valid TOML.*line 5"),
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
