from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import note, say, say_json, say_table
from competition.cli.scores import run_json, say_run
from models.errors import InputError

if TYPE_CHECKING:
    from competition.api.ensembles import Blended
    from competition.ensemble.files import BlendedFiles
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
    runs: options.Runs = "",
    force: options.Force = False,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Blend runs, or submission files, into a checked submission."""
    from competition.api.ensembles import Blended, blend_submission

    names = members or []
    blended = blend_submission(
        Inputs(contest, data, encoding),
        names,
        method=method,
        weights=_parse_weights(weights, names),
        out=out,
        seed=seed,
        runs=runs,
        force=force,
    )
    if isinstance(blended, Blended):
        _say_runs(blended, json)
    else:
        _say_files(blended, names, method or "mean", json)


def _say_runs(blended: "Blended", json: bool) -> None:
    from competition.ensemble.similarity import Similarity

    run, made, scores = blended.run, blended.submission, blended.run.info.scores
    for line in [*(made.remarks if made else []), *scores["doubts"]]:
        note(line)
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


def _say_files(made: "BlendedFiles", names: list[str], method: str, json: bool) -> None:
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
