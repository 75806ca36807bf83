"""A BERT's published weights as an 8-bit ONNX graph. It needs the extra `text`.

Not every model comes with an ONNX file, and a quantised one scales a whole batch at once, so that a
text's vector depends on the others. Here each token has a scale of its own.
"""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from features.arrays import Array

MAX_WEIGHT = 63  # larger ones overflow on processors without VNNI instructions
FUSED = "com.microsoft"  # the domain of ONNX Runtime's own operators


class Bert:
    """Takes the summed embeddings of texts of one length, and gives their tokens' vectors.

    Args:
        weights: By their names in transformers' `BertModel`.
        config: The model's config.json.
    """

    def __init__(self, weights: Mapping[str, Array], config: Mapping[str, Any]) -> None:
        self.weights, self.config, self.names = weights, config, map("v{}".format, count())
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def serialised(self) -> bytes:
        x = self._norm("embedded", "embeddings")
        for layer in range(self.config["num_hidden_layers"]):
            x = self._layer(x, f"encoder.layer.{layer}")
        ends = [
            [helper.make_tensor_value_info(n, TensorProto.FLOAT, None)] for n in ("embedded", x)
        ]
        graph = helper.make_graph(self.nodes, "bert", ends[0], ends[1], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        )

    def _layer(self, x: str, layer: str) -> str:
        parts = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        biases = np.concatenate([self.weights[f"{part}.bias"] for part in parts])
        heads = self.config["num_attention_heads"]
        projected = self._products(x, *parts)
        mixed = self._node("MultiHeadAttention", *projected, biases, domain=FUSED, num_heads=heads)
        x = self._residual(mixed, x, f"{layer}.attention.output")
        dense = f"{layer}.intermediate.dense"
        [wide], bias = self._products(x, dense), self.weights[f"{dense}.bias"]
        return self._residual(
            self._node("BiasGelu", wide, bias, domain=FUSED), x, f"{layer}.output"
        )

    def _residual(self, x: str, skip: str, part: str) -> str:
        [product], bias = self._products(x, f"{part}.dense"), self.weights[f"{part}.dense.bias"]
        return self._norm(self._node("Add", self._node("Add", product, bias), skip), part)

    def _products(self, x: str, *parts: str) -> list[str]:
        """x times each part's matrix, in integers."""
        peak = self._node("ReduceMax", self._node("Abs", x), axes=[-1])
        step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
        integers = self._node("QuantizeLinear", self._node("Div", x, peak), step, zero)
        products = []
        for part in parts:
            matrix = self.weights[f"{part}.weight"].T
            scales = np.abs(matrix).max(axis=0).clip(min=1e-12) / MAX_WEIGHT
            inputs = integers, np.rint(matrix / scales).astype(np.int8), peak, scales / 127, zero
            products.append(self._node("MatMulIntegerToFloat", *inputs, domain=FUSED))
        return products

    def _norm(self, x: str, part: str) -> str:
        affine = (self.weights[f"{part}.LayerNorm.{name}"] for name in ("weight", "bias"))
        return self._node("LayerNormalization", x, *affine, epsilon=self.config["layer_norm_eps"])

    def _node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Add an operation on earlier results and constants, and give its result's name."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [next(self.names)], **attributes))
        return str(self.nodes[-1].output[0])

    def _constant(self, value: Array) -> str:
        self.constants.append(numpy_helper.from_array(value, next(self.names)))
        return str(self.constants[-1].name)
