"""A generated encoder with a dense layer after its pooling. It needs the extra `text`."""

import json

import numpy as np
import polars as pl
import pytest

from features.context import Context, as_rows
from models.errors import InputError
from models.tabular.sentence_models import SentenceModel, installed

pytestmark = pytest.mark.skipif(not installed(), reason="needs the extra text")
WORDS = np.array([[1, 0], [0, 2]], np.float32)


def write_encoder(folder):
    from onnx import TensorProto, helper, numpy_helper, save

    graph = helper.make_graph(
        [helper.make_node("Gather", ["words", "input_ids"], ["tokens"])],
        "encoder",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["b", "n"])],
        [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, ["b", "n", 2])],
        [numpy_helper.from_array(WORDS, "words")],
    )
    opsets = [helper.make_opsetid("", 17)]
    save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "model.onnx")
    model = {"type": "WordLevel", "vocab": {"red": 0, "bike": 1}, "unk_token": "red"}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer | {"model": model}))


def test_it_is_applied_or_the_model_is_refused(tmp_path):
    from safetensors.numpy import save_file

    def encode():
        context = Context.of(as_rows(pl.DataFrame({"text": ["red bike"]})))
        return SentenceModel(str(tmp_path)).encode(["red bike"], context)[0]

    write_encoder(tmp_path)
    assert len(encode()) == 2
    (layer := tmp_path / "2_Dense").mkdir()
    (layer / "config.json").write_text('{"activation_function": "torch.nn.modules.Tanh"}')
    with pytest.raises(InputError, match="2_Dense has no model"):
        encode()
    for seed in (0, 1):
        weight = np.random.default_rng(seed).normal(size=(3, 2)).astype(np.float32)
        bias = np.ones(3, np.float32)
        save_file({"linear.weight": weight, "linear.bias": bias}, layer / "model.safetensors")
        expected = np.tanh(weight @ WORDS.mean(axis=0) + bias)
        assert encode() == pytest.approx(expected / np.linalg.norm(expected), abs=1e-3)
