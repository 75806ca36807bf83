"""Arguments and options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.api.inputs import Inputs
from models.errors import InputError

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
Out = Annotated[Path | None, Option("--out", help="Where to write the result.")]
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
        metavar="SPLIT",
        help="random, group, time or matched; by default the one that mirrors the test rows. Or, "
        "to cross-validate, your own folds: a column, a file of ids and folds, or FILE.py:Name.",
    ),
]
Repeats = Annotated[
    int, Option("--repeats", min=1, help="Average the predictions of this many seeds.")
]
Name = Annotated[
    str | None, Option("--name", metavar="NAME", help="A name for the run, which no other has.")
]
Jobs = Annotated[int, Option("--jobs", min=1, help="Processes to spread the fits over.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Send the fits to a Dask cluster.")
]


@dataclass(frozen=True)
class Takes:
    """In the annotation of a command's first parameter: the arguments that make its Inputs."""

    contest: object = ContestName
    data: object = Data  # None if the command has no --data, or one with another meaning
    features: object = None
    remember: bool = True  # whether the options are kept for later commands


Contest = Annotated[Inputs, Takes()]
ContestToFit = Annotated[Inputs, Takes(features=Features)]
ContestRuns = Annotated[Inputs, Takes(data=RunsData)]
ContestOfAds = Annotated[Inputs, Takes(data=None, remember=False)]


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
