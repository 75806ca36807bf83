"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from models.errors import InputError


def _in_home(path: Path | None) -> Path | None:
    """A shell leaves the ~ of --out=~/file alone."""
    return path.expanduser() if path else None


ContestName = Annotated[
    str,
    Argument(metavar="CONTEST", help="A contest's folder or zip, a contest.toml, xbox or bikes."),
]
SubmissionFile = Annotated[Path, Argument(metavar="FILE", help="The submission.")]
Data = Annotated[
    Path | None,
    Option(
        "--data",
        help="The folder or zip with the data. For xbox and bikes the default is data/CONTEST, "
        "or else a generated demo.",
    ),
]
RunsData = Annotated[
    Path | None,
    Option("--data", help="Use the runs on this folder or zip. Default: the latest run's."),
]
Features = Annotated[
    list[str] | None,
    Option(
        "--features",
        metavar="FILE.py:Name",
        help="Your own function or transformer that adds columns to a data frame. Repeat it to "
        "chain several, or give none to use none.",
    ),
]
Seed = Annotated[int, Option("--seed", min=0, max=2**30, help="Seed of the folds and models.")]
Out = Annotated[Path | None, Option("--out", callback=_in_home, help="Where to write the result.")]
Force = Annotated[
    bool, Option("--force", help="Replace the output even if podium did not write it.")
]
ModelName = Annotated[
    str | None, Option("--model", help="A name from `podium models`, or FILE.py:Name.")
]
ModelNames = Annotated[
    list[str] | None,
    Option("--model", help="A name from `podium models`, or FILE.py:Name. May be repeated."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a model parameter. May be repeated."),
]
FoldCount = Annotated[
    int | None,
    Option("--folds", min=2, help="Default: 5, or as many forward windows as the history holds."),
]
Split = Annotated[
    str | None,
    Option(
        "--split",
        metavar="random|group|time|matched",
        help="Default: the one that mirrors the test rows.",
    ),
]
Repeats = Annotated[
    int, Option("--repeats", min=1, help="Average the predictions of this many seeds.")
]
Jobs = Annotated[int, Option("--jobs", min=1, help="Processes to spread the fits over.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Send the fits to a Dask cluster.")
]


def parse_settings(settings: list[str] | None) -> dict[str, str]:
    parsed: dict[str, str] = {}
    for setting in settings or []:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {setting!r}.")
        if key in parsed:
            raise InputError(f"--set gives {key} twice. In `podium cv`, {key}=A,B tries both.")
        parsed[key] = value
    return parsed
