"""Topics from vectors of words or of texts. No outcome has a part in them."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from modaudit.sampling.spots.vocabulary import Terms
from modaudit.stats.estimate import Integers

Vectors = NDArray[np.float32]

_MANY_TEXTS, _FEWER_DIMENSIONS = 30_000, 128  # spares time and memory
_SEED_WORDS = 2000
_NEIGHBOURS = 40
_COMMONEST_WORD = 0.03  # of the texts; commoner words are on no topic


class Grid(NamedTuple):
    """The topics to try among texts."""

    centres: tuple[int, ...]  # how many, in each clustering
    shares: tuple[float, ...]  # of the texts, around each centre
    steps: int
    fitted: int  # so many vectors place the centres


COARSE = Grid((40, 100), (0.01, 0.02, 0.04), 8, 6000)
# Any one clustering cuts through many topics. More of them pay only with vectors of sentences.
FINE = Grid((25, 35, 50, 50, 70, 100, 150) * 3, (0.01, 0.015, 0.022, 0.033), 15, 10_000)


def near_texts(vectors: Vectors, grid: Grid, seed: int) -> list[Integers]:
    """The texts nearest to the centres of some clusters, in several sizes."""
    rng = np.random.default_rng(seed)
    points = _unit(vectors - vectors.mean(axis=0))
    fitted = points[rng.permutation(len(points))[: grid.fitted]]
    return [
        np.flatnonzero(near > cut)
        for count in grid.centres
        for near in _centres(fitted, count, rng, grid.steps) @ points.T
        for cut in np.sort(near)[-1 - np.ceil(len(near) * np.array(grid.shares)).astype(int)]
    ]


def near_words(words: Terms, vectors: Vectors) -> list[pl.Series]:
    """For each frequent word, itself and its nearest neighbours in meaning, the nearest first."""
    texts, counts = words.met.shape[0], words.counts
    order = np.argsort(-counts, kind="stable")
    order = order[counts[order] < _COMMONEST_WORD * texts]
    if len(order) <= _NEIGHBOURS:
        return []
    points = _unit(vectors[order] - vectors[order].mean(axis=0))
    lists = []
    for near in points[:_SEED_WORDS] @ points.T:
        nearest = np.argpartition(-near, _NEIGHBOURS)[:_NEIGHBOURS]
        lists.append(words.names.gather(order[nearest[np.argsort(-near[nearest], kind="stable")]]))
    return lists


def mean_of_words(words: Terms, vectors: Vectors) -> Vectors:
    """A vector for each text, in which its rarer words count more."""
    rarity = np.log(words.met.shape[0] / np.maximum(words.counts, 1)).astype(np.float32)
    weighted = _unit(vectors - vectors.mean(axis=0)) * rarity[:, None]
    if words.met.shape[0] > _MANY_TEXTS:
        weighted = weighted @ np.linalg.eigh(weighted.T @ weighted)[1][:, -_FEWER_DIMENSIONS:]
    return _unit(words.met.tocsr().astype(np.float32) @ weighted)


def _centres(points: Vectors, count: int, rng: np.random.Generator, steps: int) -> Vectors:
    """Spherical k-means. A few steps do, since the centres only have to be varied and typical."""
    centres = points[rng.permutation(len(points))[:count]]
    ones, every = np.ones(len(points), dtype=np.float32), np.arange(len(points))
    for _ in range(steps):
        nearest = (points @ centres.T).argmax(axis=1)
        centres = _unit(
            sparse.csr_array((ones, (nearest, every)), (len(centres), len(points))) @ points
        )
    return centres


def _unit(vectors: Vectors) -> Vectors:
    length = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    scaled: Vectors = vectors / np.maximum(length, np.float32(1e-9))[:, None]
    return scaled
