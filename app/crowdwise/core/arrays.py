"""Array types and the few operations that everything here needs.

Shapes in docstrings use N for items, A for annotators, C for classes and V for votes.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# Below 1, because a model repeats its mistakes: between equals, the person decides.
MODELS_WEIGHT = 0.75
NO_GOLD = -1
_MOST_DOUBLES = 250_000


@dataclass(frozen=True)
class Votes:
    """Answers as parallel arrays of shape (V,)."""

    item: Ints
    annotator: Ints
    label: Ints
    # Made by the knowledge base, not by the annotator.
    copied: Bools
    by_model: Bools
    swapped: Bools
    """Its author saw a pair's second candidate first. `label` is in the item's own order."""

    @classmethod
    def of_people(cls, item: Ints, annotator: Ints, label: Ints) -> "Votes":
        never = np.zeros(len(item), dtype=bool)
        return cls(item, annotator, label, never, never, never)

    @cached_property
    def share(self) -> Floats:
        """Language models err alike, so all of them on an item share one vote."""
        if not self.by_model.any():
            return np.ones(len(self))
        models = np.bincount(self.item, self.by_model)[self.item]
        return np.where(self.by_model, 1 / np.maximum(models, 1), 1)

    @cached_property
    def weight(self) -> Floats:
        """For deciding labels. Learning skill by it would flatter people, so that uses `share`."""
        return np.where(self.by_model, MODELS_WEIGHT * self.share, 1)

    def __len__(self) -> int:
        return len(self.item)

    def on_variables(self, labels: Ints) -> "Votes":
        """A vote for each of `labels` (V, K). Variable k of item n is row nK + k."""
        count = labels.shape[1]
        item, *rest = self._columns if count == 1 else (c.repeat(count) for c in self._columns)
        rows = item if count == 1 else item * count + np.arange(len(item)) % count
        return Votes(rows, rest[0], labels.ravel(), *rest[2:])

    def on_items(self, count: int) -> "Votes":
        """The reverse of `on_variables`, for `count` variables."""
        item, annotator, _, *flags = (column[::count] for column in self._columns)
        return Votes(item // count, annotator, self.label.reshape(-1, count), *flags)

    def where(self, keep: Bools | Ints) -> "Votes":
        return Votes(*(column[keep] for column in self._columns))

    def about(self, items: Ints, item_count: int) -> tuple["Votes", Ints]:
        """Those on these items, which are numbered in that order. Also which votes they are."""
        place = np.full(item_count, -1)
        place[items] = np.arange(len(items))
        kept = np.flatnonzero(place[self.item] >= 0)
        return replace(self.where(kept), item=place[self.item[kept]]), kept

    def __add__(self, other: "Votes") -> "Votes":
        return Votes(*map(np.concatenate, zip(self._columns, other._columns, strict=True)))

    @property
    def _columns(self) -> tuple[Any, ...]:
        return self.item, self.annotator, self.label, self.copied, self.by_model, self.swapped


def softmax(logits: Floats) -> Floats:
    """Along the last axis."""
    weights: Floats = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return normalise(weights)


def normalise(weights: Floats) -> Floats:
    """Scales the last axis to sum to 1."""
    # A product adds up a short last axis several times faster than `sum` does.
    ones = np.ones((weights.shape[-1], 1), np.promote_types(weights.dtype, np.float32))
    shares: Floats = weights / (weights @ ones)
    return shares


def sigmoid(logits: Floats) -> Floats:
    probability: Floats = (1 + np.tanh(logits / 2)) / 2
    return probability


def totals(group: Ints, amounts: Floats, group_count: int) -> Floats:
    """Sums amounts (V,) that share a group (V,), giving (group_count,)."""
    return np.bincount(group, amounts, group_count).astype(float, copy=False)


def sum_by(group: Ints, rows: Floats, group_count: int) -> Floats:
    """Sums rows (V, D) that share a group (V,), giving (group_count, D)."""
    if group_count == 1:
        # An answer's own item, where numpy's cost for each call is all the cost.
        return np.asarray(rows.sum(axis=0, dtype=float, keepdims=True))
    width = rows.shape[1]
    slots = (group[:, None] * width + np.arange(width)).ravel()
    return totals(slots, rows.ravel(), group_count * width).reshape(group_count, width)


def compact(array: NDArray[Any]) -> NDArray[Any]:
    """In single precision if it is large, since every server holds a project's plan in memory."""
    is_large = array.dtype == float and array.size > _MOST_DOUBLES
    return array.astype(np.float32) if is_large else array
