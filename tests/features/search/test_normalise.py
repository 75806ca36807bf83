import polars as pl
import pytest

from features.search.normalise import normalise


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("  Gears   OF War3 ", "gears of war 3"),
        ("Pokémon", "pokemon"),
        ("Poke\u0301mon", "pokemon"),
        ("Assassin’s Creed®: Brotherhood™", "assassins creed brotherhood"),
        ("GTA IV", "gta 4"),
        ("Final Fantasy XIII-2", "final fantasy 13 2"),
        ("Elder Scrolls V: Skyrim", "elder scrolls 5 skyrim"),
        ("mortal kombat x", "mortal kombat 10"),
        ("x box 360", "x box 360"),
        ("i am alive", "i am alive"),
        ("ＨＡＬＯ３", "halo 3"),
        ("Straße", "strasse"),
        ("007", "007"),
        ("ガンダム無双3", "ガンダム無双 3"),
        ("Тайный Мир", "тайный мир"),
        ("हिन्दी खेल", "हिन्दी खेल"),
        ("한국어", "한국어"),
        ("?!", ""),
        (None, ""),
    ],
)
def test_one_spelling(typed, expected):
    assert normalise(pl.Series([typed], dtype=pl.String)).to_list() == [expected]


def test_no_rows():
    assert normalise(pl.Series([], dtype=pl.String)).to_list() == []
