"""A generated search log in the Xbox contest's files. Every title and user is invented."""

from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from string import ascii_lowercase
from typing import NamedTuple

import polars as pl

from features.libraries import needed

with needed("lxml", "The Xbox demo"):
    from lxml import etree

FIRST = "Amber Brass Cinder Dusk Ember Frost Granite Hollow Ivory Jade Kelp Lunar Moss Neon"
SECOND = "Corsairs Rally Wardens Orchard Derby Legion Drifters Citadel Bandits Voyage Tactics"
GENRES = ("Racing", "Shooter", "Puzzle", "Sports", "Adventure")
START, DAYS = datetime(2011, 8, 11), 80
CATEGORY = "demo-games"


class Game(NamedTuple):
    sku: str
    series: str
    number: int
    edition: str
    genre: str
    released: float  # days after START
    appeal: float

    @property
    def title(self) -> str:
        return self.series + (f" {self.number}" if self.number > 1 else "")

    def demand(self, day: float) -> float:
        """A little before the release, most just after it."""
        age = day - self.released
        return float(self.appeal * (1 + 6 * 0.9**age if age >= 0 else 0.2 + 0.8**-age))


def write(folder: Path, users: int = 2400, seed: int = 0) -> None:
    random = Random(seed)
    games = _games(random)
    rows = [row for user in range(users) for row in _visit(random, games, f"user{user:05d}")]
    random.shuffle(rows)
    columns = ["user", "sku", "category", "query", "click_time", "query_time"]
    log = pl.DataFrame(rows, columns, orient="row")
    train, test = log[: len(log) * 3 // 5], log[len(log) * 3 // 5 :]
    stamp = "%Y-%m-%d %H:%M:%S%.3f"
    train.write_csv(folder / "train.csv", datetime_format=stamp)
    test.drop("sku").write_csv(folder / "test.csv", datetime_format=stamp)
    popular = train["sku"].value_counts().sort("count", "sku", descending=True)["sku"][:5]
    pl.DataFrame({"sku": [" ".join(popular)] * len(test)}).write_csv(folder / "popular_skus.csv")
    (folder / "small_product_data.xml").write_bytes(_catalog(games))


def _games(random: Random) -> list[Game]:
    names = [f"{first} {second}" for first in FIRST.split() for second in SECOND.split()]
    games: list[Game] = []
    for rank, series in enumerate(random.sample(names, 28), 1):
        genre, parts = random.choice(GENRES), random.randint(1, 3)
        latest = random.uniform(-60, DAYS)
        for number in range(1, parts + 1):
            older = parts - number
            editions = ["", "Limited Edition"] if not older and rank % 3 == 1 else [""]
            for edition in editions:
                appeal = rank**-0.8 * 0.4**older * (0.35 if edition else 1)
                sku = str(4_100_000 + 1_013 * len(games))
                games.append(
                    Game(sku, series, number, edition, genre, latest - 365 * older, appeal)
                )
    return games


def _visit(random: Random, games: list[Game], user: str) -> list[tuple[object, ...]]:
    """One user's clicks. Some go on to a related game, and some come back another day."""
    rows: list[tuple[object, ...]] = []
    unseen = list(games)
    for _ in range(random.choices((1, 2, 3), (85, 12, 3))[0]):
        day = random.uniform(0, DAYS)
        [game] = random.choices(unseen, [game.demand(day) for game in unseen])
        query, asked = _query(random, game), START + timedelta(days=day)
        clicked = asked
        while True:
            clicked += timedelta(seconds=random.uniform(5, 60))
            rows.append((user, game.sku, CATEGORY, query, clicked, asked))
            unseen.remove(game)
            related = [other for other in unseen if other.series == game.series]
            if not related or random.random() > 0.15:
                break
            game = random.choice(related)
    return rows


def _query(random: Random, game: Game) -> str:
    first, second = game.series.split()
    forms = {
        "title": (game.title, 40),
        "series": (game.series, 22),
        "first word": (first, 6),
        "second word": (f"{second} {game.number}", 6),
        "initials": (f"{first[0]}{second[0]}{game.number}", 4),
        "Roman": (f"{game.series} {'I' * game.number}", 3),
        "full name": (f"{game.title} {game.edition}".strip(), 8),
        "platform": (f"{game.title} xbox 360", 8),
        "genre": (f"{game.genre} games", 2),
    }
    [query] = random.choices(*zip(*forms.values(), strict=True))
    query = str(query).lower() if random.random() < 0.6 else str(query)
    return _mistype(random, query) if random.random() < 0.12 else query


def _mistype(random: Random, text: str) -> str:
    """Drop, double, swap or replace one letter."""
    i = random.randrange(len(text))
    head, letter, tail = text[:i], text[i], text[i + 1 :]
    swapped, replaced = tail[:1] + letter + tail[1:], random.choice(ascii_lowercase) + tail
    return head + random.choice([tail, letter * 2 + tail, swapped, replaced])


def _catalog(games: list[Game]) -> bytes:
    root = etree.Element("products")
    for rank, game in enumerate(sorted(games, key=lambda game: -game.appeal), 1):
        price = 79.99 if game.edition else 59.99 if game.released > -90 else 19.99
        product = etree.SubElement(root, "product")
        fields = {
            "sku": game.sku,
            "name": f"{game.title} {game.edition}".strip() + " - Xbox 360",
            "genre": game.genre,
            "salePrice": price,
            "bestSellingRank": rank,
            "releaseDate": (START + timedelta(days=game.released)).date(),
            "longDescription": f"An invented {game.genre.lower()} game.",
        }
        for name, value in fields.items():
            etree.SubElement(product, name).text = str(value)
    return bytes(etree.tostring(root, pretty_print=True))
