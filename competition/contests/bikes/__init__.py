"""Will a classified ad go within four weeks?"""

from competition.core.contest import Contest
from features.roles import Roles

BIKES = Contest(
    name="bikes",
    task="binary",
    metric="auc",
    roles=Roles(
        target="sold",
        id="id",
        text=("title", "body"),
        numbers=("price", "images"),
        categories=("region",),
        time="posted",
        group="seller",
    ),
    model="stack",
    split="time",
    folds=5,  # the history holds only two windows as long as the test period
    optional=frozenset({"price", "images", "posted", "region", "seller"}),
    demo="competition.contests.bikes.demo:write",
    portfolio="competition.contests.bikes.portfolio:portfolio",
    study="competition.contests.bikes.study.experiments:study",
    feature_sets="competition.contests.bikes.feature_sets:feature_sets",
)


def is_bikes(contest: Contest) -> bool:
    """A user's own contest is not this one, even if it has the same name."""
    return contest.demo == BIKES.demo
