import gzip
import io
import subprocess
import sys
import tarfile
import zipfile
import zlib
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from competition.contests.bikes import BIKES
from competition.data.load import find_contest, from_frames, load
from competition.data.submission import submission_format
from competition.readers import archives as sources
from features.roles import ROW
from models.errors import InputError

CLICKS = {
    "train.csv": b"user,sku,category,query,click_time,query_time\n"
    b"u1,007,games,NA,2011-09-01 10:00:30.5,2011-09-01 10:00:10\n,7,,,,\n",
    "test.csv": b"query,sku,user,category,click_time,query_time\nhalo,7,u1,games,,\n",
    "popular_skus.csv": b"sku\n7 007\n",
}
XML = [b"<p><product><sku>%s</sku><name>N</name></product></p>" % sku for sku in (b"7", b"007")]
ADS = b"id,title,body,price,sold\n1,a,b,5,1\n2,c,,,0\n"


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def folder(path, files):
    for name, data in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)
    return path


PRODUCTS = {f"product_data/products/{at}.xml": xml for at, xml in enumerate(XML)}
PLAIN = CLICKS | PRODUCTS
LAYOUTS = {
    "plain": PLAIN,
    "inner folder": {f"a/{name}": data for name, data in PLAIN.items()}
    | {"__MACOSX/a/train.csv": b"\0", "a/product_data/products/._0.xml": b"\0"},
    "gz": {f"{name}.gz": gzip.compress(data) for name, data in PLAIN.items()},
    "zips": {f"{name}.zip": zipped({name: data}) for name, data in CLICKS.items()} | PRODUCTS,
    "tar": CLICKS | {"product_data.tar.gz": tarred({"./p/1.xml": XML[1], "./p/0.xml": XML[0]})},
    "capitals": {name.title(): data for name, data in PLAIN.items()},
    "download in a folder": {"download.zip": zipped(PLAIN)},
}


def test_the_dataset(tmp_path):
    data = load("xbox", folder(tmp_path, PLAIN))
    assert data.train.rows() == [
        (
            "u1",
            "games",
            "NA",
            datetime(2011, 9, 1, 10, 0, 30, 500000),
            datetime(2011, 9, 1, 10, 0, 10),
            0,
        ),
        (None, None, "", None, None, 1),
    ]
    assert data.labels.to_list() == ["007", "7"]
    assert data.test.schema == data.train.schema
    assert "sku" not in data.test.columns
    assert data.test[ROW].to_list() == [2]
    assert data.catalog.products["item"].to_list() == ["007", "7"]
    assert (submission_format(data).header, data.path, data.demo) == (("sku",), tmp_path, False)
    assert set(data.files) == {tmp_path / name for name in [*PLAIN, "product_data"]}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_data(tmp_path, layout, packed):
    path = folder(
        tmp_path / "other", {"d.zip": zipped(LAYOUTS[layout])} if packed else LAYOUTS[layout]
    )
    data = load("xbox", path / "d.zip" if packed else path)
    assert data.fingerprint == load("xbox", folder(tmp_path / "plain", PLAIN)).fingerprint
    assert submission_format(data).header == ("sku",)
    assert not packed or data.files == (path / "d.zip",)


def test_an_archive_writes_nothing(tmp_path):
    strays = dict.fromkeys(["../out.txt", f"{tmp_path}/out.txt", f"/{tmp_path}/out.txt"], b"x")
    files = CLICKS | strays | {"product_data.tar.gz": tarred(PRODUCTS | strays)}
    path = folder(tmp_path / "in", {"d.zip": zipped(files)})
    assert len(load("xbox", path / "d.zip").catalog.products) == 2
    assert sorted(tmp_path.rglob("*")) == [path, path / "d.zip"]


@pytest.mark.parametrize("name", ["train.csv.gz", "train.csv.zip"])
def test_archives_that_are_too_large_or_damaged(tmp_path, monkeypatch, name):
    def packed(data):
        return gzip.compress(data) if name.endswith("gz") else zipped({"train.csv": data})

    monkeypatch.setattr(sources, "UNPACKED_FLOOR", 2**20)
    with pytest.raises(InputError, match=f"{name} unpacks to more than 1 MiB"):
        load("bikes", folder(tmp_path, {name: packed(ADS + b"\n" * 2**21)}))
    for damaged in (packed(ADS)[:-12], ADS):
        with pytest.raises(InputError, match=f"{name} cannot be unpacked"):
            load("bikes", folder(tmp_path, {name: damaged}))


def test_damage_that_shows_only_while_the_catalog_is_parsed(tmp_path):
    long = XML[0].replace(b"N", b"N" * 50_000)
    cut = gzip.compress(gzip.decompress(tarred({"p.xml": long}))[:20_000])
    with pytest.raises(InputError, match=r"p\.xml cannot be unpacked"):
        load("xbox", folder(tmp_path / "tar", CLICKS | {"product_data.tar.gz": cut}))
    wrong_sum = zipped({"p.xml": long}).replace(zlib.crc32(long).to_bytes(4, "little"), b"0000")
    with pytest.raises(InputError, match=r"p\.xml cannot be unpacked"):
        load("xbox", folder(tmp_path / "zip", CLICKS | {"product_data.zip": wrong_sum}))


def test_roles_are_narrowed_to_the_columns_present(tmp_path):
    test = b"id,title,body,price,seller\n3,e,f,1,\n"
    data = load("bikes", folder(tmp_path, {"train.csv": ADS, "test.csv": test}))
    roles = data.contest.roles
    assert (roles.numbers, roles.categories, roles.time, roles.group) == (
        ("price",),
        (),
        None,
        None,
    )
    assert data.test.columns == data.train.columns == ["id", "title", "body", "price", ROW]
    assert data.labels.dtype == pl.Int8


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"ads.csv": ADS}, "has no train.csv. It holds: ads.csv"),
        ({"a/train.csv": ADS, "b/train.csv": ADS}, "more than one train.csv"),
        ({"train.csv": ADS.replace(b",0", b",1")}, "only one class"),
        (
            {"train.csv": ADS, "test.csv": b"id,title,body\n3,a,b\n"},
            "test.csv: the column 'price' is missing.*remove it from .*train.csv",
        ),
        (
            {"train.csv": ADS, "test.csv": b"id,title,body,price,seller\n3,a,b,1,s\n"},
            "train.csv: the column 'seller' is missing, though .*test.csv has it",
        ),
    ],
)
def test_faults(tmp_path, files, expected):
    with pytest.raises(InputError, match=expected):
        load("bikes", folder(tmp_path, files))


def test_wrong_names_and_paths(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'xbox'"):
        find_contest("xbx")
    with pytest.raises(InputError, match="does not exist"):
        load("xbox", tmp_path / "absent")
    with pytest.raises(InputError, match="not a folder or a zip"):
        load("xbox", folder(tmp_path, CLICKS) / "train.csv")


def test_without_data_it_is_the_data_folder_or_else_the_demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    source = f"def write(folder): (folder / 'train.csv').write_bytes({ADS!r})"
    Path("tiny_generator.py").write_text(source)
    contest = replace(BIKES, demo="tiny_generator:write")
    first = load(contest)
    assert first.demo
    assert load(contest).path == first.path
    Path("tiny_generator.py").write_text(source + "  # changed")
    assert load(contest).path != first.path
    folder(tmp_path / "data/bikes", {"train.csv": ADS + b"3,a,b,,1\n"})
    assert (load(contest).demo, len(load(contest).train)) == (False, 3)


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_are_typed_like_files(tmp_path, library):
    text = (
        b"id,title,body,price,posted,seller,sold\n"
        b"1,5,b,5.5,2022-01-02T10:00:00+02:00,12,true\n2,6,,,2022-01-03T10:00:00+02:00,,false\n"
    )
    path = folder(tmp_path, {"train.csv": text}) / "train.csv"
    expected = load("bikes", tmp_path).fingerprint
    assert from_frames("bikes", library.read_csv(path)).fingerprint == expected
    if library is pd:
        frame = pd.read_csv(path, parse_dates=["posted"], index_col="id")
        for types in ({}, {"seller": "category", "body": "category"}, object):
            assert from_frames("bikes", frame.astype(types)).fingerprint == expected
    else:
        assert from_frames("bikes", pl.scan_csv(path, try_parse_dates=True)).fingerprint == expected


def test_float_ids_in_frames_are_restored_or_refused():
    frame = pd.DataFrame({"id": [1.0, 2.0], "title": "a", "body": ["b", 3], "sold": [0.0, 1.0]})
    assert from_frames("bikes", frame).train["id"].to_list() == ["1", "2"]
    for bad in (9999169100050027.0, 2.5):
        with pytest.raises(InputError, match=r"train, row 1: id .* has become a float"):
            from_frames("bikes", frame.assign(id=[1.0, bad]))
    with pytest.raises(InputError, match="pandas or polars frame, not str"):
        from_frames("bikes", "train.csv")


def test_loading_imports_neither_pandas_nor_scikit_learn(tmp_path):
    code = (
        "import sys; from competition.data.load import load; load('xbox', sys.argv[1]); "
        "assert not {'pandas', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, folder(tmp_path, PLAIN)], check=True)


def test_the_real_contests(shared):
    xbox, bikes = load("xbox", shared / "xbox"), load("bikes", shared / "bikes")
    assert (len(xbox.train), len(xbox.test), len(xbox.catalog.products)) == (33_892, 28_241, 437)
    assert (len(bikes.train), len(bikes.test)) == (10_598, 2_660)
    assert bikes.contest.roles == BIKES.roles


def ads(name, cells):
    size = range(len(cells))
    return pl.DataFrame({"id": size, "title": "a", "body": "b", name: cells}).with_columns(
        sold=pl.col("id") % 2
    )


@pytest.mark.parametrize(
    ("name", "settled", "cell", "value"),
    [
        ("price", ["12,5", "3"], "1,250", 1.25),
        ("price", ["12,5", "3"], "1.250", 1250),
        ("price", ["12.5", "3"], "1,250", 1250),
        ("price", ["12,5", "3"], "$1,250", 1250),
        ("price", ["12,5", "3"], "1.25", 1.25),
        ("posted", ["13/09/2022", ""], "05/10/2022", datetime(2022, 10, 5)),
        ("posted", ["09/13/2022", ""], "05/10/2022", datetime(2022, 5, 10)),
        ("posted", ["09/13/2022", ""], "13/10/2022", datetime(2022, 10, 13)),
        ("posted", ["25/09/22", "01/09/22"], "15/10/22", datetime(2022, 10, 15)),
    ],
)
def test_one_file_settles_what_the_other_leaves_open(tmp_path, name, settled, cell, value):
    tables = ads(name, settled), ads(name, [cell, cell])
    for part, (train, test) in (("test", tables), ("train", tables[::-1])):
        train.write_csv(tmp_path / "train.csv")
        test.write_csv(tmp_path / "test.csv")
        for data in (load("bikes", tmp_path), from_frames("bikes", train, test)):
            assert getattr(data, part)[name][0] == value


def test_a_frames_floats_are_never_in_doubt():
    data = from_frames("bikes", ads("price", ["12,5", "3"]), ads("price", [1.125]))
    assert data.test["price"][0] == 1.125


def test_an_optional_column_that_is_empty_in_training_is_absent():
    data = from_frames("bikes", ads("posted", ["", "NA"]), ads("posted", ["2022-01-05"]))
    assert data.contest.roles.time is None
    assert data.test.columns == data.train.columns == ["id", "title", "body", ROW]


@pytest.mark.parametrize("key", ["test", "sample"])
def test_a_file_that_the_contest_names_must_exist(tmp_path, key):
    toml = f'task = "binary"\nid = "id"\ntarget = "sold"\ntext = "title"\n{key} = "tset.csv"'
    with pytest.raises(InputError, match=rf"has no tset\.csv, .* as the {key} file"):
        load(folder(tmp_path, {"train.csv": ADS, "contest.toml": toml.encode()}))
