"""Ridge regression on term weights, for many classes at once.

This is scikit-learn's `Ridge(solver="sparse_cg")`, which reads the whole matrix for each class in
turn. Reading it for a group of classes is several times quicker.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from crowdwise.core.arrays import Floats, Ints
from crowdwise.learning.encoding import Matrix
from crowdwise.learning.model_file import Pruned

_PENALTY, _TOLERANCE = 0.5, 1e-2
_CLASSES_AT_ONCE = 40
# With this many rows, the commonest terms are what slows the solver, so it is told of them.
_MANY_ROWS, _COMMON_TERMS = 10_000, 300
# There is a weight for each term and class. Past this many, the weakest are pruned.
MOST_WEIGHTS = 3_000_000
_WEIGHTS_KEPT, _FEWEST_FOR_CLASS = 1_000_000, 3000

Product = Callable[[Floats], Floats]


def in_folds(
    matrix: Matrix, targets: Floats, weights: Floats, fold: Ints
) -> tuple[Floats | Pruned, Floats]:
    """The mean of the folds' models (terms, C), and each row's held-out prediction (rows, C)."""
    shape, held_out = (matrix.shape[1], targets.shape[1]), np.zeros_like(targets)
    root, reach = np.sqrt(weights.astype(np.float32)), row_norms(matrix.T.tocsr())
    # In a large project, half of the terms are in none of these rows.
    used = np.flatnonzero(reach)
    matrix, reach = matrix[:, used], reach[used]
    folds = [fold != left_out for left_out in np.unique(fold)]
    designs = [sparse.diags_array(root[kept]).tocsr() @ matrix[kept] for kept in folds]
    solvers = [_solver(design, by_rows=shape[0] > design.shape[0]) for design in designs]
    is_pruned, parts = shape[0] * shape[1] > MOST_WEIGHTS, []
    for start in range(0, shape[1], _CLASSES_AT_ONCE):
        classes = slice(start, start + _CLASSES_AT_ONCE)
        weighted = targets[:, classes].astype(np.float32) * root[:, None]
        mean = np.zeros((len(used), weighted.shape[1]), np.float32)
        for kept, solve in zip(folds, solvers, strict=True):
            fitted = solve(weighted[kept])
            held_out[~kept, classes] = matrix[~kept] @ fitted
            mean += fitted
        mean /= len(folds)
        if is_pruned:
            _keep_strongest(mean, reach, max(_WEIGHTS_KEPT // shape[1], _FEWEST_FOR_CLASS))
        parts.append(sparse.coo_matrix(mean))
    found = sparse.hstack(parts)
    whole = sparse.csr_matrix((found.data, (used[found.row], found.col)), shape)
    if not is_pruned:
        return whole.toarray(), held_out
    return Pruned(whole.data, whole.indices.astype(np.int16), whole.indptr, shape[1]), held_out


def _keep_strongest(weights: Floats, reach: Floats, count: int) -> None:
    """Leaves each class the `count` weights that move the training rows most."""
    if count < len(weights):
        for column in weights.T:
            column[np.argpartition(-np.abs(column) * reach, count)[count:]] = 0


def _solver(design: Matrix, *, by_rows: bool) -> Product:
    """From targets (rows, C) to weights (terms, C). The unknowns are the rows' or the terms'."""
    turned = design.T
    if not by_rows:
        return lambda y: _conjugate_gradients(lambda x: turned @ (design @ x), turned @ y)
    nearly = _preconditioner(design) if design.shape[0] >= _MANY_ROWS else None
    return lambda y: turned @ _conjugate_gradients(lambda x: design @ (turned @ x), y, nearly)


def _preconditioner(design: Matrix) -> Product:
    """(F Fᵀ + d)⁻¹ by Woodbury's identity. F has the commonest terms, and d stands for the rest."""
    lengths = row_norms(design.T.tocsr(), squared=True)
    order = np.argsort(-lengths)
    common = design[:, order[:_COMMON_TERMS]]
    diagonal = _PENALTY + float(lengths[order[_COMMON_TERMS:]].sum()) / design.shape[0]
    gram = (common.T @ common).toarray() + diagonal * np.eye(common.shape[1])
    inverse = np.linalg.inv(gram).astype(np.float32)
    return lambda x: (x - common @ (inverse @ (common.T @ x))) / diagonal


def _conjugate_gradients(gram: Product, targets: Floats, nearly: Product | None = None) -> Floats:
    """Solves gram(x) + penalty × x = targets. Each column stops when it is close enough.

    `nearly` solves it roughly.
    """
    residual = np.array(targets.T, order="C")
    solution, direction = np.zeros_like(residual), np.zeros_like(residual)
    enough = _TOLERANCE * np.sqrt(np.vecdot(residual, residual))
    going, before = np.arange(len(residual)), np.ones_like(enough)
    while (unfinished := np.sqrt(np.vecdot(residual, residual)) > enough[going]).any():
        if not unfinished.all():
            going, residual, direction, before = (
                each[unfinished] for each in (going, residual, direction, before)
            )
        rough = np.ascontiguousarray(nearly(residual.T).T) if nearly else residual
        now = np.vecdot(residual, rough)
        direction *= (now / before)[:, None]
        direction += rough
        image = _PENALTY * direction
        image += gram(direction.T).T
        step, before = (now / np.vecdot(direction, image))[:, None], now
        solution[going] += step * direction
        residual -= step * image
    return solution.T
