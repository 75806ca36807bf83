import numpy as np
import polars as pl
import pytest

from competition.data.column_kinds import guess_kind, has_parts

SIZE = 600
random = np.random.default_rng(0)


def drawn(values):
    return [str(value) for value in random.choice(values, SIZE)]


def sentences(words, length, between=" "):
    return [between.join(random.choice(words, length)) for _ in range(SIZE)]


CODES = random.integers(100_000, 999_999, 30)
WORDS = [f"word{at}" for at in range(50)]
KINDS = {
    "prices": ("x", [f"${n:,}" for n in random.integers(5000, size=SIZE)], "number"),
    "NA among numbers": ("x", drawn([*range(30), "NA", "?"]), "number"),
    "a few words among numbers": ("x", [*drawn(range(50)), "inf", "unknown"], "number"),
    "one word in many rows": ("x", drawn([*range(50), *["unknown"] * 20]), "number"),
    "levels and words": ("x", drawn([0, 1, 2, "more"]), "category"),
    "levels with a sign": ("x", drawn([0, 1, 2, "3+"]), "category"),
    "NA among words": ("x", drawn(["NA", "Grvl"]), "category"),
    "booleans": ("x", drawn(["True", "False", ""]), "category"),
    "leading zeros": ("x", drawn(["01234", "20000", "30000"]), "category"),
    "named codes": ("store_nbr", drawn(range(40)), "category"),
    "named quantity": ("store_area", drawn(range(40)), "number"),
    "a count of products": ("NumOfProducts", drawn(range(4)), "number"),
    "large codes": ("x", drawn(CODES), "category"),
    "an age in days": ("Age", drawn(CODES), "number"),
    "round amounts": ("x", drawn(CODES // 100 * 100), "number"),
    "measurements": ("x", drawn(range(20_000, 21_000)), "number"),
    "dates": ("x", drawn(["2020-01-02", "2021-03-04 10:00", ""]), "time"),
    "compact dates": ("sale_date", drawn([20200102, 20210304, 20220506]), "time"),
    "prose": ("x", sentences(WORDS, 8), "text"),
    "Chinese": ("x", sentences(list("天地人你我他好坏大小多少"), 9, ""), "text"),
    "Thai": ("x", sentences(["ดี", "มาก", "ไม่", "ชอบ", "อาหาร"], 7, ""), "text"),
    "Chinese labels": ("x", drawn(["北京市", "上海市", "乌鲁木齐市"]), "category"),
    "numbered labels": ("x", [f"location {n}" for n in drawn(range(500))], "category"),
    "long labels": ("x", drawn(sentences(WORDS, 6)[:8]), "category"),
    "names": ("x", sentences(WORDS, 2, ", Mr. "), "text"),
    "sequences": ("x", sentences(list("ACGT"), 30, ""), "text"),
    "codes with parts": ("x", [f"{'ABC'[n % 3]}/{n}/P" for n in range(SIZE)], "category"),
    "serial numbers": ("x", [f"ref_{n}" for n in range(SIZE)], None),
    "a second id": ("order_id", [str(n) for n in range(SIZE)], None),
    "one value": ("x", ["7"] * SIZE, None),
}


@pytest.mark.parametrize("case", KINDS)
def test_a_column_is_typed_as_a_competitor_would(case):
    name, cells, kind = KINDS[case]
    assert guess_kind(pl.Series(name, cells)).kind == kind


def test_parts_count_only_if_some_rows_share_them():
    assert has_parts(pl.Series([f"{n // 2:04}_{n % 2:02}" for n in range(SIZE)]))
    assert not has_parts(pl.Series([f"id_{n}" for n in range(SIZE)]))
