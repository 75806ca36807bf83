"""Published scores, which say nothing about any log but the organiser's."""

from datetime import date

from competition.core.dataset import Dataset

# MAP@5 on the contest's hidden rows.
LEADERBOARD = {"contest winner": 0.789, "third place": 0.774, "the report": 0.753}
# The same for Mandayam and Shenoy's methods, or their verdict where they give no figure.
REPORT: dict[str, float | str] = {
    "letters-nb": 0.267,
    "letters-logistic": 0.740,
    "bigrams-logistic": "no gain",
    "letters-date-logistic": 0.745,
    "letters-softmax": 0.743,
    "letters-svm": 0.629,
    "letters-svm-rbf": 0.622,
    "letters-svm-platt": "proposed",
    "words-logistic": 0.510,
    "words-svm": 0.340,
    "clusters-logistic": "no gain",
    "clusters-svm": "no gain",
    "query-exact-nb": 0.72,
    "query-nb": 0.753,
}
# Facts that hold for the organiser's training file, and for any random half of it.
ROWS = 42_365
PERIOD = (date(2011, 8, 11), date(2011, 10, 31))
BEST_SELLER, BEST_SELLER_SHARE = "9854804", 0.07


def references(data: Dataset) -> dict[str, float]:
    """The published scores for the organiser's log, or half of it or more. Otherwise none."""
    time = data.contest.roles.time
    if data.demo or time is None or not ROWS // 2 <= len(data.train) <= ROWS:
        return {}
    days = data.train[time].dt.date()
    share = (data.labels == BEST_SELLER).to_numpy().mean()
    recognised = (days.min(), days.max()) == PERIOD and abs(share - BEST_SELLER_SHARE) < 0.01
    return dict(LEADERBOARD) if recognised and data.contest.metric == "map@5" else {}
