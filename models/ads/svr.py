"""Support vector regression on labels of -1 and 1, as a classifier (the report's section 2.5)."""

from dataclasses import dataclass
from typing import Any

from sklearn.svm import LinearSVR

from models.ads.margins import MarginModel
from models.params import param


@dataclass
class AdSVR(MarginModel):
    epsilon: float = param(0.1, "The error that costs nothing", ge=0, le=0.99)

    def estimator(self, seed: int) -> Any:
        return LinearSVR(
            epsilon=self.epsilon, C=self.C, tol=0.01, max_iter=self.passes, random_state=seed
        )
