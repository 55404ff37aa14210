"""g(l | y) for classes in order: a guess is less likely the further it is from the truth.

    g(l | y) ∝ exp(liking(l) − slope × |l − y| + near × [|l − y| = 1])

Each annotator has their own three, under a Gaussian prior about the crowd's. That is C + 2 numbers
where a table has C², so few answers tell someone who is a step off from someone who is anywhere.
"""

from typing import NamedTuple, Self

import numpy as np

from crowdwise.core.arrays import Floats, softmax

# Of one annotator about the crowd, and of the crowd about nothing.
_OWN_VARIANCE, _CROWD_VARIANCE = 0.3, 1.0
# The slope is for a scale of this many steps, whatever the number of classes.
_STEPS = 4


class NearMisses(NamedTuple):
    """The columns are the slope, the nearness, and the liking for each class."""

    crowd: Floats
    """(2 + C,)."""
    own: Floats
    """(A + 1, 2 + C): what each annotator adds to it."""

    @classmethod
    def none(cls, annotator_count: int, class_count: int) -> Self:
        return cls(np.zeros(2 + class_count), np.zeros((annotator_count, 2 + class_count)))

    def tables(self) -> Floats:
        """(A + 1, truth, answer). The last is a newcomer's, and so the crowd's."""
        weights = self.crowd + self.own
        by_distance = np.tensordot(weights[:, :2].clip(0), self._distances(), 1)
        return softmax(by_distance + weights[:, None, 2:])

    def updated(self, guesses: Floats) -> Self:
        """A Newton step for the annotators and one for the crowd. guesses is like `tables`."""
        slope, curvature = self._derivatives(guesses)
        moved = self._replace(own=self.own + _step(slope, curvature, self.own, _OWN_VARIANCE))
        slope, curvature = moved._derivatives(guesses)
        # Someone with many answers would make up for any shift, so they say little of the crowd.
        say = 1 / (1 + curvature * _OWN_VARIANCE)
        pull = (say * (slope + curvature * moved.own)).sum(axis=0)
        shift = _step(pull, (say * curvature).sum(axis=0), self.crowd, _CROWD_VARIANCE)
        return self._replace(crowd=self.crowd + shift, own=moved.own - (1 - say) * shift)

    def _distances(self) -> Floats:
        """(2, truth, answer)."""
        classes = np.arange(len(self.crowd) - 2)
        steps = np.abs(classes - classes[:, None])
        return np.array([-steps * _STEPS / classes[-1], steps == 1])

    def _derivatives(self, guesses: Floats) -> tuple[Floats, Floats]:
        """Of the log-probability of the guesses, by each weight alone. Both (A + 1, 2 + C)."""
        tables, distances = self.tables(), self._distances()
        count = guesses.sum(axis=2, keepdims=True)
        expected, mean = count * tables, np.einsum("ayl,dyl->ayd", tables, distances)
        surplus = guesses - expected
        spread = np.einsum("ayl,dyl->ad", expected, distances**2) - (count * mean**2).sum(axis=1)
        return (
            np.hstack([np.einsum("ayl,dyl->ad", surplus, distances), surplus.sum(axis=1)]),
            np.hstack([spread, (expected * (1 - tables)).sum(axis=1)]),
        )


def _step(slope: Floats, curvature: Floats, weights: Floats, variance: float) -> Floats:
    """Half of Newton's, since all the weights move at once."""
    whole: Floats = (slope - weights / variance) / (curvature + 1 / variance)
    return (whole / 2).clip(-1, 1)
