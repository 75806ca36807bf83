"""Real pretrained models, which are downloaded once. `.ci/try-extras` runs these."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from competition import auto, from_frames
from features.context import Context, as_rows
from models import pretrained
from models.errors import InputError
from models.tabular import sentence_models
from models.tabular.embeddings import Embeddings
from models.tabular.sentence_models import ENGLISH, SentenceModel, is_english

pytestmark = pytest.mark.skipif(not sentence_models.installed(), reason="needs the extra text")
ONNX, CROSS_ENCODER = "Xenova/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
TEXTS = ["The forest is on fire", "Flames spread through the woods", "I like cake " * 200, ""]
CONTEXT = Context.of(as_rows(pl.DataFrame({"text": TEXTS})))
RESOLVE = """
import time
from models.errors import InputError
from models.tabular.sentence_models import ENGLISH, SentenceModel

time.sleep = lambda seconds: print("slept")
try:
    print(SentenceModel(ENGLISH).digest)
except InputError as error:
    print(error)
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PODIUM_CACHE", str(tmp_path / "cache"))
    pretrained._from_hub.cache_clear()


def resolve_offline(**settings):
    """What a new process prints when the hub is a closed port of this machine."""
    env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", **settings}
        return subprocess.check_output([sys.executable, "-c", RESOLVE], env=env, text=True)


def test_the_default_model_needs_the_network_only_once(tmp_path):
    digest = SentenceModel(ENGLISH).digest
    assert resolve_offline().strip() == digest
    assert resolve_offline(PODIUM_CACHE=str(tmp_path / "other")).strip() == digest


def test_offline_and_not_cached_it_fails_without_retries(tmp_path):
    printed = resolve_offline(HF_HUB_CACHE=str(tmp_path))
    assert "needs the network" in printed and "slept" not in printed


def test_texts_of_like_meaning_are_close_and_match_the_published_onnx_file():
    ours, theirs = (SentenceModel(name).encode(TEXTS, CONTEXT) for name in (ENGLISH, ONNX))
    assert ours[0] @ ours[1] > 0.5 > ours[0] @ ours[2]
    assert ((ours * theirs).sum(axis=1)[:2] > 0.97).all()


@pytest.mark.parametrize("name", [ENGLISH, ONNX, CROSS_ENCODER])
def test_a_vector_depends_on_no_other_text_and_is_made_once(name, monkeypatch):
    model, texts = SentenceModel(name), [f"A bike with {n} gears" for n in range(30)]
    inputs = [("bicycle", text) for text in texts] if name == CROSS_ENCODER else texts
    together = model.encode(inputs, replace(CONTEXT, threads=2))
    model.store.file.unlink()
    apart = [model.encode(part, CONTEXT) for part in (inputs[:1], inputs[1:4], inputs[4:])]
    assert np.vstack(apart).tobytes() == together.tobytes()
    monkeypatch.setattr("features.tabular.embeddings.SentenceEncoder._run", None)
    assert model.encode(inputs, CONTEXT).tobytes() == together.tobytes()


@pytest.mark.parametrize("name", [ENGLISH, CROSS_ENCODER])
def test_a_query_is_nearer_to_its_synonym(name):
    rows = as_rows(pl.DataFrame({"a": ["couch"] * 3, "b": ["Grey sofa", "Claw hammer", None]}))
    step, context = Embeddings(name, (("a", "b"),)), Context.of(rows)
    assert step.seconds(rows, context) > 0
    assert step.fit_transform(rows).numbers[:, 0].argmax() == 0
    assert step.seconds(rows, context) == 0


def test_a_cross_encoder_needs_a_pair():
    with pytest.raises(InputError, match="Name a sentence model"):
        Embeddings(CROSS_ENCODER).fit(pl.DataFrame({"text": TEXTS}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Whirlpool 1.9 cu. ft. Convection Microwave in Stainless Steel", True),
        ("El pedido llegó tarde y la caja estaba rota, no lo recomiendo", False),
        ("Barangnya bagus sekali dan pengiriman sangat cepat", False),
        ("这个手机的电池很耐用，但是屏幕有点暗 iPhone", False),
    ],
)
def test_the_language_is_told(text, expected):
    assert is_english([pl.Series([text, None])]) == expected


def test_a_minority_of_other_languages_counts_and_one_of_rare_terms_does_not():
    english = ["The committee agreed that nothing should change before winter"] * 30
    assert not is_english([pl.Series(english + ["Комитет решил ничего не менять до зимы"] * 20)])
    assert is_english([pl.Series(english + ["hydrocarbyl succinimide"] * 20)])


def test_auto_goes_on_without_a_model_whose_download_is_slow(monkeypatch, caplog):
    ended = threading.Event()
    monkeypatch.setattr(pretrained, "_download", lambda *model: ended.wait(600))
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *file, revision: None)
    rows = pl.DataFrame({"text": [f"{TEXTS[i % 2]} on day {i} of this year" for i in range(60)]})
    data = from_frames(rows.with_columns(y=np.arange(60) % 2), target="y", metric="auc")
    with caplog.at_level("INFO", "podium"):
        run = auto(data, time=1, models="linear", jobs=1, runs=None)
    ended.set()
    assert "its download takes too much of --time" in caplog.text
    assert "embeddings" not in run.info.label


def test_a_hub_that_does_not_answer_is_asked_once(monkeypatch):
    folder, asked = pretrained.model_folder(ENGLISH), []
    shutil.rmtree(os.environ["PODIUM_CACHE"])  # as if another library had cached the model
    pretrained._from_hub.cache_clear()
    monkeypatch.setattr("huggingface_hub.model_info", lambda *_, **__: asked.append(1))
    assert [pretrained.model_folder(ENGLISH) for _ in range(3)] == [folder] * 3 and asked == [1]


def test_a_folders_digest_follows_its_weights(tmp_path):
    with pytest.raises(InputError, match=r"no tokenizer\.json"):
        SentenceModel(str(tmp_path))
    source = SentenceModel(ONNX).folder
    shutil.copyfile(source / "tokenizer.json", tmp_path / "tokenizer.json")
    shutil.copyfile(source / "onnx/model_quantized.onnx", tmp_path / "model.onnx")
    model = SentenceModel(str(tmp_path))
    assert model.encode(TEXTS[:1], CONTEXT).shape == (1, 384)
    (tmp_path / "model.onnx").write_text("other weights")
    assert SentenceModel(str(tmp_path)).digest != model.digest
    with pytest.raises(InputError, match="Cannot run"):
        SentenceModel(str(tmp_path)).encode(TEXTS, CONTEXT)
