"""The pretrained models that `auto` tries on a table's texts. Only those are downloaded."""

import logging
from collections.abc import Sequence

import polars as pl

from features.context import Context
from features.tabular.text_columns import text_columns
from models.errors import InputError
from models.params import Member, Value
from models.tabular import sentence_models, transformer
from models.tabular.sentence_models import SentenceModel, is_english, prose_columns
from models.tabular.text_inputs import useful_pairs

log = logging.getLogger("podium")

# Few rows do best with a transformer's first layers frozen, and many with all of them trained.
MANY_ROWS = 10_000
SHALLOW: dict[str, Value] = {"layers": 6, "frozen": 0, "epochs": 1, "max_length": 128}
DEEP: dict[str, Value] = {"frozen": 0, "epochs": 1}
LARGE: dict[str, Value] = {"encoder": "FacebookAI/roberta-base", "frozen": 0}
MIN_TIME_LIMIT = 60  # under it, loading PyTorch would take too much from the other models


def with_embeddings(
    names: Sequence[str], rows: pl.DataFrame, y: pl.Series, context: Context
) -> list[Member]:
    """These models, reading the embeddings that suit the texts, if those can be had."""
    if not (names := [name for name in dict.fromkeys(names) if _is_wanted(name, context)]):
        return []
    installed = sentence_models.installed()
    # Without the extra the columns serve only a note, which is not worth a search for pairs.
    columns = _columns(rows, y, context) if installed else prose_columns(rows, context.roles)
    if not columns:
        return []
    try:
        sentence_models.require_extra()
        chosen = context.text_model or (
            sentence_models.ENGLISH if is_english(rows[columns]) else sentence_models.MULTILINGUAL
        )
        needs_pairs = SentenceModel(chosen).settings.n_scores
    except InputError as error:
        left_out = ", ".join(columns)
        log.info("Embeddings of %s are left out, though they often help. %s", left_out, error)
        return []
    if needs_pairs and not useful_pairs(rows, y.to_numpy(), context):
        return []
    return [(name, {"embeddings": chosen}) for name in names]


def transformers(rows: pl.DataFrame, y: pl.Series, context: Context) -> list[Member]:
    """The variants in the order to try. The scheduler starts those whose folds can finish."""
    has_time = context.text_model or context.time_limit >= MIN_TIME_LIMIT
    if not (transformer.installed() and has_time and _is_wanted("transformer", context)):
        return []
    if not (columns := _columns(rows, y, context)):
        return []
    from models.tabular.finetuning import has_gpu

    variants = [{}, SHALLOW] if len(rows) < MANY_ROWS else [SHALLOW, DEEP]
    members: list[Member] = []
    try:
        if context.text_model:
            variants = [variant | {"encoder": context.text_model} for variant in variants]
        elif has_gpu() and is_english(rows[columns]):
            variants.append(LARGE)
        for variant in variants:
            # That gets the encoder, and times the CPU before other fits disturb it.
            transformer.Transformer().with_params(variant).cost(rows, y, context)
            members.append(("transformer", variant))
    except InputError as error:
        log.info("A transformer is left out, though it often helps on text. %s", error)
    return members


def _is_wanted(name: str, context: Context) -> bool:
    return not context.only_models or name in context.only_models


def _columns(rows: pl.DataFrame, y: pl.Series, context: Context) -> list[str]:
    """Prose, and pairs that matter. Other short texts count only if `auto` was given a model."""
    own = (text_columns if context.text_model else prose_columns)(rows, context.roles)
    paired = (name for pair in useful_pairs(rows, y.to_numpy(), context) for name in pair)
    return list(dict.fromkeys([*own, *paired]))
