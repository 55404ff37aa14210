"""What the annotator model of `auto` is fitted to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdwise.core.arrays import NO_GOLD, Bools, Floats, Ints, Votes, normalise
from crowdwise.core.auto import drift, skill_grid
from crowdwise.core.auto.common_sense import FEWEST_CHECKS
from crowdwise.core.auto.difficulty import MOST_HARD
from crowdwise.core.auto.hypotheses import (
    EVERY_CLASS,
    MANY_CELLS,
    MANY_CLASSES,
    FewHypotheses,
    Hypotheses,
)
from crowdwise.core.auto.scale import UNORDERED, Scale
from crowdwise.core.auto.skill_grid import BASE_PRIOR, Expectations
from crowdwise.core.item_tables import ItemTable

# Until shown otherwise, whoever is singled out for the hard items is taken to be this accurate.
_SPECIALISTS_ACCURACY = 0.95


@dataclass(frozen=True)
class Observations:
    votes: Votes
    """No copies. `annotator` indexes `annotator_ids`."""
    annotator_ids: Ints
    gold: Ints
    """(N,): a class, or NO_GOLD."""
    class_count: int
    cells: Ints
    """(N, P): each item's cell in each of P partitions. P may be 0."""
    times: Ints | None = None
    """(V,): the order in which the router bought the answers, from 1. An imported one has 0."""
    expected_accuracy: Floats | None = None
    """(A,): NaN where the manager has said nothing."""
    scale: Scale = UNORDERED

    @property
    def annotator_count(self) -> int:
        """With one more for a newcomer."""
        return len(self.annotator_ids) + 1

    @cached_property
    def is_gold(self) -> Bools:
        return np.asarray(self.gold != NO_GOLD)

    def hypotheses(self, frequencies: Floats, prior: ItemTable | None) -> Hypotheses:
        cells = self.class_count * max(len(self.votes), len(self.gold))
        if self.class_count <= MANY_CLASSES or cells <= MANY_CELLS or self.scale.ordered:
            return EVERY_CLASS
        return FewHypotheses.of(self.votes, self.gold, frequencies, prior)

    @cached_property
    def chosen(self) -> tuple[Ints, Ints, Ints]:
        """The distinct pairs of item and answer, and each answer's (V,)."""
        slot = self.votes.item * self.class_count + self.votes.label
        pairs, pair = np.unique(slot, return_inverse=True)
        return pairs // self.class_count, pairs % self.class_count, pair

    @cached_property
    def checked(self) -> Bools:
        """(V,): the answer's item has gold, or an answer by some other person."""
        votes = self.votes
        people = np.bincount(votes.item, ~votes.by_model, len(self.gold))[votes.item]
        return np.asarray(self.is_gold[votes.item] | (people > ~votes.by_model))

    @cached_property
    def compared(self) -> Bools:
        """(N,): the item has an answer, and gold or another answer to compare it with."""
        return np.asarray(np.bincount(self.votes.item, minlength=len(self.gold)) + self.is_gold > 1)

    @cached_property
    def routed(self) -> Bools:
        """(V,)."""
        return np.zeros(len(self.votes), dtype=bool) if self.times is None else self.times > 0

    @cached_property
    def comparable_mix(self) -> Floats:
        """(V,): how far the author's mix of classes can be held against everyone else's.

        The router draws everyone's items from one pool. Imported batches may each be of one class.
        """
        votes = self.votes
        others = 1 - np.bincount(votes.annotator)[votes.annotator] / max(len(votes), 1)
        return np.where(self.routed & ~votes.by_model, others, 0)

    @cached_property
    def may_move_expectation(self) -> Floats:
        """(V,): how far an answer may count against what the manager expects of its author.

        When two people disagree, nothing shows which is wrong. That takes gold, a third answer, or
        a partner who has been checked elsewhere.
        """
        votes, count = self.votes, self.annotator_count
        stated, on_gold = self.expected.weight[votes.annotator] > 0, self.is_gold[votes.item]
        elsewhere = self.checked & (on_gold | (np.bincount(votes.item, stated)[votes.item] == 0))
        witness = (
            1 + (np.bincount(votes.annotator, elsewhere, count) >= FEWEST_CHECKS)[votes.annotator]
        )
        telling = on_gold | (np.bincount(votes.item, witness)[votes.item] - witness >= 2)
        share = np.minimum(np.bincount(votes.annotator, telling, count) / FEWEST_CHECKS, 1)
        return np.where(stated & ~on_gold, share[votes.annotator], 1)

    @cached_property
    def periods(self) -> Ints:
        times = np.zeros_like(self.votes.item) if self.times is None else self.times
        return drift.periods(self.votes.annotator, times)

    @cached_property
    def answer_shares(self) -> Floats:
        return normalise(np.bincount(self.votes.label, minlength=self.class_count) + 1.0)

    @cached_property
    def expected(self) -> Expectations:
        stated = np.full(self.annotator_count, np.nan)
        stated[:-1] = np.nan if self.expected_accuracy is None else self.expected_accuracy
        accuracy = np.nan_to_num(stated, nan=_SPECIALISTS_ACCURACY)
        return Expectations(
            skill_grid.expected_prior(accuracy, self.class_count, MOST_HARD), 1.0 - np.isnan(stated)
        )

    @cached_property
    def priors(self) -> Floats:
        """(A + 1, G), before any answer."""
        return np.where(self.expected.weight[:, None], self.expected.prior, BASE_PRIOR)
