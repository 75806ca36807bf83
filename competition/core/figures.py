"""Scores as text, whether they are near 0.05 or near 30,000."""

import math


def figure(value: float | None, like: float | None = None, sign: str = "") -> str:
    """Four decimals, or fewer for a large score. A gap gets those of the score it is `like`."""
    if value is None or not math.isfinite(value):
        return "-"
    size = abs(value if like is None or not math.isfinite(like) else like)
    digits = math.floor(math.log10(size)) + 1 if size else 0
    if not -6 <= digits <= 10:
        return f"{value:{sign}.4g}"
    decimals = 3 - digits if digits < -1 else min(max(5 - digits, 0), 4)
    return f"{value:{sign}z.{decimals}f}"
