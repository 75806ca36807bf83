"""Multinomial naive Bayes on the terms of a title or a body (the report's section 2.3)."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.naive_bayes import MultinomialNB

from features.ads.texts import PARTS, texts
from features.arrays import Array
from models.ads.base import AdModel
from models.ads.report.terms import TermVectors
from models.params import param


@dataclass
class AdNaiveBayes(AdModel):
    text: str = param("title", "The text to read", choices=PARTS)
    alpha: float = param(1.0, "Laplace smoothing: added to every count", gt=0)

    def _fit(self, rows: pl.DataFrame, y: Array) -> None:
        self.vectors = TermVectors(weighted=False)
        counts = self.vectors.fit_transform(texts(rows, self.context.roles, self.text))
        self.bayes = MultinomialNB(alpha=self.alpha).fit(counts, y)

    def _predict(self, rows: pl.DataFrame) -> Array:
        counts = self.vectors.transform(texts(rows, self.context.roles, self.text))
        return np.asarray(self.bayes.predict_proba(counts)[:, 1])
