"""The order in which pairs are asked about, and the weights that undo it.

The order hangs on a random key and on which systems meet, and never on content or outcomes.
"""

from typing import Any, NamedTuple

import numpy as np

from crowdwise.core.arrays import Bools, Floats, Ints


class Pairing(NamedTuple):
    """Which two systems each of N items compares."""

    first: Ints
    second: Ints
    system_count: int

    def by_system(self, values: Floats | Bools, sign: int = 1) -> Floats:
        """Sums over each system's items, times `sign` where it is the second. (N,) → (S,)."""
        ours, theirs = (np.bincount(side, values, self.system_count) for side in self[:2])
        return np.asarray(ours + sign * theirs, dtype=float)


def emphasis(pairing: Pairing) -> Floats:
    """How often to ask about each item, from 0 to 1, so that rare systems keep up. → (N,).

    Neyman's allocation, rounded to a power of two so that the items fall into a few large strata.
    """
    items = pairing.by_system(np.ones(len(pairing.first)))
    wanted = np.sqrt(1 / items[pairing.first] + 1 / items[pairing.second])
    return np.asarray(2 ** np.log2(wanted / wanted.max(initial=0)).round())


def need(answers: Any, shuffle_key: Any, emphasis: Any) -> Any:
    """From 0 to 1. In its order, an item's answers are in proportion to its emphasis.

    The arguments are arrays, or a table's columns.
    """
    return emphasis / (emphasis + answers + shuffle_key)


def weights(emphasis: Floats, asked: Bools) -> Floats:
    """How many of its stratum's items each asked one stands for; 0 for the others. → (N,)."""
    stratum = np.unique(emphasis, return_inverse=True)[1]
    return np.asarray(asked * (np.bincount(stratum) / np.bincount(stratum, asked).clip(1))[stratum])


def were_due(emphasis: Floats, shuffle_key: Floats, routed: Bools, asked: Bools) -> Bools:
    """The items that the order has reached, whether or not they are `routed`. → (N,).

    Gold is kept out of the queue, and is not chosen at random. Counting just the gold that would
    have been asked about by now keeps the sample random.
    """
    due = np.zeros(len(asked), dtype=bool)
    for level in np.unique(emphasis) if asked.any() or not routed.any() else []:
        alike = emphasis == level
        keys = np.append(np.sort(shuffle_key[alike & routed]), np.inf)
        due |= alike & (shuffle_key < keys[(alike & routed & asked).sum()])
    return due
