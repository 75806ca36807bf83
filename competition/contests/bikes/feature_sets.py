"""The bike report's features."""

import polars as pl

from competition.contests.matrices import FeatureSets
from competition.core.contest import Contest
from features.ads.texts import PARTS, texts
from models.ads.report.terms import TermVectors
from models.errors import InputError


def feature_sets(contest: Contest, rows: pl.DataFrame) -> FeatureSets:
    """Counts and tf-idf of the title's terms and, given a second text column, of the body's."""
    roles = contest.roles
    if not roles.text:
        raise InputError(f"The report's features are of text, and {contest.name} has none.")
    return {
        f"{part}-{kind}": (TermVectors(weighted=kind == "tfidf"), texts(rows, roles, part))
        for part in PARTS[: len(roles.text)]
        for kind in ("counts", "tfidf")
    }
