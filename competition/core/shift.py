"""How the test rows differ from the training rows: whether they are later, or of new groups."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array

MIN_TIMES = 3  # two forward folds need that many
MIN_EARLIER = 0.8  # the share of training rows that lie before nine tenths of the test rows
MIN_GROUPS = 10  # age groups and the like are fewer, and are categories
MIN_SHARED = 0.2  # the share of rows in groups of two or more, from which groups matter
MIN_NEW, ALL_NEW = 0.1, 0.9  # shares of the test rows that are new beyond chance
MIN_Z = 4.0
MIN_TEST_ROWS = 10  # fewer may all be new or high by chance
SAMPLE_ROWS = 50_000


def since_cut_offs(train: Array, test: Array, series: Array) -> tuple[Array, Array] | None:
    """The times from each series' last training row, if the test rows are later by those.

    `series` has a number for each training row, and then for each test row.
    """
    known, tested = np.split(series, [len(train)])
    last = np.full(series.max() + 1, np.nan)
    np.fmax.at(last, known, train)
    times = train - last[known], test - last[tested]
    return times if np.mean(times[1] > 0) > 0.5 and are_later(*times) else None


def are_later(train: Array, test: Array) -> bool:
    """Whether nearly all test times lie beyond nearly all training times."""
    dated, tested = train[~np.isnan(train)], test[~np.isnan(test)]
    if 2 * len(dated) <= len(train) or 2 * len(tested) <= len(test):
        return False
    earlier = np.mean(dated < np.quantile(tested, 0.1, method="lower"))
    return bool(earlier >= MIN_EARLIER and len(np.unique(dated)) >= MIN_TIMES)


def drifts(times: Array, target: pl.Series) -> bool:
    """Whether the target's mean rank at one time is correlated with that at the next."""
    numbers = target.cast(pl.Float64, strict=False)
    ranks = (numbers if numbers.count() else target).rank().fill_null(0).to_numpy()
    instant = np.unique(times, return_inverse=True)[1]
    means = np.bincount(instant, ranks - ranks.mean()) / np.bincount(instant)
    return bool(means[1:] @ means[:-1] * np.sqrt(len(means)) > 3 * means @ means)


def horizon_and_gap(train: Array, test: Array) -> tuple[float, float]:
    """How long the test period is, and how long after the training rows it begins."""
    train, test = _without_strays(train), _without_strays(test)
    step = float(np.median(np.diff(np.unique(np.append(train, test)))))
    horizon, gap = float(np.ptp(test)) + step, float(test.min() - train.max()) - step
    # Ignore a short gap between the two files, such as a weekend.
    return horizon, gap if gap > max(step / 2, horizon / 10) else 0.0


def _without_strays(times: Array) -> Array:
    """A date such as 1970 or 9999 stands for an unknown one."""
    low, high = np.nanquantile(times, [0.05, 0.95])
    reach = 3 * (high - low) or np.inf
    return np.asarray(times[(times >= low - reach) & (times <= high + reach)])


@dataclass(frozen=True)
class NewValues:
    """A column whose values are new in the test rows more often than folds would make them."""

    column: pl.Series  # of the training rows
    share: float  # of the values, which folds must hold out whole to make up the difference

    def blocks(self) -> Array:
        """A number for each row, shared within those values."""
        values = group_numbers(self.column)
        if self.share >= ALL_NEW:
            return values
        order = np.random.default_rng(0).permutation(values.max() + 1)
        sizes = np.bincount(values)[order]
        whole = order[np.cumsum(sizes) - sizes / 2 <= self.share * len(values)]
        return np.where(np.isin(values, whole), values, len(order) + np.arange(len(values)))


def new_share(train: pl.Series, test: pl.Series, latest: Array | None = None) -> float:
    """The share of test rows whose value is new beyond chance, or 0 if that is not significant.

    Chance is what random validation rows would meet or, given their mask, the latest rows.
    """
    known = train
    if latest is None and len(train) > SAMPLE_ROWS:
        known = train.sample(SAMPLE_ROWS, seed=0)
    test = test.sample(SAMPLE_ROWS // 5, seed=0) if len(test) > SAMPLE_ROWS // 5 else test
    seen = test.is_in(known.implode()).mean()
    if not isinstance(seen, float) or seen > 1 - MIN_NEW or test.count() < MIN_TEST_ROWS:
        return 0.0
    if latest is None:
        expected = known.drop_nulls().is_duplicated().mean()
    else:
        expected = known.filter(latest).is_in(known.filter(~latest).implode()).mean()
    if not isinstance(expected, float) or not expected:
        return 0.0
    share = 1 - seen / expected
    # Both figures are estimates, and rows repeat in pairs.
    variance = expected * (1 - expected) * (1 / test.count() + 2 / known.count())
    significant = expected - seen >= MIN_Z * np.sqrt(variance)
    return share if significant and share >= MIN_NEW and are_groups(train) else 0.0


def are_groups(column: pl.Series) -> bool:
    """Whether there are enough values, and enough rows share one, for folds to follow them."""
    values = column.drop_nulls()
    shared = values.is_duplicated().sum()
    return values.n_unique() >= MIN_GROUPS and shared >= MIN_SHARED * len(column)


def group_numbers(names: pl.Series) -> Array:
    """A number from 0 for each row's value, in order of appearance. A row with none is alone."""
    table = names.to_frame("name").with_row_index()
    first = pl.when(pl.col("name").is_null()).then("index").otherwise(pl.min("index").over("name"))
    return table.select(first.rank("dense") - 1).to_series().to_numpy().astype(np.int64)
