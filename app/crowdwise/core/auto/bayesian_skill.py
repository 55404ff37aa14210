"""The annotator model of `auto`, as the request path uses it. `inference.py` fits it.

A profile is the item's cell in each of several partitions.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from crowdwise.core.arrays import Bools, Floats, Ints, Votes, compact, normalise
from crowdwise.core.auto import common_sense
from crowdwise.core.auto.answer_model import Likelihood
from crowdwise.core.auto.difficulty import MOST_HARD, Difficulty
from crowdwise.core.auto.guess_tables import GuessTables
from crowdwise.core.auto.guessing import Guessing
from crowdwise.core.auto.near_misses import NearMisses
from crowdwise.core.auto.scale import Scale
from crowdwise.core.auto.skill_grid import BASE_PRIOR, KNOWING
from crowdwise.core.auto.skills import Regions
from crowdwise.core.skill import Skill, Verdict

# Standard deviations added to an accuracy when choosing, so that the little-known get tried.
OPTIMISM = 0.3
# And a random number more, or one early favourite would get all the work and never be checked.
LUCK = 0.4
_PRODUCTS_FOR_A_COPY = 100


@dataclass(frozen=True)
class BayesianSkill(Skill):
    """Skills are as of now. An accuracy is the mean over the classes, on a typical item."""

    spread: Floats
    """(A + 1,): the standard deviation of `accuracy`."""
    knowing: Floats
    """(A + 1, 2): see `answer_model`."""
    guesses: GuessTables | NearMisses
    lures: Floats
    """(truth, answer)."""
    hard_share: Floats
    """A scalar."""
    assignment: Floats
    """(A + 1,): see `Difficulty`."""
    checks: Floats
    """(A + 1,): how many of their answers gold or another person has checked."""
    partition_weights: Floats
    """(P,), summing to 1."""
    cell_knowing: Floats
    """(cells, A + 1, 2), over the cells of all partitions."""
    cell_accuracy: Floats
    """(cells, A + 1)."""
    cell_spread: Floats
    """(cells, A + 1)."""
    crowding: Floats
    """(A + 1,): see `anchor.crowding`."""
    copy_trust: Floats
    """A scalar: the chance that an answer which the knowledge base copied is about its new item."""
    ordered: Bools = field(default_factory=lambda: np.array(False))
    mirror: Ints = field(default_factory=lambda: np.zeros(0, dtype=int))
    """With `ordered`, the `Scale`."""

    @classmethod
    def of(
        cls,
        annotator_ids: Ints,
        posterior: Floats,
        regions: Regions,
        guessing: Guessing,
        difficulty: Difficulty,
        checks: Floats,
    ) -> Self:
        """`posterior` (A + 1, G) is on `skill_grid`."""
        known = KNOWING @ np.array([1 - difficulty.usual, difficulty.usual])
        lucky = guessing.tables.margins[0].mean(axis=1)

        def moments(belief: Floats) -> tuple[Floats, Floats]:
            mean = belief @ known
            deviation = np.sqrt(np.maximum(belief @ known**2 - mean**2, 0))
            return lucky + (1 - lucky) * mean, (1 - lucky) * deviation

        (accuracy, spread), in_cells = moments(posterior), moments(regions.posterior)
        return cls(
            annotator_ids=annotator_ids,
            accuracy=accuracy,
            at_chance=np.zeros(len(checks), dtype=bool),
            spread=spread,
            knowing=posterior @ KNOWING,
            guesses=guessing.tables,
            lures=guessing.crowd,
            hard_share=np.array(difficulty.usual),
            assignment=difficulty.assignment,
            checks=checks,
            partition_weights=regions.weights,
            cell_knowing=regions.posterior @ KNOWING,
            cell_accuracy=in_cells[0],
            cell_spread=in_cells[1],
            crowding=np.zeros(len(checks)),
            copy_trust=np.array(0.5),
        )

    @classmethod
    def blank(cls, class_count: int) -> Self:
        nobody, newcomer = np.zeros(0, dtype=int), BASE_PRIOR[None]
        even = np.full(class_count, 1 / class_count)
        return cls.of(
            nobody,
            newcomer,
            Regions(np.zeros(0), np.zeros((0, 0)), newcomer[None][:0]),
            Guessing.usual(even, Votes.of_people(nobody, nobody, nobody), 1, class_count),
            Difficulty(MOST_HARD, np.zeros(1)),
            np.zeros(1),
        )

    def on(self, scale: Scale) -> Self:
        return replace(self, ordered=np.array(scale.ordered), mirror=np.array(scale.mirror, int))

    @property
    def profile_width(self) -> int:
        return len(self.partition_weights)

    @cached_property
    def class_edges(self) -> Floats:
        """(C, A + 1): how much likelier each class is to be answered when true than when not.

        This is AGB's edge for each class. It is zero for someone who always gives one answer.
        """
        known = self.knowing @ np.array([1 - self.hard_share, self.hard_share])
        hits, given = (each.T for each in self.guesses.margins)
        by_guessing = hits - (given - hits) / (len(hits) - 1)
        return compact(np.ascontiguousarray(known + (1 - known) * by_guessing))

    def promise(
        self, profiles: Floats, posterior: Floats, columns: Ints, rng: np.random.Generator
    ) -> Floats:
        return self.hope(profiles, posterior, columns, rng.normal(OPTIMISM, LUCK, len(columns)))

    def hope(
        self, profiles: Floats, posterior: Floats, columns: Ints, luck: Floats | float
    ) -> Floats:
        """The accuracy on the classes in doubt, raised by `luck` standard deviations."""
        in_doubt, edges = normalise(posterior * (1 - posterior) + 1e-12), self.class_edges
        in_doubt, chance = in_doubt.astype(edges.dtype, copy=False), 1 / len(edges)
        # Picking a crowd's columns out of a wide table takes longer than the product.
        if len(columns) * _PRODUCTS_FOR_A_COPY > edges.shape[1] * len(in_doubt):
            edge = (in_doubt @ edges).take(columns, axis=1)
        else:
            edge = in_doubt @ edges.take(columns, axis=1)
        hoped, spread = np.multiply(edge, 1 - chance, dtype=float), self.spread[columns]
        hoped += chance + luck * spread
        if self.profile_width:
            known = ~np.isnan(profiles[:, 0])
            gain = self.cell_accuracy.take(columns, axis=1) - self.accuracy[columns]
            gain += luck * (self.cell_spread.take(columns, axis=1) - spread)
            hoped[known] += self._blend(gain, profiles[known])
        np.maximum(hoped, 0, out=hoped)
        return np.asarray(np.minimum(hoped, 1, out=hoped))

    def regions(self, profiles: Floats) -> Ints:
        """The cells of the most believed partition that tells these items apart."""
        cells = np.nan_to_num(profiles, nan=-1).astype(int)
        for partition in np.argsort(-self.partition_weights):
            if len(set(cells[:, partition].tolist()) - {-1}) > 1:
                return cells[:, partition]
        return super().regions(profiles)

    def handicap(self, columns: Ints, prices: Floats) -> Floats:
        # Work is spread among people who cost about the same, not from the cheap to the dear.
        return self.crowding[columns] * prices / max(prices.max(initial=0), 1)

    def likelihood(self, profiles: Floats, votes: Votes) -> Floats:
        """What each item's answers say of its class. → (N, C), summing to 1."""
        knowing = self.knowing[votes.annotator]
        if self.profile_width:
            known = ~np.isnan(profiles[votes.item, 0])
            cells, authors = profiles[votes.item[known]].astype(int), votes.annotator[known, None]
            knowing[known] = self.partition_weights @ self.cell_knowing[cells, authors]
        scale = Scale(mirror=tuple(self.mirror.tolist()))
        shown = self.guesses.of(votes.annotator, scale.as_shown(votes).label)
        guess = scale.turned(votes, shown.astype(float, copy=False))
        if votes.copied.any():
            knowing[votes.copied] *= self.copy_trust
            guess[votes.copied] = guess[votes.copied].mean(axis=1, keepdims=True)
        hard = Difficulty(float(self.hard_share), self.assignment).of_items(votes, len(profiles))
        return Likelihood(votes, knowing, guess, self.lures, hard, votes.weight).of_classes()

    def conclude(self, prior: Floats, likelihood: Floats, votes: Votes) -> Floats:
        """The posterior that is published. All (N, C)."""
        return self.let_answers_stand(normalise((prior + 1e-12) * likelihood), votes)

    def let_answers_stand(self, posterior: Floats, votes: Votes) -> Floats:
        ordered = bool(self.ordered)
        return common_sense.let_answers_stand(posterior, votes, self.checks, ordered=ordered)

    def combine(self, prior: Floats, profiles: Floats, votes: Votes) -> Verdict:
        posterior = self.conclude(prior, self.likelihood(profiles, votes), votes)
        return Verdict(posterior, posterior)

    def _accuracy_at(self, profiles: Floats, columns: Ints) -> Floats:
        return self._blend(self.cell_accuracy.take(columns, axis=1), profiles)

    def _blend(self, by_cell: Floats, profiles: Floats) -> Floats:
        blended: Floats = self.partition_weights @ by_cell.take(profiles.astype(int), axis=0)
        return blended
