"""The models that `blend.py` combines. Each learns from uncertain labels, and also says what it
would have predicted for each training row without having seen it.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier

from crowdwise.core.arrays import Floats, Ints, normalise, softmax, sum_by
from crowdwise.learning import stored_models, term_ridge
from crowdwise.learning.encoding import Matrix, row_blocks
from crowdwise.learning.kernel_map import KernelMap
from crowdwise.learning.model_file import Description, Pruned

FEATURE_SHARE = 0.3
_TREES_IN_FOLD = 12
_MAX_LEAVES = 2000
_FOLDS = 5
_PENALTIES = np.geomspace(0.03, 1000, 10)


class Scorer(Protocol):
    def __call__(self, matrix: Matrix) -> Floats:
        """(N, D) → (N, C)."""

    def describe(self) -> Description:
        """The same model, as `stored_models.py` reads it."""


class Member(NamedTuple):
    score: Scorer
    held_out: Floats
    """(rows, C)."""


@dataclass(frozen=True)
class _Linear:
    weights: Floats | Pruned

    def __call__(self, matrix: Matrix) -> Floats:
        return stored_models.score(self.describe(), matrix)

    def describe(self) -> Description:
        return stored_models.describe_linear(self.weights)


@dataclass(frozen=True)
class _Kernel:
    weights: Floats
    expand: KernelMap

    def __call__(self, matrix: Matrix) -> Floats:
        return np.asarray(self.expand(matrix) @ self.weights)

    def describe(self) -> Description:
        return self.expand.describe(self.weights)


def _principal_axes(design: Floats, root: Floats, precision: type) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of XᵀX, for X = root · design, on the shorter side of X."""
    if len(design) >= design.shape[1]:
        parts = (design[block] * root[block].astype(precision) for block in row_blocks(len(design)))
        return np.linalg.eigh(reduce(np.add, ((part.T @ part).astype(float) for part in parts)))
    matrix = design * root
    spectrum, left = np.linalg.eigh(matrix @ matrix.T)
    kept = spectrum > 1e-9
    return spectrum[kept], matrix.T @ (left[:, kept] / np.sqrt(spectrum[kept]))


def ridge(
    design: Floats,
    targets: Floats,
    weights: Floats,
    expand: KernelMap | None = None,
    precision: type = np.float64,
) -> Member:
    """Ridge regression, with exact leave-one-out predictions that also choose the penalty.

    Row i's is (ŷᵢ − hᵢyᵢ) / (1 − hᵢ), where hᵢ is its leverage. scikit-learn's `RidgeCV` gives
    the same numbers, but took three times as long on 4,000 rows of 400 columns.
    `expand` is the feature map that produced `design`, to be applied to new rows too.
    Single `precision` takes half the time, and is enough for rows of about length 1.
    """
    blocks = row_blocks(len(design))
    spectrum, basis = _principal_axes(design, np.sqrt(weights)[:, None], precision)
    projection = basis.T @ sum(
        design[block].T @ (targets[block] * weights[block, None]).astype(precision)
        for block in blocks
    )
    shrinks = 1 / (np.maximum(spectrum, 0) + _PENALTIES[:, None])
    rotated = [design[block] @ basis.astype(precision) for block in blocks]
    leverages = np.hstack([shrinks.astype(precision) @ (part**2).T for part in rotated]) * weights

    def held_out(penalty: int) -> Iterator[tuple[slice, Floats]]:
        coefficients: Floats = (shrinks[penalty, :, None] * projection).astype(precision)
        for block, part in zip(blocks, rotated, strict=True):
            leverage = leverages[penalty, block, None]
            yield block, (part @ coefficients - leverage * targets[block]) / (1 - leverage)

    def error(penalty: int) -> float:
        return sum(
            weights[at] @ ((said - targets[at]) ** 2).sum(axis=1) for at, said in held_out(penalty)
        )

    best = min(range(len(_PENALTIES)), key=error)
    fitted = basis @ (shrinks[best, :, None] * projection)
    return Member(
        _Kernel(fitted, expand) if expand else _Linear(fitted),
        np.vstack([said.astype(targets.dtype) for _, said in held_out(best)]),
    )


def sparse_ridge(matrix: Matrix, targets: Floats, weights: Floats) -> Member:
    """Ridge regression on term weights, in folds. The folds' mean is the final model."""
    fold = np.arange(len(targets)) % _FOLDS
    fitted, held_out = term_ridge.in_folds(matrix, targets, weights, fold)
    return Member(_Linear(fitted), held_out)


def logistic(design: Floats, likelihood: Floats, bias: Floats) -> Member:
    """Logistic regression that makes the answers most probable, in folds that are then averaged.

    scikit-learn's wants one class for each row, where this has each class's `likelihood`.
    """

    def loss(flat: Floats, rows: Floats, said: Floats) -> tuple[float, Floats]:
        prior = softmax(rows @ flat.reshape(-1, len(bias)) + bias)
        joint = prior * said + 1e-12
        slope = rows.T @ (prior - normalise(joint))
        return float(flat @ flat / 2 - np.log(joint.sum(axis=1)).sum()), flat + slope.ravel()

    fold, start = np.arange(len(design)) % _FOLDS, np.zeros(design.shape[1] * len(bias))
    held_out, coefficients = np.zeros(likelihood.shape), []
    for left_out in np.unique(fold):
        kept = fold != left_out
        known = (design[kept].astype(float), likelihood[kept])
        best = minimize(loss, start, known, "L-BFGS-B", jac=True, options={"maxiter": 30}).x
        coefficients.append(best.reshape(-1, len(bias)))
        held_out[~kept] = design[~kept] @ coefficients[-1]
    return Member(_Linear(np.mean(coefficients, axis=0)), held_out)


@dataclass(frozen=True)
class _Forest:
    trees: list[Any]
    leaf_scores: list[Floats]
    """For each tree, (nodes, C)."""

    def __call__(self, matrix: Matrix) -> Floats:
        pairs = zip(self.trees, self.leaf_scores, strict=True)
        return np.asarray(
            sum(scores[tree.apply(matrix)] for tree, scores in pairs) / len(self.trees)
        )

    def describe(self) -> Description:
        return stored_models.describe_forest(self.trees, self.leaf_scores)


@contextmanager
def expecting_rare_classes() -> Iterator[None]:
    """With few labels for many classes, scikit-learn asks at each tree if this is a regression."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


@expecting_rare_classes()
def forest(matrix: Matrix, targets: Floats, weights: Floats, labels: Ints, seed: int) -> Member:
    """Extra Trees in folds: each row is held out of a fifth of the trees.

    The trees split on the likeliest `labels`, which is quicker than on all the targets, and
    their leaves hold the mean target.
    """
    fold = np.arange(len(targets)) % _FOLDS
    held_out, trees, leaf_scores = np.zeros_like(targets), [], []
    model = ExtraTreeClassifier(
        max_features="sqrt" if sparse.issparse(matrix) else FEATURE_SHARE,
        min_samples_leaf=2,
        max_leaf_nodes=_MAX_LEAVES if len(targets) > 2 * _MAX_LEAVES else None,
        random_state=np.random.RandomState(seed),
    )
    for left_out in np.unique(fold):
        kept = fold != left_out
        rows, weighted = matrix[kept], np.column_stack([targets, np.ones(len(targets))])[kept]
        weighted *= weights[kept, None]
        columns = rows.tocsc() if sparse.issparse(rows) else rows
        for _ in range(_TREES_IN_FOLD):
            # The input is ours and is already checked; checking costs as much as a small tree.
            with config_context(skip_parameter_validation=True, assume_finite=True):
                tree = model.fit(columns, labels[kept], weights[kept], check_input=False).tree_
            sums = sum_by(tree.apply(rows), weighted, tree.node_count)
            trees.append(tree)
            leaf_scores.append((sums[:, :-1] / np.maximum(sums[:, -1:], 1e-12)).astype(np.float32))
        own = _Forest(trees[-_TREES_IN_FOLD:], leaf_scores[-_TREES_IN_FOLD:])
        held_out[~kept] = own(matrix[~kept])
    return Member(_Forest(trees, leaf_scores), held_out)
