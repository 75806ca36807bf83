"""Which training column holds row weights."""

import shlex

import polars as pl

from competition.core.options import Options
from competition.data.infer.features import ConfigNotes
from competition.data.infer.tables import Tables
from competition.data.names import names_weights
from competition.data.weights import NO_WEIGHT, weight_name
from competition.readers.cells import is_readable
from models.errors import InputError


def find_weight(
    tables: Tables, names: list[str], options: Options, notes: ConfigNotes
) -> str | None:
    """The value of the key `weight`: the user's, or the one of `names` that the files show."""
    if "weight" not in options:
        return _evident_weight(tables, names, notes)
    name = weight_name(options["weight"])
    return (tables.train.spelling(name) or name) if name else NO_WEIGHT


def _evident_weight(tables: Tables, names: list[str], notes: ConfigNotes) -> str | None:
    """It takes both signs: a name such as sample_weight, and test rows that lack the column."""
    named = [name for name in names if names_weights(name, not tables.known_at_test(name))]
    if not (found := [name for name in named if _has_uneven_numbers(tables, name)]):
        return None
    name = found[0]
    if len(found) == 1 and names_weights(name, False) and not tables.known_at_test(name):
        notes.add(
            f"Rows are weighted by {name!r}, in fitting and in every score "
            f"(--weight {NO_WEIGHT} turns that off)."
        )
        return name
    choices = " or ".join(f"--weight {shlex.quote(name)}" for name in found)
    raise InputError(
        f"{tables.train.short_label}: {name!r} may hold row weights, and the score depends on "
        f"that. If the host weighs the rows, give {choices}. If not, give --weight {NO_WEIGHT}."
    )


def _has_uneven_numbers(tables: Tables, name: str) -> bool:
    if not is_readable(tables.train[name]):
        return False
    try:
        numbers: pl.Series = tables.train.typed(name, "number")
    except InputError:
        return False
    return numbers.count() > 0 and numbers.n_unique() > 1
