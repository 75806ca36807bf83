"""A generated log in the shape of the big sister contest. It holds none of that contest's data.

Rows, categories and products all grow with `times`, where 1 is the small contest's 42,365
training rows and 44 is about the big one's.
"""

from pathlib import Path

import numpy as np
import polars as pl

from features.arrays import Array

TRAIN_ROWS, TEST_ROWS, CATEGORIES, PRODUCTS = 42_393, 28_241, 35, 28_980
FILE_PRODUCTS = 5_000
START, DAYS = np.datetime64("2011-08-11", "ms"), 80
STAMP = "%Y-%m-%d %H:%M:%S%.3f"
SYLLABLES = [c + v + e for c in "bdfgklmnprstvz" for v in "aeiou" for e in ("", "n", "r", "x")]
# The organiser's records average 10.6 kB and 157 elements, 106 of them at the top level and 38 of
# those empty. This filler gives a generated product the same size and shape.
PARAGRAPH = "&lt;p&gt;" + "Generated text that stands in for a description. " * 4 + "&lt;/p&gt;"
FEATURE = "\n      <feature>A generated feature of the product</feature>"
FILLER = "".join(
    [
        *(f"\n    <emptyField{n} />" for n in range(38)),
        *(f"\n    <shortField{n}>generated value {n}</shortField{n}>" for n in range(56)),
        *(f"\n    <longField{n}>{PARAGRAPH * 5}</longField{n}>" for n in range(3)),
        *(f"\n    <listField{n}>{FEATURE * 10}\n    </listField{n}>" for n in range(5)),
    ]
)


def write(folder: Path, times: int, seed: int = 0) -> dict[str, int]:
    """Write the contest's files and answers.csv, and return its sizes."""
    random = np.random.default_rng(seed)
    products = _products(random, PRODUCTS * times, CATEGORIES * times)
    log = _clicks(random, products, (TRAIN_ROWS + TEST_ROWS) * times)
    train, test = log[: TRAIN_ROWS * times], log[TRAIN_ROWS * times :]
    (catalog := folder / "product_data" / "products").mkdir(parents=True, exist_ok=True)
    train.write_csv(folder / "train.csv", datetime_format=STAMP)
    test.drop("sku").write_csv(folder / "test.csv", datetime_format=STAMP)
    test.select("sku").write_csv(folder / "answers.csv")
    head = pl.format(
        "  <product><sku>{}</sku><name>{} {} {} {} - {}</name><salePrice>{}</salePrice>"
        "<categoryPath><category><id>{}</id></category></categoryPath>",
        *("sku", "brand", "line", "model", "kind", "colour", "price", "category"),
    )
    for number, part in enumerate(products.iter_slices(FILE_PRODUCTS)):
        text = "".join(f"{one}{FILLER}\n  </product>\n" for one in part.select(head).to_series())
        (catalog / f"products_{number:04d}.xml").write_text(f"<products>\n{text}</products>")
    return {
        "training rows": len(train),
        "test rows": len(test),
        "categories": train["category"].n_unique(),
        "products": len(products),
        "MB of XML": sum(file.stat().st_size for file in catalog.iterdir()) // 10**6,
        "distinct queries": train["query"].n_unique(),
        "clicked SKUs": train["sku"].n_unique(),
    }


def _long_tail(random: np.random.Generator, kinds: int, count: int, power: float) -> Array:
    weights = (np.arange(kinds) + 3.0) ** -power
    return random.choice(kinds, count, p=weights / weights.sum())


def _products(random: np.random.Generator, count: int, categories: int) -> pl.DataFrame:
    """Sorted by category and, inside one, by falling appeal."""
    words = pl.Series(["".join(parts) for parts in random.choice(SYLLABLES, (60_000, 3))])
    group = np.sort(
        np.append(np.arange(categories), _long_tail(random, categories, count - categories, 0.6))
    )
    return pl.DataFrame(
        {
            "category_number": group,
            "sku": pl.Series(1_000_000 + random.permutation(count)).cast(pl.String),
            "category": "cat" + pl.Series(group).cast(pl.String),
            "brand": words[(group * 7 + _long_tail(random, 40, count, 1.2)) % 5_000].str.head(6),
            "line": words[(group * 131 + _long_tail(random, 600, count, 0.8)) % len(words)],
            "model": random.integers(1, 900, count),
            "kind": words[(group * 3 + random.integers(3, size=count)) % len(words)],
            "colour": words[random.integers(12, size=count)],
            "price": np.round(random.lognormal(3.5, 1, count), 2),
            "peak": random.uniform(0, DAYS, count),
        }
    )


def _clicks(random: np.random.Generator, products: pl.DataFrame, count: int) -> pl.DataFrame:
    sizes = np.bincount(products["category_number"])
    # About one session in five goes on to another click in the same category.
    user = np.cumsum(random.random(count) < 0.8)
    group = _long_tail(random, len(sizes), int(user[-1]) + 1, 0.9)[user]
    place = (random.pareto(1.15, count) * 2.5).astype(np.int64) % sizes[group]
    clicked = products[np.append(0, np.cumsum(sizes))[group] + place]
    day = (
        np.where(
            random.random(count) < 0.4,
            clicked["peak"] + random.exponential(6, count),
            random.uniform(0, DAYS, count),
        )
        % DAYS
    )
    asked = START + (day * 86_400_000).astype("timedelta64[ms]")
    delay = (random.lognormal(3.4, 0.9, count) * 1000).astype("timedelta64[ms]")
    log = pl.DataFrame(
        {
            "user": pl.Series(user).hash().cast(pl.String).str.zfill(40),
            "sku": clicked["sku"],
            "category": clicked["category"],
            "query": _queries(random, clicked),
            "query_time": asked,
        }
    )
    # As in the small log, about one row in seven shares its search with another click.
    new = pl.Series((np.diff(user, prepend=-1) > 0) | (random.random(count) > 0.35))
    log = log.with_columns(pl.when(new).then(pl.col("query", "query_time")).forward_fill())
    log = log.with_columns(click_time=pl.col("query_time") + pl.Series(delay))
    return log[random.permutation(count)]


def _queries(random: np.random.Generator, clicked: pl.DataFrame) -> pl.Series:
    """Some of the name's parts; one query in twelve loses a letter."""
    rates = {"brand": 0.45, "line": 0.7, "model": 0.3, "kind": 0.35, "colour": 0.05}
    parts = [
        pl.when(pl.Series(random.random(len(clicked)) < rate)).then(pl.col(part).cast(pl.String))
        for part, rate in rates.items()
    ]
    text = pl.concat_str(parts, separator=" ", ignore_nulls=True)
    text = pl.when(text == "").then("kind").otherwise(text)
    at = pl.lit(pl.Series(random.integers(1, 9, len(clicked))))
    slipped = text.str.head(at) + text.str.slice(at + 1)
    slips = pl.Series(random.random(len(clicked)) < 1 / 12)
    return clicked.select(pl.when(slips).then(slipped).otherwise(text)).to_series()
