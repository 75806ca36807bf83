"""The two built-in contests, each with all that only it uses."""

from pkgutil import resolve_name
from typing import Any

from competition.core.contest import Contest
from competition.data.load import CONTESTS, find_contest
from models.errors import InputError


def report_method(contest: Contest, name: str) -> Any:
    """A report's `study` or `feature_sets`. They also run on a user's contest of the same task."""
    for built_in in map(find_contest, CONTESTS):
        if built_in.task == contest.task:
            return resolve_name(getattr(built_in, name))
    raise InputError(f"No report covers a {contest.task} contest. Try `podium auto`.")
