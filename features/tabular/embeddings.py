"""Sentence embeddings from a small ONNX model. It needs the extra `text`."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
from joblib import Memory
from tokenizers import Tokenizer

from features.arrays import Array

MAX_TOKENS = 128
CHUNK = 256  # texts in a cached file


class SentenceEncoder:
    """The mean of a text's token vectors, with length 1."""

    def __init__(self, tokenizer: Path, network: Path, digest: str) -> None:
        self.digest = digest  # of the two files; cached vectors are kept under it
        self.tokenizer = Tokenizer.from_file(tokenizer).compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])

    def encode(self, texts: list[str], cache: Path) -> Array:
        """A row for each text. Finished chunks are kept in the folder `cache`."""
        cached = Memory(cache, verbose=0).cache(_encode_chunk, ignore=["encoder"])
        starts = np.arange(0, len(texts), CHUNK)
        # Each process takes the chunks in an order of its own, so parallel fits share the work.
        order = np.random.default_rng(os.getpid()).permutation(starts)
        chunks = {i: cached(self, self.digest, texts[i : i + CHUNK]) for i in order}
        return np.vstack([chunks[i] for i in starts])

    def encode_one(self, text: str) -> Array:
        """One at a time, since a quantised model's output depends on the rest of its batch."""
        tokens = self.tokenizer.encode(text, padding=None).ids or [0]
        if len(tokens) > MAX_TOKENS:
            tokens = [*tokens[: MAX_TOKENS - 1], tokens[-1]]  # keep the end-of-text token
        ids = np.array([tokens], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        feed = {wanted.name: inputs[wanted.name] for wanted in self.session.get_inputs()}
        mean: Array = self.session.run(None, feed)[0][0].mean(axis=0)
        mean /= np.linalg.norm(mean) + 1e-9
        return mean


def _encode_chunk(encoder: SentenceEncoder, digest: str, texts: list[str]) -> Array:
    return np.array([encoder.encode_one(text) for text in texts], np.float32)
