import numpy as np
import polars as pl
import pytest

from features.search.spelling import Speller
from features.search.timeline import Timeline
from features.search.tokens import TokenIndex


def test_spelling_mends_only_doubtful_words_of_the_same_partition():
    known = {"partition": [0, 0, 0, 1], "text": ["gears of war 3", "bears", "gers", "kettle"]}
    speller = Speller(pl.DataFrame(known | {"weight": [9.0, 4.0, 1.0, 9.0]}))
    typed = ["gers of wra 4", "bears", "xears", "ketle", "", "ketle"]
    corrected = speller.correct(pl.DataFrame({"partition": [0, 0, 0, 0, 0, 1], "text": typed}))
    assert corrected.to_list() == ["gears of wra 4", "bears", "gears", "ketle", "", "kettle"]


def test_a_word_in_every_text_says_next_to_nothing():
    index = TokenIndex(
        pl.DataFrame({"text": [f"{name} console" for name in "abcdefghijklmnopqrst"]})
    )
    asked = index.transform(pl.DataFrame({"text": ["a", "console"]}))
    similarity = (asked @ index.vectors.T).toarray()
    assert similarity[0, 0] > 0.99
    assert similarity[1].max() < 0.05


def test_grams_match_within_a_text_and_a_partition_only():
    texts = {"text": ["halo", "halo", "lo ha", "ガンダム", ""], "partition": [0, 1, 0, 0, 0]}
    vectors = TokenIndex(pl.DataFrame(texts), (4,)).vectors
    assert (vectors @ vectors.T).toarray() == pytest.approx(np.diag([1, 1, 1, 1, 0]))


def test_timeline_equals_the_plain_sum():
    random = np.random.default_rng(0)
    keys, times = random.integers(5, size=300), random.uniform(0, 80, 300)
    asked_keys, asked = random.integers(-1, 7, size=50), random.uniform(1, 79, 50)
    densities = Timeline(keys, times, (0.1, 4.0)).around(asked_keys, asked)
    for width, density in zip((0.1, 4.0), densities, strict=True):
        plain = (np.exp(-abs(asked[:, None] - times) / width) * (asked_keys[:, None] == keys)).sum(
            1
        )
        assert density == pytest.approx(plain, abs=1e-4)
