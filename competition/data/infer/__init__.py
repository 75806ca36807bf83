"""Inferring a contest.toml from a contest's files."""
