"""Whether a blend was worth making."""

from typing import Any

from competition.comparing.boards import Board
from competition.comparing.noise import Resamples
from models.predictions import Predictions


def judge(members: Board, oof: Predictions) -> dict[str, Any]:
    """The blend against its best member, in figures and in words."""
    resamples = Resamples(members.metric, members.rows, [*members.oofs, oof])
    count = len(members.runs)
    best, worth = resamples.best(range(count)), resamples.worth_of_best(range(count))
    gap, score = resamples.difference(count, best), float(resamples.scores[best])
    better = gap.beyond_noise and resamples.sign * gap.value > 0
    verdict = (
        f"The blend is {'better' if better else 'no better'} than its best member, "
        f"{members.names[best]} ({score:.4f}): the difference is {gap.value:+.4f} "
        f"(95% interval {gap.low:+.4f} to {gap.high:+.4f}), "
        f"{'beyond' if gap.beyond_noise else 'within'} noise."
    )
    if f"{worth:.4f}" != f"{score:.4f}":
        verdict += (
            f" That member is the best of {count} in hindsight: on rows that did not choose it, "
            f"choosing one member is worth {worth:.4f}."
        )
    return {
        "best_member": {"run": members.runs[best].info.id, "score": score, "worth": worth},
        "difference": gap.value,
        "difference_interval": [gap.low, gap.high],
        "better": better,
        "verdict": verdict,
    }
