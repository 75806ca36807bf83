"""How far ahead a contest predicts, as the user writes it: 14d, 12h, or a plain number."""

import math
import re

from models.errors import InputError

SECONDS = {"s": 1, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800, "mo": 2_629_800}
SPELLINGS = {"s": "s|sec(ond)?s?", "min": "min(ute)?s?", "h": "h|hours?", "d": "d|days?"}
SPELLINGS |= {"w": "w|weeks?", "mo": "mo|months?"}
USUAL = ("1min", "10min", "1h", "6h", "1d", "3d", "7d", "14d", "28d", "91d", "365d")


def parse_horizon(text: str, dated: bool) -> float:
    """In seconds if the times are dates, and otherwise in the times' own unit.

    >>> parse_horizon("2 hours", dated=True), parse_horizon("3", dated=False)
    (7200.0, 3.0)
    """
    match = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?) *([a-z]*)", text.strip().lower())
    number, spelt = (float(match[1]), match[2]) if match else (0, "")
    unit = next((unit for unit in SECONDS if re.fullmatch(SPELLINGS[unit], spelt)), None)
    if number and (unit if dated else not spelt):
        return number * SECONDS.get(unit or "", 1)
    if dated:
        raise InputError(
            f"--horizon needs a length above 0 and its unit ({', '.join(SECONDS)}), such as 14d, "
            f"not {text!r}."
        )
    raise InputError(
        f"The times are plain numbers, so --horizon is one too, above 0, and not {text!r}."
    )


def round_horizon(length: float, dated: bool) -> str:
    """The nearest length that a host might choose."""
    if not dated:
        return f"{length:.12f}".rstrip("0").rstrip(".")
    return min(USUAL, key=lambda text: abs(math.log(parse_horizon(text, True) / length)))
