"""collect.json: the format of a folder of collected ads, and what one pass tells the next."""

import json
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path

from competition.core.atomic import write_file
from models.errors import InputError

FORMAT = 2
ADS, SIGHTINGS, STATE = "ads.csv", "sightings.csv", "collect.json"


@dataclass
class RateLimitState:
    """What limits the requests to one site. Times are seconds since 1970."""

    day: str = ""  # in UTC
    requests: int = 0  # on that day
    last_request: float = 0
    crawl_delay: float = 0  # as robots.txt last gave it
    stopped_until: float = 0


@dataclass
class State:
    folder: Path
    sites: dict[str, RateLimitState] = field(default_factory=dict)
    # By ad id, the day of the first 404 that no later pass has confirmed. Format 1 has none.
    missing: dict[str, date] = field(default_factory=dict)

    def save(self) -> None:
        sites = {site: asdict(limits) for site, limits in self.sites.items()}
        stored = {"format": FORMAT, "sites": sites, "missing": self.missing}
        write_file(self.folder / STATE, json.dumps(stored, indent=2, default=date.isoformat))


def read_state(folder: Path) -> State:
    """A folder without the file, such as one filled by hand, is of the present format."""
    path = folder / STATE
    if not path.exists():
        return State(folder)
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format"]) <= FORMAT:
            sites = {site: _rate_limit_state(**v) for site, v in stored["sites"].items()}
            missing = {id: date.fromisoformat(day) for id, day in stored.get("missing", {}).items()}
            return State(folder, sites, missing)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged. It holds no ads, only today's count of requests, any stop "
            "that the site asked for, and unconfirmed 404s. Remove it to go on."
        ) from error
    raise InputError(
        f"The ads in {folder} are of format {version}, and this podium reads formats up to "
        f"{FORMAT}. Upgrade podium."
    )


def _rate_limit_state(day: str, requests: int, **times: float) -> RateLimitState:
    return RateLimitState(
        str(day), int(requests), **{key: float(time) for key, time in times.items()}
    )
