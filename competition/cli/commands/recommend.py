from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from competition.cli import options
from competition.cli.output import say_table


def command(
    inputs: options.Contest,
    query: Annotated[str, Argument(metavar="QUERY", help="A search, or a user's id.")],
    at: Annotated[
        str | None,
        Option(metavar="TIME", help="When, as the log writes it. Default: its end."),
    ] = None,
    category: Annotated[str | None, Option(help="Default: that of the most similar query.")] = None,
) -> object:
    """Offer items for a search or a user, each with its reason."""
    from competition.api.contests import recommend

    products = recommend(inputs, query, at, category)
    rows = ([p.item, p.name, p.probability, "; ".join(p.reasons)] for p in products)
    say_table([inputs.contest.roles.target, "name", "probability", "reason"], rows)
    return [asdict(product) for product in products]
