from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.cli import options
from competition.cli.output import say, say_table
from features.libraries import needed
from models.errors import InputError


def command(
    inputs: options.ContestOfAds,
    url: Annotated[
        str, Argument(metavar="URL", help="A page of search results, or a folder of saved pages.")
    ],
    data: Annotated[Path, Option(help="The folder for ads.csv and sightings.csv.")],
    delay: Annotated[
        float, Option(min=0, max=3600, help="Seconds between requests, at least.")
    ] = 5,
    daily_cap: Annotated[
        int, Option(min=1, help="Requests a day, over all passes into this folder.")
    ] = 500,
    timeout: Annotated[float, Option(min=0.01, max=3600, help="Seconds to wait for a page.")] = 30,
    seen: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], help="The day of saved pages. Default: their folder's name."),
    ] = None,
) -> object:
    """Poll a listing site once, for `podium label`. Check the site's terms first."""
    from competition.contests.bikes.scraper.labelling import ad_columns

    with needed("lxml protego requests", "Collecting ads"):
        from competition.contests.bikes.scraper.collecting import collect_saved, collect_site
        from competition.contests.bikes.scraper.site import CrawlPolicy, origin_of

    ad_columns(inputs.described)  # refuses a contest that is not about ads
    if origin_of(url):
        if seen:
            raise InputError("--seen is for saved pages. A site is always seen today.")
        tally = collect_site(url, data, CrawlPolicy(delay, daily_cap, timeout))
    elif url and Path(url).is_dir():
        tally = collect_saved(Path(url), data, seen.date() if seen else None)
    else:
        raise InputError(
            f"{url!r} is neither an address that starts with http:// or https:// and holds no "
            "password, nor a folder of saved pages."
        )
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
    return vars(tally)
