"""A run's scores, for the terminal and as JSON."""

from typing import TYPE_CHECKING, Any

from competition.cli.output import say, say_table

if TYPE_CHECKING:
    from competition.runs.run import RunInfo


def run_json(info: "RunInfo") -> dict[str, Any]:
    keys = ("contest", "model", "parameters", "metric", "split", "seed", "repeats", "seconds")
    facts = {key: getattr(info, key) for key in keys}
    return {**info.scores, "run": info.id, **facts, "demo": info.demo}


def say_run(info: "RunInfo") -> None:
    scores = info.scores
    demo = ", generated demo data" if info.demo else ""
    say(
        f"{info.label}: {info.metric} {scores['score']:.4f} ± {scores['se']:.4f} "
        f"({len(scores['folds'])} folds, {info.split} split, run {info.id}{demo})"
    )
    parts = {f"fold {fold['fold']}": fold for fold in scores["folds"]}
    parts |= {**scores["slices"], "overall": scores}
    say_table(
        ["", info.metric, "std. error", "rows"],
        ([name, part["score"], part["se"], part["rows"]] for name, part in parts.items()),
    )
    say_metrics(scores["metrics"])


def say_metrics(metrics: dict[str, float]) -> None:
    if metrics:
        say(", ".join(f"{name} {value:.4f}" for name, value in metrics.items()))
