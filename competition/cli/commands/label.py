from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say, say_json, say_table
from competition.core.notes import note
from models.errors import InputError


def command(
    contest: options.ContestName,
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
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Turn polled ads into a training file. The label says if an ad was taken down in time."""
    from competition.api.contests import label

    inputs = Inputs(contest, encoding=encoding)
    made = label(inputs, data, out, days=days, max_age=max_age, min_price=min_price, force=force)
    if made.strangers:
        note(f"Sighted ids that are not among the ads: {made.strangers:,}.")
    reasons = {
        "no_posting_time": "no time of posting",
        "never_seen": "never seen by a poll",
        "seen_early": "seen more than a day before posting",
        "seen_late": f"first seen more than {max_age} days after posting",
        "too_recent": "deadline after the last poll",
        "flagged": "flagged for removal",
        "between_polls": "deadline between two polls",
        "unknown": "no status on or after the deadline",
        "below_price": "below the minimum price, or no price",
    }
    if not made.labelled:
        counts = "".join(f"\n  {reasons[key]}: {n:,}" for key, n in made.left_out.items() if n)
        raise InputError(
            f"No ad has a label, so {out} was not written. An ad needs polls up to {days} days "
            f"after its posting. Ads left out: {made.ads:,}.{counts}"
        )
    if made.left_out["seen_early"]:
        note("Some ads were seen before they were posted, and are left out. Check their dates.")
    if json:
        say_json({"file": str(out), **asdict(made)})
        return
    say(f"Wrote {out}: {made.labelled:,} of {made.ads:,} ads, {made.positive:,} of them positive.")
    say_table(["left out", "ads"], ([reasons[key], count] for key, count in made.left_out.items()))
