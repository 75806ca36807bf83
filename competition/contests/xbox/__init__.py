"""Which game will a Best Buy search lead to?"""

from competition.core.contest import CatalogFormat, Contest
from features.roles import Roles

XBOX = Contest(
    name="xbox",
    task="ranking",
    metric="map@5",
    roles=Roles(
        target="sku",
        group="user",
        category="category",
        query="query",
        time="click_time",
        query_time="query_time",
    ),
    model="rerank",
    sample="popular_skus.csv",
    catalog=CatalogFormat(),
    kaggle="acm-sf-chapter-hackathon-small",
    references="competition.contests.xbox.references:references",
    demo="competition.contests.xbox.demo:write",
    study="competition.contests.xbox.study:study",
    feature_sets="competition.contests.xbox.feature_sets:feature_sets",
)
