"""The entry point, and the one place that maps errors to exit codes."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from competition.cli.contest import with_contest
from competition.cli.output import reserve_stdout
from competition.core.notes import note, show_notes
from competition.core.startup import collect_garbage_seldom, skip_garbage_at_exit
from competition.core.version import VERSION
from features.libraries import MissingLibrary
from models.errors import InputError

COMMANDS = {
    "From a contest's files to a submission": "auto init cv submission check models",
    "Compare and combine runs": "leaderboard run compare blend report folds add",
    "Kaggle": "download upload",
    "Practice and class contests": "split score standings",
    "The Xbox and bike contests": "recommend appraise study features clusters collect label",
}


class GroupedByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in COMMANDS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [
                        (name.ljust(width), self.commands[name].get_short_help_str(100))
                        for name in names.split()
                    ]
                )


def _show_version(asked: bool) -> None:
    if asked:
        print(f"podium {VERSION}")
        raise typer.Exit


def _podium(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """From a contest's files to a checked submission. Start with: podium auto CONTEST.zip"""


def build(arguments: Sequence[str] = ()) -> typer.Typer:
    """With all the commands or, which is quicker, only the one that `arguments` start with."""
    app = typer.Typer(
        cls=GroupedByJob,
        callback=_podium,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    names = " ".join(COMMANDS.values()).split()
    for name in [first for first in arguments[:1] if first in names] or names:
        app.command(name)(with_contest(import_module(f"competition.cli.commands.{name}").command))
    return app


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # no user's program shares this process
        reserve_stdout()
        collect_garbage_seldom()
        skip_garbage_at_exit()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    show_notes(command=True)
    try:
        build(sys.argv[1:] if arguments is None else arguments)(arguments, prog_name="podium")
    except (InputError, MissingLibrary) as error:
        note(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        # A missing file, a full disk or a read-only folder.
        note(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(2)
