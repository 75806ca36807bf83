"""Generated texts, and the first layers of a real encoder. `.ci/try-extras` runs all of these."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition import auto, from_frames
from competition.runs.store import Store
from features.context import Context, as_rows
from features.tabular.text_columns import find_pairs
from models.errors import InputError
from models.pretrained import model_folder
from models.tabular import transformer
from models.tabular.portfolio import portfolio
from models.tabular.transformer import SMALL_ENCODER, Texts, Transformer

needs_extra = pytest.mark.skipif(not transformer.installed(), reason="needs the extra finetune")
QUICK = {"layers": 1, "learning_rate": 0.001, "batch_size": 16}
MOODS = ("awful", "boring", "decent", "wonderful")
THINGS = ("book", "film", "meal", "hotel", "concert", "garden", "camera", "lesson", "chair", "song")
WITHOUT_EXTRA = """
import sys
import polars as pl
from features.context import Context, as_rows
from models.registry import create
from models.tabular import sentence_models, transformer
from models.tabular.portfolio import portfolio

rows = as_rows(pl.DataFrame({"text": ["the whole of this story is written in plain words"] * 9}))
sentence_models.installed = transformer.installed = lambda: False
print([name for name, _ in portfolio(rows, pl.Series(range(9)), Context.of(rows))])
assert not {"torch", "transformers", "huggingface_hub"} & set(sys.modules)
create("binary", "transformer").source()
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PODIUM_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def reviews(random):
    """A column of prose, and a score that one of its words gives."""
    mood = random.integers(len(MOODS), size=240)
    texts = [f"{MOODS[at]} {random.choice(THINGS)}, everybody thought afterwards" for at in mood]
    return {"review": texts}, mood + random.normal(0, 0.05, len(mood))


@pytest.fixture
def searches(random):
    """Queries and titles, and whether they are about the same thing."""
    asked, other = random.choice(THINGS, (2, 240))
    shown, moods = np.where(random.random(240) < 0.5, asked, other), random.choice(MOODS, 240)
    titles = [f"a new {thing} for sale today" for thing in shown]
    queries = [f"{mood} {thing}" for mood, thing in zip(moods, asked, strict=True)]
    return {"title": titles, "query": queries}, (asked == shown).astype(int)


def set_layers(folder, count):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": count}))


def test_without_the_extra_auto_leaves_it_out_and_asking_for_it_is_an_error():
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRA], capture_output=True, text=True)
    assert "lightgbm" in done.stdout and "transformer" not in done.stdout
    assert "InputError: The model transformer needs the extra `finetune`" in done.stderr


def test_prose_is_joined_with_the_longest_last_and_links_inside_it_are_shortened():
    columns = {"body": ["word " * 30 + "https://a.example/b", None], "title": ["one two " * 12] * 2}
    rows = as_rows(pl.DataFrame(columns))
    [texts] = Texts().fit(rows[:1], Context.of(rows)).transform(rows)
    assert texts.to_list() == [f"{'one two ' * 12} | {'word ' * 30}http", "one two " * 12]


def test_a_pair_is_read_as_two_texts_with_the_query_first(problem, searches):
    made = problem("binary", searches[0], y=searches[1], text=("title", "query"))
    assert Texts().fit(made.rows, made.context).sides == [["query"], ["title"]]


def test_the_query_is_read_though_the_title_is_more_like_the_description(problem, searches):
    columns = searches[0] | {
        "about": [f"{title}, at a fair price" for title in searches[0]["title"]]
    }
    made = problem("binary", columns, y=searches[1], text=tuple(columns))
    assert Texts().fit(made.rows, made.context).sides == [["query"], ["title", "about"]]


@pytest.mark.parametrize("empty", [None, ""])
def test_a_source_that_is_mostly_empty_is_not_paired_with_its_text(problem, searches, empty):
    titles = [f"{title}, everybody thought afterwards" for title in searches[0]["title"]]
    links = [
        f"wiki/{title.split()[2]}" if at % 3 == 0 else empty for at, title in enumerate(titles)
    ]
    made = problem("binary", {"link": links, "text": titles}, y=searches[1], text=("link", "text"))
    assert find_pairs(made.rows, made.context.roles)
    assert Texts().fit(made.rows, made.context).sides == [["text"]]


def test_a_table_without_text_is_an_error():
    with pytest.raises(InputError, match="no column is text"):
        Transformer().fit(pl.DataFrame({"size": [1, 2]}), [0, 1])


@needs_extra
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
def test_it_learns_every_task(problem, reviews, task):
    made = problem(task, *reviews, text=("review",), classes=4)
    assert made.gain("transformer", **QUICK) > 0.5


@needs_extra
def test_it_learns_ordered_classes_and_several_targets(problem, reviews):
    columns, score = reviews
    grades = problem("multiclass", columns, score, text=("review",), classes=4, loss="ordinal")
    assert (
        np.corrcoef(grades.predict("transformer", **QUICK) @ range(4), grades.answers)[0, 1] > 0.8
    )
    y, roles = np.column_stack([1000 * score, -score]), {"other_targets": ("z",)}
    both = problem("regression", columns, y=y, text=("review",), roles=roles)
    errors = np.mean((both.predict("transformer", **QUICK) - both.answers) ** 2, axis=0)
    assert (errors < 0.5 * y.var(axis=0)).all()


@needs_extra
def test_it_learns_from_both_texts_of_a_pair(problem, searches):
    columns, _ = searches
    y = [2 * ("awful" in q) + ("book" in t) for t, q in zip(*columns.values(), strict=True)]
    made = problem("regression", columns, y=np.array(y, float), text=("title", "query"))
    assert made.gain("transformer", **QUICK, epochs=4) > 0.93  # the query alone gives 0.9 at most


@needs_extra
def test_a_seed_gives_the_same_bytes_and_shuffled_labels_give_nothing(problem, reviews, random):
    made = problem("binary", reviews[0], random.permutation(reviews[1]), text=("review",))
    other = replace(made, context=replace(made.context, seed=1))
    first, again, second = (p.predict("transformer", **QUICK) for p in (made, made, other))
    assert first.tobytes() == again.tobytes() != second.tobytes()
    assert made.gain("transformer", **QUICK) < 0.05


@needs_extra
def test_heavy_rows_count_for_more_even_when_a_batch_takes_several_passes(problem, monkeypatch):
    monkeypatch.setattr("models.tabular.finetuning.MAX_TOKENS", 40)
    y = np.arange(150) % 2
    made = problem("binary", {"text": ["the same"] * 150}, y=y, text=("text",), weights=1 + 8.0 * y)
    assert made.predict("transformer", **QUICK) == pytest.approx(0.9, abs=0.08)


@needs_extra
def test_empty_and_long_texts_are_predicted_in_their_own_order(problem, reviews):
    model = problem("binary", *reviews, text=("review",)).fit(
        "transformer", **QUICK, max_length=999
    )
    rows = pl.DataFrame({"review": ["awful " * 2_000, None, "wonderful book", "", "awful film"]})
    together = model.predict(rows).values
    assert together == pytest.approx(
        [model.predict(rows[at]).values[0] for at in range(5)], abs=0.02
    )
    assert together[2] > 0.5 > together[4]


@needs_extra
def test_the_identity_follows_a_folders_weights_and_a_broken_folder_is_an_error(tmp_path, reviews):
    folder = shutil.copytree(model_folder(SMALL_ENCODER), tmp_path / "encoder")
    model = Transformer(encoder=str(folder))
    assert model.source() == Transformer(encoder=SMALL_ENCODER).source()
    (folder / "model.safetensors").write_text("other weights")
    assert model.source() != Transformer(encoder=SMALL_ENCODER).source()
    with pytest.raises(InputError, match="as a text encoder"):
        model.fit(pl.DataFrame(reviews[0]), reviews[1])
    shutil.copyfile(model_folder(SMALL_ENCODER) / "model.safetensors", folder / "model.safetensors")
    set_layers(folder, 13)
    with pytest.raises(InputError, match=r"its weights lack encoder\.layer\.12"):
        model.fit(pl.DataFrame(reviews[0]), reviews[1])


@needs_extra
def test_auto_takes_it_only_for_text_and_with_the_time(problem, reviews, searches):
    def is_listed(columns, y, seconds=60, **roles):
        made = problem("binary", columns, y=y, time_limit=seconds, **roles)
        return "transformer" in dict(portfolio(made.rows, made.y, made.context))

    (pair, matches), y = searches, (reviews[1] > 1.5).astype(int)
    assert is_listed(reviews[0], y, text=("review",))
    assert not is_listed(reviews[0], y, 59, text=("review",))
    assert not is_listed({"size": reviews[1]}, y)
    assert is_listed(pair, matches, text=tuple(pair))
    assert not is_listed(pair, np.roll(matches, 1), text=tuple(pair))  # names that merely overlap


@needs_extra
def test_auto_fine_tunes_a_given_folder_and_downloads_nothing(tmp_path, reviews, monkeypatch):
    folder = shutil.copytree(model_folder(SMALL_ENCODER), tmp_path / "encoder")
    set_layers(folder, 1)
    monkeypatch.setattr("models.pretrained._from_hub", None)
    monkeypatch.setattr("competition.ensemble.auto.search.TUNED_MODELS", 0)
    data = from_frames(pl.DataFrame(reviews[0] | {"y": reviews[1]}), target="y", metric="pearson")
    run = auto(data, 600, "transformer", folds=2, jobs=1, text_model=folder, runs="runs")
    stored = Store(Path("runs")).infos(run.info.contest)
    encoders = [info.parameters["encoder"] for info in stored if info.kind != "blend"]
    assert run.score > 0.5 and encoders == [str(folder)] * 2
