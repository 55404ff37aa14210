"""The models in a classifier's file, and what each computes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from crowdwise.core.arrays import Floats, Ints, softmax
from crowdwise.learning.encoding import Matrix, View, view_of
from crowdwise.learning.kernel_map import tame
from crowdwise.learning.model_file import Description, Pruned

_LEAF = -1


def score(model: Description, matrix: Matrix) -> Floats:
    """(N, D) → (N, width)."""
    if model["kind"] == "sentences":
        return score(model["model"], matrix.sentences)
    if model["kind"] == "blend":
        return _blend(model, matrix)
    return _KINDS[model["kind"]](model, view_of(matrix, "words"))


def mix(scores: Floats, weights: Floats, bias: Floats) -> Floats:
    """scores (M, N, width) → (N, width). With a `bias` (K, C), each variable's classes sum to 1."""
    logits = np.tensordot(weights, scores, 1)
    return softmax(logits.reshape(-1, *bias.shape) + bias).reshape(logits.shape)


def views_read(model: Description) -> set[View]:
    if model["kind"] == "blend":
        return {view for member in model["members"] for view in views_read(member)}
    return {"sentences" if model["kind"] == "sentences" else "words"}


def describe_reading(view: View, model: Description) -> Description:
    """A model reads the words unless it says otherwise, as in version 1."""
    return model if view == "words" else {"kind": view, "model": model}


def describe_linear(weights: Floats | Pruned) -> Description:
    return {"kind": "linear", "weights": weights}


def describe_blend(members: list[Description], weights: Floats, bias: Floats) -> Description:
    return {"kind": "blend", "members": members, "weights": weights, "bias": bias}


def describe_forest(trees: Sequence[Any], node_scores: Sequence[Floats]) -> Description:
    """From scikit-learn's trees, and for each its (nodes, C). Only the leaves' scores are kept."""
    return {
        "kind": "forest",
        "trees": [
            {
                "branches": np.array(
                    [tree.feature, tree.children_left, tree.children_right], dtype=np.int32
                ),
                "thresholds": tree.threshold,
                "leaves": scores[tree.children_left == _LEAF].astype(np.float32),
            }
            for tree, scores in zip(trees, node_scores, strict=True)
        ],
    }


def _linear(model: Description, matrix: Matrix) -> Floats:
    if isinstance(weights := model["weights"], Pruned):
        return np.asarray((matrix @ weights.matrix).toarray())
    return np.asarray(matrix @ weights)


def _kernel(model: Description, matrix: Matrix) -> Floats:
    rows, landmarks = tame(matrix), model["landmarks"]
    distances = (rows**2).sum(axis=1)[:, None] - 2 * rows @ landmarks.T + (landmarks**2).sum(axis=1)
    return np.asarray(np.exp(-model["gamma"] * np.maximum(distances, 0)) @ model["weights"])


def _blend(model: Description, matrix: Matrix) -> Floats:
    scores = np.array([score(member, matrix) for member in model["members"]])
    return mix(scores, model["weights"], model["bias"])


def _forest(model: Description, matrix: Matrix) -> Floats:
    total = sum(tree["leaves"][_leaf_of(tree, matrix)].astype(float) for tree in model["trees"])
    return np.asarray(total / len(model["trees"]))


def _leaf_of(tree: Description, matrix: Matrix) -> Ints:
    feature, left, right = tree["branches"]
    is_leaf = left == _LEAF
    # With children after their parents, every walk ends.
    if (np.minimum(left, right) <= np.arange(len(left)))[~is_leaf].any():
        raise ValueError("a tree has a loop")
    node = np.zeros(matrix.shape[0], dtype=int)
    while len(rows := np.flatnonzero(~is_leaf[node])):
        at = node[rows]
        values = np.asarray(matrix[rows, feature[at]]).ravel()
        node[rows] = np.where(values <= tree["thresholds"][at], left[at], right[at])
    return np.asarray(np.cumsum(is_leaf)[node] - 1)


_KINDS: dict[str, Callable[[Description, Matrix], Floats]] = {
    "linear": _linear,
    "kernel": _kernel,
    "forest": _forest,
}
