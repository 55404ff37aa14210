"""The models that `blend.py` combines. Each regresses on soft labels, and also says what it
would have predicted for each training row without having seen it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge

from crowdwise.core.arrays import Floats
from crowdwise.learning.encoding import Matrix

Scorer = Callable[[Matrix], Floats]

TREES = 60
_MAX_LEAVES = 2000
_FOLDS = 5
_PENALTIES = np.geomspace(0.03, 1000, 10)


class Member(NamedTuple):
    score: Scorer
    held_out: Floats
    """(rows, C)."""


@dataclass(frozen=True)
class _Linear:
    weights: Floats
    expand: Scorer | None = None

    def __call__(self, matrix: Matrix) -> Floats:
        return np.asarray((self.expand(matrix) if self.expand else matrix) @ self.weights)


def ridge(matrix: Floats, targets: Floats, weights: Floats, expand: Scorer | None = None) -> Member:
    """Ridge regression, with exact leave-one-out predictions that also choose the penalty."""
    design = expand(matrix) if expand else matrix.astype(float)
    root = np.sqrt(weights)[:, None]
    weighted = design * root
    spectrum, basis = np.linalg.eigh(weighted.T @ weighted)
    rotated = weighted @ basis
    projection, squares = rotated.T @ (targets * root), rotated**2

    def solve(penalty: float) -> tuple[Floats, Floats]:
        shrink = 1 / (np.maximum(spectrum, 0) + penalty)
        coefficients = shrink[:, None] * projection
        leverage = (squares @ shrink)[:, None]
        return coefficients, (rotated @ coefficients / root - leverage * targets) / (1 - leverage)

    solutions = [solve(penalty) for penalty in _PENALTIES]
    errors = [weights @ ((held_out - targets) ** 2).sum(axis=1) for _, held_out in solutions]
    coefficients, held_out = solutions[int(np.argmin(errors))]
    return Member(_Linear(basis @ coefficients, expand), held_out)


def sparse_ridge(matrix: Matrix, targets: Floats, weights: Floats) -> Member:
    """Ridge regression on term weights, in folds. The folds' mean is the final model."""
    fold = np.arange(len(targets)) % _FOLDS
    held_out, coefficients = np.zeros_like(targets), []
    for left_out in np.unique(fold):
        kept = fold != left_out
        model = Ridge(alpha=0.5, fit_intercept=False, solver="sparse_cg", tol=1e-2)
        model.fit(matrix[kept], targets[kept].astype(np.float32), weights[kept])
        coefficients.append(model.coef_.T)
        held_out[~kept] = matrix[~kept] @ model.coef_.T
    return Member(_Linear(np.mean(coefficients, axis=0)), held_out)


@dataclass(frozen=True)
class _Forest:
    trees: list[Any]

    def __call__(self, matrix: Matrix) -> Floats:
        total = sum(tree.predict(matrix, check_input=False) for tree in self.trees)
        return np.asarray(total / len(self.trees))


def forest(matrix: Matrix, targets: Floats, weights: Floats, seed: int) -> Member:
    """Extra Trees in folds: each row is held out of a fifth of the trees."""
    fold = np.arange(len(targets)) % _FOLDS
    held_out, trees = np.zeros_like(targets), []
    for left_out in np.unique(fold):
        kept = fold != left_out
        model = ExtraTreesRegressor(
            TREES // _FOLDS * 2,
            max_features=0.3,
            min_samples_leaf=2,
            max_leaf_nodes=_MAX_LEAVES if len(targets) > 2 * _MAX_LEAVES else None,
            random_state=seed + int(left_out),
        )
        model.fit(matrix[kept], targets[kept], weights[kept])
        held_out[~kept] = _Forest(model.estimators_)(matrix[~kept])
        trees += model.estimators_
    return Member(_Forest(trees), held_out)
