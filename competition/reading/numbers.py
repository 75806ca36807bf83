"""Numbers and prices as people write them."""

import polars as pl

from competition.reading.cells import only, refuse, with_value

CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|R|Rs\.?|kr\.?|zł|ZAR|USD|EUR|GBP|CHF|CAD|AUD|INR|JPY)"
NUMBER = (
    rf"^(?<before>[-+(]?\s*(?:{CURRENCY}\s*)?[-+(]?)"
    r"(?<digits>[0-9.,](?:[0-9.,'’\s]*[0-9.,])?)(?<power>[eE][-+]?[0-9]+)?"
    rf"(?<after>\s*(?:{CURRENCY}|%)?\)?)$"
)


def _spelling(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}'’\s][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    return rf"^(?:(?:[0-9]+|{grouped}|{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)$"


def parse_numbers(cells: pl.Series, delimiter: str = ",") -> pl.Series:
    """The column settles whether 1,200 and 1.200 hold a decimal mark; failing that, the file."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count() or delimiter == ";":
        numbers = _spelt(with_value(cells), delimiter)
    refuse(cells, numbers.is_infinite(), "is not a finite number. Correct it or leave it empty.")
    return numbers.fill_nan(None).alias(cells.name)


def _spelt(cells: pl.Series, delimiter: str) -> pl.Series:
    parts = cells.str.replace("−", "-").str.extract_groups(NUMBER).struct.unnest()
    before, digits, power, after = parts.get_columns()
    point = digits.str.contains(_spelling(".", ",")).fill_null(False)
    comma = digits.str.contains(_spelling(",", ".")).fill_null(False)
    signed = (before.str.count_matches(r"[-+(]") <= 1) & (
        before.str.contains(r"\(") == after.str.contains(r"\)")
    )
    refuse(
        cells,
        cells.is_not_null() & ~((point | comma) & signed),
        "is not a number. Write it like 1200.5, or leave it empty.",
    )
    decimal_comma = (comma & ~point).any()
    if decimal_comma and (point & ~comma).any():
        rarer = min(point & ~comma, comma & ~point, key=lambda rows: rows.sum())
        refuse(cells, rarer, "has another decimal mark than other rows. Use one throughout.")
    if not decimal_comma and not (point & ~comma).any():
        money = (before + after).str.contains(CURRENCY)
        # $1,200 is twelve hundred in any file, and a bare 1.200 is 1.2 except among semicolons.
        doubtful = digits.str.contains(".", literal=True) & money
        if delimiter == ";":
            doubtful |= digits.str.contains("[.,]") & ~money
        refuse(
            cells,
            doubtful & point & comma,
            "could hold a decimal mark or a thousands mark, and no row settles which. "
            "Write it without a thousands mark, or with another number of decimals.",
        )
    plain = digits.str.replace_all("[^0-9,]" if decimal_comma else "[^0-9.]", "")
    numbers = (plain.str.replace(",", ".") + power.fill_null("")).cast(pl.Float64)
    numbers = only(-numbers, before.str.contains("[-(]")).fill_null(numbers)
    return only(numbers / 100, after.str.contains("%")).fill_null(numbers)
