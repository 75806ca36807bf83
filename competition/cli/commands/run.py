from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from competition.cli import options
from competition.cli.output import say, say_wrapped
from competition.cli.scores import host_figure, run_json, say_members, say_run, seconds
from models.errors import InputError

if TYPE_CHECKING:
    from competition.runs.run import Run

DETAILS = ("kind", "created", "data_path", "features", "trained_on", "versions", "code")


def command(
    inputs: options.ContestRuns,
    run: Annotated[str, Argument(metavar="RUN", help="A run's name, id or label, or best.")],
    name: options.Name = None,
    note: Annotated[
        str | None, Option(metavar="TEXT", help="Keep a note with it, in place of any earlier one.")
    ] = None,
    public: Annotated[
        str | None, Option(metavar="SCORE", help="Record the host's score of its submission.")
    ] = None,
    delete: Annotated[
        bool, Option("--delete", help="Remove it, and the blends made from it.")
    ] = False,
) -> object:
    """Show one run, or name, annotate or delete it.

    An empty value, as in --note "", removes a name, note or public score.
    """
    from competition.api.tracking import annotate, delete_run

    if delete:
        if (name, note, public) != (None, None, None):
            raise InputError("--delete takes no --name, --note or --public.")
        gone = delete_run(inputs, run)
        say(*(f"Deleted run {id} {what}." for id, what in gone.items()))
        return {"run": next(iter(gone)), "deleted": list(gone)}
    found = annotate(inputs, run, name=name, note=note, public=_score(public))
    _show(found)
    return {"score": None} | run_json(found) | {key: getattr(found.info, key) for key in DETAILS}


def _score(text: str | None) -> float | Literal[""] | None:
    if not text:
        return None if text is None else ""
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--public takes a number such as 0.8123, not {text!r}.") from None


def _show(run: "Run") -> None:
    info = run.info
    if info.folds:
        say_run(run)
    else:
        say_wrapped(f"{run.name or info.short_label}: not cross-validated (run {info.id})")
    say_wrapped(*(f"Warning: {doubt}" for doubt in run.doubts))
    facts = {
        "Note": run.note,
        "Public score": None if run.public is None else host_figure(run.public),
        "Model": info.label,
        "Parameters": None if info.kind == "blend" else _pairs(info.parameters),
        "Features": info.features,
        "Seed": str(info.seed),
        "Seconds": seconds(info),
        "Made": f"{info.created[:16].replace('T', ' ')} UTC",
        "Data": info.data_path,
        "Versions": ", ".join(f"{name} {version}" for name, version in info.versions.items()),
    }
    say("")
    say_wrapped(*(f"{name}: {text}" for name, text in facts.items() if text))
    if info.kind == "blend":
        say("")
        say_members(info.scores["members"], info.scores["likeness"])
        say_wrapped(*info.scores["verdict"])
    for name, text in info.code.items():
        say("", f"Code of {name}:", *text.splitlines())


def _pairs(values: dict[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())
