"""A project's items in the forms that models need. Each is computed once, on first use."""

import warnings
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from crowdwise.core.arrays import Floats, Ints
from crowdwise.learning import near_duplicates
from crowdwise.learning.embedding import Embeddings
from crowdwise.learning.encoding import Content, Encoder, Matrix, Views, present, view_of
from crowdwise.learning.kernel_map import KernelMap

PARTITION_SIZES = (2, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 6, 7, 8, 8, 12, 20)
_ITEMS_IN_SMALLEST_CELL = 10
_EMBEDDING_WIDTH = 64
_SAMPLE_SIZE = 5000


class Pool:
    def __init__(
        self, contents: Sequence[Content], seed: int, embeddings: Embeddings | None = None
    ) -> None:
        self.seed = seed % 2**31
        self.encoder = Encoder.fit(contents, embeddings)
        self.matrix = self.encoder.transform(contents, embeddings)
        usable = self.encoder.terms is not None or self.encoder.table.width > 0
        self.has_content = np.array([usable and any(content) for content in contents])
        for vectors in (embeddings or {}).values():
            self.has_content |= present(vectors)
        self._neighbours: dict[tuple[float, bool], sparse.csr_matrix] = {}

    def __len__(self) -> int:
        return len(self.has_content)

    @cached_property
    def _sample(self) -> Ints:
        return np.random.default_rng(self.seed).permutation(len(self))[:_SAMPLE_SIZE]

    @cached_property
    def embedding(self) -> Floats:
        """Dense, and narrow where the matrix is sparse. (N, D)."""
        if isinstance(self.matrix, Views):
            # Half from each finds cells nearly as pure as the better one, and needs no answers.
            views = (self.matrix.words, self.matrix.sentences)
            halves = [self._narrow(view, _EMBEDDING_WIDTH // 2) for view in views]
            return np.asarray(normalize(np.hstack(halves)))
        if sparse.issparse(self.matrix):
            return self._narrow(self.matrix, _EMBEDDING_WIDTH)
        return np.asarray(self.matrix)

    @property
    def inputs(self) -> Floats:
        """The embedding, for a model that needs a column: without content all items are alike."""
        return self.embedding if self.embedding.size else np.zeros((len(self), 1))

    def _narrow(self, matrix: Matrix, width: int) -> Floats:
        if min(matrix.shape) <= width:
            return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)
        reducer = TruncatedSVD(width, n_iter=3, random_state=self.seed)
        with np.errstate(divide="ignore", invalid="ignore"):
            reducer.fit(matrix[self._sample])
        return np.asarray(normalize(reducer.transform(matrix)))

    @cached_property
    def cells(self) -> Ints:
        """Each item's k-means cell, in several partitions. (N, P); P is 0 without content."""
        sizes = [k for k in PARTITION_SIZES if k * _ITEMS_IN_SMALLEST_CELL <= len(self)]
        if self.encoder.is_empty or not sizes:
            return np.zeros((len(self), 0), dtype=int)
        sample = self.embedding[self._sample]
        with warnings.catch_warnings():
            # Duplicates can leave fewer cells than were asked for, which does no harm.
            warnings.simplefilter("ignore", ConvergenceWarning)
            partitions = [
                KMeans(k, n_init=1, max_iter=50, random_state=self.seed + position).fit(sample)
                for position, k in enumerate(sizes)
            ]
        return np.column_stack([each.predict(self.embedding) for each in partitions]).astype(int)

    @cached_property
    def kernel_maps(self) -> list[KernelMap]:
        """The smoother comes first."""
        sample = view_of(self.matrix, "sentences")[self._sample]
        return [KernelMap(sample, sharpness) for sharpness in (0.5, 2.0)]

    def neighbours(self, threshold: float, *, cosine: bool) -> sparse.csr_matrix:
        """Similarities above the threshold between different items. (N, N)."""
        key = (threshold, cosine)
        if key not in self._neighbours:
            # To a sentence model, all texts in a script that it cannot read are alike.
            words = view_of(self.matrix, "words")
            matrix = normalize(words) if cosine else words
            self._neighbours[key] = near_duplicates.find(matrix, threshold, self.seed)
        return self._neighbours[key]
