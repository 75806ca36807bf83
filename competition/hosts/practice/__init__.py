"""A practice contest: splitting labelled data, and a leaderboard with a private part."""
