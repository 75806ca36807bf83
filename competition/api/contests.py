"""The best items for one search, or for one user."""

import logging

from competition.api.inputs import Data, inputs_of
from competition.contests.xbox import recommend as xbox
from competition.core.cache import cached
from competition.core.log_dataset import LogDataset
from competition.core.parallel import cores
from competition.core.worker import call
from models.errors import InputError
from models.recommend.reasons import reasons
from models.recommend.two_stage import TwoStage

log = logging.getLogger("podium")


def recommend(
    data: Data, query: str, at: xbox.When = None, category: str | None = None
) -> list[xbox.Recommendation]:
    """The best items for a search or a user, each with its probability and reasons.

    Args:
        data: A ranking or recommendation contest's data, name or path.
        query: What was typed in the search box, or the user's id.
        at: A date, or a number if the log's times are numbers. By default the end of the log.
        category: The search's category. By default that of the most similar query.

    Example:
        >>> import pandas as pd
        >>> from competition import from_frames
        >>> log = pd.DataFrame({"query": ["halo", "forza"] * 20, "sku": ["1001", "2002"] * 20})
        >>> recommend(from_frames(log, target="sku", metric="map@5"), "forza")[0].item
        '2002'
    """
    dataset = inputs_of(data).dataset
    if not isinstance(dataset, LogDataset):
        return xbox.recommend(dataset, query, at, category)
    if at is not None or category is not None:
        raise InputError("--at and --category go with a search, and this contest has users.")
    return _for_user(dataset, str(query).strip())


def _for_user(data: LogDataset, user: str) -> list[xbox.Recommendation]:
    code = data.log.users.index_of(user)
    if code is None:
        log.info("The data has no user %r, so these are a cold user's items.", user)
    model = cached(
        (TwoStage.__name__, data.content, data.contest.split),
        lambda: call(_fit, data, TwoStage(), cores()),
    )
    ranking, attributes = model.predict([user]), data.log.item_attributes
    codes = [item for item in ranking.codes[0, : data.contest.k].tolist() if item >= 0]
    why = reasons(model, -1 if code is None else code, codes)
    return [
        xbox.Recommendation(
            ranking.names[i], attributes.names[i] if attributes else "", float(p), r
        )
        for i, p, r in zip(codes, ranking.scores[0], why, strict=False)
    ]


def _fit(data: LogDataset, model: TwoStage, threads: int) -> TwoStage:
    log.info("Training once for this data; later calls are quick.")
    own = data.trainable(None, None)
    return model.fit(data.train.filter(own), data.labels.filter(own), data.context(threads=threads))
