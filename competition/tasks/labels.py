"""Class labels as files spell them."""

from collections.abc import Iterable, Sequence

import polars as pl

from competition.readers.cells import NO_VALUE, YES_NO, refuse
from competition.readers.columns import as_labels
from features.arrays import Array
from features.codes import positions

UNKNOWN = ("unknown", "missing")  # missing labels among numbers, and classes among words
MAY_BE_A_CLASS = (*UNKNOWN, "none", "-", "--", "–", "—", ".", "nat")  # among labels that are words


def label_keys(cells: pl.Series) -> pl.Series:
    """A key for a label that ignores a zero fraction: 5.0 is 5."""
    return cells.str.strip_chars().str.replace(r"^(-?[0-9]+)[.,]0+$", "${1}")


def label_codes(cells: pl.Series, classes: Sequence[str]) -> Array:
    """Each cell's place among the classes, or -1."""
    return positions(label_keys(cells), label_keys(pl.Series(classes, dtype=pl.String)))


def refuse_missing(cells: pl.Series, sample: pl.DataFrame | None, advice: str = "") -> None:
    """Refuse a label such as NA, unless the sample or the other labels show that it is a class."""
    names = cells.drop_nulls().unique()
    is_marker = names.str.to_lowercase().is_in([*NO_VALUE, *UNKNOWN])
    markers, others = names.filter(is_marker), names.filter(~is_marker)
    if others.cast(pl.Float64, strict=False).has_nulls() and as_labels(others).has_nulls():
        are_codes = len(others) > 2 and others.str.contains("^[A-Z]{2,5}$").all()  # EU, AS, NA
        if are_codes or len(names) == 2:
            return
        markers = markers.filter(~markers.str.to_lowercase().is_in(MAY_BE_A_CLASS))
    elif others.cast(pl.Float64, strict=False).has_nulls():  # yes, no and unknown
        markers = markers.filter(~markers.str.to_lowercase().is_in(UNKNOWN))
    if sample is not None:
        markers = markers.filter(~markers.is_in(sample.columns))
    missing = cells.is_in(markers.implode())
    remedy = f"Fill them in, or remove them.{advice}"
    refuse(cells, missing, f"marks a missing label (such rows: {missing.sum():,}). {remedy}")


def commonest_spellings(cells: pl.Series, keys: pl.Series) -> dict[object, str]:
    """Each key's usual spelling, the commonest key first."""
    table = pl.DataFrame({"key": keys, "cell": cells}).drop_nulls()
    counts = table.group_by("key", "cell", maintain_order=True).len()
    counts = counts.with_columns(total=pl.col("len").sum().over("key"))
    counts = counts.sort("total", "len", descending=True, maintain_order=True)
    return dict(counts.unique("key", keep="first", maintain_order=True)["key", "cell"].rows())


def in_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Numbers by size, and words by the alphabet."""
    names = pl.Series(list(labels), dtype=pl.String).sort()
    numbers = names.cast(pl.Float64, strict=False)
    return tuple(names if numbers.has_nulls() else names[numbers.arg_sort()])


def yes_no_spelling(cells: pl.Series) -> tuple[str, str] | None:
    """How these cells spell no and yes. None if some cell is neither."""
    codes = as_labels(cells)
    if codes.has_nulls() or codes.is_empty():
        return None
    spellings = commonest_spellings(cells, codes)
    if len(spellings) == 2:
        return spellings[0], spellings[1]
    [shown] = label_keys(pl.Series(spellings.values()))
    cases = (str.lower, str.title, str.upper)
    pairs = [(case(no), case(yes)) for no, yes in YES_NO for case in cases]
    return next((pair for pair in pairs if shown in pair), YES_NO[0])


def as_the_sample_spells(classes: Sequence[str], cells: pl.Series) -> tuple[str, ...]:
    """The classes, with a zero fraction if the sample gives its labels one."""
    fractions = cells.str.extract(r"^-?[0-9]+(\.0+)$")
    if cells.is_empty() or fractions.has_nulls():
        return tuple(classes)
    return tuple(name + fractions[0] if name.lstrip("-").isdigit() else name for name in classes)
