"""The --data option of the commands that start from kept runs."""

from pathlib import Path
from typing import Annotated

from typer import Option

RunsData = Annotated[
    Path | None,
    Option("--data", help="The folder or zip whose runs are meant. Default: the latest run's."),
]
