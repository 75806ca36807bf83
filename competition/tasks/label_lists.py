"""Cells that list labels, and the evidence that tells them from names of several words."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from competition.tasks.detection import Suitability
from models.errors import InputError

SEPARATORS = ("|", ";", ",")  # the earlier ones are less likely to be part of a name
QUOTED = r"""'[^']*'|"[^"]*\""""


@dataclass(frozen=True)
class ListFormat:
    """How a cell lists labels. In contest.toml it is the list of a and b, such as "a, b".

    Args:
        separator: What stands between two labels.
        brackets: Whether the list is in square brackets, as in Python and JSON.
        quote: What stands on each side of a label.

    Example:
        >>> python = ListFormat.of(pl.Series(["['sun', 'high wind']", "[]"]))
        >>> str(python), python.split(pl.Series(["['rain']", None])).to_list()
        ("['a', 'b']", [['rain'], []])
    """

    separator: str = " "
    brackets: bool = False
    quote: str = ""

    @classmethod
    def parse(cls, example: str) -> Self:
        """From the list of a and b. Without one, labels have spaces between them."""
        match = re.fullmatch(r"""(\[?)(['"]?)a\2( |[^\w\s] ?| \| )\2b\2\]?""", example or "a b")
        if not match:
            raise InputError(
                f"list_format is {example!r}. Write the labels a and b as a cell would list them, "
                """such as "a b", "a;b" or "['a', 'b']"."""
            )
        return cls(match[3], bool(match[1]), match[2])

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        """The format that these cells have, if they are lists."""
        cells = cells.drop_nulls()
        brackets = len(cells) > 0 and bool(cells.str.contains(r"(?s)^\[.*\]$").all())
        quotes = cells.str.extract(r"""^\[\s*(['"])""").drop_nulls()
        quote = quotes.mode().min() if brackets and len(quotes) else ""
        bare = cells.str.replace_all(QUOTED, "x") if quote else cells
        for mark in SEPARATORS:
            if len(spaced := bare.str.extract(f"( ?[{mark}] ?)").drop_nulls()):
                separator = str(spaced.mode().min())
                return cls(
                    separator if separator == " | " else separator.lstrip(), brackets, str(quote)
                )
        spaces = not brackets or bare.str.contains(r"[^\[\s]\s+[^\]\s]").any()
        return cls(" " if spaces else ", ", brackets, str(quote))

    def __str__(self) -> str:
        return self.join(["a", "b"])

    def join(self, labels: Sequence[str]) -> str:
        text = self.separator.join(map(self._quoted, labels))
        return f"[{text}]" if self.brackets else text

    def _quoted(self, label: str) -> str:
        quote = self.quote
        if quote and quote in label:
            quote = "'" if quote == '"' else '"'
        return f"{quote}{label}{quote}"

    def split(self, cells: pl.Series) -> pl.Series:
        """Each cell's labels, as a list. An empty cell has none."""
        text, label = cells.fill_null("").str.strip_chars(), pl.element().str.strip_chars()
        if self.brackets:
            text = text.str.strip_prefix("[").str.strip_suffix("]")
        mark = self.separator.strip()
        pattern = f"[^\\x{{{ord(mark):x}}}]+" if mark else r"\S+"
        if self.quote:
            pattern = rf"\s*(?:{QUOTED})|{pattern}"
            label = label.str.replace(r"""(?s)^['"](.*)['"]$""", "${1}")
        labels = text.str.extract_all(pattern).list.eval(label)
        return labels.list.eval(pl.element().filter(pl.element() != ""))

    def labels(self, cells: pl.Series) -> set[str]:
        """All that some cell lists."""
        return {label for labels in self.split(cells.unique()).to_list() for label in labels}


def list_evidence(cells: pl.Series, shown: Collection[str] = ()) -> Suitability:
    """Whether cells such as "b c" are lists of labels: certainly, possibly, or not.

    The parts of a list also stand alone, or in many combinations. The words of a name such as
    "Normal Weight" do neither.

    Args:
        cells: The target, as text.
        shown: The labels that the sample submission lists.

    Example:
        >>> list_evidence(pl.Series(["a", "b", "c", "a b", "b c"])).name
        'CERTAIN'
        >>> list_evidence(pl.Series(["Good", "Very Good", "Bad", "Very Bad"])).name
        'NONE'
    """
    values = cells.drop_nulls().unique()
    format = ListFormat.of(values)
    lists: list[list[str]] = format.split(values).to_list()
    if format.quote or (format.brackets and len(set(map(len, lists))) > 1):
        return Suitability.CERTAIN
    compound = [labels for labels in lists if len(labels) > 1]
    if not compound or any("_".join(labels) in shown for labels in compound):
        return Suitability.NONE
    known = {labels[0] for labels in lists if len(labels) == 1}.union(shown)
    of_known = sum(known.issuperset(labels) for labels in compound)
    # A single name of two classes, such as "Pop Rock", may well be a third class.
    enough = 2 if format.separator == " " and not cells.has_nulls() else 1
    if (of_known >= enough and of_known > len(compound) / 2) or _combine_freely(compound):
        return Suitability.CERTAIN
    return Suitability.POSSIBLE if of_known >= len(compound) / 4 else Suitability.NONE


def _combine_freely(lists: list[list[str]]) -> bool:
    """Whether there are more lists than labels, and most labels both begin and end some."""
    parts = [label for labels in lists for label in labels]
    free = {labels[0] for labels in lists} & {labels[-1] for labels in lists}
    return len(lists) > len(set(parts)) and sum(part in free for part in parts) >= len(parts) / 3
