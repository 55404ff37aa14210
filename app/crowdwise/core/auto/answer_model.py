"""How an answer comes about under `auto`, and what an item's answers therefore say of its class.

An item of class y is plain or hard. Its annotator *knows* y with probability e if it is plain, and
s < e if it is hard. Otherwise they guess l with probability g(l | y). A hard item also has a *lure*
z, drawn like a guess of the crowd's, which is how people come to share a mistake:

    P(l | y, plain)   = e [l = y]             + (1 − e) g(l | y)
    P(l | y, hard, z) = s [l = y] + t [l = z] + (1 − s − t) g(l | y),   t = LURE_SHARE (e − s)

An array named `knowing` has (e, s) along its last axis. In a fit, C is the number of `Hypotheses`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Floats, Ints, Votes, normalise, sum_by
from crowdwise.core.auto.hypotheses import EVERY_CLASS, Hypotheses

# Of those who would know a plain item and not a hard one, this share answers with its lure.
LURE_SHARE = 0.5
_LARGEST_LOG = 600


def _lured(knowing: Floats) -> Floats:
    """t. (..., 2) → (...)."""
    return LURE_SHARE * (knowing[..., 0] - knowing[..., 1])


def _guessing(knowing: Floats) -> Floats:
    """The chance of a guess on a plain and on a hard item. (K, 2) → (K, 2)."""
    guessing = 1 - knowing
    guessing[:, 1] -= _lured(knowing)
    return guessing


class HeldOut(NamedTuple):
    """For each answer l, what everything else says of its item."""

    truth: Floats
    """(2, V, C): P(plain, y) and P(hard, y)."""
    is_right: Floats
    """(V, 2): the same at y = l."""
    is_lure: Floats
    """(V,): P(hard, z = l)."""

    def probability(self, knowing: Floats, guess: Floats) -> Floats:
        """P(l) for authors of each of G skills. knowing (G, 2), guess (V, C) → (V, G)."""
        guessed = np.einsum("hvc,vc->vh", self.truth, guess)
        known = self.is_right @ knowing.T + np.outer(self.is_lure, _lured(knowing))
        probability: Floats = known + guessed @ _guessing(knowing).T
        return probability

    def split(self, knowing: Floats) -> tuple[Floats, Floats]:
        """(a, b) such that P(l) = a + Σ_y b_y g(l | y). knowing (V, 2) → (V,), (V, C)."""
        known = (self.is_right * knowing).sum(axis=1) + self.is_lure * _lured(knowing)
        return known, np.einsum("hvc,vh->vc", self.truth, _guessing(knowing))


@dataclass(frozen=True)
class Likelihood:
    """P(an item's answers, its difficulty | its class), for N items."""

    votes: Votes
    knowing: Floats
    """(V, 2)."""
    guess: Floats
    """(V, C): g(this answer | each class)."""
    lures: Floats
    """(C, C): P(z | y), with y along the first axis."""
    hard_share: Floats
    """(N,): P(hard) before the answers are read."""
    weight: Floats
    """(V,): the power to which each answer's probability is raised."""
    hypotheses: Hypotheses = EVERY_CLASS

    @cached_property
    def _guessing(self) -> Floats:
        return _guessing(self.knowing)

    @cached_property
    def _right(self) -> tuple[Ints, Ints, Floats | float]:
        """Where in (V, C) each answer is right, and whether it can be."""
        return np.arange(len(self.votes)), *self.hypotheses.of_answers(self.votes)

    @cached_property
    def _unlured(self) -> Floats:
        """Each answer's probability if it is not the lure, raised to its weight. → (2, V, C)."""
        chances = self._guessing.T[:, :, None] * self.guess
        answer, right, named = self._right
        chances[:, answer, right] += self.knowing.T * named
        return self._weighted(chances)

    @cached_property
    def _lured(self) -> Floats:
        """The same for a hard item whose lure it is. → (V, C)."""
        chances = self._guessing[:, 1:] * self.guess + _lured(self.knowing)[:, None]
        answer, right, named = self._right
        chances[answer, right] += self.knowing[:, 1] * named
        return self._weighted(chances)

    def _weighted(self, chances: Floats) -> Floats:
        if len(partial := (self.weight != 1).nonzero()[0]):
            chances[..., partial, :] **= self.weight[partial, None]
        return chances

    @cached_property
    def _lure_terms(self) -> tuple[Floats, Floats]:
        """Σ_z P(z | y) Π (lured / unlured) over the answers equal to z, for each item. → (N, C).

        Also each answer's own term of that sum (V, C). The product is 1 for a class that nobody
        chose, so only the chosen ones are worked out.
        """
        votes, class_count = self.votes, len(self.lures)
        chosen, group = np.unique(votes.item * class_count + votes.label, return_inverse=True)
        item, label = np.divmod(chosen, class_count)
        log_product = sum_by(group, np.log(self._lured / self._unlured[1]), len(chosen))
        lure = self.hypotheses.pick(self.lures.T, label, item)
        terms = lure * np.exp(np.minimum(log_product, _LARGEST_LOG))
        return 1 + sum_by(item, terms - lure, len(self.hard_share)), terms[group]

    @cached_property
    def scaled(self) -> Floats:
        """(2, N, C), for plain and hard. Each item's entries are scaled alike."""
        count = len(self.hard_share)
        logs = np.array([sum_by(self.votes.item, np.log(each), count) for each in self._unlured])
        logs[0] += np.log1p(-self.hard_share)[:, None]
        logs[1] += np.log(self.hard_share[:, None] * self._lure_terms[0])
        logs -= logs.max(axis=(0, 2), keepdims=True)
        scaled: Floats = np.exp(np.maximum(logs, -_LARGEST_LOG / 3))
        return scaled

    def of_classes(self) -> Floats:
        """What the answers alone say. → (N, C), summing to 1."""
        return normalise(self.scaled.sum(axis=0))

    def joint(self, prior: Floats) -> Floats:
        """P(difficulty, y | answers). prior (N, C) → (2, N, C)."""
        joint = self.scaled * prior
        joint /= joint.sum(axis=(0, 2), keepdims=True)
        return joint

    def held_out(self, joint: Floats) -> HeldOut:
        """Divides each answer out of its item's `joint`."""
        votes, (lure_sum, own_term) = self.votes, self._lure_terms
        truth = joint[:, votes.item]
        lured = truth[1] * np.minimum(own_term / lure_sum[votes.item], 1)
        truth[1] -= lured
        truth /= self._unlured
        lured /= self._lured
        truth[1] += lured
        total = np.einsum("hvc->v", truth)
        truth /= total[:, None]
        answer, right, named = self._right
        is_right = (truth[:, answer, right] * named).T
        return HeldOut(truth, is_right, lured.sum(axis=1) / total)


def hard_share(usual: float, assignment: Floats, votes: Votes, item_count: int) -> Floats:
    """P(hard | who was asked): each author's `assignment` (V,) adds to the log-odds. → (N,)."""
    log_odds = np.log(usual / (1 - usual)) + np.bincount(votes.item, assignment, item_count)
    odds: Floats = np.exp(np.minimum(log_odds, 10))
    return odds / (1 + odds)
