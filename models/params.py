"""Model parameters, declared once as dataclass fields."""

import math
from dataclasses import Field, dataclass, field
from typing import Any, NamedTuple, TypeVar

from models.errors import InputError, unknown

Value = bool | int | float | str
Member = tuple[str, dict[str, Value]]  # of a portfolio: a model's name, and its changed parameters
T = TypeVar("T", bool, int, float, str)
SWITCHES = {"true": True, "yes": True, "on": True, "1": True}
SWITCHES |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Rule:
    help: str
    choices: tuple[str, ...] = ()
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    # What `podium auto` may try: (low, high) for a number, or else the values themselves.
    search: tuple[Value, ...] = ()
    log: bool = False  # whether that range is searched on a log scale


class Range(NamedTuple):
    """Numbers to search. They are whole if both ends are."""

    low: float
    high: float
    log: bool = False


Space = dict[str, Range | list[Any]]  # for each parameter, a range or the values to try


def param(default: T, help: str, **limits: Any) -> T:
    """Declare a parameter. Its default gives its type; `limits` are the other fields of Rule."""
    return field(default=default, metadata={"rule": Rule(help, **limits)})


def convert(declared: Field[Value], given: object) -> Value:
    """A typed and checked value from what the user gave, as text or otherwise."""
    rule: Rule = declared.metadata["rule"]
    text = str(given).strip()
    kind: type = type(declared.default)
    wrong = f"Parameter {declared.name} must be {{}}, not {text!r}."
    if kind is bool:
        if text.lower() not in SWITCHES:
            raise InputError(wrong.format("true or false"))
        return SWITCHES[text.lower()]
    if kind is str:
        if rule.choices and text not in rule.choices:
            raise unknown(declared.name, text, rule.choices)
        return text
    try:
        number = float(text)
    except ValueError:
        raise InputError(wrong.format("a number")) from None
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise InputError(wrong.format("a whole number" if kind is int else "a finite number"))
    if rule.ge is not None and number < rule.ge:
        raise InputError(wrong.format(f"at least {rule.ge:g}"))
    if rule.gt is not None and number <= rule.gt:
        raise InputError(wrong.format(f"above {rule.gt:g}"))
    if rule.le is not None and number > rule.le:
        raise InputError(wrong.format(f"at most {rule.le:g}"))
    return int(number) if kind is int else number
