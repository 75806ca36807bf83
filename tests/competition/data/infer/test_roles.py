import polars as pl
import pytest

from competition.data.infer.contest import infer_contest
from competition.data.load import load
from models.errors import InputError

row, won, size = pl.col("id"), pl.col("won"), pl.col("size")


def test_each_column_gets_its_role(table, write, infer, days):
    table = table.with_columns(
        notes=pl.format("one\nmore, {}\nline", row),
        title=pl.format("thing number {}", row),
        born=days.shuffle(seed=0),
        created=days,
        customer_id=row % 60,
        T=size * 2,
        t=size * 3,
    )
    assert infer(write(table.rename({"plan": 'the "plan"'}))).keys == {
        **{"task": "binary", "metric": "auc", "id": "id", "target": "won"},
        **{"text": ["title", "notes"], "numbers": ["size", "T", "t"]},
        **{"categories": ['the "plan"', "customer_id"], "dates": ["born"]},
        **{"time": "created", "group": "customer_id"},
    }


@pytest.mark.parametrize("name", ["patient", "SentenceId"])
def test_groups_that_are_new_in_the_test_rows_share_a_fold(table, write, infer, name):
    keys = infer(write(table.with_columns((row // 4).alias(name)))).keys
    assert (keys["group"], keys["split"], keys["categories"]) == (name, "group", ["plan"])


def test_a_new_group_whose_parts_recur_stays_a_feature(table, write, infer):
    keys = infer(write(table.with_columns(cabin=pl.format("D{}/{}", row // 4 % 3, row // 4)))).keys
    assert (keys["group"], keys["split"], keys["categories"]) == (
        "cabin",
        "group",
        ["plan", "cabin"],
    )


def test_without_test_rows_a_group_is_no_leak(table, infer, tmp_path):
    table.with_columns(patient=row // 10, won=row // 10 % 2).write_csv(tmp_path / "train.csv")
    keys = infer(tmp_path, target="won").keys
    assert (keys["group"], keys["split"]) == ("patient", "group")


@pytest.mark.parametrize("later", [False, True])
def test_an_id_that_is_a_date_is_a_feature(table, write, infer, days, later):
    ids = (days if later else days.shuffle(seed=0)).dt.to_string("%F")
    folder = write(table.with_columns(id=ids), sample={"id": "id", "won": 0.5})
    keys = infer(folder).keys
    assert (keys.get("time"), keys.get("dates")) == (("id", None) if later else (None, ["id"]))


def test_an_id_with_parts_is_a_category(table, write, infer):
    folder = write(table.with_columns(id=pl.format("{}_{}", row // 2, row % 2)))
    assert infer(folder).keys["categories"] == ["plan", "id"]


def test_the_id_is_the_column_whose_values_the_sample_lists(table, write, infer):
    folder = write(table.rename({"id": "ticket"}), sample={"Row": "ticket", "Chance": 0.5})
    assert infer(folder).keys["id"] == "ticket"


@pytest.mark.parametrize("in_test", [False, True])
def test_the_training_rows_need_no_id(podium, table, write, in_test):
    folder = write(table, sample={"Id": "id", "won": 0.5})
    table[:300].drop("id").write_csv(folder / "train.csv")
    table[300:].drop("won", *[] if in_test else ["id"]).write_csv(folder / "test.csv")
    result = podium("submission", folder, "--model", "baseline", "--out", "out/s.csv")
    assert result.code == 0, result.err
    assert pl.read_csv("out/s.csv")["Id"].to_list() == list(range(300, 400))


def test_whole_numbers_among_codes_are_codes(table, write, infer, random):
    codes = {name: 117_001 + random.zipf(1.5, 400) % 5000 for name in ("RESOURCE", "ROLE", "UNIT")}
    folder = write(table.select("won", MGR_ID=row % 30, **codes))
    assert infer(folder).keys["categories"] == ["MGR_ID", *codes]


LEAKS = {
    "copy": won,
    "noisy number": -10 * won + size,
    "category": won.replace_strict({0: "open", 1: "closed"}),
    "gap": pl.when(won == 1).then(size - 1),
    "word": pl.format("thing {} {}", row, won.replace_strict({0: "", 1: "SOLD"})),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_telling_column_is_kept_only_if_the_test_rows_have_it(table, write, infer, leak):
    folder = write(table.with_columns(status=LEAKS[leak]))
    inferred = infer(folder)
    assert '"status"' in inferred.text
    assert inferred.notes[0].startswith("'status' predicts the target very well")
    (folder / "test.csv").unlink()
    inferred = infer(folder, target="won")
    assert '"status"' not in inferred.text
    assert inferred.notes[0].startswith("Left out 'status': it gives the target away")


@pytest.mark.parametrize(("target", "copy"), [(row % 3, won * 2), (size, won.exp())])
def test_leaks_are_pointed_out_in_other_tasks(table, write, infer, target, copy):
    folder = write(table.with_columns(won=target).select("id", "won", "plan", copy=copy))
    assert [note[:15] for note in infer(folder).notes] == ["'copy' predicts"]


def test_a_strong_column_is_kept_without_test_rows_too(table, infer, tmp_path):
    table.with_columns(size=size + 1.8 * won).write_csv(tmp_path / "train.csv")
    inferred = infer(tmp_path, target="won")
    assert (inferred.keys["numbers"], len(inferred.notes)) == (["size"], 1)


def test_no_column_is_dropped_silently(table, write, infer):
    folder = write(table.with_columns(a=1, b=2, ref=pl.format("x{}", row), odd=size))
    for name in ("train.csv", "test.csv"):
        (folder / name).write_text((folder / name).read_text().replace("odd", "^a.*$"))
    assert infer(folder).notes == [
        "Left out 'a', 'b': all training rows have the same value.",
        "Left out 'ref': it is an id, with a different value in each row.",
        "Left out '^a.*$': a column cannot have that name. Rename it.",
    ]


def test_dates_that_cannot_be_read_are_categories_with_the_cause(table, write, infer):
    inferred = infer(write(table.with_columns(day=pl.format("0{}/02/2020", row % 9 + 1))))
    assert inferred.keys["categories"] == ["plan", "day"]
    assert "day first or month first" in inferred.notes[0]


def test_a_misspelt_number_is_named_by_its_line(table, write, infer):
    sizes = pl.when(row.is_between(3, 12)).then(pl.lit("about 12")).otherwise(size.cast(pl.String))
    [note] = infer(write(table.with_columns(size=sizes))).notes
    assert "line 5: size 'about 12' is not a number" in note


def test_booleans_saved_again_by_a_spreadsheet_are_the_same_data(table, write):
    folder = write(table.with_columns(flag=(size > 0).cast(pl.String).str.to_titlecase()))
    clean, test = load(folder).fingerprint, folder / "test.csv"
    test.write_text(test.read_text().replace("True", "TRUE").replace("False", "FALSE"))
    assert load(folder).fingerprint == clean


def test_a_total_row_is_refused_before_it_sways_the_task(table, write):
    folder = write(table)
    with (folder / "train.csv").open("a") as train:
        train.write("Total,,,150\n")
    with pytest.raises(InputError, match="line 302: this is a spreadsheet's total"):
        infer_contest(folder)


def test_copies_of_rows_do_not_make_noise_look_like_a_leak(table, infer, tmp_path, random):
    noise = table.select("won", a=random.random(400), b=random.random(400))
    pl.concat([noise] * 4).with_row_index("id").write_csv(tmp_path / "train.csv")
    inferred = infer(tmp_path, target="won")
    assert (inferred.keys["numbers"], inferred.notes) == (["a", "b"], [])
