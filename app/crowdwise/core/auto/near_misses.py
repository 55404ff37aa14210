"""g(l | y) for classes in order: a guess is less likely the further it is from the truth.

    g(l | y) ∝ exp(liking(l) − slope × |l − y| + near × [|l − y| = 1])

Each annotator has their own three, under a Gaussian prior about the crowd's. That is C + 2 numbers
where a table has C², so few answers tell someone who is a step off from someone who is anywhere.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from crowdwise.core import item_tables
from crowdwise.core.arrays import Floats, Ints, Votes, softmax, sum_by

# Of one annotator about the crowd, and of the crowd about nothing.
_OWN_VARIANCE, _CROWD_VARIANCE = 0.3, 1.0
# The slope is for a scale of this many steps, whatever the number of classes.
_STEPS = 4


class _Guesses(NamedTuple):
    """Each annotator's, summed."""

    by_truth: Floats
    """(A + 1, C)."""
    by_weight: Floats
    """(A + 1, 2 + C): what each weight multiplies."""


@dataclass(frozen=True)
class NearMisses:
    """The columns are the slope, the nearness, and the liking for each class."""

    crowd: Floats
    """(2 + C,)."""
    own: Floats
    """(A + 1, 2 + C): what each annotator adds to it."""

    @classmethod
    def none(cls, annotator_count: int, class_count: int) -> Self:
        return cls(np.zeros(2 + class_count), np.zeros((annotator_count, 2 + class_count)))

    @cached_property
    def _weights(self) -> Floats:
        weights: Floats = self.crowd + self.own
        weights[:, :2] = weights[:, :2].clip(0)
        return weights

    def _logits(self, annotators: Ints) -> Floats:
        weights = self._weights[annotators]
        return np.tensordot(weights[:, :2], self._distances, 1) + weights[:, None, 2:]

    def tables(self, annotators: Ints) -> Floats:
        """(len(annotators), truth, answer). A newcomer's is the crowd's."""
        return softmax(self._logits(annotators))

    @cached_property
    def _row_sums(self) -> Floats:
        """(A + 1, truth)."""
        return np.vstack([np.exp(self._logits(block)).sum(axis=2) for block in self._blocks])

    def of(self, annotator: Ints, label: Ints) -> Floats:
        """As in `GuessTables`."""
        weights = self._weights
        apart = np.einsum("vd,dvy->vy", weights[annotator, :2], self._distances[:, label])
        guess: Floats = np.exp(apart + weights[annotator, 2 + label, None])
        return guess / self._row_sums[annotator]

    @property
    def margins(self) -> tuple[Floats, Floats]:
        """As in `GuessTables`."""
        tables = map(self.tables, self._blocks)
        hits, given = np.hstack([(np.einsum("acc->ac", each), each.sum(axis=1)) for each in tables])
        return hits, given

    def updated(self, votes: Votes, guessed: Floats) -> Self:
        """A Newton step for the annotators and one for the crowd.

        `guessed` (V, C) is the probability that an answer was a guess, on each class.
        """
        (count, width), author = self.own.shape, votes.annotator
        apart = np.einsum("vy,dyv->vd", guessed, self._distances[:, :, votes.label])
        given = np.bincount(
            author * (width - 2) + votes.label, guessed.sum(axis=1), count * (width - 2)
        )
        by_weight = np.hstack([sum_by(author, apart, count), given.reshape(count, -1)])
        guesses = _Guesses(sum_by(author, guessed, count), by_weight)
        slope, curvature = self._derivatives(guesses)
        moved = replace(self, own=self.own + _step(slope, curvature, self.own, _OWN_VARIANCE))
        slope, curvature = moved._derivatives(guesses)
        # Someone with many answers would make up for any shift, so they say little of the crowd.
        say = 1 / (1 + curvature * _OWN_VARIANCE)
        pull = (say * (slope + curvature * moved.own)).sum(axis=0)
        shift = _step(pull, (say * curvature).sum(axis=0), self.crowd, _CROWD_VARIANCE)
        return replace(self, crowd=self.crowd + shift, own=moved.own - (1 - say) * shift)

    @property
    def _blocks(self) -> list[Ints]:
        return item_tables.blocks(len(self.own), self._distances[0].size)

    @cached_property
    def _distances(self) -> Floats:
        """(2, truth, answer)."""
        classes = np.arange(len(self.crowd) - 2)
        steps = np.abs(classes - classes[:, None])
        return np.array([-steps * _STEPS / classes[-1], steps == 1])

    def _derivatives(self, guesses: _Guesses) -> tuple[Floats, Floats]:
        """Of the log-probability of the guesses, by each weight alone. Both (A + 1, 2 + C)."""
        distances, (slope, curvature) = self._distances, np.empty((2, *self.own.shape))
        for block in self._blocks:
            tables, count = self.tables(block), guesses.by_truth[block, :, None]
            expected, mean = count * tables, np.einsum("ayl,dyl->ayd", tables, distances)
            spread = np.einsum("ayl,dyl->ad", expected, distances**2) - (count * mean**2).sum(
                axis=1
            )
            usual = np.hstack([(count * mean).sum(axis=1), expected.sum(axis=1)])
            slope[block] = guesses.by_weight[block] - usual
            curvature[block] = np.hstack([spread, (expected * (1 - tables)).sum(axis=1)])
        return slope, curvature


def _step(slope: Floats, curvature: Floats, weights: Floats, variance: float) -> Floats:
    """Half of Newton's, since all the weights move at once."""
    whole: Floats = (slope - weights / variance) / (curvature + 1 / variance)
    return (whole / 2).clip(-1, 1)
