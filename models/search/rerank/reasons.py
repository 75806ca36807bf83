"""Why `rerank` offers an item for a query, in words."""

import numpy as np
import polars as pl

from features.search.candidates.counts import DAMPING
from features.sparse import gather
from models.search.rerank.model import Rerank

NOTABLE_LIFT = 0.25  # a log ratio


def reasons(model: Rerank, row: pl.DataFrame, codes: list[int]) -> list[list[str]]:
    """For each of the item codes that the fitted model predicted for this one row."""
    step = model.features
    prepared = step.format.rows(model.permitted(model.clicks(row)))
    block, counts = step.open(int(step.block_of[prepared["partition"][0]]))
    batch = block.batch(prepared)
    pairs = block.pairs(batch, np.arange(1), counts)
    matches = batch.matches.take(batch.rows["query"].to_numpy())
    typed, corrected = matches.queries["text"][0], matches.corrected[0]
    near = (matches.by_letters.power(3) + matches.by_words.power(3)).tocoo()

    def of(code: int) -> list[str]:
        if code not in pairs.item:
            return ["popular"]
        features = dict(zip(pairs.names, pairs.values[pairs.item == code][0], strict=True))
        clicks = gather(counts.query.counts, near.col, np.searchsorted(block.codes, [code]))
        borrowed = near.data * clicks / (counts.query.totals[near.col] + 1) ** DAMPING
        borrowed[near.data <= 0.1] = 0
        phrases = []
        if features["typed"]:
            phrases.append("its id was typed")
        if features["exact"]:
            total = features["query_clicks"]
            phrases.append(
                f'matched query "{typed}" ({features["exact"]:.0f} of {total:.0f} clicks)'
            )
        elif borrowed.any():
            nearest = block.matcher.known["text"][int(near.col[borrowed.argmax()])]
            phrases.append(f'matched similar query "{nearest}"')
        elif max(features["name_letters"], features["name_words"]) > 0.25:
            phrases.append("matched the product's name")
        if phrases and corrected != typed:
            phrases.insert(0, f'corrected spelling to "{corrected}"')
        if not phrases:
            phrases.append("named like a better match" if features["series"] > 0.02 else "popular")
        if features["lift_2"] > NOTABLE_LIFT:
            phrases.append(
                f"trend: {np.exp(features['lift_2']):.1f} times its usual share of clicks"
            )
        return phrases

    return [of(code) for code in codes]
