import json

import pytest
from scipy import sparse

HEADER = "user,sku,category,query,click_time,query_time\n"


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "train.csv").write_text(
        HEADER
        + "u,1,c,Ab ab,2011-08-01 00:00:00,2011-08-01 00:00:00\n"
        + "v,2,c,b2,2011-08-07 00:00:00,2011-08-07 00:00:00\n"
    )
    (folder / "test.csv").write_text(
        HEADER.replace("sku,", "") + "w,c,baz,2011-08-02 12:00:00,2011-08-02 12:00:00\n"
    )
    return folder


def test_prints_sizes(podium, data):
    sizes = podium("features", "xbox", "--data", data, "--json").json
    columns = {size["name"]: size["columns"] for size in sizes}
    assert columns == {"letters": 3, "bigrams": 3, "words": 3, "date": 7}
    assert {(size["train_rows"], size["test_rows"]) for size in sizes} == {(2, 1)}
    table = podium("features", "xbox", "--data", data).out
    assert table.splitlines()[1].split() == ["letters", "3", "2", "1", "4"]


def test_saves_matrices_with_the_training_columns(podium, data, tmp_path):
    def saved(name):
        return sparse.load_npz(tmp_path / "out" / f"{name}.npz").toarray().tolist()

    assert podium("features", "xbox", "--data", data, "--out", "out").code == 0
    assert json.loads((tmp_path / "out/letters-columns.json").read_text()) == ["2", "a", "b"]
    assert saved("letters-train") == [[0, 2, 2], [1, 0, 1]]
    assert saved("letters-test") == [[0, 1, 1]]
    assert saved("date-test") == [pytest.approx([0, 0.5, 0.5, 0, 0, 0, 0])]


def test_without_a_test_file(podium, data, tmp_path):
    (data / "test.csv").unlink()
    sizes = podium("features", "xbox", "--data", data, "--out", "out", "--json").json
    assert sizes[0]["test_rows"] is None
    assert not list((tmp_path / "out").glob("*-test.npz"))


def test_refuses_an_input_as_the_folder(podium, data):
    before = (data / "train.csv").read_bytes()
    assert podium("features", "xbox", "--data", data, "--out", data / "train.csv").code == 2
    assert (data / "train.csv").read_bytes() == before
