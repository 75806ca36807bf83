"""One spelling for the many ways to type the same query."""

import polars as pl

# Single letters are not in the table: they are also a pronoun and the X of "x box".
_NUMERALS = "ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"
ROMAN = {
    numeral: str(value) for value, numeral in enumerate(_NUMERALS.split(), 2) if len(numeral) > 1
}
# Latin letters that carry no separable accent.
LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ς": "σ"}


def normalise(texts: pl.Series) -> pl.Series:
    """Lower-case words and numbers with single spaces: "Pokémon: Halo3" is "pokemon halo 3".

    Accents go only from Latin letters, since in other scripts a mark makes another letter.
    """
    distinct = texts.fill_null("").unique()
    words = (
        distinct.str.replace_all("[™®©℠]", " ")
        .str.normalize("NFKD")
        .str.to_lowercase()
        .str.replace_all(r"(\p{Latin})\p{M}+", "$1")
        .str.normalize("NFC")
        .str.replace_many(LETTERS)
        .str.replace_all("['’`]", "")
        .str.extract_all(r"[\p{L}\p{M}]+|\p{N}+")
        .list.eval(pl.element().replace(ROMAN))
        .list.join(" ")
        # After a word, a lone V is a sequel's number. So is an X, at the end of the text.
        .str.replace_all(r"(\p{L}) v\b", "$1 5")
        .str.replace(r"(\p{L}) x$", "$1 10")
    )
    return texts.fill_null("").replace_strict(distinct, words, return_dtype=pl.String)
