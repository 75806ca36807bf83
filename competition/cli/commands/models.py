from dataclasses import fields
from typing import Annotated

from typer import Argument

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say

Only = Annotated[str | None, Argument(metavar="[CONTEST]", help="List only this contest's models.")]


def command(inputs: Annotated[Inputs | None, options.Takes(Only, data=None)] = None) -> object:
    """List the models, with their parameters."""
    from models.registry import every_model

    only, listed = inputs.described.task if inputs else None, []
    for name, entry in every_model():
        if not (tasks := [task for task in entry.tasks if only in (None, task)]):
            continue
        say(f"{name} ({', '.join(tasks)}): {entry.summary}")
        model, parameters = entry.create(), {}
        rules = {declared.name: declared.metadata["rule"] for declared in fields(model)}
        for key, value in model.parameters().items():
            rule, setting = rules[key], f"{key}={str(value).lower()}"
            choices = f" ({', '.join(rule.choices)})" if rule.choices else ""
            say(f"    {setting:<24} {rule.help}{choices}")
            parameters[key] = {"default": value, "help": rule.help, "choices": rule.choices}
        about = {"summary": entry.summary, "parameters": parameters}
        listed += [{"name": name, "task": task, **about} for task in tasks]
    return listed
