"""Divides items into regions of similar content, for annotators to be good or bad at."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from crowdwise.schemas.items import ItemCreate

_WORD_BUCKETS = 2**14


def kmeans_cells(items: Sequence[ItemCreate], count: int, seed: int) -> dict[str, int]:
    """Each item's cell, from 0 to `count` - 1. Items without content are divided at random."""
    chance = np.random.default_rng(seed)
    if blocks := _vectors(items):
        kmeans = KMeans(min(count, len(items)), n_init=3, random_state=chance.integers(2**32))
        # One thread, as sums in another order can move an item to another cell.
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct items than cells.
            cells = kmeans.fit_predict(_joined(blocks))
    else:
        cells = chance.integers(count, size=len(items))
    return {item.id: int(cell) for item, cell in zip(items, cells, strict=True)}


def _vectors(items: Sequence[ItemCreate]) -> list[Any]:
    """Standardised numbers, one-hot categories and TF-IDF words, as far as the items have them."""
    features = [(item.features or {}).items() for item in items]
    numbers = [{k: v for k, v in named if isinstance(v, int | float)} for named in features]
    categories = [{k: v for k, v in named if isinstance(v, str)} for named in features]
    blocks = []
    if any(numbers):
        names = sorted(set[str]().union(*numbers))
        matrix = [[named.get(name, np.nan) for name in names] for named in numbers]
        blocks.append(np.nan_to_num(StandardScaler().fit_transform(np.array(matrix, dtype=float))))
    if any(categories):
        blocks.append(DictVectorizer().fit_transform(categories))
    if any(item.text for item in items):
        words = HashingVectorizer(n_features=_WORD_BUCKETS, alternate_sign=False, norm=None)
        counts = words.transform(item.text or "" for item in items)
        blocks.append(TfidfTransformer().fit_transform(counts))
    return blocks


def _joined(blocks: list[Any]) -> Any:
    if not any(map(sparse.issparse, blocks)):
        return np.hstack(blocks)
    matrix = sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    # KMeans takes only 32-bit indices.
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix
