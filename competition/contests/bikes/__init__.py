"""Will a classified ad go within four weeks?"""

from competition.core.contest import Contest
from models.roles import Roles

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
    optional=frozenset({"price", "images", "posted", "region", "seller"}),
    demo="competition.contests.bikes.demo:write",
    study="competition.contests.bikes.study.experiments:study",
    feature_sets="competition.contests.bikes.feature_sets:feature_sets",
    outcome="going within four weeks",
    caveat="Taken down is not the same as sold: an ad may be withdrawn, or posted again.",
)
