"""A run's scores, for the terminal and as JSON."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from competition.cli.output import say, say_table
from competition.core.display import format_score

if TYPE_CHECKING:
    from competition.runs.run import RunInfo


def run_json(info: "RunInfo") -> dict[str, Any]:
    keys = ("contest", "model", "parameters", "metric", "split", "seed", "repeats", "seconds")
    facts = {key: getattr(info, key) for key in keys}
    return {**info.scores, "run": info.id, **facts, "demo": info.demo}


def say_run(info: "RunInfo", by_fold: bool = True) -> None:
    scores, score = info.scores, info.scores["score"]
    say(
        f"{info.label}: {info.metric} {format_score(score)} ± {format_score(scores['se'], score)} "
        f"({_validation(info)}, run {info.id})"
    )
    if by_fold:
        parts = {f"fold {fold['fold']}": fold for fold in scores["folds"]}
        parts |= {**scores["slices"], "overall": scores}
        rows = ([name, part["score"], part["se"], part["rows"]] for name, part in parts.items())
        say_table(["", info.metric, "std. error", "rows"], rows, like=score)
    say_metrics(scores["metrics"])


def say_ranked(infos: "Sequence[RunInfo]") -> None:
    """Runs on the same folds in one table, best first."""
    from competition.core.metrics import find_metric

    sign = find_metric(infos[0].metric).sign
    ranked = sorted(infos, key=lambda info: -sign * info.scores["score"])
    best = ranked[0]
    say(f"{best.contest}: {_validation(best)}")
    rows = (
        [place, info.label, info.id, info.scores["score"], info.scores["se"], seconds(info)]
        for place, info in enumerate(ranked, 1)
    )
    header = ["", "model", "run", best.metric, "std. error", "seconds"]
    say_table(header, rows, like=best.scores["score"])


def say_metrics(metrics: dict[str, float]) -> None:
    if metrics:
        say(", ".join(f"{name} {format_score(value)}" for name, value in metrics.items()))


def seconds(info: "RunInfo") -> str:
    return "" if info.seconds is None else f"{info.seconds:7.1f}"


def _validation(info: "RunInfo") -> str:
    demo = ", generated demo data" if info.demo else ""
    return f"{len(info.scores['folds'])} folds, {info.split} split{demo}"
