"""The argument CONTEST, and the options that every command takes with it."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Option

from competition.api.inputs import Inputs, as_path
from competition.cli.options import Takes
from competition.cli.output import run_command
from competition.core.options import given_options

Command = Callable[..., object]


def _text(name: str, metavar: str, help: str) -> object:
    return Annotated[str | None, Option(f"--{name}", metavar=metavar, help=help)]


def _names(name: str, metavar: str, help: str) -> object:
    help += " Separate several with commas, or repeat the option."
    return Annotated[list[str] | None, Option(f"--{name}", metavar=metavar, help=help)]


SHARED = {
    "json": Annotated[bool, Option("--json", help="Print one JSON value.")],
    "metric": _text(
        "metric",
        "NAME",
        "auc, gini, average-precision, logloss, accuracy, balanced-accuracy, f1, macro-f1, "
        "micro-f1, samples-f1, mcc, kappa, map@K, ndcg@K, recall@K, rmse, rmsle, mae, medae, "
        "mape, smape, rmspe, r2, pearson, spearman, or your own as FILE.py:function. "
        "Default: the contest's.",
    ),
    "target": _names("target", "COLUMN", "The column to predict."),
    "id": _names("id", "COLUMN", "The id column, or those that the sample's id is made of."),
    "positive": _text("positive", "LABEL", "Of two labels, the one whose probability is wanted."),
    "probability": _text(
        "probability", "COLUMN", "The probability's column, in a sample that also wants the label."
    ),
    "classes": _names("classes", "LABEL", "The classes, from lowest to highest."),
    "extra": _text(
        "extra", "FILE", "Rows that only train, such as original data or pseudo-labels, or none."
    ),
    "weight": _text(
        "weight", "COLUMN", "Weigh the rows by this column in fits and scores, or by none."
    ),
    "horizon": _text(
        "horizon",
        "LENGTH",
        "How far ahead to predict: steps of a forecast, or a time such as 14d for a log of users "
        "and items.",
    ),
    "encoding": _text(
        "encoding", "NAME", "The tables' encoding. Default: the contest's, or UTF-8."
    ),
    "forget": Annotated[
        bool, Option("--forget", help="Drop the options that are remembered for this contest.")
    ],
    "runs": _text(
        "runs",
        "DIR",
        "Where runs and the options above are stored. Default: PODIUM_RUNS, or submissions/runs.",
    ),
}


def with_contest(command: Command) -> Command:
    """The command as typer sees it: CONTEST and the shared options replace its first parameter."""
    first, *own = signature(command).parameters.values()
    takes: Takes = get_args(first.annotation)[1]
    optional = {"data": takes.data, "features": takes.features}
    shared = {key: annotation for key, annotation in optional.items() if annotation} | SHARED

    @wraps(command)
    def run(contest: str | None, **arguments: Any) -> None:
        for key, value in arguments.items():
            if isinstance(value, Path):  # a shell leaves the ~ of --out=~/file alone
                arguments[key] = as_path(value)
        values = {key: arguments.pop(key) for key in shared}
        as_json = values.pop("json")
        values["split"] = arguments.get("split")  # only commands that use folds take it
        inputs = None if contest is None else _inputs(contest, **values)
        run_command(partial(command, inputs, **arguments), as_json)
        if inputs and takes.remember and (inputs.given or inputs.forget):
            inputs.remember()

    parameters = [first.replace(name="contest", annotation=takes.contest), *own]
    for key, annotation in shared.items():
        default = False if key in ("json", "forget") else None
        parameters.append(Parameter(key, first.kind, annotation=annotation, default=default))
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run


def _inputs(
    contest: str,
    runs: str | None,
    forget: bool,
    features: list[str] | str | None = "",
    **values: object,
) -> Inputs:
    for key, value in values.items():
        if isinstance(value, list) and len(value) <= 1:  # a lone value is split at its commas
            values[key] = value[0] if value else None
    return Inputs(contest, given_options(**values), runs or "", features, forget)
