"""A run's scores, for the terminal and as JSON."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from competition.cli.output import say, say_records, say_table, say_wrapped
from competition.core.figures import figure
from competition.core.notes import note

if TYPE_CHECKING:
    from competition.runs.export import Submission
    from competition.runs.run import RunInfo, RunRef


def run_json(run: "RunRef") -> dict[str, object]:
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
    info = run.info
    described = {key: getattr(info, key) for key in keys}
    own = {"name": run.name or info.short_label, "note": run.note or None, "public": run.public}
    return {
        **info.scores,
        "run": info.id,
        **own,
        "label": info.label,
        **described,
        "demo": info.demo,
    }


def say_run(run: "RunRef", by_fold: bool = True) -> None:
    info, scores, score = run.info, run.info.scores, run.score
    say_wrapped(
        f"{run.name or info.short_label}: {info.scored_by} {figure(score)} "
        f"± {figure(scores['se'], score)} ({_validation(info)}, run {info.id})"
    )
    if by_fold:
        parts = {f"fold {fold['fold']}": fold for fold in scores["folds"]}
        parts |= {**scores["slices"], "overall": scores}
        rows = ([name, part["score"], part["se"], part["rows"]] for name, part in parts.items())
        say_table(["", info.metric, "std. error", "rows"], rows, like=score)
    say_metrics(scores["metrics"])


def say_ranked(runs: "Sequence[RunRef]", sign: int) -> None:
    """Runs on the same folds in one table, best first."""
    from competition.results.names import short_names

    ranked = sorted(runs, key=lambda run: -sign * run.score)
    best = ranked[0].info
    say(f"{best.contest}: {_validation(best)}")
    rows = (
        [place, name, run.info.id, run.score, run.info.scores["se"], seconds(run.info)]
        for place, (run, name) in enumerate(zip(ranked, short_names(ranked), strict=True), 1)
    )
    header = ["", "model", "run", best.scored_by, "std. error", "seconds"]
    say_table(header, rows, like=best.scores["score"], names=["model"])


def say_blend(run: "RunRef", file: "Submission | None") -> dict[str, object]:
    """A blend, or the one run that `auto` had time for."""
    info = run.info
    note(*(file.remarks if file else []), *run.doubts)
    if info.kind == "blend":
        say_members(info.scores["members"], info.scores["likeness"])
        say_wrapped(*info.scores["verdict"], "")
    if info.folds:
        say_run(run, by_fold=False)
    if file:
        say(f"Wrote {file.file}: {file.rows:,} rows, checked.")
    written = {"method": info.parameters.get("method"), "file": file and file.file}
    return {"score": None} | run_json(run) | written


def say_members(members: list[dict[str, Any]], likeness: dict[str, Any]) -> None:
    """Those that have weight."""
    records: list[dict[str, Any]] = []
    for i, (member, similarities) in enumerate(zip(members, likeness["matrix"], strict=True)):
        others = [j for j in range(len(members)) if j != i]
        nearest = max(others, key=lambda j: (members[j]["weight"] > 0, similarities[j]))
        similar = {"most similar to": members[nearest]["name"], "similarity": similarities[nearest]}
        score = {"score": figure(member["score"])} if "score" in member else {}
        if member["weight"]:
            records.append(member | score | similar)
    records.sort(key=lambda record: -record["weight"])
    say_records(records, names=["name", "most similar to"])
    unused = f" Runs with no weight: {count}." if (count := len(members) - len(records)) else ""
    say_wrapped(f"Similarity is {likeness['measure']}.{unused}")


def say_metrics(metrics: dict[str, float]) -> None:
    if metrics:
        say_wrapped(", ".join(f"{name} {figure(value)}" for name, value in metrics.items()))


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
