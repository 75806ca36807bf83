"""Running a pretrained text model in ONNX Runtime. It needs the extra `text`."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from features.arrays import Array
from features.context import Context
from features.tabular.bert import Bert
from features.tabular.encoder_settings import EncoderSettings
from features.tabular.vector_store import Input, VectorStore

BATCH_TOKENS = 384  # larger batches leave the processor's cache, and are slower
CHUNK_TOKENS = 4_000  # between two visits to the store
POOLINGS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda tokens: tokens.mean(axis=1),
    "max": lambda tokens: tokens.max(axis=1),
    "cls": lambda tokens: tokens[:, 0],
    "lasttoken": lambda tokens: tokens[:, -1],
}
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"Tanh": np.tanh, "Identity": lambda x: x}


class SentenceEncoder:
    """Gives a text a vector of length 1. A cross-encoder gives a pair its scores, then a vector.

    Args:
        folder: The model's.
        weights: Its ONNX file there, or a BERT's safetensors file.
    """

    def __init__(self, folder: Path, weights: str) -> None:
        self.settings = settings = EncoderSettings.read(folder)
        self.pool = POOLINGS["cls" if settings.n_scores else settings.pooling]
        self.dense_layers = [DenseLayer(path) for path in sorted(folder.glob("[0-9]_Dense"))]
        cut = {"max_length": settings.max_tokens, "strategy": "LongestFirst", "stride": 0}
        described = json.loads((folder / "tokenizer.json").read_bytes())
        described |= {"padding": None, "truncation": cut | {"direction": "Right"}}
        tokenizer = Tokenizer.from_str(json.dumps(described))
        self.tokenizer = getattr(tokenizer, "compile", lambda: tokenizer)()  # from version 1.0
        self.network: OnnxNetwork | BertNetwork
        if weights.endswith(".onnx"):
            self.network = OnnxNetwork(folder / weights)
        else:
            self.network = BertNetwork(folder / weights, settings)

    def encode(self, inputs: Sequence[Input], store: VectorStore, context: Context) -> Array:
        """A row for each input, which depends on no other. What the store lacks is added to it."""
        vectors, by_length = store.read(inputs), defaultdict(list)
        tokens = {one: self._tokens(one) for one in inputs if one not in vectors}
        for one in tokens:
            by_length[tokens[one].shape[1]].append(one)
        # Texts of one length need no padding.
        chunks = [c for n, alike in by_length.items() for c in _parts(alike, CHUNK_TOKENS // n)]

        def encode_chunk(chunk: Sequence[Input]) -> None:
            vectors.update(store.read(chunk))  # another worker may have been here
            if new := [one for one in chunk if one not in vectors]:
                batches = _parts(new, BATCH_TOKENS // tokens[new[0]].shape[1])
                made = np.vstack([self._run([tokens[one] for one in batch]) for batch in batches])
                store.write(new, made)
                vectors.update(zip(new, made, strict=True))

        # Each process takes the chunks in an order of its own, so parallel fits share the work.
        order = np.random.default_rng(os.getpid()).permutation(len(chunks))
        context.map(encode_chunk, [chunks[i] for i in order], "Embedding texts")
        return np.array([vectors[one] for one in inputs], np.float32)

    def _tokens(self, one: Input) -> Array:
        """A row of the tokens' ids, and a row that says which text of a pair each is from."""
        if isinstance(one, str) and self.settings.lower_case:
            one = one.lower()
        if isinstance(one, str):
            encoding = self.tokenizer.encode(one)
        else:
            [encoding] = self.tokenizer.encode_batch([one])
        return np.array([encoding.ids or [0], encoding.type_ids or [0]], np.int32)

    def _run(self, batch: list[Array]) -> Array:
        ids, types = np.stack(batch, axis=1).astype(np.int64)
        output = self.network.run(ids, types)
        vectors = output
        if output.ndim == 3:  # otherwise the network has done all this
            vectors = self.pool(output)
            for layer in self.dense_layers:
                vectors = layer.run(vectors)
        scores = self.settings.n_scores
        if scores and isinstance(self.network, BertNetwork):
            vectors = np.hstack([self.network.scores(vectors), vectors])
        vectors[:, scores:] /= np.linalg.norm(vectors[:, scores:], axis=1, keepdims=True) + 1e-9
        return vectors.astype(np.float16)


class DenseLayer:
    """One that follows the pooling, as sentence-transformers saves it."""

    def __init__(self, folder: Path) -> None:
        name = json.loads((folder / "config.json").read_bytes())["activation_function"]
        if (kind := name.rpartition(".")[2]) not in ACTIVATIONS:
            raise ValueError(f"{folder.name} has the activation {kind}, which is not supported.")
        if not (file := folder / "model.safetensors").is_file():
            raise ValueError(f"{folder.name} has no {file.name}.")
        self.activation, self.weights = ACTIVATIONS[kind], load_file(file)

    def run(self, vectors: Array) -> Array:
        return self.activation(_linear(vectors, self.weights, "linear"))


def _linear(x: Array, weights: Mapping[str, Array], name: str) -> Array:
    """Unlike BLAS, einsum gives a row the same result in any batch."""
    product: Array = np.einsum("ij,kj->ik", x, weights[f"{name}.weight"])
    return np.asarray(product + weights.get(f"{name}.bias", 0))


class BertNetwork:
    def __init__(self, file: Path, settings: EncoderSettings) -> None:
        weights = {
            name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): (
                values.astype(np.float32, copy=False)
            )
            for name, values in load_file(file).items()
        }
        self.session = _session(Bert(weights, settings.config).serialised())
        self.weights = {name: weights[name] for name in weights if not name.startswith("encoder.")}

    def run(self, ids: Array, types: Array) -> Array:
        """The tokens' vectors."""
        words, kinds, places = (
            self.weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "token_type", "position")
        )
        embedded = words[ids] + kinds[types] + places[: ids.shape[1]]
        return np.asarray(self.session.run(None, {"embedded": embedded})[0])

    def scores(self, first_tokens: Array) -> Array:
        """A cross-encoder's."""
        pooled = np.tanh(_linear(first_tokens, self.weights, "pooler.dense"))
        return _linear(pooled, self.weights, "classifier")


class OnnxNetwork:
    def __init__(self, file: Path) -> None:
        self.session = _session(file)

    def run(self, ids: Array, types: Array) -> Array:
        """Its first output. One text at a time, since it may be quantised by the batch."""
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
        names = [wanted.name for wanted in self.session.get_inputs()]
        feeds = ({name: inputs[name][i : i + 1] for name in names} for i in range(len(ids)))
        return np.vstack([self.session.run(None, feed)[0] for feed in feeds])


def _session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    slow = ["SkipLayerNormFusion"]  # that operator takes several times as long as its two parts
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model, options, providers, disabled_optimizers=slow)


def _parts(inputs: Sequence[Input], size: int) -> list[Sequence[Input]]:
    return [inputs[i : i + max(size, 1)] for i in range(0, len(inputs), max(size, 1))]
