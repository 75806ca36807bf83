"""How dense each key's events are around any moment."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Timeline:
    """An event counts exp(-distance / width). A look-up costs one search, whatever the width."""

    def __init__(self, keys: Array, times: Array, widths: tuple[float, ...]) -> None:
        self.widths = widths
        self.first, self.last = float(times.min(initial=np.inf)), float(times.max(initial=-np.inf))
        # Keys are laid end to end on one axis, too far apart to reach each other.
        self.span = max(self.last - self.first, 0) + 40 * max(widths)
        self.keys = np.unique(keys)
        self.places = np.sort(self._place(np.searchsorted(self.keys, keys), times))
        self.before = [_running(self.places / width) for width in widths]
        self.after = [_running(-self.places[::-1] / width)[::-1] for width in widths]

    def around(self, keys: Array, times: Array) -> list[Array]:
        """The density at each width. A time outside the period counts as its nearer end."""
        key = np.searchsorted(self.keys, keys)
        known = np.flatnonzero((np.append(self.keys, -1)[key] == keys) & (keys >= 0))
        place = self._place(key[known], times[known])
        later = np.searchsorted(self.places, place)
        since = (place - np.append(-np.inf, self.places)[later]).astype(np.float32)
        until = (np.append(self.places, np.inf)[later] - place).astype(np.float32)
        densities = [np.zeros(len(keys), dtype=np.float32) for _ in self.widths]
        for density, width, before, after in zip(
            densities, self.widths, self.before, self.after, strict=True
        ):
            density[known] = before[later - 1] * np.exp(np.maximum(-since / width, -50))
            density[known] += np.append(after, 0)[later] * np.exp(np.maximum(-until / width, -50))
        return densities

    def _place(self, key: Array, times: Array) -> Array:
        place: Array = key * self.span + (np.clip(times, self.first, self.last) - self.first)
        return place


def _running(places: Array) -> Array:
    """At each event, the sum of exp(-distance) over it and the earlier ones."""
    return np.asarray(np.exp(np.logaddexp.accumulate(places) - places), dtype=np.float32)
