import numpy as np
import polars as pl
import pytest

from models.search.report.products import encode, series


def test_drops_useless_fields_and_standardises_the_rest():
    count = 30
    fields = pl.DataFrame(
        {
            "sku": [str(at) for at in range(count)],
            "classId": [str(at % 2) for at in range(count)],
            "image": [f"pictures/{at}.png" for at in range(count)],
            "name": [f"Game {at}" for at in range(count)],
            "digital": ["false"] * count,
            "offers": ["one", None] + [""] * (count - 2),
            "price": ["", *(str(at * 100) for at in range(1, count))],
            "released": [f"2011-08-{at + 1:02}T10:00:00" for at in range(count)],
            "paid": ["yes", "not yet"] * (count // 2),
            "about": [f"{('A race', 'A war')[at % 2]} number {at}" for at in range(count)],
        }
    )
    found = encode(fields, fields["name"])
    assert found.dropped == {
        **dict.fromkeys(["sku", "classId", "image"], "id"),
        **{"name": "name", "digital": "constant", "offers": "empty"},
    }
    assert found.kept == ["price", "released", "paid", "about"]
    # Two numbers, a bit for each of two sentences, and one for "race" and for "war".
    assert found.matrix.var(axis=0) == pytest.approx([1, 1, 0.5, 0.5, 0.5, 0.5])
    assert found.matrix.mean(axis=0) == pytest.approx(0)
    assert found.matrix[0, 0] == np.median(found.matrix[1:, 0])


def test_sequels_and_editions_share_a_series():
    names = {
        "Call of Ogres": "call ogres",
        "Call of Ogres II - Toybox 360": "call ogres",
        "The Call of Ogres: Swamp War - Toybox 360": "call ogres",
        "Call of Geese - Toybox 360": "call geese",
        "Fizz Toybox 360": "fizz",
        "Fizz 3 Limited Edition - Toybox 360": "fizz",
        "FIZZ Collector's Edition - Toybox 360": "fizz",
        "": "",
    }
    assert series(pl.Series(list(names))) == list(names.values())
