"""Side tables for the generated parcels contest."""

import numpy as np
import polars as pl

from features.arrays import Array

DEPOTS = 40
EVENTS = {"sorted": 0.0, "loaded": -0.1, "held": 0.5, "rerouted": 0.3}


def parcel_tables(
    ordered: pl.Series, random: np.random.Generator
) -> tuple[pl.Series, Array, dict[str, pl.DataFrame]]:
    """Each parcel's depot, the delay that the depot adds, and the tables that explain it."""
    names, regions = [f"D-{i:03}" for i in range(DEPOTS)], random.integers(1, 7, DEPOTS)
    staff, hills = random.integers(3, 30, DEPOTS), random.random(7).round(2)
    depots = pl.DataFrame({"code": names, "staff": staff, "region_id": regions})
    at, count = random.integers(DEPOTS, size=len(ordered)), len(ordered)

    # A parcel's scans run from two days before its order until two days after it.
    parcel = np.repeat(np.arange(count), random.integers(2, 9, count))
    event, hours = random.choice(list(EVENTS), len(parcel)), random.integers(-48, 48, len(parcel))
    scanned = ordered[parcel] + pl.Series(hours * 3_600_000).cast(pl.Duration("ms"))
    scans = pl.DataFrame({"parcel_id": parcel + 1, "scanned": scanned, "event": event})
    held_up = np.bincount(parcel, [EVENTS[name] for name in event] * (hours < 0), count)
    tables = {
        "depots.csv": depots,
        "regions.csv": pl.DataFrame({"id": np.arange(1, 7), "hills": hills[1:]}),
        "scans.csv": scans.sort("scanned"),
    }
    return depots["code"][at].alias("depot"), (3 / staff + hills[regions])[at] + held_up, tables
