from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say, say_json
from competition.cli.scores import say_blend, say_members
from competition.core.notes import note
from models.errors import InputError

if TYPE_CHECKING:
    from competition.ensemble.files import BlendedFiles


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
            help="Default: the one that suits the metric, or mean for files and with --weights.",
        ),
    ] = None,
    weights: Annotated[
        str | None,
        Option("--weights", metavar="A,B,...", help="For mean, rank and rrf: one for each RUN."),
    ] = None,
    out: options.Out = None,
    _seed: Annotated[
        int, Option("--seed", help="Has no effect: blending draws no random numbers.")
    ] = 0,
    runs: options.Runs = "",
    force: options.Force = False,
    metric: options.Metric = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Blend runs, or submission files, into a checked submission."""
    from competition.api.ensembles import Blended, blend_submission

    names = members or []
    blended = blend_submission(
        Inputs(contest, data, metric, encoding),
        names,
        method=method,
        weights=_parse_weights(weights, names),
        out=out,
        runs=runs,
        force=force,
    )
    if isinstance(blended, Blended):
        say_blend(blended, json)
    else:
        _say_files(blended, names, method or "mean", json)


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
        details = {"members": members, "likeness": asdict(made.similarity), "rows": made.rows}
        say_json({"score": None, "method": method, "file": made.file, **details})
        return
    say_members(members, asdict(made.similarity))
    say("There is no score: submissions hold no labelled rows.")
    say(f"Wrote {made.file}: {made.rows:,} rows, checked.")
