"""What is reported about a blend: how similar its members are, and whether it beats them."""

from collections.abc import Sequence

import numpy as np

from competition.core.figures import figure
from competition.ensemble.weighting import Weighting
from competition.results.groups import RunGroup
from competition.results.top_runs import TopRuns
from models.predictions import Predictions


def similarity(parts: Sequence[Predictions]) -> dict[str, object]:
    """Members by members. Highly correlated ones add little to one another."""
    kind = type(parts[0])
    matrix = np.atleast_2d(kind.similarity(parts)).round(4)
    return {"measure": kind.similarity_measure, "matrix": matrix.tolist()}


def compare_to_best_member(
    candidates: RunGroup, blend: Weighting, names: list[str], learnt: bool
) -> dict[str, object]:
    """The blend against its best member, in figures and in words. `names` go with its weights."""
    metric, count, top = candidates.metric, len(candidates.runs), TopRuns(candidates, [blend.oof])
    best, score, adjusted = top.order[0], float(top.scores[0]), top.adjusted_score()
    gap = top.bootstrap.difference(top.paired, 0)
    better = gap.significant and metric.sign * gap.value > 0
    value, interval = figure(gap.value, score, "+"), gap.interval(score, "+")
    verdict = [
        f"The blend is {'better' if better else 'no better'} than its best member, "
        f"{candidates.names[best]} ({figure(score)}): the difference is {value} "
        f"(95% interval {interval}), {'' if gap.significant else 'not '}significant."
    ]
    if not blend.mixed:
        alone = names[int(blend.weights.of_members.argmax())]
        verdict = [f"Mixing does not help these runs, so the submission is {alone} alone."]
        if gap.value and not candidates.validation.forward:
            verdict.append(
                f"The blend's score differs from the best run's by {value}, since each fold is "
                "scored with the run that the other folds pick."
            )
    elif figure(adjusted) != figure(score):
        verdict.append(
            f"That member's score, corrected for picking the best of {count} runs, is "
            f"{figure(adjusted)}."
        )
    if blend.mixed and blend.lean:
        verdict.append(
            f"The folds do not clearly favour the learnt weights, so {blend.lean:.0%} of the "
            "weight is moved to the default model."
        )
    if learnt and candidates.validation.forward:
        verdict.append(
            "Each fold is scored with weights from earlier folds, and the first with fixed ones, "
            "so the blend's score is cautious."
        )
    return {
        "best_member": {"run": candidates.runs[best].info.id, "score": score, "worth": adjusted},
        "difference": gap.value,
        "difference_interval": [gap.low, gap.high],
        "better": better,
        "verdict": verdict,
    }
