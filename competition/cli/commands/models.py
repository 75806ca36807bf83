from typing import Annotated

from typer import Argument

from competition.api.inputs import Inputs
from competition.cli.contest import takes_contest
from competition.cli.options import Json
from competition.cli.output import say, say_json


@takes_contest(
    argument=Annotated[
        str | None, Argument(metavar="[CONTEST]", help="List only this contest's models.")
    ],
    data=None,
    required=False,
)
def command(
    inputs: Inputs | None,
    json: Json = False,
) -> None:
    """List the models, with their parameters."""
    from competition.api.files import list_models

    listed = list_models(inputs)
    if json:
        say_json(listed)
        return
    for item in {item["name"]: item for item in listed}.values():
        tasks = ", ".join(other["task"] for other in listed if other["name"] == item["name"])
        say(f"{item['name']} ({tasks}): {item['summary']}")
        for key, parameter in item["parameters"].items():
            setting = f"{key}={str(parameter['default']).lower()}"
            choices = f" ({', '.join(parameter['choices'])})" if parameter["choices"] else ""
            say(f"    {setting:<24} {parameter['help']}{choices}")
