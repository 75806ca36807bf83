"""Whether a blend was worth making."""

from competition.core.bootstrap import PairedBootstrap
from competition.core.figures import figure
from competition.ensemble.weighting import Weighting
from competition.results.groups import RunGroup


def compare_to_best_member(members: RunGroup, blend: Weighting, learnt: bool) -> dict[str, object]:
    """The blend against its best member, in figures and in words."""
    metric, count = members.metric, len(members.runs)
    bootstrap = PairedBootstrap(metric, members.validation, [*members.oofs, blend.oof])
    best, adjusted = bootstrap.best(range(count)), bootstrap.selection_adjusted_score(range(count))
    gap, score = bootstrap.difference(count, best), float(bootstrap.scores[best])
    better = gap.significant and metric.sign * gap.value > 0
    value, low, high = (figure(end, score, "+") for end in (gap.value, gap.low, gap.high))
    verdict = [
        f"The blend is {'better' if better else 'no better'} than its best member, "
        f"{members.names[best]} ({figure(score)}): the difference is {value} "
        f"(95% interval {low} to {high}), {'' if gap.significant else 'not '}significant."
    ]
    if not blend.mixed:
        alone = members.names[int(blend.weights.of_members.argmax())]
        verdict = [f"Mixing does not help these runs, so the submission is {alone} alone."]
        if gap.value and not members.validation.forward:
            verdict.append(
                f"The score is {value} from the best run's, since each fold is scored with the "
                "run that the other folds pick."
            )
    elif figure(adjusted) != figure(score):
        verdict.append(
            f"That member's score, corrected for picking the best of {count} runs, is "
            f"{figure(adjusted)}."
        )
    if learnt and members.validation.forward:
        verdict.append(
            "Each fold is scored with weights from earlier folds, and the first with fixed ones, "
            "so the blend's score is cautious."
        )
    return {
        "best_member": {"run": members.runs[best].info.id, "score": score, "worth": adjusted},
        "difference": gap.value,
        "difference_interval": [gap.low, gap.high],
        "better": better,
        "verdict": verdict,
    }
