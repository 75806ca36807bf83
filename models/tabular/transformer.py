"""A pretrained encoder, fine-tuned on a contest's text. PyTorch is imported only for its use."""

import json
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from joblib import cpu_count

from features.arrays import Array
from features.context import Context
from features.splitters import FOLDS
from features.tabular.numbers import sample
from features.tabular.parts import UNSPACED
from features.tabular.text_columns import find_pairs, text_columns
from models.errors import InputError
from models.params import param
from models.pretrained import REVISIONS, model_digest, model_folder
from models.tabular.base import TabularModel
from models.tabular.sentence_models import MULTILINGUAL, is_english, prose_columns
from models.tabular.training import Training

Columns = list[pl.Series]  # one of texts, or the two of a pair

SMALL_ENCODER = "intfloat/e5-small-v2"
WEIGHTS = ("model.safetensors", "pytorch_model.bin")
TOKEN = rf"[{UNSPACED}]|\w{{1,8}}|\S"  # about one of a tokenizer's
LINK = r"\shttps?://\S+"  # inside a text, a link is many tokens that say little
SAMPLE_ROWS = 2_000  # for the texts' length and language
START_SECONDS = 6  # to import the libraries and load the weights


def installed() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


class Texts:
    """What the encoder reads: the prose columns as one text, or two texts if there are pairs.

    The first of the two is the shortest paired column, such as a query, and the second is the rest.
    """

    def fit(self, rows: pl.DataFrame, context: Context) -> Self:
        # Without labels and on every row, so that all folds choose alike.
        rows = rows if context.every_row is None else context.every_row
        # A column that is mostly empty, such as a text's source, is not what the rows compare.
        pairs = (p for p in find_pairs(rows, context.roles) if all(_is_filled(rows[n]) for n in p))
        paired = [name for pair in pairs for name in pair]
        names = [*paired, *prose_columns(rows, context.roles)] or text_columns(rows, context.roles)
        if not names:
            raise InputError("The model transformer reads text, and no column is text.")
        lengths = {name: rows[name].cast(pl.String).str.len_bytes().sum() for name in names}
        names = sorted(lengths, key=lengths.__getitem__)  # the longest last, since the end is cut
        self.sides = [names]
        if query := next((name for name in names if name in paired), None):
            self.sides = [[query], [name for name in names if name != query]]
        self.sample = self.transform(rows[sample(np.arange(len(rows)), SAMPLE_ROWS)])
        return self

    def fit_transform(self, training: Training) -> Columns:
        return self.fit(training.rows, training.context).transform(training.rows)

    def transform(self, rows: pl.DataFrame) -> Columns:
        sides = ([rows[name].cast(pl.String) for name in names] for names in self.sides)
        joined = (pl.concat_str(side, separator=" | ", ignore_nulls=True) for side in sides)
        return [pl.select(text.str.replace_all(LINK, " http")).to_series() for text in joined]


@dataclass
class Transformer(TabularModel[Columns]):
    """A pretrained encoder, fine-tuned on one text or a pair. It needs the extra `finetune`.

    Its parameters are declared below, and `podium models` lists them.

    Example:
        >>> rows = pl.DataFrame({"review": ["I loved every page", "A dull and tired book"] * 40})
        >>> model = Transformer(layers=2).fit(rows, y=[1, 0] * 40)
        >>> model.predict(rows[:2]).most_likely().tolist()
        [1, 0]
    """

    timed_cost = True

    encoder: str = param("", "A name at Hugging Face, or a folder; by default a small one")
    layers: int = param(0, "How many of its first layers to keep; 0 keeps all", ge=0)
    frozen: float = param(0.67, "The share of the layers that is not trained", ge=0, le=0.99)
    epochs: int = param(2, "Passes over the rows", ge=1)
    learning_rate: float = param(
        0.0, "AdamW's largest step size; 0 chooses by the encoder's size", ge=0, le=0.01
    )
    batch_size: int = param(0, "Rows in a step; 0 chooses by the number of rows", ge=0)
    max_length: int = param(256, "The tokens at which a text or a pair is cut", ge=8)

    def source(self) -> str:
        _require_extra()
        if self.encoder:
            return model_digest(model_folder(self.encoder, WEIGHTS), WEIGHTS)
        return REVISIONS[SMALL_ENCODER] + REVISIONS[MULTILINGUAL]  # the texts decide which

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        texts = Texts().fit(rows, context).sample
        depth, width = _shape(self._folder(texts))
        from models.tabular.finetuning import BASE_WIDTH, has_gpu, layer_seconds

        counts = sum(column.str.count_matches(TOKEN).to_numpy() for column in texts)
        length = np.minimum(counts + len(texts) + 1, self.max_length)
        # Attention's share grows with the length.
        work = np.mean(length * (1 + length / (3 * width))) * (width / BASE_WIDTH) ** 2
        depth = min(self.layers or depth, depth)
        trained = depth - int(self.frozen * depth)
        passes = len(rows) * self.epochs * (depth + 2 * trained)
        passes += (len(rows) // FOLDS + len(context.unlabelled)) * depth
        turns = min(cpu_count(), FOLDS) if has_gpu() else 1  # the workers wait for each other
        return float(START_SECONDS + turns * passes * work * layer_seconds())

    def _folder(self, texts: Columns) -> Path:
        _require_extra()
        name = self.encoder or (SMALL_ENCODER if is_english(texts) else MULTILINGUAL)
        return model_folder(name, WEIGHTS)

    def _features(self) -> Texts:
        self.texts = Texts()
        return self.texts

    def _fit(self, x: Columns, training: Training) -> bool:
        folder = self._folder(self.texts.sample)
        from models.tabular.finetuning import Encoder

        self.network = Encoder(folder, self.layers, self.frozen, self.max_length)
        size = self.batch_size or int(np.clip(len(training.rows) // 128, 8, 32))
        rate = self.learning_rate or self.network.usual_rate
        self.network.fit(x, self.target, training.context, self.epochs, size, rate)
        return True

    def _estimate(self, x: Columns) -> Array:
        return self.target.inverse_link(self.network.margins(x))


def _is_filled(column: pl.Series) -> bool:
    """In most rows. A contest's missing text is empty, and a frame's may be null."""
    return (column.cast(pl.String) != "").sum() > len(column) / 2


def _require_extra() -> None:
    if not installed():
        raise InputError(
            "The model transformer needs the extra `finetune`: in a clone of podium, run "
            "pip install '.[finetune]'"
        )


def _shape(folder: Path) -> tuple[int, int]:
    """An encoder's layers and width, without the seconds that importing transformers takes."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load {folder} as a text encoder: {error}") from error
    layers = config.get("num_hidden_layers") or config.get("n_layers", 12)
    return layers, config.get("hidden_size") or config.get("dim", 768)
