from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.cli import options
from competition.cli.output import say
from competition.cli.scores import say_blend, say_members
from competition.core.notes import note
from models.errors import InputError


def command(
    inputs: options.ContestRuns,
    members: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN]...",
            help="Runs by name, id or label, or submission files. Default: all comparable runs.",
        ),
    ] = None,
    method: Annotated[
        str | None,
        Option(
            metavar="mean|rank|rrf|greedy|stacker",
            help="Default: the one that suits the metric, or mean for files and with --weights.",
        ),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="A,B,...", help="For mean, rank and rrf: one for each RUN.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="RUN", help="Blend all comparable runs but this one. May be repeated."),
    ] = None,
    name: options.Name = None,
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
        if name or exclude:
            raise InputError("A blend of files is not a run, so it takes no --name or --exclude.")
        method = method or "mean"
        mixed = blend_files(inputs.dataset, files, method, shares, out, force)
        weighted = [{"name": n, "weight": w} for n, w in zip(names, mixed.weights, strict=True)]
        say_members(weighted, mixed.likeness)
        say("There is no score: submissions hold no labelled rows.")
        say(f"Wrote {mixed.file}: {mixed.rows:,} rows, checked.")
        written = {"file": mixed.file, "rows": mixed.rows, "likeness": mixed.likeness}
        return {"score": None, "method": method, "members": weighted, **written}
    run = blend(inputs, names, method=method, weights=shares, exclude=exclude or (), name=name)
    if run.test is not None:
        return say_blend(run, submission(inputs, run, out=out, force=force))
    if out:
        raise InputError(f"Cannot write {out}: a member has no test predictions.")
    note("No submission: a member has no test predictions.")
    return say_blend(run, None)


def _submission_files(names: list[str]) -> list[Path]:
    """The members as files, or none if they name runs."""
    files = [Path(name) for name in names]
    missing = [file for file in files if not file.is_file()]
    suffixes = {file.suffix.lower() for file in files}
    if suffixes & {".csv", ".parquet"} and missing:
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
