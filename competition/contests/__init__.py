"""The two built-in contests, each with all that only it uses."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, Literal

from competition.core.contest import Contest
from competition.data.load import CONTESTS, find_contest
from models.errors import InputError


def report_method(contest: Contest, name: Literal["study", "feature_sets"]) -> Callable[..., Any]:
    """A report's function of that name. It also runs on a user's contest of the same task."""
    for built_in in map(find_contest, CONTESTS):
        if built_in.task == contest.task:
            method: Callable[..., Any] = resolve_name(getattr(built_in, name))
            return method
    raise InputError(f"No report covers a {contest.task} contest. Try `podium auto`.")
