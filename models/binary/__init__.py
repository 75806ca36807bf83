"""Models that give a row's chance of being positive."""

from models.entry import Entry

MODELS: dict[str, Entry] = {}
