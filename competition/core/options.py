"""What a user says about a contest, where its files cannot show it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, SupportsFloat, TypeAlias, TypedDict, cast

if TYPE_CHECKING:
    from features.context import Frame

# "FILE.py:Name", a function, a transformer or a list of those; None for the contest's own.
Features: TypeAlias = object
MetricChoice = str | Callable[..., SupportsFloat]  # a name, "FILE.py:function" or a function
Extra: TypeAlias = "str | Path | Frame"  # a file, "none" or a frame
Names = str | Sequence[str]  # a list, or one text with commas between


class ContestOptions(TypedDict, total=False):
    """Each is a command-line option, and a key of contest.toml, of the same name."""

    metric: MetricChoice
    target: Names
    id: Names
    positive: str
    probability: str
    classes: Names
    extra: Extra
    weight: str
    horizon: int | str
    encoding: str
    split: str


class Options(ContestOptions, total=False):
    data: str


def given_options(**values: object) -> Options:
    """Those that have a value."""
    given = {key: value for key, value in values.items() if value is not None and str(value)}
    return cast(Options, given)


def as_names(names: Names) -> list[str]:
    return [str(name).strip() for name in (names.split(",") if isinstance(names, str) else names)]
