"""A run's scores, for the terminal and as JSON."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from competition.cli.output import say, say_records, say_table
from competition.core.figures import figure
from competition.core.notes import note

if TYPE_CHECKING:
    from competition.runs.export import Submission
    from competition.runs.run import RunInfo


def run_json(info: "RunInfo") -> dict[str, object]:
    keys = (
        "contest",
        "model",
        "parameters",
        "metric",
        "weight",
        "split",
        "seed",
        "repeats",
        "seconds",
    )
    described = {key: getattr(info, key) for key in keys}
    return {**info.scores, "run": info.id, **described, "demo": info.demo}


def say_run(info: "RunInfo", by_fold: bool = True) -> None:
    scores, score = info.scores, info.scores["score"]
    say(
        f"{info.label}: {info.scored_by} {figure(score)} ± {figure(scores['se'], score)} "
        f"({_validation(info)}, run {info.id})"
    )
    if by_fold:
        parts = {f"fold {fold['fold']}": fold for fold in scores["folds"]}
        parts |= {**scores["slices"], "overall": scores}
        rows = ([name, part["score"], part["se"], part["rows"]] for name, part in parts.items())
        say_table(["", info.metric, "std. error", "rows"], rows, like=score)
    say_metrics(scores["metrics"])


def say_ranked(infos: "Sequence[RunInfo]", sign: int) -> None:
    """Runs on the same folds in one table, best first."""
    ranked = sorted(infos, key=lambda info: -sign * info.scores["score"])
    best = ranked[0]
    say(f"{best.contest}: {_validation(best)}")
    rows = (
        [place, info.label, info.id, info.scores["score"], info.scores["se"], seconds(info)]
        for place, info in enumerate(ranked, 1)
    )
    header = ["", "model", "run", best.scored_by, "std. error", "seconds"]
    say_table(header, rows, like=best.scores["score"])


def say_blend(info: "RunInfo", file: "Submission | None", unused: bool = True) -> dict[str, object]:
    """A blend, or the one run that `auto` had time for. `unused` lists members of no weight too."""
    note(*(file.remarks if file else []), *info.scores.get("doubts", []))
    if info.kind == "blend":
        say_members(info.scores["members"], info.scores["likeness"], unused)
        say(*info.scores["verdict"], "")
    if info.folds:
        say_run(info, by_fold=False)
    if file:
        say(f"Wrote {file.file}: {file.rows:,} rows, checked.")
    written = {"method": info.parameters.get("method"), "file": file and file.file}
    return {"score": None} | run_json(info) | written


def say_members(
    members: list[dict[str, Any]], likeness: dict[str, Any], unused: bool = True
) -> None:
    records: list[dict[str, Any]] = []
    for i, (member, similarities) in enumerate(zip(members, likeness["matrix"], strict=True)):
        nearest = max((j for j in range(len(members)) if j != i), key=similarities.__getitem__)
        similar = {"most similar to": members[nearest]["name"], "similarity": similarities[nearest]}
        score = {"score": figure(member["score"])} if "score" in member else {}
        if unused or member["weight"]:
            records.append(member | score | similar)
    say_records(sorted(records, key=lambda record: -record["weight"]))
    say(f"Similarity is {likeness['measure']}.")


def say_metrics(metrics: dict[str, float]) -> None:
    if metrics:
        say(", ".join(f"{name} {figure(value)}" for name, value in metrics.items()))


def host_figure(score: float) -> str:
    """Five decimals, as Kaggle shows a score, unless it is too small for that."""
    return f"{score:.5f}" if not 0 < abs(score) < 0.001 else figure(score)


def scored_rows(count: int, part: str, weight: str | None = None) -> str:
    rows = f"{count:,} rows" if part == "all" else f"{count:,} {part} rows"
    return f"{rows}, weighted by {weight}" if weight else rows


def seconds(info: "RunInfo") -> str:
    return "" if info.seconds is None else f"{info.seconds:.1f}"


def _validation(info: "RunInfo") -> str:
    demo = ", generated demo data" if info.demo else ""
    return f"{len(info.scores['folds'])} folds, {info.split} split{demo}"
