"""The rows of some shelves. Shelves share nothing, so a large log is worked a block at a time."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from models.predictions import Array
from models.search.matrices import gather, tally
from models.search.rerank.counts import Counts
from models.search.rerank.evidence import Evidence
from models.search.rerank.matching import Matcher, Matches
from models.search.rerank.pairs import Pairs
from models.search.rerank.proposal import Visit, Wishes, propose
from models.search.rerank.visits import other_rows, visit_facts
from models.search.shelves import distinct

STRAY = 0.15  # a click is stray when its query is less like the item's name than this


@dataclass(frozen=True)
class Asked:
    """Rows to find candidates for, with all that can be known of them without counts."""

    rows: pl.DataFrame  # `query` is the row's position in `matches`, as it is in `others`
    others: pl.DataFrame
    facts: dict[str, Array]
    matches: Matches

    def take(self, at: Array) -> "Asked":
        """The rows at those rising positions, and only the queries that they need."""
        others = self.others.filter(pl.col("at").is_in(pl.Series(at, dtype=pl.UInt32).implode()))
        rows = self.rows[at]
        used, query = np.unique(pl.concat([rows["query"], others["query"]]), return_inverse=True)
        return Asked(
            rows.with_columns(query=query[: len(at)]),
            others.with_columns(query=query[len(at) :], at=np.searchsorted(at, others["at"])),
            {name: values[at] for name, values in self.facts.items()},
            self.matches.take(used),
        )


class Block:
    """Inside a block, items are numbered from 0 in the order of the model's codes."""

    def __init__(
        self,
        clicks: pl.DataFrame,
        unlabelled: pl.DataFrame,
        names: pl.DataFrame,
        products: pl.DataFrame,
        neighbours: int,
    ) -> None:
        """`products` has `item`, `price` and `rank` for each of the model's codes."""
        self.codes = np.unique(pl.concat([clicks["code"], names["code"]]))
        clicks, names = (
            frame.with_columns(code=np.searchsorted(self.codes, frame["code"]).astype(np.int32))
            for frame in (clicks, names)
        )
        self.products = products[self.codes]
        self.log = pl.concat([clicks, unlabelled], how="diagonal")
        queries, known = distinct(clicks.select("scope", "text"))
        self.matcher = Matcher(
            queries, np.bincount(known), names, self.products["item"], neighbours
        )
        likeness = gather(self.matcher.like_names(queries), known, clicks["code"].to_numpy())
        again = visit_facts(other_rows(clicks, self.log), len(clicks))["same_before"] > 0
        self.clicks = clicks.with_columns(known=known, stray=likeness < STRAY, again=again)
        # Items by items: the series and editions of each item that may top a list.
        named = names.join(clicks, on=["scope", "code"], how="semi", maintain_order="left")
        shape = (len(self.codes), len(named))
        owners = tally(named["code"].to_numpy(), np.arange(len(named)), shape)
        self.alike = owners @ self.matcher.share_words(named, 10).power(2)

    def count(self, mask: Array | None = None) -> Counts:
        clicks = self.clicks if mask is None else self.clicks.filter(mask)
        scopes = int(self.clicks["scope"].to_numpy().max()) + 1
        return Counts(clicks, len(self.matcher.known), len(self.codes), scopes)

    def ask(self, rows: pl.DataFrame) -> Asked:
        others = other_rows(rows, self.log)
        facts = visit_facts(others, len(rows))
        queries, at = distinct(pl.concat([part.select("scope", "text") for part in (rows, others)]))
        rows = rows.select("scope", "when", "delay").with_columns(
            query=at[: len(rows)], again=facts["same_before"] > 0
        )
        others = others.with_columns(query=at[len(rows) :])
        return Asked(rows, others, facts, self.matcher.match(queries))

    def pairs(self, asked: Asked, at: Array, counts: Counts) -> Pairs:
        """Candidates for the rows at those positions, under the model's item codes."""
        asked = asked.take(at)
        rows, matches = asked.rows, asked.matches
        wishes = Wishes(matches, counts, self.alike)
        visit = Visit.of(asked.others, len(rows), wishes)
        row, item, found = propose(rows, wishes, visit, counts)
        evidence = Evidence(rows, row, item, counts)
        found |= evidence.of_query(matches, wishes)
        found |= evidence.of_like_clicks(matches, wishes)
        found |= evidence.of_item(self.products, found["item_share"])
        found |= evidence.of_user(visit, self.alike, found["prior"] * (found["clicked"] > 0))
        found |= {name: values[row] for name, values in asked.facts.items()}
        found |= self.matcher.compare(matches, rows["query"].to_numpy()[row], item)
        for name in ("name_letters", "name_words"):
            best = np.zeros(len(rows), dtype=np.float32)
            np.maximum.at(best, row, found[name])
            found[f"{name}_gap"] = found[name] - best[row]
        return Pairs.of(at[row], self.codes[item], found)
