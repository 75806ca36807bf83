from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from features.context import Context, as_rows
from features.roles import Roles
from features.splitters import Splitter
from features.tabular import terms
from features.tabular.arithmetic import Formula, useful_formulas
from features.tabular.crosses import Cross, interacting_pairs, repeated_numbers, target_encoding
from features.tabular.plain import PlainEncoder
from features.tabular.table import Table, TableEncoder
from features.tabular.target_encoding import out_of_fold


def columns_of(matrix):
    return [column.tolist() for column in matrix.T]


def test_a_string_gives_its_parts():
    cabins = [f"{'AB'[at % 2]}/{at}/{'PS'[at // 10]}" for at in range(20)]
    table = TableEncoder().fit_transform(pl.DataFrame({"c": cabins}))
    assert columns_of(table.codes) == [[1, 2] * 10, [1] * 10 + [2] * 10]
    assert columns_of(table.numbers) == [list(range(20))]


def test_an_id_gives_parts_and_counts_but_nothing_to_target_encode():
    ids = [f"{party:04}_{seat:02}" for party in range(12) for seat in range(party % 3 + 1)]
    context = Context(Roles("y", id="id", categories=("id",)), pl.DataFrame())
    table = TableEncoder().fit_transform(pl.DataFrame({"id": ids}), context=context)
    assert table.codes.shape[1] == 0
    assert [1, 2, 2, 3, 3, 3] * 4 in columns_of(table.numbers)


def test_a_date_gives_the_parts_that_vary():
    rows = pl.DataFrame({"at": [datetime(2020, 3, 2, 5), datetime(2020, 3, 2, 9)]})
    table = TableEncoder().fit_transform(rows)
    assert table.numbers.shape[1] == 2 and columns_of(table.numbers)[1] == [5, 9]


def test_an_unseen_level_and_a_gap_have_codes_of_their_own():
    encoder = TableEncoder()
    encoder.fit_transform(pl.DataFrame({"c": ["a", "a", None, "b"]}))
    assert columns_of(encoder.transform(pl.DataFrame({"c": ["new", None, "a"]})).codes) == [
        [0, 1, 2]
    ]


def test_target_encoding_is_smoothed_and_never_reads_a_rows_own_label():
    codes, y = np.array([0, 0, 1, 1]), np.array([[1.0], [1], [0], [0]])
    assert columns_of(target_encoding(codes, 3, y, 2)) == [[0.25, -0.25, 0]]
    splits = [(np.array([1, 3]), np.array([0, 2])), (np.array([0, 2]), np.array([1, 3]))]
    before = out_of_fold(codes, 3, y, splits)
    y[0] = 50
    after = out_of_fold(codes, 3, y, splits)
    assert after[0] == before[0] and after[1] != before[1]


def test_only_a_pair_that_interacts_is_chosen():
    random = np.random.default_rng(0)
    codes = random.integers(4, size=(2000, 4))
    y = codes[:, :1] + (codes[:, 1:2] == codes[:, 3:]) + random.normal(size=(2000, 1))
    table = Table(np.zeros((2000, 0)), codes)
    [pair] = interacting_pairs(table, [4] * 4, y)
    assert [factor.column for factor in pair] == [1, 3]
    assert Cross(pair, table[np.arange(1)]).codes(table).sum() < 200  # the rest are unseen


def test_only_numbers_that_recur_become_categories():
    numbers = np.column_stack([np.arange(200), np.arange(200) % 20, np.arange(200) % 2])
    assert [factor.column for factor in repeated_numbers(Table(numbers, numbers[:, :0]))] == [1]


def test_a_product_is_found_and_noise_gives_no_formula():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(1000, 5)), random.normal(size=(1000, 1))
    [found] = useful_formulas(x, x[:, 1:2] * x[:, 3:4] + noise, 1)
    assert found in (Formula(np.multiply, (1, 3)), Formula(np.multiply, (3, 1)))
    assert useful_formulas(x, noise, 3) == []


def test_columns_that_matter_only_together_are_found_among_many_stronger_ones():
    random = np.random.default_rng(0)
    x, codes = random.normal(size=(3000, 40)), random.integers(4, size=(3000, 24))
    y = x[:, :20].sum(axis=1) / 4 + x[:, 30] * x[:, 35]
    assert sorted(useful_formulas(x, y[:, None], 1)[0].columns) == [30, 35]
    y = codes[:, :18].sum(axis=1) / 4 + 2 * (codes[:, 20] == codes[:, 22])
    pair = interacting_pairs(Table(x[:, :0], codes), [4] * 24, y[:, None])[0]
    assert sorted(column.column for column in pair) == [20, 22]


def test_tfidf_matches_case_in_words_and_drops_lone_terms():
    words, _ = terms.TfIdf().fit_transform(pl.Series(["Red fox", "red hen", None, "owl"]))
    assert words.toarray().tolist() == [[1], [1], [0], [0]]


def test_long_texts_are_cut_to_bound_memory(monkeypatch):
    monkeypatch.setattr(terms, "MAX_TOKENS", 100)
    [words, _] = terms.TfIdf().fit_transform(pl.Series([" ".join(map(str, range(500)))] * 2))
    assert 60 < words.shape[1] < 100


def test_the_plain_matrix_has_no_gaps_and_no_id():
    rows = pl.DataFrame(
        {
            "id": list("abcd"),
            "x": [1.0, None, 1e300, 4],
            "c": ["u", "v", None, "u"],
            "t": ["good film", "bad film", "good one", None],
        }
    )
    encoder = PlainEncoder().fit(
        rows,
        context=Context(Roles("y", "id", numbers=("x",), categories=("c",), text=("t",)), rows[:0]),
    )
    matrix = encoder.transform(rows)
    assert np.isfinite(matrix).all() and len(np.unique(matrix, axis=0)) == 4
    assert encoder.transform(rows[1:2].drop("id")) == pytest.approx(matrix[1:2])
    assert PlainEncoder().fit_transform(
        rows, context=Context(Roles("y", "id"), rows[:0])
    ).shape == (4, 1)


def test_numbers_are_compared_with_their_group_only_under_the_group_split():
    rows = as_rows(pl.DataFrame({"tube": ["a", "a", "b", "b"], "count": [1.0, 5.0, 2.0, 10.0]}))
    random = Context(Roles("y", group="tube", numbers=("count",)), rows.clear())
    grouped = replace(random, splitter=Splitter("group"))
    plain, compared = (TableEncoder().fit_transform(rows, None, c) for c in (random, grouped))
    assert plain.numbers[0].tolist() == [1]
    assert compared.numbers[0].tolist() == [1, 3, 1, 5, 1]
