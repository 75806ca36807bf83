"""Whether a blend was worth making."""

from typing import Any

import numpy as np

from competition.core.bootstrap import PairedBootstrap
from competition.results.groups import RunGroup
from models.predictions import Array, Predictions


def judge(members: RunGroup, oof: Predictions, learnt: Array | None) -> dict[str, Any]:
    """The blend against its best member, in figures and in words. `learnt` are its weights."""
    resamples = PairedBootstrap(members.metric, members.rows, [*members.oofs, oof])
    count = len(members.runs)
    best, worth = resamples.best(range(count)), resamples.worth_of_best(range(count))
    gap, score = resamples.difference(count, best), float(resamples.scores[best])
    better = gap.beyond_noise and resamples.sign * gap.value > 0
    verdict = [
        f"The blend is {'better' if better else 'no better'} than its best member, "
        f"{members.names[best]} ({score:.4f}): the difference is {gap.value:+.4f} "
        f"(95% interval {gap.low:+.4f} to {gap.high:+.4f}), "
        f"{'beyond' if gap.beyond_noise else 'within'} noise."
    ]
    if f"{worth:.4f}" != f"{score:.4f}":
        verdict.append(
            f"That member is the best of {count} in hindsight: on rows that did not choose it, "
            f"choosing one member is worth {worth:.4f}."
        )
    if learnt is not None and np.count_nonzero(learnt) == 1 and gap.value:
        verdict.append(
            f"The submission is {members.names[int(learnt.argmax())]} alone. The score differs "
            "from that run's because it counts what choosing the weights costs."
        )
    if learnt is not None and members.info.split == "time":
        later = members.rows["fold"].to_numpy() > 0
        pair = [part.take(later) for part in (oof, members.oofs[best])]
        late = PairedBootstrap(members.metric, members.rows.filter(later), pair).difference(0, 1)
        verdict.append(
            "The earliest rows had few before them to choose their weights, unlike the test rows. "
            f"Without fold 1, the difference is {late.value:+.4f} "
            f"({late.low:+.4f} to {late.high:+.4f})."
        )
    return {
        "best_member": {"run": members.runs[best].info.id, "score": score, "worth": worth},
        "difference": gap.value,
        "difference_interval": [gap.low, gap.high],
        "better": better,
        "verdict": verdict,
    }
