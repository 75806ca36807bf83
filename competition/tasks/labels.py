"""Class labels as files spell them."""

from collections.abc import Iterable, Sequence

import polars as pl

from competition.readers.columns import as_labels

# How "no" and "yes" pair up, where a file shows only one of them.
PAIRS = (("0", "1"), ("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"))


def label_keys(cells: pl.Series) -> pl.Series:
    """What is left of a label when a zero fraction does not count: 5.0 is 5."""
    return cells.str.strip_chars().str.replace(r"^(-?[0-9]+)[.,]0+$", "${1}")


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
    found = commonest_spellings(cells, codes)
    if len(found) == 2:
        return found[0], found[1]
    [shown] = label_keys(pl.Series(found.values()))
    cases = (str.lower, str.title, str.upper)
    pairs = [(case(no), case(yes)) for no, yes in PAIRS for case in cases]
    return next((pair for pair in pairs if shown in pair), PAIRS[0])


def as_the_sample_spells(classes: Sequence[str], cells: pl.Series) -> tuple[str, ...]:
    """The classes, with a zero fraction if the sample gives its labels one."""
    fractions = cells.str.extract(r"^-?[0-9]+(\.0+)$")
    if cells.is_empty() or fractions.has_nulls():
        return tuple(classes)
    return tuple(name + fractions[0] if name.lstrip("-").isdigit() else name for name in classes)
