"""Clusters of the catalog's products (section VIII of the report)."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse.csgraph import laplacian
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

from features.arrays import Array
from features.catalog import Catalog
from features.codes import one_hot
from features.sparse import shares
from models.search.report.products import encode, series

log = logging.getLogger("podium")

MAX_GROUPS = 5_000  # the Laplacian is diagonalised as a dense matrix
MAX_CLUSTERS = 30


@dataclass(frozen=True)
class Clustering:
    groups: Array  # each product's group of similar names
    clusters: Array  # each product's cluster, from 0 and the largest first
    eigenvalues: Array  # of the Laplacian, ascending; none where the groups are the clusters
    kept: list[str]  # the fields that were used
    dropped: dict[str, str]  # the others, each with its reason


def cluster_products(catalog: Catalog, seed: int = 0) -> Clustering:
    """Group similar names, choose k by the eigengap, and run k-means on the groups' means."""
    names = catalog.products["name"]
    keys = [key or f"#{i}" for i, key in enumerate(series(names))]
    _, groups = np.unique(keys, return_inverse=True)
    count = groups.max() + 1
    if catalog.details is None or count > MAX_GROUPS:
        log.info("The catalog is too large for k-means, so similar names alone make the clusters.")
        return Clustering(groups, _by_size(groups), np.empty(0), [], {})
    encoded = encode(catalog.details, names)
    means = shares(one_hot(groups, count).T.tocsr()) @ encoded.matrix
    different = len(np.unique(means.round(4), axis=0)) if encoded.kept else 1
    clusters, eigenvalues = groups, np.empty(0)
    if different >= 4:
        with threadpool_limits(1):  # sums come out differently with each number of threads
            eigenvalues = spectrum(means)
            k = eigengap(eigenvalues, min(MAX_CLUSTERS, different // 2))
            clusters = KMeans(k, n_init=10, random_state=seed).fit_predict(means)[groups]
    return Clustering(groups, _by_size(clusters), eigenvalues, encoded.kept, encoded.dropped)


def spectrum(points: Array) -> Array:
    """The normalised Laplacian's eigenvalues, on a graph that joins each point to its nearest."""
    near = kneighbors_graph(points, int(np.ceil(np.log(len(points)))))
    return np.linalg.eigvalsh(laplacian((near + near.T).toarray(), normed=True))


def eigengap(eigenvalues: Array, max_k: int) -> int:
    """The k, from 2 to `max_k`, at which the k-th eigenvalue is furthest below the next."""
    return int(np.diff(eigenvalues[1 : max_k + 1]).argmax()) + 2


def list_clusters(catalog: Catalog, clustering: Clustering) -> pl.DataFrame:
    """`cluster` (from 1), `name` and `item` for every product, in that order."""
    listed = catalog.products.with_columns(cluster=clustering.clusters + 1)
    return listed.select("cluster", "name", "item").sort(pl.all())


def _by_size(clusters: Array) -> Array:
    return np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))[clusters]
