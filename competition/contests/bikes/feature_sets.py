"""The bike report's features."""

from competition.contests.matrices import FeatureSets
from competition.core.dataset import Dataset
from features.ads.texts import PARTS, texts
from models.ads.report.terms import TermVectors
from models.errors import InputError


def feature_sets(data: Dataset) -> FeatureSets:
    """Counts and tf-idf of the title's terms and, given a second text column, of the body's."""
    roles = data.contest.roles
    if not roles.text:
        raise InputError(f"The report's features are of text, and {data.contest.name} has none.")
    return {
        f"{part}-{kind}": (
            TermVectors(weighted=kind == "tfidf"),
            texts(data.train, roles, part),
            None if data.test is None else texts(data.test, roles, part),
        )
        for part in PARTS[: len(roles.text)]
        for kind in ("counts", "tfidf")
    }
