"""Typing errors, for generated text."""

from random import Random
from string import ascii_lowercase


def mistype(random: Random, text: str) -> str:
    """Drop, double, swap or replace one letter."""
    i = random.randrange(len(text))
    head, letter, tail = text[:i], text[i], text[i + 1 :]
    return head + random.choice(
        [
            tail,
            letter * 2 + tail,
            tail[:1] + letter + tail[1:],
            random.choice(ascii_lowercase) + tail,
        ]
    )
