"""How alike two texts are: by their words, characters and numbers, and beside other pairs."""

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array, ratio
from features.codes import distinct, one_hot, positions
from features.libraries import needed
from features.search.normalise import normalise
from features.search.spelling import TRUSTED, Speller
from features.search.tokens import TokenIndex
from features.sparse import gather, tally, unit_rows
from features.tabular.numbers import sample
from features.tabular.parts import UNSPACED
from features.tabular.terms import Blocks

MAX_CHARACTERS = 1_500  # of a text; the rest is not compared
MAX_FUZZY_CHARACTERS = 250  # edit distances take the product of two lengths
MAX_INDEXED = 60_000  # texts that are enough to tell how rare a character n-gram is
MAX_QUERY_WORDS = 6  # on average. Such short texts are typed in haste, and each word counts.
MAX_CORRECTED = 50_000  # distinct queries, beyond which spelling correction is too slow
BATCH = 20_000  # pairs
RELATIVE = ("words", "characters", "first idf share", "second idf share", "token set", "peers")
Columns = dict[str, Array]


class Comparer:
    """Learns the vocabulary of some pairs, each given as a frame with `first` and `second`."""

    def fit_transform(self, pairs: pl.DataFrame) -> tuple[Columns, Blocks]:
        """The similarities, and blocks of the words that are in both texts or in only one."""
        firsts, seconds = (_normalised(column.unique().sort()) for column in pairs)
        words = firsts.str.count_matches(r"\S+").sum()
        self.has_queries = words <= MAX_QUERY_WORDS * len(firsts)
        self.speller = None
        if self.has_queries and len(firsts) <= MAX_CORRECTED:
            self.speller = Speller(
                pl.DataFrame({"partition": 0, "text": seconds, "weight": TRUSTED})
            )
        texts = self._stemmed(firsts, seconds)
        counts = texts.str.split(" ").list.unique().explode().value_counts().sort("text")
        counts = counts.filter(pl.col("text") != "")
        self.words, self.size = counts["text"], len(texts)
        self.frequency = counts["count"].to_numpy()
        indexed = texts.gather(sample(np.arange(len(texts)), MAX_INDEXED))
        self.characters = TokenIndex(indexed.to_frame(), sizes=(3,))
        return self._compare(pairs, texts)

    def transform(self, pairs: pl.DataFrame) -> tuple[Columns, Blocks]:
        firsts, seconds = (_normalised(column.unique().sort()) for column in pairs)
        return self._compare(pairs, self._stemmed(firsts, seconds))

    def _stemmed(self, firsts: pl.Series, seconds: pl.Series) -> pl.Series:
        with needed("snowballstemmer", "Comparing two texts"):
            import snowballstemmer

        if self.speller:
            firsts = self.speller.correct(pl.DataFrame({"partition": 0, "text": firsts}))
        words = pl.concat([firsts, seconds]).str.split(" ")
        known = words.explode().unique()
        stems = snowballstemmer.stemmer("english").stemWords(known.to_list())
        return words.list.eval(pl.element().replace(known, stems)).list.join(" ").alias("text")

    def _compare(self, pairs: pl.DataFrame, texts: pl.Series) -> tuple[Columns, Blocks]:
        """`texts` are the distinct first texts in sorted order, and then the second ones."""
        first, second = (distinct(column.to_frame())[1] for column in pairs)
        second = second + first.max() + 1
        bags = _Bags(texts, self.words, self.frequency, self.size)
        characters = self.characters.transform(texts.to_frame())
        # The sum of the second texts that each first one is paired with.
        peers = (one_hot(first, len(texts)).T @ bags.vectors[second]).tocsr()
        peers.sort_indices()
        others = np.bincount(first) - 1.0
        batches, blocks = [], []
        for start in range(0, len(pairs), BATCH):
            a, b = first[start : start + BATCH], second[start : start + BATCH]
            own = bags.vectors[b].tocoo()
            products = own.data * (gather(peers, a[own.row], own.col) - own.data)
            cosines = {
                "words": bags.vectors[a].multiply(bags.vectors[b]).sum(axis=1),
                "characters": characters[a].multiply(characters[b]).sum(axis=1),
                "peers": ratio(np.bincount(own.row, products, len(b)), others[a]),
            }
            sides = bags.overlap(a, b, "first") | bags.overlap(b, a, "second")
            fuzzy = _fuzzy(texts.gather(a), texts.gather(b))
            near = bags.near_misses(a, b) if self.has_queries else {}
            batches.append(cosines | sides | fuzzy | near)
            blocks.append(bags.differences(a, b, np.flatnonzero(self.frequency > 1)))
        columns = {name: np.concatenate([part[name] for part in batches]) for name in batches[0]}
        return columns, [sparse.vstack(parts, format="csr") for parts in zip(*blocks, strict=True)]


class _Bags:
    """The words of some texts. Words that were not met before come last, as the rarest."""

    def __init__(self, texts: pl.Series, known: pl.Series, frequency: Array, size: int) -> None:
        tokens = (
            texts.str.split(" ")
            .to_frame("word")
            .with_row_index("text")
            .explode("word")
            .with_columns(place=pl.int_range(1, pl.len() + 1).over("text"))
            .filter(pl.col("word") != "")
        )
        new = tokens["word"].filter(positions(tokens["word"], known) < 0).unique().sort()
        self.texts, self.words = texts, pl.concat([known, new])
        self.idf = 1 + np.log((1 + size) / (1 + np.append(frequency, np.zeros(len(new)))))
        self.is_number = self.words.str.contains(r"^\d").to_numpy()
        text, word = tokens["text"].to_numpy(), positions(tokens["word"], self.words)
        self.lengths, shape = (
            np.bincount(text, minlength=len(texts)),
            (len(texts), len(self.idf) + 1),
        )
        once = tokens.select(pl.struct("text", "word").is_first_distinct()).to_series().to_numpy()
        self.places = tally(text[once], word[once], shape, tokens["place"].to_numpy()[once])
        self.vectors = unit_rows(tally(text[once], word[once], shape, self.idf[word[once]]))
        follows = text[1:] == text[:-1]
        codes = (word[:-1].astype(np.int64) * shape[1] + word[1:])[follows]
        bigrams, codes = np.unique(codes, return_inverse=True)
        self.bigrams = tally(text[1:][follows], codes, (len(texts), len(bigrams) + 1)).sign()

    def overlap(self, own: Array, other: Array, side: str) -> Columns:
        """How much of each text is in the other one, and where."""
        words = self.places[own].tocoo()
        row, idf, number = words.row, self.idf[words.col], self.is_number[words.col]
        place = gather(self.places, other[row], words.col)
        found, is_last = place > 0, words.data == self.lengths[own][row]

        def total(values: Array) -> Array:
            return np.bincount(row, values, len(own))

        def largest(values: Array) -> Array:
            result = np.zeros(len(own))
            np.maximum.at(result, row, values.astype(float))
            return result

        bigrams = self.bigrams[own]
        shared_bigrams = bigrams.multiply(self.bigrams[other]).sum(axis=1)
        columns = {
            "length": self.lengths[own],
            "missing": total(~found),
            "share": ratio(total(found), total(found) + total(~found)),
            "idf share": ratio(total(idf * found), total(idf)),
            "mean idf": ratio(total(idf), total(found) + total(~found)),
            "rarest missing": largest(idf * ~found),
            "bigram share": ratio(shared_bigrams, bigrams.sum(axis=1)),
            "numbers missing": total(number & ~found),
            "number share": ratio(total(number & found), total(number)),
            "first word's place": total(place * (words.data == 1)),
            "last word's place": ratio(total(place * is_last), self.lengths[other]),
            "mean place": ratio(total(place), total(found)),
            "words after the match": self.lengths[other] - largest(place),
        }
        return {f"{side} {name}": values for name, values in columns.items()}

    def near_misses(self, own: Array, other: Array) -> Columns:
        """How nearly each word is in the other text, perhaps as a part of a word or as two."""
        with needed("rapidfuzz", "Comparing two texts"):
            from rapidfuzz import fuzz, process

        words = self.places[own].tocoo()
        missing = gather(self.places, other[words.row], words.col) == 0
        others = self.texts.gather(other[words.row[missing]]).str.head(MAX_FUZZY_CHARACTERS)
        joined = others.str.replace_all(" ", "", literal=True).to_list()
        sought = self.words.gather(words.col[missing]).to_list()
        scores, worst = np.full(words.nnz, 100.0), np.full(len(own), 100.0)
        scores[missing] = process.cpdist(sought, joined, scorer=fuzz.partial_ratio)
        np.minimum.at(worst, words.row, scores)
        idf = self.idf[words.col]
        totals = (np.bincount(words.row, values, len(own)) for values in (idf * scores, idf))
        return {"mean near miss": ratio(*totals), "worst near miss": worst}

    def differences(self, first: Array, second: Array, words: Array) -> Blocks:
        """Which of these words are in both texts, only in the first, and only in the second."""
        if not len(words):
            return []
        a, b = (self.places[texts][:, words].sign() for texts in (first, second))
        both = a.multiply(b)
        return [unit_rows(block) for block in (both, a - both, b - both)]


def relative(columns: Columns, key: pl.Series) -> Columns:
    """Each column beside its values in the other pairs with the same key, such as the query."""
    frame, parts = pl.DataFrame(columns, nan_to_null=True).with_columns(_key=key), {}
    for name in columns:
        value = (1e5 * pl.col(name).cast(pl.Float64)).round()  # so that sums are exact
        parts[f"{name} mean"] = value.mean()
        parts[f"{name} less mean"] = value - value.mean()
        parts[f"{name} less best"] = value - value.max()
    frame = frame.select(**{name: part.over("_key") / 1e5 for name, part in parts.items()})
    return {f"{column.name} by {key.name}": column.to_numpy() for column in frame}


def _normalised(texts: pl.Series) -> pl.Series:
    """In a script without spaces, each letter counts as a word."""
    spaced = texts.str.head(MAX_CHARACTERS).str.replace_all(rf"[{UNSPACED}]\p{{M}}*", " $0 ")
    return normalise(spaced).alias("text")


def _fuzzy(first: pl.Series, second: pl.Series) -> Columns:
    with needed("rapidfuzz", "Comparing two texts"):
        from rapidfuzz import fuzz, process

    a, b = (texts.str.head(MAX_FUZZY_CHARACTERS).to_list() for texts in (first, second))
    scorers = {
        "ratio": fuzz.ratio,
        "partial ratio": fuzz.partial_ratio,
        "token sort": fuzz.token_sort_ratio,
        "token set": fuzz.token_set_ratio,
    }
    return {name: process.cpdist(a, b, scorer=scorer) for name, scorer in scorers.items()}
