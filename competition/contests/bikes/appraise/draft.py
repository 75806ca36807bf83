"""From what a seller types to a contest's columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches

import polars as pl

from competition.contests.bikes import BIKES
from competition.core.dataset import Dataset
from competition.data.sources import contest_columns
from competition.readers.header import name_key
from competition.readers.table import type_frame
from features.roles import Roles
from models.errors import InputError, unknown


@dataclass(frozen=True)
class AdDraft:
    values: dict[str, object]  # typed, by column; a column that was left out has no key
    notes: list[str]


def read_draft(data: Dataset, options: Mapping[str, str | None], facts: list[str]) -> AdDraft:
    """`options` holds title, body, price, images, region, seller and at; `facts`, COLUMN=VALUE."""
    if data.contest.task != BIKES.task:
        raise InputError(f"appraise needs a binary contest, and {data.contest.name} is not one.")
    roles = data.contest.roles
    columns = {c.name: c for c in contest_columns(data.contest, target=False) if c.name != roles.id}
    typed, notes = [], []
    for option, name in _columns_of(roles).items():
        if (text := options.get(option)) is None:
            continue
        if name is None:
            notes.append(f"--{option} is not used: the data has no such column.")
            continue
        typed.append((f"--{option}", name, text))
        if option not in (name.lower(), "at"):
            notes.append(f"--{option} is read as the column {name}.")
    for fact in facts:
        name, equals, text = (part.strip() for part in fact.partition("="))
        if not equals:
            raise InputError(f"--fact takes COLUMN=VALUE, not {fact!r}.")
        name = next((known for known in columns if name_key(known) == name_key(name)), name)
        if name not in columns:
            raise unknown("column", name, columns)
        typed.append(("--fact", name, text))

    values: dict[str, object] = {}
    for option, name, text in typed:
        if name in values:
            raise InputError(f"{name} is given twice.")
        # Bytes that a terminal could not decode arrive as lone surrogates, which polars refuses.
        cell = pl.DataFrame({name: [text.encode(errors="replace").decode()]})
        try:
            values[name] = type_frame(cell, [columns[name]], option).item()
        except InputError as error:
            raise InputError(str(error).replace(", row 0:", ":", 1)) from None
        if name in roles.numbers and isinstance(value := values[name], float):
            notes += _check_number(data.train[name], value)

    for name in (*roles.categories, *filter(None, [roles.group])):
        if values.get(name) is not None:
            notes += _match_name(data, name, values)
    if all(value in (None, "") or str(value).isspace() for value in values.values()):
        raise InputError("There is nothing to appraise. Give at least --title or a --fact.")
    return AdDraft(values, notes)


def _columns_of(roles: Roles) -> dict[str, str | None]:
    """Each option's column: the one of its name, or else the one in its place in the role."""
    columns = {"seller": roles.group, "at": roles.time}
    for names, options in (
        (roles.text, ("title", "body")),
        (roles.numbers, ("price", "images")),
        (roles.categories, ("region",)),
    ):
        named = {name.lower(): name for name in names}
        for place, option in enumerate(options):
            free = place < len(names) and names[place].lower() not in options
            columns[option] = named.get(option, names[place] if free else None)
    return columns


def _check_number(known: pl.Series, value: float) -> list[str]:
    if known.drop_nulls().is_empty():
        return []
    low, high = known.drop_nulls().sort().gather([0, -1])
    if value < 0 <= low:
        raise InputError(f"{known.name} is {value:g}, but it is never negative in the data.")
    if not low <= value <= high:
        span = f"{low:,.10g} to {high:,.10g}"
        return [f"{known.name} lies outside the data's {span}, so the probability is unreliable."]
    return []


def _match_name(data: Dataset, column: str, values: dict[str, object]) -> list[str]:
    """Put the data's own spelling in `values` or, for a name that it lacks, leave the value out."""
    tables = [data.train] if data.test is None else [data.train, data.test]
    names = pl.concat(table[column] for table in tables).drop_nulls().unique().sort().to_list()
    if (given := str(values[column])) in names:
        return []
    if same := [name for name in names if name.casefold() == given.casefold()]:
        values[column] = same[0]
        return []
    del values[column]
    near = "".join(f" Did you mean {name!r}?" for name in get_close_matches(given, names, n=1))
    return [f"The data has no {column} {given!r}, so it is left out.{near}"]
