"""Generated ads in the bike contest's files. Every brand, seller and ad is invented."""

import math
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import polars as pl

START, DAYS = datetime(2021, 4, 1), 600
# Each brand's usual price, and how much buyers like it.
BRANDS = {
    "Kestrova": (14000, 0.9),
    "Velmont": (9000, 0.6),
    "Arduro": (22000, 0.0),
    "Pinnock": (4500, 0.4),
    "Solvane": (7000, -0.2),
    "Brakwater": (2500, -0.6),
    "Tormalin": (30000, -0.8),
    "Quillon": (3500, -0.3),
}
KINDS = {"road bike": 0.3, "racing bicycle": 0.1, "gravel bike": 0.7, "frame only": -0.9}
STATES = {
    "Excellent condition, recently serviced.": 0.7,
    "Hardly used, like new.": 0.5,
    "Good condition with a few scratches.": 0.0,
    "Needs new tyres and some work.": -0.7,
    "Some rust, sold as is.": -1.0,
}
REMARKS = {
    "Moving overseas, must go this week.": 0.9,
    "Price is negotiable.": 0.3,
    "Upgrading to a mountain bike.": 0.2,
    "Comes with pedals and a bottle cage.": 0.0,
    "Collection only.": 0.0,
    "Price is firm, no offers.": -0.6,
}
REGIONS = {"Harbourside": 0.4, "Midlands": 0.0, "North Ridge": -0.1, "Far Plains": -0.6}
MATERIALS = {"carbon": 1.5, "aluminium": 1.0, "steel": 0.7}


def write(folder: Path, ads: int = 1500, seed: int = 0) -> None:
    random = Random(seed)
    dealers = {f"dealer{number}": random.gauss(-0.8, 0.9) for number in range(12)}
    rows = []
    for number in random.sample(range(ads), ads):
        by_dealer = random.random() < 0.25
        seller = random.choice(list(dealers)) if by_dealer else f"s{random.randrange(3 * ads):05d}"
        rows.append({"id": 100_001 + number, **_ad(random, seller, dealers.get(seller, 0.2))})
    table = pl.DataFrame(rows, infer_schema_length=None).sort("posted")
    train, test = table[: ads * 4 // 5].sort("id"), table[ads * 4 // 5 :].sort("id")
    stamp = "%Y-%m-%d %H:%M:%S"
    train.write_csv(folder / "train.csv", datetime_format=stamp)
    test.drop("sold").write_csv(folder / "test.csv", datetime_format=stamp)
    test.select("id", sold=0.5).write_csv(folder / "sample_submission.csv")


def _ad(random: Random, seller: str, appeal: float) -> dict[str, object]:
    """An ad that goes more often when it is cheap for its kind, well kept and well shown."""
    brand, kind, state, remark, region, material = (
        random.choice(list(choices))
        for choices in (BRANDS, KINDS, STATES, REMARKS, REGIONS, MATERIALS)
    )
    base_price, liking = BRANDS[brand]
    markup, images = random.gauss(0, 0.35), random.randint(0, 8)
    price = int(round(base_price * MATERIALS[material] * math.exp(markup), -1))
    size = f"{random.randrange(48, 62, 2)}cm"
    title = [brand, material, kind] if random.random() < 0.6 else [brand, kind]
    if random.random() < 0.4:
        title.append(size)
    body = f"{brand} {kind} with a {size} {material} frame and {random.randint(8, 12)} speed gears."
    appeal += liking + KINDS[kind] + STATES[state] + REMARKS[remark] + REGIONS[region]
    appeal += 0.15 * (images - 4) - 2 * markup
    return {
        "title": " ".join(title),
        "body": random.choice([" ", "\n", "<br>"]).join([body, state, remark]),
        "price": price if random.random() < 0.95 else None,
        "images": images if random.random() < 0.97 else None,
        "posted": START + timedelta(random.randrange(DAYS), random.randrange(6 * 3600, 22 * 3600)),
        "region": region,
        "seller": seller,
        "sold": int(random.random() < 1 / (1 + math.exp(-appeal))),
    }
