"""Probabilities for every item, which at 100,000 items and 1,000 classes would be 800 MB a table.

They are worked out a block of items at a time. Of a choice among many classes, an item keeps the
likeliest, and the others share what is left evenly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from crowdwise.core.arrays import Bools, Floats, Ints

MOST_KEPT_WHOLE = 128
KEPT = 48
CONDENSED_WIDTH = 2 * KEPT + 1
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Condensed:
    """It is indexed by rows, like the (N, C) array that it stands for."""

    rows: Floats
    """(N, CONDENSED_WIDTH), float32: the classes, their probabilities, and each other's."""
    class_count: int

    @classmethod
    def of(cls, whole: Floats) -> Self:
        order = np.argpartition(-whole, KEPT, axis=1)[:, :KEPT]
        kept, class_count = np.take_along_axis(whole, order, 1), whole.shape[1]
        other = np.maximum(whole.sum(axis=1) - kept.sum(axis=1), 0) / (class_count - KEPT)
        # Rounding must not lift the others above a class that was level with them.
        other = np.minimum(other, kept.min(axis=1))
        return cls(np.column_stack([order, kept, other]).astype(np.float32), class_count)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, at: Ints) -> Floats:
        rows = self.rows[at]
        whole = rows[:, -1:].astype(float).repeat(self.class_count, axis=1)
        np.put_along_axis(whole, rows[:, :KEPT].astype(int), rows[:, KEPT:-1], 1)
        return whole


ItemTable = Floats | Condensed
# Works out some rows (n,) of a table. → (n, width).
Rows = Callable[[Ints], Floats]


def blocks(count: int, width: int) -> list[Ints]:
    """The rows, in runs whose arrays of this width fit in a processor's cache. At least one."""
    step = max(_CELLS_AT_ONCE // max(width, 1), 1)
    return np.split(np.arange(count), range(step, count, step))


def alike(row: Floats) -> Rows:
    return lambda at: np.tile(row, (len(at), 1))


def either(marked: Bools, these: Rows, others: Rows) -> Rows:
    """`these` for the items that are `marked` (N,). Neither is asked for no rows."""

    def rows(at: Ints) -> Floats:
        if (first := marked[at]).all() or not first.any():
            return np.asarray((these if first.any() else others)(at), float)
        some = these(at[first])
        table = np.empty((len(at), some.shape[1]))
        table[first], table[~first] = some, others(at[~first])
        return table

    return rows


def stacked(rows: Rows, at: Ints, width: int, precision: type = float) -> Floats:
    """These rows, whole. → (len(at), width)."""
    table: Floats = np.empty((len(at), width), precision)
    for block in blocks(len(at), width):
        table[block] = rows(at[block])
    return table


def condensed(rows: Rows, count: int, class_count: int) -> Condensed:
    """All the rows."""
    parts = [Condensed.of(rows(block)).rows for block in blocks(count, class_count)]
    return Condensed(np.concatenate(parts), class_count)
