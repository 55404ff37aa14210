"""A classifier whose mix of models, and whose confidence, are fitted to held-out answers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from crowdwise.core import item_tables
from crowdwise.core.arrays import Floats, Ints, normalise, softmax
from crowdwise.core.strategy import Classifier
from crowdwise.learning import blend_members, stored_models, text_views
from crowdwise.learning.blend_members import Member, Scorer
from crowdwise.learning.encoding import Matrix, Views, row_blocks, view_of
from crowdwise.learning.item_pool import Pool
from crowdwise.learning.model_file import Description

# "quick" is the blend without its slowest member.
Kind = Classifier | Literal["quick"]

MAX_TRAINING_ROWS = 20_000
# With few answers the members' weights stay small, and so does the classifier's confidence.
WEIGHT_PENALTY = 0.005


@dataclass(frozen=True)
class Blend:
    scorers: list[Scorer]
    weights: Floats
    bias: Floats
    """(C,), or (K, C) for several variables."""

    def __call__(self, matrix: Matrix) -> Floats:
        """Class probabilities. (N, D) → (N, width)."""
        parts = (matrix[block] for block in row_blocks(matrix.shape[0]))
        return np.vstack(
            [self.mix(np.array([score(part) for score in self.scorers])) for part in parts]
        )

    def mix(self, scores: Floats) -> Floats:
        return stored_models.mix(scores, self.weights, self.bias)

    def describe(self) -> Description:
        described = [scorer.describe() for scorer in self.scorers]
        return stored_models.describe_blend(described, self.weights, self.bias)


def quicker(kind: Kind) -> Kind:
    return "quick" if kind == "blend" else kind


def train(
    kind: Kind, pool: Pool, rows: Ints, soft_labels: Floats, likelihood: Floats, variables: int = 1
) -> tuple[Blend, Floats]:
    """Learns `soft_labels` on these rows, then calibrates against the answers' `likelihood`.

    Also gives each row's probabilities as if it had been left out. All are (rows, width).
    Several `variables` share the members, and so cost no more than that many classes.
    """
    by_variable = soft_labels.reshape(len(rows), variables, -1)
    class_count = by_variable.shape[2]
    sureness = (by_variable.max(axis=2).mean(axis=1) * class_count - 1) / (class_count - 1)
    weights = np.maximum(sureness, 0.05)
    counts = weights @ soft_labels + 1
    frequencies = normalise(counts if variables == 1 else counts.reshape(variables, -1))
    targets = soft_labels - frequencies.ravel().astype(soft_labels.dtype)
    # Trees split on the class, or on the tag that stands out most.
    labels = (soft_labels if variables == 1 else targets[:, 1::2]).argmax(axis=1)
    # Trees and logistic regression hold far more numbers for each class than ridge does.
    is_wide = class_count > item_tables.MOST_KEPT_WHOLE
    fitted = _fit_members(kind, pool, rows, targets, weights, None if is_wide else labels)
    is_plain = variables == 1 and not is_wide
    if kind == "logistic" and is_plain and isinstance(pool.matrix, np.ndarray):
        # Least squares is pulled by items that are plainly right, and here no kernel or tree makes
        # up for it. The two together are still linear.
        fitted.append(blend_members.logistic(pool.matrix[rows], likelihood, np.log(frequencies)))
    held_out = [member.held_out for member in fitted]
    scorers = [member.score for member in fitted]
    blend = Blend(scorers, *_calibrate(held_out, likelihood, np.log(frequencies)))

    def mixed(at: Ints) -> Floats:
        return blend.mix(np.array([each[at] for each in held_out]))

    width, precision = targets.shape[1], targets.dtype.type
    return blend, item_tables.stacked(mixed, np.arange(len(rows)), width, precision)


def _fit_members(
    kind: Kind, pool: Pool, rows: Ints, targets: Floats, weights: Floats, labels: Ints | None
) -> list[Member]:
    """Without `labels`, there is no forest."""
    matrix = pool.matrix[rows]
    if kind == "extra-trees" and labels is not None:
        view = text_views.better(matrix, targets, weights)
        trees = blend_members.forest(view_of(matrix, view), targets, weights, labels, pool.seed)
        return [trees._replace(score=text_views.Reading(view, trees.score))]
    if isinstance(matrix, Views):
        kernel = pool.kernel_maps[0] if kind == "blend" else None
        return text_views.members(matrix, targets, weights, kernel)
    if sparse.issparse(matrix):
        return [blend_members.sparse_ridge(matrix, targets, weights)]
    linear = blend_members.ridge(matrix, targets, weights)
    if kind == "logistic":
        return [linear]
    kernels = [
        blend_members.ridge(each(matrix), targets, weights, each) for each in pool.kernel_maps
    ]
    if kind == "quick" or labels is None:
        return [linear, *kernels]
    return [linear, *kernels, blend_members.forest(matrix, targets, weights, labels, pool.seed)]


def _calibrate(
    scores: list[Floats], likelihood: Floats, usual_bias: Floats
) -> tuple[Floats, Floats]:
    """The weights (M,) ≥ 0 and the bias under which the answers are most probable.

    M scores (rows, width). No true label is needed: P(answers) = Σ_y P(y | x) P(answers | y).
    """
    count, shape = len(scores), (-1, *usual_bias.shape)
    blocks = [slice(at[0], at[-1] + 1) for at in item_tables.blocks(*likelihood.shape)]

    def loss(parameters: Floats) -> tuple[float, Floats]:
        weights, shift = parameters[:count], parameters[count:]
        pull = WEIGHT_PENALTY * weights
        value, gradient = pull @ weights + shift @ shift, 2 * np.concatenate([pull, shift])
        mix, bias = (
            each.astype(likelihood.dtype) for each in (weights, usual_bias.ravel() + shift)
        )
        for block in blocks:
            part = np.array([each[block] for each in scores])
            logits = np.einsum("m,mrw->rw", mix, part) + bias
            prior = softmax(logits.reshape(shape))
            joint = prior * likelihood[block].reshape(shape) + 1e-12
            slope = (prior - normalise(joint)).reshape(logits.shape)
            value -= np.log(joint.sum(axis=-1), dtype=float).sum()
            gradient += np.concatenate([np.tensordot(part, slope, 2), slope.sum(axis=0)])
        return float(value), gradient

    start = np.concatenate([np.ones(count), np.zeros(usual_bias.size)])
    # The floor keeps a classifier that has proved nothing yet from calling every item alike.
    bounds = [(0.05, None)] * count + [(None, None)] * usual_bias.size
    best = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 50}).x
    return best[:count], usual_bias + best[count:].reshape(usual_bias.shape)
