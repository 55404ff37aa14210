"""Array types and the few operations that everything here needs.

Shapes in docstrings use N for items, A for annotators, C for classes and V for votes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Votes:
    """Answers as parallel arrays of shape (V,)."""

    item: Ints
    annotator: Ints
    label: Ints
    # Made by the knowledge base, not by the annotator.
    copied: Bools

    def __len__(self) -> int:
        return len(self.item)

    def where(self, keep: Bools) -> "Votes":
        return Votes(self.item[keep], self.annotator[keep], self.label[keep], self.copied[keep])

    def __add__(self, other: "Votes") -> "Votes":
        return Votes(
            np.concatenate([self.item, other.item]),
            np.concatenate([self.annotator, other.annotator]),
            np.concatenate([self.label, other.label]),
            np.concatenate([self.copied, other.copied]),
        )


def softmax(logits: Floats) -> Floats:
    """Along the last axis."""
    weights: Floats = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return normalise(weights)


def normalise(weights: Floats) -> Floats:
    """Scales the last axis to sum to 1."""
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares


def sum_by(group: Ints, rows: Floats, group_count: int) -> Floats:
    """Sums rows (V, D) that share a group (V,), giving (group_count, D)."""
    width = rows.shape[1]
    slots = (group[:, None] * width + np.arange(width)).ravel()
    sums = np.bincount(slots, rows.ravel(), minlength=group_count * width)
    return sums.reshape(group_count, width).astype(float, copy=False)
