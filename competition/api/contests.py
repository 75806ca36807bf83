"""What only a built-in contest offers."""

from competition.api.inputs import Data, inputs_of
from competition.contests.xbox import recommend as xbox


def recommend(
    data: Data, query: str, at: xbox.When = None, category: str | None = None
) -> list[xbox.Recommendation]:
    """The best products for a search, each with its probability and reasons.

    Args:
        data: A ranking contest's data, name or path.
        query: What was typed in the search box.
        at: A date, or a number if the log's times are numbers. By default the end of the log.
        category: The search's category. By default that of the most similar query.

    Example:
        >>> import pandas as pd
        >>> from competition import from_frames
        >>> log = pd.DataFrame({"query": ["halo", "forza"] * 20, "sku": ["1001", "2002"] * 20})
        >>> recommend(from_frames(log, target="sku", metric="map@5"), "forza")[0].item
        '2002'
    """
    return xbox.recommend(inputs_of(data).dataset, query, at, category)
