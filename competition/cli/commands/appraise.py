from dataclasses import asdict
from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import say, say_records, say_table


def command(
    inputs: options.Contest,
    title: Annotated[str | None, Option(help="The draft's title.")] = None,
    body: Annotated[str | None, Option(help="Its text.")] = None,
    price: Annotated[str | None, Option(help="Such as 1200 or R1,200; '' for none.")] = None,
    images: Annotated[str | None, Option(help="How many pictures it has.")] = None,
    region: Annotated[str | None, Option(help="As the data names it.")] = None,
    seller: Annotated[str | None, Option(help="As the data names them. Default: new.")] = None,
    at: Annotated[str | None, Option(help="When it is posted. Default: after the data.")] = None,
    facts: Annotated[
        list[str] | None,
        Option("--fact", metavar="COLUMN=VALUE", help="Any column's value. May be repeated."),
    ] = None,
    seed: options.Seed = 0,
) -> object:
    """Predict whether a draft ad will sell, and say why."""
    from competition.contests.bikes.appraise.appraisal import appraise
    from competition.contests.bikes.appraise.draft import read_draft

    given = {"title": title, "body": body, "price": price, "images": images}
    given |= {"region": region, "seller": seller, "at": at}
    appraisal = appraise(inputs.dataset, read_draft(inputs.dataset, given, facts or []), seed)
    demo = ", on generated demo data" if inputs.dataset.demo else ""
    say(
        f"Chance of {appraisal.outcome}: {appraisal.probability:.0%} "
        f"(all past rows: {appraisal.base_rate:.0%}){demo}",
        *appraisal.notes,
    )
    if appraisal.words:
        say("\nEffect of each word, in percentage points")
        say_table(["word", "points"], ([w["word"], _points(w["effect"])] for w in appraisal.words))
    if appraisal.facts:
        say("\nEffect of each value, compared with similar past rows")
        rows = (
            [fact["fact"], _brief(fact["value"]), _brief(fact["usual"]), _points(fact["effect"])]
            for fact in appraisal.facts
        )
        say_table(["column", "your value", "typical value", "points"], rows)
    if appraisal.similar:
        say("\nSimilar past rows")
        say_records(
            [{key: _brief(value) for key, value in row.items()} for row in appraisal.similar]
        )
    say("", *appraisal.caveats)
    return {**asdict(appraisal), "demo": inputs.dataset.demo}


def _points(effect: float) -> str:
    return f"{100 * effect:+5.1f}"


def _brief(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value.is_integer() else f"{value:,.2f}"
    text = "none" if value is None else str(value)
    return text if len(text) <= 50 else text[:49] + "…"
