"""Pairs of texts and embeddings, on generated contests. No pretrained model is needed."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from competition import InputError, auto, cv, from_frames
from features.context import Context, as_rows
from features.roles import Roles
from features.splitters import Forward
from features.tabular.encoder_settings import EncoderSettings
from features.tabular.text_columns import find_pairs, text_columns
from features.tabular.text_pairs import PairEncoder
from features.tabular.vector_store import VectorStore
from models.tabular import portfolio, sentence_models
from models.tabular.importances import importances
from models.tabular.linear import Linear
from models.tabular.text_inputs import useful_pairs

LETTERS = list("abcdfghjklmnopqrtuwz")
WORDS = np.array(["".join(w) for w in np.random.default_rng(0).choice(LETTERS, (3000, 6))])
ROWS = 360
PAIR = ("a", "b")


def pairs(first, second, repeats=1, words=WORDS, space=" "):
    """Texts of so many words. Under label 1 the second holds most of the first, else a third."""
    random = np.random.default_rng(1)
    a = random.choice(words, (ROWS // repeats, first)).repeat(repeats, axis=0)
    b, y = random.choice(words, (ROWS, second)), random.integers(2, size=ROWS)
    for row, label in enumerate(y):
        shared = round(first * (0.8 if label else 0.3))
        b[row, :shared] = a[row, :shared]
    return {
        "a": list(map(space.join, a)),
        "b": list(map(space.join, random.permuted(b, axis=1))),
    }, y


def compared(first, second):
    encoder = PairEncoder((PAIR,))
    numbers = encoder.fit_transform(pl.DataFrame({"a": first, "b": second})).numbers
    return dict(zip(encoder.names, numbers.T.tolist(), strict=True))


@pytest.mark.parametrize("model", ["lightgbm", "linear", "mlp", "extra-trees", "gaussian-process"])
def test_every_model_compares_two_questions(problem, model):
    columns, y = pairs(9, 9)
    assert problem("binary", columns, y=y, text=PAIR).gain(model) > 0.6


def test_two_phrases_are_compared_though_one_is_a_category(problem):
    columns, y = pairs(3, 3, repeats=6)
    assert problem("regression", columns, y=1.0 * y, text=("b",)).gain("linear") > 0.8


def test_a_script_without_spaces_is_compared(problem):
    columns, y = pairs(9, 12, words=[chr(0x4E00 + i) for i in range(3000)], space="")
    assert problem("binary", columns, y=y, text=PAIR).gain("linear") > 0.6


def test_the_words_that_a_hypothesis_adds_are_learnt(problem):
    columns, y = pairs(6, 14)
    negated = np.random.default_rng(2).integers(2, size=(2, ROWS))
    for name, flags in zip(PAIR, negated, strict=True):
        columns[name] = [text + " not" * n for text, n in zip(columns[name], flags, strict=True)]
    made = problem("multiclass", columns, y=y * (1 + (negated[0] ^ negated[1])), text=PAIR)
    assert made.gain("lightgbm") > 0.7


def test_new_queries_meet_titles_from_a_side_table(caplog):
    columns, y = pairs(3, 10, repeats=4)
    rows = pl.DataFrame({"query": columns["a"], "product_id": np.arange(ROWS) + 500, "y": y})
    products = pl.DataFrame({"product_id": rows["product_id"], "title": columns["b"]})
    train, test = rows[:240].to_pandas(), rows[240:].drop("y").to_pandas()
    data = from_frames(train, test, target="y", metric="auc", tables={"products": products})
    assert data.contest.roles.group == "query"
    for model in ("linear", LogisticRegression()):
        assert cv(data, model, folds=2, runs=None).score > 0.95


def test_a_title_is_not_compared_with_its_body_unless_that_matters():
    columns, y = pairs(5, 40)
    rows = as_rows(pl.DataFrame(columns))
    context = Context.of(rows)
    assert useful_pairs(rows, y, context) == (PAIR,)
    assert useful_pairs(rows, np.roll(y, 1), context) == ()


def test_unrelated_texts_are_no_pair():
    columns, _ = pairs(9, 9)
    rows = pl.DataFrame(columns).with_columns(pl.col("b").reverse())
    assert find_pairs(rows, Roles("y", text=PAIR)) == ()


def test_only_a_group_of_phrases_is_text():
    rows = pl.DataFrame({"a": pairs(3, 3, 4)[0]["a"], "b": [f"big shop {i}" for i in range(ROWS)]})
    assert [text_columns(rows, Roles("y", group=name)) for name in PAIR] == [["a"], []]


def test_spelling_endings_and_numbers():
    found = compared(["Hamer drills", "2x4 board"], ["18V hammer drill", "2 x 6 board"])
    assert found["first share"] == [1, 0.75] and found["first number share"][1] == 0.5


@pytest.mark.parametrize("texts", [[None, "", "!?"], ["a", None, "字 ²"], [None, None, "x" * 9000]])
def test_texts_without_words_give_no_infinity(texts):
    for first, second in ((texts, texts), (texts, ["a red bike"] * 3), (["a bike"] * 3, texts)):
        assert not np.isinf(list(compared(first, second).values())).any()


def test_a_new_row_is_ranked_among_the_known_rows_of_its_query():
    rows = pl.DataFrame({"a": ["red bike"] * 3, "b": ["red bike", "red car", "blue car"]})
    encoder = PairEncoder((PAIR,)).fit(rows)
    new = encoder.transform(pl.DataFrame({"a": ["red bike"], "b": ["green van"]})).numbers
    assert new[0, encoder.names.index("first idf share less best by first")] == -1
    assert encoder.transform(rows.clear()).numbers.shape == (0, len(encoder.names))


def test_forward_in_time_a_row_is_not_compared_with_later_ones():
    rows = as_rows(pl.DataFrame(pairs(3, 8, repeats=6)[0]))
    splitter = Forward(times=np.arange(ROWS), horizon=10)
    encoder = PairEncoder((PAIR,)).fit(
        rows[:99], None, replace(Context.of(rows), splitter=splitter)
    )
    together, alone = (encoder.transform(rows[99:stop]).numbers[0] for stop in (ROWS, 100))
    np.testing.assert_allclose(together, alone, rtol=1e-6)


def test_importances_credit_both_texts(problem):
    columns, y = pairs(9, 9)
    made = problem("binary", columns | {"noise": np.arange(ROWS) % 7}, y=y, text=PAIR)
    shares = importances(made.rows, made.y, made.context)
    assert min(shares["a"], shares["b"]) > 0.4


@pytest.fixture
def pretrained(tmp_path, monkeypatch):
    """A folder whose model knows only whether a text's first letter is odd. It lists its inputs."""
    asked = []

    class Encoder:
        def encode(self, texts, store, context):
            asked.extend(texts)
            return np.eye(2, dtype=np.float32)[[ord(t.split(":")[-1][0]) % 2 for t in texts]]

    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("{}")
    monkeypatch.setattr(sentence_models, "installed", lambda: True)
    monkeypatch.setattr(sentence_models, "_encoder", lambda *files: Encoder())
    return str(tmp_path), asked


@pytest.mark.parametrize("model", ["lightgbm", "linear", "mlp", "extra-trees", "gaussian-process"])
def test_embeddings_carry_meaning_to_new_words(problem, pretrained, model):
    texts = [chr(0x4E00 + at) * 20 + " and so on" * 3 for at in range(120)]
    made, (folder, asked) = (
        problem("binary", {"t": texts}, y=np.arange(120) % 2, text=("t",)),
        pretrained,
    )
    assert made.gain("linear") < 0.1 and made.gain(model, embeddings=folder) > 0.6
    made.fit("linear", embeddings=folder)
    assert len(asked) == 120


def test_queries_and_documents_get_their_own_prefixes(problem, pretrained, tmp_path):
    (folder, asked), (columns, y) = pretrained, pairs(3, 10, repeats=4)
    prompts = '{"prompts": {"query": "Q:", "document": "D:"}}'
    (tmp_path / "config_sentence_transformers.json").write_text(prompts)
    assert problem("binary", columns, y=y, text=PAIR).gain("linear", embeddings=folder) > 0.6
    assert sorted(asked) == sorted(
        {*("Q:" + a for a in columns["a"]), *("D:" + b for b in columns["b"])}
    )


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum])
def test_texts_that_a_frame_holds_as_categories_are_embedded(pretrained, kind):
    (folder, asked), (columns, y) = pretrained, pairs(9, 9)
    dtype = pl.Enum(columns["a"]) if kind is pl.Enum else kind
    Linear(embeddings=folder).fit(pl.DataFrame({"a": columns["a"]}, {"a": dtype}), y)
    assert sorted(asked) == sorted(columns["a"])


def test_auto_takes_a_models_folder(problem, pretrained, monkeypatch):
    (folder, _), (columns, y) = pretrained, pairs(9, 9)
    monkeypatch.setattr("models.pretrained._from_hub", None)  # nothing is downloaded
    made = problem("binary", columns, y=y, text=PAIR, text_model=folder)
    listed = portfolio.portfolio(made.rows, made.y, made.context)
    assert {name for name, params in listed if params == {"embeddings": folder}} == {
        "lightgbm",
        "mlp",
        "linear",
    }
    data = from_frames(pl.DataFrame(columns | {"y": y}), target="y", metric="auc")
    with pytest.raises(InputError, match="Correct --text-model"):
        auto(data, time=5, jobs=1, runs=None, text_model=f"{folder}/missing")


def test_pooling_and_length_are_the_models_own(tmp_path):
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    (tmp_path / "tokenizer_config.json").write_text('{"model_max_length": 1e30}')
    (tmp_path / "config.json").write_text('{"max_position_embeddings": 64}')
    settings = EncoderSettings.read(tmp_path)
    assert (settings.pooling, settings.max_tokens) == ("cls", 64)


def test_a_damaged_store_is_empty(tmp_path):
    (tmp_path / "store").write_text("not a database" * 100)
    store = VectorStore(tmp_path / "store")
    store.write(["a"], np.ones((1, 2), np.float16))
    assert store.read(["a"]) == {}
