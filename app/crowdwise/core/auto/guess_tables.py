"""g(l | y) for every annotator, without a table for each: a shared one, scaled, and what was seen.

    g(l | y) = usual(l) + crowd(l, y) × (crowd_weight + liking(l) × scale(y)) + own(l, y)

The last three are the annotator's. These are the levels of `guessing.py`, already blended.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from crowdwise.core.arrays import Floats, Ints, totals


@dataclass(frozen=True)
class GuessTables:
    usual: Floats
    """(answer,)."""
    crowd: Floats
    """(answer, truth)."""
    crowd_weight: Floats
    """A scalar."""
    liking: Floats
    """(A + 1, answer)."""
    scale: Floats
    """(A + 1, truth)."""
    own_cells: Ints
    """(E,), ascending: places in a flat (A + 1, answer, truth)."""
    own: Floats
    """(E,)."""

    @classmethod
    def alike(cls, usual: Floats, annotator_count: int) -> Self:
        """Everyone guesses by `usual` (C,), whatever the class."""
        crowd, nothing = np.zeros((len(usual),) * 2), np.zeros((annotator_count, len(usual)))
        return cls(usual, crowd, np.array(0.0), nothing, nothing, np.zeros(0, int), np.zeros(0))

    @classmethod
    def whole(cls, tables: Floats) -> Self:
        """From (A + 1, truth, answer)."""
        nothing = cls.alike(np.zeros(tables.shape[1]), len(tables))
        return replace(nothing, own_cells=np.arange(tables.size), own=tables.mT.ravel())

    def of(self, annotator: Ints, label: Ints) -> Floats:
        """g(each answer | each class). (V,), (V,) → (V, C)."""
        liked = self.liking[annotator, label, None] * self.scale.take(annotator, axis=0)
        guess = self.usual[label, None] + self.crowd.take(label, axis=0) * (
            self.crowd_weight + liked
        )
        if len(self.own):
            count = len(self.usual)
            cells = ((annotator * count + label) * count)[:, None] + np.arange(count)
            place = self.own_cells.searchsorted(cells)
            is_there = self.own_cells.take(place, mode="clip") == cells
            guess += self.own.take(place, mode="clip") * is_there
        return np.asarray(guess)

    @property
    def margins(self) -> tuple[Floats, Floats]:
        """g(l | l), and Σ_y g(l | y). Both (A + 1, answer)."""
        count, (row, truth) = len(self.usual), np.divmod(self.own_cells, len(self.usual))

        def own(amounts: Floats) -> Floats:
            return totals(row, amounts, self.liking.size).reshape(self.liking.shape)

        hits = self.crowd.diagonal() * (self.crowd_weight + self.liking * self.scale)
        given = self.crowd_weight * self.crowd.sum(axis=1) + self.liking * (
            self.scale @ self.crowd.T
        )
        return (
            self.usual + hits + own(self.own * (row % count == truth)),
            count * self.usual + given + own(self.own),
        )
