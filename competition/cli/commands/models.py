from dataclasses import fields
from typing import Annotated, Any

from typer import Argument

from competition.cli.options import Json
from competition.cli.output import say, say_json


def command(
    contest: Annotated[
        str | None, Argument(metavar="[CONTEST]", help="List only this contest's models.")
    ] = None,
    json: Json = False,
) -> None:
    """List the models, with their parameters."""
    from competition.data.load import find_contest
    from models.registry import MODELS, models_for

    listed: list[dict[str, Any]] = []
    for task in (
        [find_contest(contest).task]
        if contest
        else sorted({t for e in MODELS.values() for t in e.tasks})
    ):
        for name, entry in models_for(task).items():
            model = entry.create()
            rules = {declared.name: declared.metadata["rule"] for declared in fields(model)}
            parameters = {
                key: {"default": value, "help": rules[key].help, "choices": rules[key].choices}
                for key, value in model.parameters().items()
            }
            listed.append(
                {"name": name, "task": task, "summary": entry.summary, "parameters": parameters}
            )
    if json:
        say_json(listed)
        return
    for item in listed:
        say(f"{item['name']} ({item['task']}): {item['summary']}")
        for key, parameter in item["parameters"].items():
            setting = f"{key}={str(parameter['default']).lower()}"
            choices = f" ({', '.join(parameter['choices'])})" if parameter["choices"] else ""
            say(f"    {setting:<24} {parameter['help']}{choices}")
