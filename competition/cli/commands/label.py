from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say, say_json, say_table
from competition.core.notes import note


@takes_contest(data=None, remember=False)
def command(
    inputs: Inputs,
    data: Annotated[Path, Option("--data", help="The folder with ads.csv and sightings.csv.")],
    out: Annotated[Path, Option("--out", help="The training file to write.")],
    days: Annotated[
        int, Option("--days", min=1, max=10_000, help="Days from posting to the deadline.")
    ] = 28,
    max_age: Annotated[
        int,
        Option("--max-age", min=0, max=10_000, help="Days from posting to the first sighting."),
    ] = 7,
    min_price: Annotated[
        float | None, Option("--min-price", help="Leave out cheaper ads, and those with no price.")
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Turn polled ads into a training file. The label says if an ad was taken down in time."""
    from competition.api.contests import label

    made = label(inputs, data, out, days=days, max_age=max_age, min_price=min_price, force=force)
    if made.unmatched_ids:
        note(f"Ids that are in sightings.csv and not in ads.csv: {made.unmatched_ids:,}.")
    if made.left_out["seen_early"]:
        note("Some ads were seen before they were posted, and are left out. Check their dates.")
    if json:
        counts = {key: getattr(made, key) for key in ("ads", "labelled", "positive", "left_out")}
        say_json({"file": str(out), **counts, "strangers": made.unmatched_ids})
        return
    say(f"Wrote {out}: {made.labelled:,} of {made.ads:,} ads, {made.positive:,} of them positive.")
    say_table(["left out", "ads"], made.reasons.items())
