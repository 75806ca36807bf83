"""Reading runs: the leaderboard, paired comparisons and the report."""
