"""The real sentence model, which is downloaded once. `.ci/try-extras` runs these."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

from models.errors import InputError
from models.tabular import embeddings
from models.tabular.embeddings import DEFAULT_MODEL

pytestmark = pytest.mark.skipif(not embeddings.installed(), reason="needs the extra text")
DIGEST = "cb5c87937e5faa00b3a711310293d0308c03d218317aa76a63d91c763c8d42a7"
RESOLVE = """
import time
from models.errors import InputError
from models.tabular import embeddings

time.sleep = lambda seconds: print("slept")
try:
    print(embeddings.digest(embeddings.DEFAULT_MODEL))
except InputError as error:
    print(error)
"""


def resolve_offline(**settings):
    """What a new process prints when the hub is a closed port of this machine."""
    env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", **settings}
        return subprocess.check_output([sys.executable, "-c", RESOLVE], env=env, text=True)


def test_the_default_model_is_pinned_and_needs_the_network_only_once():
    assert embeddings.digest(DEFAULT_MODEL) == DIGEST
    assert resolve_offline().strip() == DIGEST


def test_offline_and_not_cached_it_fails_without_retries(tmp_path):
    printed = resolve_offline(HF_HUB_CACHE=str(tmp_path))
    assert "needs the network" in printed and "slept" not in printed


def test_texts_of_like_meaning_are_close_and_are_embedded_once(tmp_path, monkeypatch):
    encoder = embeddings._load(DEFAULT_MODEL)
    texts = ["The forest is on fire", "Flames spread through woods", "I like cake " * 200, ""]
    vectors = encoder.encode(texts, tmp_path)
    assert vectors[0] @ vectors[1] > 0.5 > vectors[0] @ vectors[2]
    monkeypatch.setattr(encoder, "session", None)  # the second time, they come from the disk
    assert encoder.encode(texts, tmp_path).tobytes() == vectors.tobytes()


def test_a_folders_digest_follows_its_weights(tmp_path):
    with pytest.raises(InputError, match=r"no tokenizer\.json"):
        embeddings.digest(str(tmp_path))
    tokenizer, network = embeddings._files(DEFAULT_MODEL)
    shutil.copyfile(tokenizer, tmp_path / "tokenizer.json")
    shutil.copyfile(network, tmp_path / "model.onnx")
    assert embeddings.digest(str(tmp_path)) == DIGEST
    (tmp_path / "model.onnx").write_text("other weights")
    assert embeddings.digest(str(tmp_path)) != DIGEST
    with pytest.raises(InputError, match="Cannot load"):
        embeddings._load(str(tmp_path))
