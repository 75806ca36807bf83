"""A notebook without internet may lack some libraries, and podium's package metadata."""

import subprocess
import sys
from datetime import date

import polars as pl
import pytest

import competition as podium_api
from competition.core import cache
from competition.core.version import VERSION
from competition.ensemble.auto.results import Results
from features.libraries import MissingLibrary
from features.series import holidays

RARELY_NEEDED = "holidays lxml protego python_calamine rapidfuzz requests snowballstemmer urllib3"


@pytest.fixture
def lacking(monkeypatch):
    def remove(library):
        for name in [library, *(name for name in sys.modules if name.startswith(f"{library}."))]:
            monkeypatch.setitem(sys.modules, name, None)

    return remove


def test_a_table_contest_needs_none_of_them(tmp_path):
    program = f"""
import importlib.metadata, sys
sys.modules.update(dict.fromkeys({RARELY_NEEDED.split()}))
importlib.metadata.version = lambda name: importlib.metadata.distribution("not-installed")
import competition as podium
from competition.cli.main import main
for name in podium.__all__:
    getattr(podium, name)
podium.example("parcels", rows=200)
main(["submission", "parcels", "--model", "linear", "--out", {str(tmp_path / "made.csv")!r}])
"""
    program = f"import os, sys; sys.path[:] = {sys.path}; os.chdir({str(tmp_path)!r})\n{program}"
    subprocess.run([sys.executable, "-c", program], check=True)
    assert pl.read_csv(tmp_path / "made.csv")["late"].n_unique() > 50
    assert cache.versions()["podium-kit"] == VERSION


def test_a_workbook_is_not_passed_over(podium, lacking):
    folder = podium_api.example("parcels", rows=200)
    carriers = pl.read_csv(folder / "train.csv").select(pl.col("carrier").unique())
    carriers.with_row_index("vans").write_excel(folder / "carriers.xlsx")
    lacking("python_calamine")
    result = podium("cv", folder, "--model", "baseline")
    assert result.code == 2
    assert "carriers.xlsx needs" in result.err and "pip install python-calamine" in result.err


def test_holidays_are_needed_only_where_a_column_may_name_countries(lacking):
    lacking("holidays")
    holidays._codes.cache_clear()
    rows = pl.DataFrame({"shop": ["shop 1", "shop 2"], "day": [date(2023, 7, 14)] * 2})
    assert holidays.Holidays().fit_transform(rows).shape == (2, 0)
    with pytest.raises(MissingLibrary, match="pip install holidays"):
        holidays.Holidays().fit_transform(rows.with_columns(shop=pl.lit("France")))


def test_auto_does_not_go_on_without_a_model_that_lacks_a_library():
    with pytest.raises(MissingLibrary):
        Results(None).fail(None, MissingLibrary("rapidfuzz"))
