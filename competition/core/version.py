"""Kept in the source, since a podium that is only on sys.path has no package metadata."""

VERSION = "0.3.0"
