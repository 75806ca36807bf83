"""A generated shop's log, for the manual, the tests and a benchmark. It holds no real data."""

from datetime import datetime

import numpy as np
import polars as pl

DAYS, TEST_DAYS, K = 140, 14, 10
ITEMS_PER_KIND = 30
START = datetime(2024, 1, 1)


def shop_log(
    rows: int, users: int, items: int, seed: int = 0, life: float = 40, repeats: float = 0.2
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Purchases in order of time, the customers and the articles.

    A customer likes two kinds of article, and the region hints at one of them. An article sells
    for about `life` days, and a share `repeats` of the purchases repeat the customer's last.
    """
    random, kinds = np.random.default_rng(seed), max(items // ITEMS_PER_KIND, 2)
    activity, likes = random.lognormal(0, 1, users), random.integers(kinds, size=(users, 2))
    user = np.sort(random.choice(users, rows, p=activity / activity.sum())).astype(np.int32)
    day = random.uniform(0, DAYS + TEST_DAYS, rows)
    day = day[np.lexsort((day, user))]
    strays = (kinds * random.random(rows) ** 3).astype(int)
    kind = np.where(random.random(rows) < 0.8, likes[user, random.integers(2, size=rows)], strays)
    # Within a kind, articles come out in order, and each takes a stretch of this axis.
    position = (day - life * random.random(rows) ** 2 + life) / (DAYS + TEST_DAYS + life)
    appeal = random.lognormal(0, 1, (kinds, items // kinds)).cumsum(axis=1)
    ends = (appeal / appeal[:, -1:] + np.arange(kinds)[:, None]).ravel()
    item = np.searchsorted(ends, kind + position).astype(np.int32)
    is_new = (random.random(rows) >= repeats) | (np.diff(user, prepend=-1) > 0)
    item = item[np.maximum.accumulate(np.where(is_new, np.arange(rows), 0))]
    customers = pl.DataFrame(
        {
            "customer": "c" + pl.int_range(users, eager=True).cast(pl.String),
            "region": "region " + pl.Series(likes[:, 0] % 20).cast(pl.String),
            "age": random.integers(18, 80, users),
        }
    )
    articles = pl.DataFrame(
        {
            "article": pl.int_range(len(ends), eager=True).cast(pl.String).str.zfill(7),
            "kind": "kind " + pl.Series(np.arange(len(ends)) // (items // kinds)).cast(pl.String),
            "price": random.lognormal(2, 0.7, len(ends)).round(2),
        }
    )
    purchases = pl.DataFrame(
        {
            "bought": pl.Series((day * 86_400).astype(int) * 10**6).cast(pl.Duration("us")) + START,
            "customer": customers["customer"].cast(pl.Categorical).gather(user),
            "article": articles["article"].cast(pl.Categorical).gather(item),
            "quantity": 1 + random.poisson(0.5, rows).astype(np.int8),
        }
    )
    return purchases[np.argsort(day, kind="stable")], customers, articles


def shop_files(
    purchases: pl.DataFrame, customers: pl.DataFrame, articles: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """The contest's files by name. The last 14 days are the answers."""
    is_test = (purchases["bought"] - START).dt.total_days() >= DAYS
    lists = pl.col("article").cast(pl.String).unique(maintain_order=True).str.join(" ")
    answers = purchases.filter(is_test).group_by("customer", maintain_order=True)
    first = " ".join(articles["article"][:K])
    return {
        "purchases.csv": purchases.filter(~is_test),
        "customers.csv": customers,
        "articles.csv": articles,
        "sample_submission.csv": customers.select("customer", prediction=pl.lit(first)),
        "answers/answers.csv": answers.agg(prediction=lists),
    }
