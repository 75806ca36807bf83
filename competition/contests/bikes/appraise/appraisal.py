"""A draft's probability, what moves it, and the past rows that are most like it."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import TypedDict

import numpy as np
import polars as pl

from competition.contests.bikes import is_bikes
from competition.contests.bikes.appraise.draft import AdDraft
from competition.contests.past import as_of
from competition.core.cache import cached
from competition.core.dataset import Dataset
from competition.core.parallel import cores
from competition.core.worker import call
from competition.runs.model_spec import make_spec
from features.ads.texts import plain_text, plain_texts, words
from features.arrays import Array
from features.roles import ROW
from features.search.tokens import TokenIndex
from models.ads.report.terms import STOP_WORDS
from models.base import Model
from models.errors import InputError

NEIGHBOURS = 60  # similar rows whose values stand in for a column that is left out
WORDS_TRIED, WORDS_SHOWN, SIMILAR_SHOWN = 60, 10, 5
MIN_ROWS = 200  # labelled rows
MIN_EFFECT = 0.002  # a smaller effect of a word is not shown
TEXT_WEIGHTS = {"title": 3, "body": 1}  # in similarity: it is the title that says what is on offer
OUTCOME = "going within four weeks"
ASSOCIATIONS = "These are associations in past data, not causes, and a few points may be noise."
NOT_SOLD = "Taken down is not the same as sold: an ad may be withdrawn, or posted again."
Values = dict[str, object]
Indexes = dict[str, TokenIndex]


class WordEffect(TypedDict):
    word: str
    effect: float  # the probability with the word minus the probability without it


class FactEffect(TypedDict):
    fact: str
    value: object
    effect: float
    usual: object  # the typical value in similar rows


@dataclass(frozen=True)
class Appraisal:
    probability: float
    base_rate: float
    words: list[WordEffect]
    facts: list[FactEffect]
    similar: list[Values]
    left_out: list[str]
    notes: list[str]
    outcome: str  # what a positive label means
    caveats: list[str]


def appraise(data: Dataset, draft: AdDraft, seed: int = 0) -> Appraisal:
    roles, values = data.contest.roles, dict(draft.values)
    unfitted = make_spec(data.contest).model
    notes = [*draft.notes, *_settle_time(data, values)]
    if roles.time and (posted := draft.values.get(roles.time)) is not None:
        past = as_of(data, roles.time, posted, getattr(unfitted, "delay", 0))
        if len(past.train) < len(data.train):
            notes.append(f"Only the {len(past.train):,} outcomes known by then are learnt from.")
        data = past
    model, indexes = cached(
        ("appraise", data.content, repr(unfitted), unfitted.source(), seed),
        lambda: call(_fit, data, (unfitted, seed), cores()),
    )
    if len(data.train) < MIN_ROWS:
        notes.append(
            f"The data has only {len(data.train)} labelled rows, so the probability is rough."
        )
    if roles.group and values.get(roles.group) is None:
        notes.append(f"The {roles.group} is taken to be new, with no earlier rows.")

    similarity = _similarity(data, values, indexes)
    neighbours = _neighbours(data, similarity, seed)
    background_rows = data.train[neighbours]
    columns = (*roles.text, *roles.numbers, *roles.categories)
    if left_out := [name for name in columns if name not in values]:
        source = "similar" if similarity.any() else "randomly drawn"
        notes.append(
            f"Left out: {', '.join(left_out)}. The probability is averaged over the values "
            f"in {len(neighbours)} {source} past rows."
        )
    if any(values.get(name) for name in roles.text) and not similarity.any():
        notes.append("None of the draft's words is in the data, so the probability says little.")

    given = [n for n in (*roles.numbers, *roles.categories, roles.group) if n and n in values]
    tried = _words(values, data, indexes)
    variants = [values, *({k: v for k, v in values.items() if k != name} for name in given)]
    variants += [_without(values, word, data) for word in tried]
    rows = pl.concat(_rows(data, background_rows, variant) for variant in variants)
    predicted = model.predict(rows).to_frame()["probability"].to_numpy()
    proba = predicted.reshape(len(variants), -1).mean(axis=1)
    effects = (proba[0] - proba[1:]).tolist()
    moving = sorted(zip(tried, effects[len(given) :], strict=True), key=lambda one: -abs(one[1]))
    return Appraisal(
        float(proba[0]),
        float(data.labels.to_numpy().mean()),
        [
            {"word": w, "effect": effect}
            for w, effect in moving[:WORDS_SHOWN]
            if abs(effect) > MIN_EFFECT
        ],
        [
            {
                "fact": name,
                "value": values[name],
                "effect": effect,
                "usual": _typical(background_rows, name, data),
            }
            for name, effect in zip(given, effects, strict=False)
        ],
        _similar(data, neighbours[similarity[neighbours] > 0][:SIMILAR_SHOWN], similarity),
        left_out,
        notes,
        OUTCOME if is_bikes(data.contest) else f"{roles.target} = 1",
        [ASSOCIATIONS, NOT_SOLD] if is_bikes(data.contest) else [ASSOCIATIONS],
    )


def _fit(data: Dataset, job: tuple[Model, int], threads: int) -> tuple[Model, Indexes]:
    model, seed = job
    fitted = model.with_params({}).fit(data.train, data.labels, data.context(None, seed, threads))
    plain = {part: plain_texts(data.train, data.contest.roles, part) for part in TEXT_WEIGHTS}
    return fitted, {part: TokenIndex(words(text)) for part, text in plain.items()}


def _similarity(data: Dataset, values: Values, indexes: Indexes) -> Array:
    """Each labelled row's cosine with the draft, over the parts of the text that were given."""
    roles = data.contest.roles
    row = _rows(data, data.train.head(1), dict.fromkeys(roles.text, "") | values)
    total, weight = np.zeros(len(data.train)), 0
    for part, index in indexes.items():
        if (text := plain_texts(row, roles, part))[0]:
            cosines = index.vectors @ index.transform(words(text)).T
            total += TEXT_WEIGHTS[part] * cosines.toarray().ravel()
            weight += TEXT_WEIGHTS[part]
    return total / max(weight, 1)


def _settle_time(data: Dataset, values: Values) -> list[str]:
    """Without a time, the draft follows the data's last row, where the history is complete."""
    if (column := data.contest.roles.time) is None or data.train[column].drop_nulls().is_empty():
        return []
    labelled, posted = data.train[column].drop_nulls().sort(), values.get(column)
    if posted is not None and type(posted) is not type(labelled[0]):
        raise InputError(f"Give the time as the data writes {column}, such as {labelled[-1]}.")
    if posted is not None and posted <= labelled[0]:
        raise InputError(f"The data starts at {labelled[0]}. Give a later time, or none.")
    if labelled.dtype.is_numeric():  # it has no unit, so there is no "day after"
        values[column] = labelled[-1] + 1 if posted is None else posted
        return []
    times = labelled if data.test is None else pl.concat([labelled, data.test[column]])
    last = times.drop_nulls().sort()[-1]
    if posted is None:
        values[column] = last + timedelta(days=1)
        return [f"It is appraised as of {values[column]:%Y-%m-%d}, the day after the data ends."]
    if posted > last + timedelta(days=28):
        return [f"The data ends on {last:%Y-%m-%d}: nothing that happened since is known."]
    return []


def _neighbours(data: Dataset, similarity: Array, seed: int) -> Array:
    """The closest labelled rows. One of each seller, or reposts would fill the list."""
    order = np.random.default_rng(seed).permutation(len(similarity))
    order = order[np.argsort(-similarity[order], kind="stable")]
    first = pl.Series(data.groups[order]).is_first_distinct().to_numpy()
    return np.asarray(order[first][:NEIGHBOURS])


def _rows(data: Dataset, background_rows: pl.DataFrame, values: Values) -> pl.DataFrame:
    """The draft once for each background row, which supplies what it left out but id and seller."""
    roles = data.contest.roles
    own = {**dict.fromkeys(filter(None, (roles.id, roles.group))), **values}
    own[ROW] = len(data.train) + (0 if data.test is None else len(data.test))
    return background_rows.with_columns(
        pl.lit(value, background_rows.schema[name]).alias(name) for name, value in own.items()
    )


def _words(values: Values, data: Dataset, indexes: Indexes) -> list[str]:
    """The draft's first words among those that the data holds too."""
    text = plain_text(" ".join(str(values.get(name, "")) for name in data.contest.roles.text))
    typed = [word for word in dict.fromkeys(re.findall(r"\w+", text)) if word not in STOP_WORDS]
    asked = pl.Series("text", typed, pl.String).to_frame()
    known = np.sum([index.transform(asked).sum(axis=1) for index in indexes.values()], axis=0) > 0
    return asked["text"].filter(known).head(WORDS_TRIED).to_list()


def _without(values: Values, word: str, data: Dataset) -> Values:
    pattern = re.compile(rf"\b{word}\b", re.IGNORECASE)
    text = data.contest.roles.text
    return {name: pattern.sub("", str(v)) if name in text else v for name, v in values.items()}


def _typical(background_rows: pl.DataFrame, name: str, data: Dataset) -> object:
    if name == data.contest.roles.group:
        return "a new one"
    known = background_rows[name].drop_nulls()
    return known.median() if known.dtype.is_numeric() else known.mode().sort().first()


def _similar(data: Dataset, rows: Array, similarity: Array) -> list[Values]:
    roles = data.contest.roles
    shown = filter(None, (roles.id, *roles.text[:1], *roles.numbers[:2], roles.time))
    table = data.train[rows].select(*shown, data.labels[rows].alias(roles.target))
    return [
        {**row, "likeness": float(similarity[i])}
        for row, i in zip(table.to_dicts(), rows, strict=True)
    ]
