"""The order of classes, where their names show it."""

import re
from collections.abc import Sequence
from math import inf, isinf

import polars as pl

# From lowest to highest. Words on one step are alternatives, which cannot be told apart.
SCALES = (
    "none|no|zero minimal|negligible low|lower medium|med|mid|middle|moderate|normal|average "
    "high|higher|upper critical|extreme|urgent|severe",
    "none|no|absent|normal|healthy minimal|trace mild|slight|minor|light moderate|medium "
    "severe|major|serious|heavy critical|extreme|profound|proliferative fatal",
    "terrible|awful|worst bad|poor fair average|ok|okay|medium|neutral good great "
    "excellent|best outstanding",
    "negative|disagree|dissatisfied|unsatisfied|unlikely|unhappy|dislike|worse|decrease|down|sell "
    "neutral|undecided|same|unchanged|flat|hold "
    "positive|agree|satisfied|likely|happy|like|better|increase|up|buy",
    "never rarely|seldom occasionally sometimes often|frequently usually always",
    "xxs xs|tiny s|small m|medium l|large|big xl|huge xxl",
    "l m h",
    "short medium long|tall",
    "slow medium|normal fast",
    "easy medium|moderate|normal hard|difficult",
    "weak moderate|medium strong",
    "cheap moderate|medium expensive",
    "freezing cold cool mild warm hot",
    "novice beginner intermediate advanced expert",
    "bronze silver gold platinum diamond",
    "underweight normal overweight obese",
    "zero one|first two|second three|third four|fourth five|fifth six seven eight nine ten",
    "i ii iii iv v vi",
    "a b c d e f",
)
# These move a word away from the middle of its scale, or toward it.
INTENSITIES = {"extremely": 0.4, "very": 0.2, "strongly": 0.2, "extra": 0.2, "highly": 0.2}
INTENSITIES |= {"somewhat": -0.2, "slightly": -0.4}
BELOW = r"<=?|≤|\b(?:under|below|less|fewer|up to)\b"
ABOVE = r">=?|≥|\+|\b(?:over|above|more|greater|older|plus)\b"
JOINING = r"\b(?:to|and|or|than|from|between|inf)\b"
# A hyphen after a letter or a digit is no minus sign.
NUMBER = r"((?:(?<![\w%])(?<![\w%] )-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?)(k\b)?"


def natural_order(labels: Sequence[str]) -> tuple[str, ...] | None:
    """Numbers, ranges or the words of a usual scale, from lowest to highest. Otherwise None.

    Example:
        >>> natural_order(["100+", "10-20", "<5"])
        ('<5', '10-20', '100+')
        >>> natural_order(["high", "low", "very low"])
        ('very low', 'low', 'high')
    """
    if len(labels) <= 2:  # kappa is the same for an order and its reverse
        return tuple(labels)
    names = [label.lower() for label in labels]
    numbers = pl.Series(names).cast(pl.Float64, strict=False)
    candidates = [numbers.to_list(), _range_ranks(names)]
    candidates += [_scale_ranks(names, scale.split()) for scale in SCALES]
    for ranks in candidates:
        if None not in ranks and len(set(ranks)) == len(labels):
            return tuple(label for _, label in sorted(zip(ranks, labels, strict=True)))
    return None


def _range_ranks(names: list[str]) -> list[tuple[float, float]]:
    """Each name's lowest and highest number. Empty unless they share a unit and do not overlap."""
    ranks, units = [], set()
    for name in names:
        numbers = [
            float(digits.replace(",", "")) * (1000 if thousands else 1)
            for digits, thousands in re.findall(NUMBER, name)
        ]
        if not numbers:
            return []
        low, high = numbers[0], numbers[-1]
        if re.search(f"{BELOW}|-inf", name) and len(numbers) == 1:
            low = -inf
        elif re.search(ABOVE, name):
            high = inf
        ranks.append((low, high))
        rest = re.sub(f"{NUMBER}|{BELOW}|{ABOVE}|{JOINING}", " ", name)
        unit = frozenset(word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", rest))
        is_numbered = re.match(r"\d+\s*[-_.:)=]\s*[^\W\d]", name)  # as in "1 - poor"
        if high and not is_numbered:
            units.add((unit, isinf(high - low)))
    # An open end may be the only one to name the unit, or to leave it out.
    closed = {unit for unit, is_open in units if not is_open}
    named = {unit for unit, _ in units if unit}
    ends = [end for rank in sorted(ranks) for end in rank]
    return ranks if len(closed) <= 1 and len(named) <= 1 and ends == sorted(ends) else []


def _scale_ranks(names: list[str], scale: list[str]) -> list[float | None]:
    steps = {word: i for i, step in enumerate(scale) for word in step.split("|")}
    words = [re.findall(r"[^\W_]+|\+|-$", name) for name in names]
    shared = set(words[0]).intersection(*words)  # such as "risk" in "low risk" and "high risk"
    ranks: list[float | None] = []
    for name in words:
        intensity = sum(INTENSITIES.get(word, 0) for word in name)
        rest = " ".join(word for word in name if word not in shared and word not in INTENSITIES)
        if rest not in steps:
            return []
        ranks.append(steps[rest] + (intensity if steps[rest] >= len(scale) / 2 else -intensity))
    return ranks
