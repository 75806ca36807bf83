from typing import Annotated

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
    from competition.api.files import list_models

    listed = list_models(contest)
    if json:
        say_json(listed)
        return
    for item in listed:
        say(f"{item['name']} ({item['task']}): {item['summary']}")
        for key, parameter in item["parameters"].items():
            setting = f"{key}={str(parameter['default']).lower()}"
            choices = f" ({', '.join(parameter['choices'])})" if parameter["choices"] else ""
            say(f"    {setting:<24} {parameter['help']}{choices}")
