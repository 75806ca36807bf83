"""Why `two-stage` offers an item to a user, in words."""

import numpy as np

from features.sparse import gather
from models.recommend.neighbours import ItemVotes, Segments
from models.recommend.two_stage import TwoStage

POPULAR_PLACES = 100
NOTABLE_TREND = 1.5


def reasons(model: TwoStage, user: int, codes: list[int]) -> list[list[str]]:
    """For each of the item codes that the fitted model predicted for this user code."""
    history, sources, users = model.history, model.retrieval.sources, np.array([user])
    log, profile = history.log, history.profile[users]
    trend = history.current / history.popularity(np.inf).clip(1e-30)
    links = {"rp3beta": "often taken with", "similar attributes": "described like"}

    def of(code: int) -> list[str]:
        phrases = []
        if times := int(np.sum(log.item[log.user == user] == code)):
            phrases.append("taken once before" if times == 1 else f"taken {times} times before")
        for name, link in links.items():
            if isinstance(source := sources.get(name), ItemVotes):
                votes = profile.data * gather(source.similar, profile.indices, np.array(code))
                votes[profile.indices == code] = 0
                if votes.any():
                    phrases.append(f"{link} {log.items[int(profile.indices[votes.argmax()])]}")
                    break
        segments = sources.get("similar users")
        if not phrases and isinstance(segments, Segments) and segments.scores(users, 1)[0, code]:
            phrases.append("popular with users of the same attributes")
        if (place := int(np.sum(history.current > history.current[code])) + 1) <= POPULAR_PLACES:
            phrases.append(f"number {place} in popularity")
        if trend[code] > NOTABLE_TREND:
            phrases.append(f"trend: {trend[code]:.1f} times its usual share")
        return phrases or ["taken by users with a similar history"]

    return [of(code) for code in codes]
