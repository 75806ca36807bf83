"""One spelling for the many ways to type the same query."""

import polars as pl

# Single letters are not in the table: they are also a pronoun and the X of "x box".
_NUMERALS = "ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"
ROMAN = {
    f" {numeral} ": f" {value} "
    for value, numeral in enumerate(_NUMERALS.split(), 2)
    if len(numeral) > 1
}
# Latin letters that carry no separable accent.
LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ς": "σ"}
LETTERS |= dict.fromkeys("'’`", "")  # an apostrophe does not end a word


def normalise(texts: pl.Series) -> pl.Series:
    """Lower-case words and numbers with single spaces.

    Accents go only from Latin letters, since in other scripts a mark makes another letter.

    Args:
        texts: Queries or product names. A null becomes "".

    Example:
        >>> normalise(pl.Series(["Pokémon: Halo3", "Fable III"])).to_list()
        ['pokemon halo 3', 'fable 3']
    """
    words = (
        pl.col("text")
        .str.replace_all("[™®©℠]", " ")
        .str.normalize("NFKD")
        .str.to_lowercase()
        .str.replace_all(r"(\p{Latin})\p{M}+", "$1")
        .str.normalize("NFC")
        .str.replace_many(LETTERS)
        .str.extract_all(r"[\p{L}\p{M}]+|\p{N}+")
        .list.join("  ")  # so that each word has a space of its own on either side
    )
    numbered = (
        (" " + words + " ")
        .str.replace_many(ROMAN)
        .str.replace_all("  ", " ", literal=True)
        .str.strip_chars(" ")
        # After a word, a lone V is a sequel's number. So is an X, at the end of the text.
        .str.replace_all(r"(\p{L}) v\b", "$1 5")
        .str.replace(r"(\p{L}) x$", "$1 10")
    )
    typed = texts.fill_null("").to_frame("text")
    distinct = typed.unique().lazy().with_columns(normal=numbered).collect(engine="streaming")
    joined = typed.join(distinct, on="text", how="left", maintain_order="left")
    return joined["normal"].alias(texts.name)
