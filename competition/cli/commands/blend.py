from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say
from competition.cli.scores import say_blend, say_members
from competition.core.notes import note
from models.errors import InputError

if TYPE_CHECKING:
    from competition.ensemble.files import BlendedFiles


@takes_contest(data=options.RunsData)
def command(
    inputs: Inputs,
    members: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN]...",
            help="Runs by id or label, or submission files. Default: all comparable runs.",
        ),
    ] = None,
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
    force: options.Force = False,
) -> object:
    """Blend runs, or submission files, into a checked submission."""
    from competition.api.ensembles import blend
    from competition.api.runs import submission
    from competition.ensemble.files import blend_files

    names = members or []
    shares = _parse_weights(weights, names)
    if files := _submission_files(names):
        method = method or "mean"
        mixed = blend_files(inputs.dataset, files, method, shares, out, force)
        return {"score": None, "method": method} | _say_files(mixed, names)
    run = blend(inputs, names, method=method, weights=shares)
    if run.test is None:
        cause = "a member has no test predictions"
        if out:
            raise InputError(f"Cannot write {out}: {cause}.")
        note(f"No submission: {cause}.")
    written = None if run.test is None else submission(inputs, run, out=out, force=force)
    return say_blend(run.info, written)


def _submission_files(names: list[str]) -> list[Path]:
    """The members as files, or none if they name runs."""
    files = [Path(name) for name in names]
    missing = [file for file in files if not file.is_file()]
    suffixes = {file.suffix.lower() for file in files}
    if ".csv" in suffixes and missing:
        raise InputError(f"There is no file {missing[0]}. Blend either files or runs, not both.")
    return [] if missing or ".py" in suffixes else files


def _parse_weights(text: str | None, names: list[str]) -> list[float] | None:
    if text is None:
        return None
    if not names:
        raise InputError("--weights follows the order of the members, so name them.")
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise InputError(f"--weights takes numbers such as 0.7,0.3, not {text!r}.") from None


def _say_files(blended: "BlendedFiles", names: list[str]) -> dict[str, object]:
    members = [{"name": n, "weight": w} for n, w in zip(names, blended.weights, strict=True)]
    likeness = asdict(blended.similarity)
    note(*blended.remarks)
    say_members(members, likeness)
    say("There is no score: submissions hold no labelled rows.")
    say(f"Wrote {blended.file}: {blended.rows:,} rows, checked.")
    return {"file": blended.file, "members": members, "likeness": likeness, "rows": blended.rows}
