"""How a variable's classes stand to one another."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Floats, Votes


class Scale(NamedTuple):
    ordered: bool = False
    mirror: tuple[int, ...] = ()
    """What each class is called when a pair's candidates change places. Empty for all others."""

    def as_shown(self, votes: Votes) -> Votes:
        """With the labels as their authors gave them, which is where a liking for a side shows."""
        if not self.mirror:
            return votes
        mirrored = np.array(self.mirror)[votes.label]
        return replace(votes, label=np.where(votes.swapped, mirrored, votes.label))

    def turned(self, votes: Votes, by_class: Floats) -> Floats:
        """(V, C), from the item's order of the classes to the one shown, or back."""
        if not self.mirror:
            return by_class
        return np.where(votes.swapped[:, None], by_class[:, self.mirror], by_class)

    def either_way(self, table: Floats) -> Floats:
        """(C, C), averaged over the two orders."""
        return (table + table[np.ix_(self.mirror, self.mirror)]) / 2 if self.mirror else table


UNORDERED = Scale()
