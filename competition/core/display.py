"""Scores as text. One contest's are near 340.21, and another's near 0.0583."""

import math

MAX_DECIMALS = 12


def format_score(value: float, like: float | None = None, sign: str = "") -> str:
    """With the decimals that suit the score `like`, so that its error or gap lines up with it."""
    if not math.isfinite(value):
        return "-"
    return f"{value:{sign}.{_decimals(value if like is None else like)}f}"


def _decimals(score: float) -> int:
    """Four, but at least three significant digits and at most five."""
    if not score or not math.isfinite(score):
        return 4
    whole_digits = math.floor(math.log10(abs(score))) + 1
    return min(max(4, 3 - whole_digits), max(5 - whole_digits, 0), MAX_DECIMALS)
