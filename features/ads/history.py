"""What was known when an ad was posted: the seller's earlier ads, and similar earlier ones.

Only strictly earlier ads count. The lists have a fixed width, so that a later ad cannot change
the rounding of a sum over them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from features.arrays import Array
from features.batch import Batch

OWN = 64  # how many of a seller's latest ads are read
RECENT = 4000  # how many of the latest ads are searched for similar ones
SIMILAR = 20
CHUNK = 250


@dataclass(frozen=True)
class Ads(Batch):
    days: Array  # when each was posted; NaN if unknown
    sellers: Array  # a number from 0; -1 if unknown
    titles: sparse.csr_array  # at unit length
    bodies: sparse.csr_array
    prices: Array  # on a log scale; NaN if unknown

    def words(self) -> sparse.csr_array:
        """With a last, empty column, since scikit-learn refuses a matrix without any."""
        empty = sparse.csr_array((len(self.days), 1), dtype=np.float32)
        return sparse.hstack([self.titles, self.bodies, empty], "csr")


class History:
    def __init__(self, ads: Ads, outcomes: Array) -> None:
        """`outcomes` are ones and zeros, and NaN for an ad that has no label."""
        order = np.argsort(ads.days, kind="stable")[: np.isfinite(ads.days).sum()]
        self.ads, self.outcomes = ads.take(order), outcomes[order]
        self.by_seller = np.argsort(self.ads.sellers, kind="stable")
        self.keys = self._key(self.ads.sellers[self.by_seller], self.by_seller)

    def own(self, ads: Ads) -> tuple[Array, Array]:
        """Each seller's latest earlier ads, latest first and padded with -1; and their number."""
        first = np.searchsorted(self.keys, self._key(ads.sellers, 0))
        end = np.searchsorted(self.keys, self._key(ads.sellers, self._earlier(ads)))
        count = np.where(ads.sellers < 0, 0, end - first)
        back = np.arange(OWN)
        places = np.where(back < count[:, None], end[:, None] - 1 - back, -1)
        return np.append(self.by_seller, -1)[places], count

    def similar(self, ads: Ads) -> tuple[Array, Array]:
        """Other sellers' recent ads with the closest titles, padded with -1; and their cosines."""
        neighbours = np.full((len(ads.days), SIMILAR), -1)
        similarity, earlier = np.zeros(neighbours.shape), self._earlier(ads)
        order = np.argsort(earlier, kind="stable")
        for start in range(0, len(order), CHUNK):
            rows = order[start : start + CHUNK]
            ends, sellers = earlier[rows, None], ads.sellers[rows, None]
            pool = np.arange(max(ends.min() - RECENT, 0), ends.max())
            scores = (ads.titles[rows] @ self.ads.titles[pool].T).toarray()
            scores[(pool >= ends) | (pool < ends - RECENT)] = 0
            scores[(self.ads.sellers[pool] == sellers) & (sellers >= 0)] = 0
            # One whole number for the cosine and the place, so that the later ad wins a tie.
            keys = (scores * 2**20).astype(np.int64) << 32 | pool
            if len(pool) > SIMILAR:
                keys = np.partition(keys, -SIMILAR)[:, -SIMILAR:]
            keys = np.sort(keys)[:, ::-1]
            similarity[rows, : keys.shape[1]] = (keys >> 32) / 2**20
            neighbours[rows, : keys.shape[1]] = keys & (2**32 - 1)
        return np.where(similarity > 0, neighbours, -1), similarity

    def similarity(self, ads: Ads, own: Array) -> Array:
        """The cosine between each ad and its `own` ones, by title or body, whichever is closer."""
        titles = cosines(ads.titles, self.ads.titles, own)
        return np.asarray(np.maximum(titles, cosines(ads.bodies, self.ads.bodies, own)))

    def _earlier(self, ads: Ads) -> Array:
        return np.where(np.isnan(ads.days), 0, np.searchsorted(self.ads.days, ads.days))

    def _key(self, sellers: Array, places: Array | int) -> Array:
        return sellers.astype(np.int64) * (len(self.outcomes) + 1) + places


def cosines(mine: sparse.csr_array, theirs: sparse.csr_array, places: Array) -> Array:
    """Between each of my texts and theirs at its `places`. It is zero where a place is -1."""
    rows, columns = np.nonzero(places >= 0)
    values = np.zeros(places.shape)
    values[rows, columns] = mine[rows].multiply(theirs[places[rows, columns]]).sum(axis=1)
    return values
