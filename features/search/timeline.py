"""How dense each key's events are around any moment."""

import numpy as np
from scipy.linalg.blas import stbsv

from features.arrays import Array

REACH = 30  # in widths; an event further away counts for nothing


class Timeline:
    """An event counts exp(-distance / width). A look-up costs one search, whatever the width.

    Args:
        keys: Each event's key, a small whole number such as an item's code. -1 has no events.
        times: Each event's time.
        widths: The widths of the kernels, in the unit of the times.

    Example:
        >>> clicks = Timeline(np.array([0, 0, 1]), np.array([5.0, 5.0, 9.0]), widths=(0.1,))
        >>> clicks.around(np.array([0, 1]), np.array([5.0, 5.0]))[0].round().tolist()
        [2.0, 0.0]
    """

    def __init__(self, keys: Array, times: Array, widths: tuple[float, ...]) -> None:
        self.widths = widths
        self.period = (float(times.min()), float(times.max())) if len(times) else (0.0, 0.0)
        # Keys are laid end to end on one axis, too far apart to reach each other.
        self.span = self.period[1] - self.period[0] + REACH * max(widths)
        self.places = np.concatenate([[-np.inf], np.sort(self._place(keys, times)), [np.inf]])
        gaps = np.append(np.diff(self.places), np.inf)
        self.sums = [_running_sums(_decay(gaps, width)) for width in widths]

    def around(self, keys: Array, times: Array) -> list[Array]:
        """The density at each width. A time outside the period counts as its nearer end."""
        known = np.flatnonzero(keys >= 0)
        place = self._place(keys[known], times[known])
        later = np.searchsorted(self.places, place)
        since, until = place - self.places[later - 1], self.places[later] - place
        densities = np.zeros((len(self.widths), len(keys)), dtype=np.float32)
        for density, width, (before, after) in zip(densities, self.widths, self.sums, strict=True):
            past = before[later - 1] * _decay(since, width)
            density[known] = past + after[later] * _decay(until, width)
        return list(densities)

    def _place(self, keys: Array, times: Array) -> Array:
        place: Array = keys * self.span + (np.clip(times, *self.period) - self.period[0])
        return place


def _decay(distances: Array, width: float) -> Array:
    capped = np.minimum(distances, REACH * width).astype(np.float32)
    return np.asarray(np.exp(capped / np.float32(-width)))


def _running_sums(decays: Array) -> tuple[Array, Array]:
    """At each event, the decayed count of it and the earlier ones, and of it and the later ones.

    sum[i + 1] = 1 + decay[i] * sum[i] is a banded triangular system, which BLAS solves in one pass.
    """
    ones = np.ones(len(decays), dtype=np.float32)
    band = np.column_stack([ones, -decays]).T
    before, after = (stbsv(1, band, ones, lower=1, trans=trans, diag=1) for trans in (0, 1))
    return before, after
