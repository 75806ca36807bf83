from pathlib import Path
from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import say, say_table
from competition.core.notes import note
from models.errors import InputError


def command(
    inputs: options.ContestOfAds,
    data: Annotated[Path, Option(help="The folder with ads.csv and sightings.csv.")],
    out: Annotated[Path, Option(help="The training file to write.")],
    days: Annotated[int, Option(min=1, max=10_000, help="Days from posting to the deadline.")] = 28,
    max_age: Annotated[
        int, Option(min=0, max=10_000, help="Days from posting to the first sighting.")
    ] = 7,
    min_price: Annotated[
        float | None, Option(help="Leave out cheaper ads, and those with no price.")
    ] = None,
    force: options.Force = False,
) -> object:
    """Turn polled ads into a training file. The label says if an ad was taken down in time."""
    from competition.contests.bikes.scraper.labelling import label

    done = label(inputs.described, data, out, days, max_age, min_price, force)
    if not done.labelled:
        counts = "".join(f"\n  {reason}: {n:,}" for reason, n in done.reasons.items() if n)
        raise InputError(
            f"No ad has a label, so {out} was not written. An ad needs polls up to {days} days "
            f"after its posting. Ads left out: {done.ads:,}.{counts}"
        )
    if done.unmatched_ids:
        note(f"Ids that are in sightings.csv and not in ads.csv: {done.unmatched_ids:,}.")
    if done.left_out["seen_early"]:
        note("Some ads were seen before they were posted, and are left out. Check their dates.")
    say(f"Wrote {out}: {done.labelled:,} of {done.ads:,} ads, {done.positive:,} of them positive.")
    say_table(["left out", "ads"], done.reasons.items())
    totals = {key: getattr(done, key) for key in ("ads", "labelled", "positive", "left_out")}
    return {"file": out, **totals, "strangers": done.unmatched_ids}
