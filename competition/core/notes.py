"""What the library logs, shown as notes on standard error."""

import logging
import re
import sys

# Controls that move the cursor, start an escape sequence or reverse the line.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
log = logging.getLogger("podium")


def plain(text: object) -> str:
    """The text with its terminal control characters escaped."""
    return CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def elide(text: str, width: int) -> str:
    """The text, with its middle cut out if it is too long. Names differ at their ends."""
    if len(text) <= width:
        return text
    return f"{text[: width // 2]}~{text[width // 2 - width + 1 :]}"


def note(*lines: object) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr)


class Notes(logging.Handler):
    def __init__(self, once: bool) -> None:
        super().__init__()
        self.once = once
        self.seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.seen:
            note(message)
        if self.once:
            self.seen.add(message)


def show_notes(command: bool) -> None:
    """A command gives each note once. A program that has set up logging keeps its own way."""
    if command or not log.hasHandlers():
        log.handlers = [Notes(once=command)]
    if command or not log.level:
        log.setLevel(logging.INFO)
