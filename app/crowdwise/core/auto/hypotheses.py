"""The K hypotheses about each item's class that a fit weighs: the last axis of its arrays.

Usually they are the classes. A wide project has too many for every answer to be held against each,
so an item has its gold, the classes that were chosen for it, those that its prior favours, and last
"some other class". That one is the average of the classes, by how common they are.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crowdwise.core import item_tables
from crowdwise.core.arrays import NO_GOLD, Floats, Ints, Votes
from crowdwise.core.item_tables import ItemTable
from crowdwise.core.papers import clara

# A project is wide past both: so many classes, and so many of them times its answers or items.
MANY_CLASSES, MANY_CELLS = 32, 2_000_000
NAMED = 7


class Hypotheses:
    """One for each class."""

    def classes_of(self, item: Ints, hypothesis: Ints) -> Ints:
        """NO_GOLD for some other class."""
        return hypothesis

    def of_answers(self, votes: Votes) -> tuple[Ints, Floats | float]:
        """The hypothesis that each answer is right, and 0 where there is none or else 1. (V,)."""
        return votes.label, 1.0

    def narrowed(self, chances: ItemTable) -> Floats:
        """The probability of each. (N, C) → (N, K), or (C,) → what broadcasts to that."""
        return chances if isinstance(chances, np.ndarray) else chances[np.arange(len(chances))]

    def possible(self, gold: Ints, class_count: int) -> Floats:
        """(N, K): 0 for those that gold rules out."""
        return np.asarray(
            (gold[:, None] == NO_GOLD) | (gold[:, None] == np.arange(class_count)), float
        )

    def pick(self, table: Floats, row: Ints, item: Ints, other: float | None = None) -> Floats:
        """Rows of a table (R, C), under each item's hypotheses. row, item (n,) → (n, K).

        `other` is for some other class, in place of the row's average.
        """
        return table.take(row, axis=0)

    def cells(self, row: Ints, item: Ints, class_count: int) -> tuple[Ints, Ints]:
        """The cells of a flat table (R, C) that `pick` would read, ascending (E,).

        Also each one's place among those (n, K), which is E for some other class.
        """
        (rows, place), classes = np.unique(row, return_inverse=True), np.arange(class_count)
        cells = rows[:, None] * class_count + classes
        return cells.ravel(), place[:, None] * class_count + classes

    def placed(self, amounts: Floats, item: Ints) -> tuple[Floats, Floats]:
        """Splits amounts (n, K) into what named classes have (n, K), and an amount (n,) that is
        `spread` over all the classes.
        """
        return amounts, np.zeros(len(amounts))

    def spread(self, amounts: Floats) -> Floats:
        """(R,) → what broadcasts to (R, C)."""
        return amounts[:, None]

    def carried(self, values: Floats, item: Ints, earlier: "Hypotheses") -> Floats:
        """Values (n, K) that were under the `earlier` hypotheses."""
        return values

    def widened(self, values: Floats, item: Ints, unnamed: Callable[[], Floats]) -> Floats:
        """(n, K) → (n, C). `unnamed` gives rows for the classes that have no hypothesis."""
        return values


EVERY_CLASS = Hypotheses()


@dataclass(frozen=True)
class FewHypotheses(Hypotheses):
    classes: Ints
    """(N, K), ending in C for some other class. Gold is first, and then the most chosen."""
    shares: Floats
    """(C,): how common each class is."""

    @classmethod
    def of(
        cls, votes: Votes, gold: Ints, shares: Floats, prior: ItemTable | None
    ) -> "FewHypotheses":
        class_count = len(shares)
        classes = np.tile(np.append(np.arange(NAMED), class_count), (len(gold), 1))
        labelled = np.union1d(votes.item, np.flatnonzero(gold != NO_GOLD))
        for block in item_tables.blocks(len(labelled), class_count):
            at = labelled[block]
            theirs = votes.about(at, len(gold))[0]
            claim = clara.confidence_by_class(theirs, np.ones(len(theirs)), len(at), class_count)
            # The prior has no say among chosen classes, so that those keep their places.
            claim += np.where(claim, shares, shares if prior is None else prior[at]) / 2
            known = np.flatnonzero(gold[at] != NO_GOLD)
            claim[known, gold[at[known]]] = np.inf
            for place in range(NAMED):
                best = classes[at, place] = claim.argmax(axis=1)
                claim[np.arange(len(at)), best] = -1
        return cls(classes, shares)

    def classes_of(self, item: Ints, hypothesis: Ints) -> Ints:
        return np.where(hypothesis < NAMED, self.classes[item, hypothesis], NO_GOLD)

    def of_answers(self, votes: Votes) -> tuple[Ints, Floats]:
        same = self.classes[votes.item] == votes.label[:, None]
        return same.argmax(axis=1), same.any(axis=1).astype(float)

    def narrowed(self, chances: ItemTable) -> Floats:
        named, count = self.classes[:, :-1], len(self.classes)
        if isinstance(chances, np.ndarray) and chances.ndim == 1:
            own = chances[named]
        else:
            blocks = item_tables.blocks(count, len(self.shares))
            own = np.vstack([np.take_along_axis(chances[at], named[at], 1) for at in blocks])
        return np.column_stack([own, np.maximum(1 - own.sum(axis=1), 0)])

    def possible(self, gold: Ints, class_count: int) -> Floats:
        return np.asarray((gold[:, None] == NO_GOLD) | (gold[:, None] == self.classes), float)

    def pick(self, table: Floats, row: Ints, item: Ints, other: float | None = None) -> Floats:
        last = table @ self.shares if other is None else np.full(len(table), other)
        longer = np.column_stack([table, last])
        return np.asarray(longer.take(row[:, None] * longer.shape[1] + self.classes[item]))

    def cells(self, row: Ints, item: Ints, class_count: int) -> tuple[Ints, Ints]:
        read = row[:, None] * class_count + self.classes[item, :-1]
        cells, place = np.unique(read, return_inverse=True)
        return cells, np.column_stack([place.reshape(read.shape), np.full(len(row), len(cells))])

    def placed(self, amounts: Floats, item: Ints) -> tuple[Floats, Floats]:
        # What is spread falls on the named classes too, so they keep only what they have beyond it.
        named = self.shares[self.classes[item, :-1]]
        spread = amounts[:, -1] / (1 - named.sum(axis=1))
        beyond = np.maximum(amounts[:, :-1] - spread[:, None] * named, 0)
        return np.column_stack([beyond, np.zeros(len(item))]), amounts.sum(axis=1) - beyond.sum(
            axis=1
        )

    def spread(self, amounts: Floats) -> Floats:
        return np.outer(amounts, self.shares)

    def carried(self, values: Floats, item: Ints, earlier: Hypotheses) -> Floats:
        assert isinstance(earlier, FewHypotheses)
        return np.where((self.classes == earlier.classes)[item], values, values[:, -1:])

    def widened(self, values: Floats, item: Ints, unnamed: Callable[[], Floats]) -> Floats:
        whole = unnamed()
        np.put_along_axis(whole, self.classes[item, :-1], values[:, :-1], 1)
        return whole
