from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from competition.cli import options
from competition.cli.output import note, say, say_json, say_table
from competition.cli.scores import run_json, say_run
from models.errors import InputError

if TYPE_CHECKING:
    from competition.core.dataset import Dataset
    from competition.ensemble.similarity import Similarity


def command(
    contest: options.ContestName,
    members: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN]...",
            help="Runs by id or label, or submission files. Default: all comparable runs.",
        ),
    ] = None,
    data: options.RunsData = None,
    method: Annotated[
        str | None,
        Option(
            "--method",
            metavar="mean|rank|rrf|greedy|stacker",
            help="Default: greedy, or mean for files and with --weights.",
        ),
    ] = None,
    weights: Annotated[
        str | None,
        Option("--weights", metavar="A,B,...", help="For mean, rank and rrf: one a named member."),
    ] = None,
    out: options.Out = None,
    seed: options.Seed = 0,
    runs: options.Runs = options.RUNS,
    force: options.Force = False,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Blend runs, or submission files, into a checked submission."""
    from competition.data.load import find_contest, load
    from competition.ensemble.blend import blend
    from competition.ensemble.members import find_members
    from competition.ensemble.similarity import Similarity
    from competition.results.groups import data_of
    from competition.runs.export import check_target, write_submission
    from competition.runs.store import Store

    names = members or []
    given = _parse_weights(weights, names)
    if any(name.lower().endswith(".csv") for name in names) or (
        names and all(Path(name).is_file() and Path(name).suffix != ".py" for name in names)
    ):
        _blend_files(
            load(contest, data, encoding=encoding), names, method or "mean", given, out, force, json
        )
        return
    found, store = find_contest(contest), Store(runs)
    meant = options.open_data(contest, data, encoding) if data else None
    board = find_members(store, found, names, meant)
    dataset = meant or data_of(found, board.info, encoding)
    if not meant and not dataset.demo:
        note(f"Blending the runs on {dataset.path}. Choose other data with --data.")
    untested = ", ".join(run.info.label for run in board.runs if run.test is None)
    if out:
        check_target(out, dataset.files, force, store)
        if untested:
            raise InputError(f"Cannot write {out}: there are no test predictions of {untested}.")
    run = blend(dataset, board, method or ("mean" if given else "greedy"), given, seed, store)
    made = None if untested else write_submission(dataset, run, out, store, force)
    scores = run.info.scores
    for remark in made.remarks if made else [f"No submission: no test predictions of {untested}."]:
        note(remark)
    for doubt in scores["doubts"]:
        note(doubt)
    if json:
        facts = {"method": run.info.parameters["method"], "file": made and made.file}
        say_json(run_json(run.info) | facts)
        return
    say_run(run.info)
    say()
    _say_members(scores["members"], Similarity(**scores["likeness"]))
    say("\n".join(scores["verdict"]))
    if made:
        say(f"Wrote {made.file}: {made.rows:,} rows, checked.")


def _parse_weights(text: str | None, names: list[str]) -> list[float] | None:
    if text is None:
        return None
    if not names:
        raise InputError("--weights follows the order of the members, so name them.")
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise InputError(f"--weights takes numbers such as 0.7,0.3, not {text!r}.") from None


def _blend_files(
    data: "Dataset",
    names: list[str],
    method: str,
    weights: list[float] | None,
    out: Path | None,
    force: bool,
    json: bool,
) -> None:
    from competition.ensemble.files import blend_files

    for name in names:
        if not Path(name).is_file():
            raise InputError(f"There is no file {name}. Blend either files or runs, not both.")
    made = blend_files(data, [Path(name) for name in names], method, weights, out, force)
    members = [{"name": n, "weight": weight} for n, weight in zip(names, made.weights, strict=True)]
    for remark in made.remarks:
        note(remark)
    if json:
        facts = {"members": members, "likeness": asdict(made.likeness), "rows": made.rows}
        say_json({"score": None, "method": method, "file": made.file, **facts})
        return
    _say_members(members, made.likeness)
    say("There is no score: submissions hold no labelled rows.")
    say(f"Wrote {made.file}: {made.rows:,} rows, checked.")


def _say_members(members: list[dict[str, Any]], likeness: "Similarity") -> None:
    lines = []
    for at, member in sorted(enumerate(members), key=lambda pair: -pair[1]["weight"]):
        twin = likeness.nearest(at)
        lines.append([*member.values(), members[twin]["name"], likeness.matrix[at][twin]])
    say_table([*members[0], "most like", "likeness"], lines)
    say(f"Likeness is {likeness.measure}.")
