"""The entry point, and the one place that maps errors to exit codes."""

import io
import logging
import pkgutil
import sys
from importlib import import_module

import typer

from competition.cli import commands
from competition.cli.output import note
from models.errors import InputError


class Notes(logging.Handler):
    """What the library logs becomes a note on standard error, once."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            self.said.add(message)
            note(message)


def build() -> typer.Typer:
    app = typer.Typer(
        help="From a contest's files to a checked submission. Start with: podium submission xbox",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(import_module(f"{commands.__name__}.{module.name}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("podium")
    log.handlers = [Notes()]
    log.setLevel(logging.INFO)
    try:
        build()(arguments, prog_name="podium")
    except InputError as error:
        note(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        # A missing file, a full disk or a read-only folder.
        note(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(2)
