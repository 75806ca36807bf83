"""Models that rank items for a user, from a log of users and items."""

from models.base import Entry, serving

HERE = "models.recommend"
ENTRIES = {
    "two-stage": Entry(
        f"{HERE}.two_stage:TwoStage",
        "Candidates from the other models, reordered by their scores, recency and side tables",
    ),
    "popular": Entry(
        f"{HERE}.counts:Popular", "The most taken items, with old interactions fading"
    ),
    "repeat": Entry(f"{HERE}.counts:Repeat", "The user's own items, the frequent and recent first"),
    "item-knn": Entry(f"{HERE}.neighbours:ItemKNN", "Items that share users with the user's items"),
    "user-knn": Entry(f"{HERE}.neighbours:UserKNN", "The items of the most similar users"),
    "rp3beta": Entry(
        f"{HERE}.neighbours:RP3beta", "A random walk of three steps, with popular items damped"
    ),
    "ease": Entry(f"{HERE}.ease:EASE", "A ridge regression of each item on the others"),
    "als": Entry(f"{HERE}.als:ALS", "Matrix factorisation for implicit feedback"),
}
MODELS = serving(("recommendation",), ENTRIES)
