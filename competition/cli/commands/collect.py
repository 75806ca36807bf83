from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say, say_json, say_table


@takes_contest(data=None, remember=False)
def command(
    inputs: Inputs,
    url: Annotated[
        str, Argument(metavar="URL", help="A page of search results, or a folder of saved pages.")
    ],
    data: Annotated[Path, Option("--data", help="The folder for ads.csv and sightings.csv.")],
    delay: Annotated[
        float, Option("--delay", min=0, max=3600, help="Seconds between requests, at least.")
    ] = 5,
    daily_cap: Annotated[
        int, Option("--daily-cap", min=1, help="Requests a day, over all passes into this folder.")
    ] = 500,
    timeout: Annotated[
        float, Option("--timeout", min=0.01, max=3600, help="Seconds to wait for a page.")
    ] = 30,
    seen: Annotated[
        datetime | None,
        Option(
            "--seen", formats=["%Y-%m-%d"], help="The day of saved pages. Default: each file's."
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Poll a listing site once, for `podium label`. Check the site's terms first."""
    from competition.api.contests import collect

    day = seen.date() if seen else None
    tally = collect(inputs, url, data, delay=delay, daily_cap=daily_cap, timeout=timeout, seen=day)
    if json:
        say_json(vars(tally))
        return
    say(f"Collected into {data}, with {tally.requests:,} requests.")
    counts = {
        "new": tally.new,
        "still listed": tally.listed,
        **tally.ended,
        "unknown": tally.unknown,
        "left unchecked by the cap": tally.unchecked,
        "on another site, not fetched": tally.off_site,
    }
    say_table(["", "ads"], counts.items())
