"""g(l | y): what each annotator answers when they do not know.

There are four levels, each the prior of the next: the usual guess, the confusions of the whole
crowd, those scaled by the annotator's liking for each answer, and the annotator's own table. Each
level is used as far as it predicts held-out answers better than the one before.
"""

import math
from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Floats, Ints, Votes, softmax, totals
from crowdwise.core.auto.guess_tables import GuessTables
from crowdwise.core.auto.hypotheses import Hypotheses
from crowdwise.core.auto.near_misses import NearMisses
from crowdwise.core.auto.scale import Scale

# In guesses for each class: what the priors of the crowd's table and of a liking are worth, and the
# most that one annotator adds to the crowd's table, lest the busiest pass for everyone.
_PRIOR_GUESSES = 2.0
_MOST_FROM_ONE = 10.0
# The prior of an annotator's own table is worth whichever of these predicts best.
_SHRINKAGES = np.array([1.0, 2, 4, 8, 16, 32])
# The log-probability that a level must gain to be believed as much as the one before.
_PROOF = 5.0
_ANSWERS_TO_CHOOSE_BY = 10_000
# Every server holds the annotators' own counts, so only the largest are kept, and none that would
# add less than this to a probability.
_MOST_OWN_COUNTS, _NEGLIGIBLE = 250_000, 1e-15


class Guessing(NamedTuple):
    crowd: Floats
    """(truth, answer)."""
    liking: Floats
    """(A + 1, answer)."""
    tables: GuessTables | NearMisses
    """Classes in order have the second, in place of the four levels."""
    held_out: Floats
    """(V, K): g(each answer | y), from the other answers."""

    @classmethod
    def usual(cls, usual: Floats, votes: Votes, annotator_count: int, width: int) -> "Guessing":
        """Everyone guesses by `usual` (C,), whatever the class. `width` is K."""
        return cls(
            np.tile(usual, (len(usual), 1)),
            np.ones((annotator_count, len(usual))),
            GuessTables.alike(usual, annotator_count),
            usual[votes.label, None].repeat(width, axis=1),
        )


class _Counts:
    """Expected numbers of guesses. Each method gives a level, and its held-out entries (V, K).

    They are kept for the cells of (annotator, answer, truth) that some answer bears on.
    """

    def __init__(
        self, votes: Votes, guessed: Floats, hypotheses: Hypotheses, shape: tuple[int, ...]
    ) -> None:
        """`guessed` (V, K) is the probability that an answer was a guess, on each hypothesis."""
        self._votes, self._guessed, self._hypotheses, self._shape = (
            votes,
            guessed,
            hypotheses,
            shape,
        )
        self._placed, self._unplaced = hypotheses.placed(guessed, votes.item)
        slot = votes.annotator * shape[1] + votes.label
        self._cells, place = hypotheses.cells(slot, votes.item, shape[1])
        counts = totals(place.ravel(), self._placed.ravel(), len(self._cells) + 1)
        self._counts, self._same = counts[:-1], np.maximum(counts[place] - self._placed, 0)
        self._author, self._label, self._truth = np.unravel_index(self._cells, (*shape, shape[1]))
        self._given = self._by_annotator(slot, guessed.sum(axis=1))
        placed = self._by_annotator(self._author * shape[1] + self._truth, self._counts)
        spread = hypotheses.spread(totals(votes.annotator, self._unplaced, shape[0]))
        self._by_truth, spread = placed + spread, np.broadcast_to(spread, shape)
        self._others = np.maximum(self._pick(placed, votes.annotator, 0) - self._placed, 0)
        self._spread = self._pick(spread, votes.annotator)

    def _by_annotator(self, slot: Ints, amounts: Floats) -> Floats:
        return totals(slot, amounts, math.prod(self._shape)).reshape(self._shape)

    def _pick(self, table: Floats, row: Ints, other: float | None = None) -> Floats:
        return self._hypotheses.pick(table, row, self._votes.item, other)

    def of_crowd(self, usual: Floats) -> tuple[Floats, Floats]:
        author, label, count = self._votes.annotator, self._votes.label, len(usual)
        share = 1 / np.maximum(self._by_truth.mean(axis=1) / _MOST_FROM_ONE, 1)
        placed = totals(
            self._label * count + self._truth, share[self._author] * self._counts, count**2
        )
        spread = self._hypotheses.spread(totals(label, share[author] * self._unplaced, count))
        pooled = placed.reshape(count, count) + spread + _PRIOR_GUESSES * count * usual[:, None]
        by_truth, own = pooled.sum(axis=0, keepdims=True), self._placed * share[author, None]
        held_out = (self._pick(pooled, label) - own) / (self._pick(by_truth, 0 * label) - own)
        return (pooled / by_truth).T, held_out

    def liking(self, crowd: Floats, held_out: Floats, before: Floats) -> tuple[Floats, Floats]:
        """How often each answer is guessed, over how often the `crowd` would guess it."""
        author, label, guessed = self._votes.annotator, self._votes.label, self._guessed
        given = self._given + _PRIOR_GUESSES
        expected = (self._by_truth / (before @ crowd.T)) @ crowd + _PRIOR_GUESSES
        liking = given / expected
        row_sums = self._pick(liking @ crowd.T, author)
        own_part = np.einsum("vc,vc->v", guessed, held_out / row_sums)
        without_own = (given[author, label] - guessed.sum(axis=1)) / np.maximum(
            expected[author, label] - own_part, _PRIOR_GUESSES
        )
        liked = held_out * without_own[:, None]
        row_sums -= self._pick(crowd.T, label) * liking[author, label, None]
        return liking, liked / (liked + row_sums)

    def own_held_out(self, liked: Floats, shrinkage: float, at: slice = slice(None)) -> Floats:
        """Guesses on no named class are taken to follow the level before."""
        unseen = shrinkage + self._spread[at]
        return np.asarray((self._same[at] + unseen * liked[at]) / (self._others[at] + unseen))

    def tables(
        self, usual: Floats, crowd: Floats, liking: Floats, shrinkage: float, belief: Floats
    ) -> GuessTables:
        """The four levels, each weighed by its `belief`."""
        row = self._author * len(usual) + self._truth
        own = belief[3] * self._counts / (self._by_truth.ravel()[row] + shrinkage)
        kept = np.flatnonzero(own > _NEGLIGIBLE)
        if len(kept) > _MOST_OWN_COUNTS:
            kept = np.sort(kept[np.argpartition(-own[kept], _MOST_OWN_COUNTS)[:_MOST_OWN_COUNTS]])
        left = np.maximum(belief[2:].sum() - self._by_annotator(row[kept], own[kept]), 0)
        return GuessTables(
            belief[0] * usual,
            np.ascontiguousarray(crowd.T),
            np.array(belief[1]),
            liking,
            left / (liking @ crowd.T),
            self._cells[kept],
            own[kept],
        )


def estimate(
    votes: Votes,
    weight: Floats,
    split: tuple[Floats, Floats],
    usual: Floats,
    before: Guessing,
    scale: Scale,
    hypotheses: Hypotheses,
) -> Guessing:
    """One EM step. `weight` (V,) is each answer's worth as evidence; see `HeldOut.split`.

    Lone answers must count too. The router asks again where an answer is its author's habit, so a
    habit learned from the compared answers alone would grow without end.
    A pair's `tables` and `liking` are by the side shown, so they hold each person's bias for one.
    """
    known, unknown = split
    guessed: Floats = unknown * before.held_out
    guessed *= (weight / (known + guessed.sum(axis=1)))[:, None]
    if scale.ordered:
        misses = before.tables
        if not isinstance(misses, NearMisses):
            misses = NearMisses.none(*before.liking.shape)
        misses = misses.updated(votes, guessed)
        [crowd] = misses.tables(np.array([-1]))
        return Guessing(crowd, before.liking, misses, misses.of(votes.annotator, votes.label))
    guessed = scale.turned(votes, guessed)
    counts = _Counts(scale.as_shown(votes), guessed, hypotheses, before.liking.shape)
    split = known, scale.turned(votes, unknown)
    shown = _by_levels(scale.as_shown(votes), counts, weight, split, usual, before.liking)
    return shown._replace(
        crowd=scale.either_way(shown.crowd), held_out=scale.turned(votes, shown.held_out)
    )


def _by_levels(
    votes: Votes,
    counts: _Counts,
    weight: Floats,
    split: tuple[Floats, Floats],
    usual: Floats,
    earlier_liking: Floats,
) -> Guessing:
    known, unknown = split
    some = slice(None, None, len(votes) // _ANSWERS_TO_CHOOSE_BY + 1)

    def score(held_out: Floats) -> float:
        chances = known[some] + (unknown[some] * held_out).sum(axis=1)
        return float(some.step * weight[some] @ np.log(chances))

    crowd, by_crowd = counts.of_crowd(usual)
    liking, by_liking = counts.liking(crowd, by_crowd, earlier_liking)
    scores = np.array([score(counts.own_held_out(by_liking, each, some)) for each in _SHRINKAGES])
    shrinkage = float(np.exp(softmax(scores) @ np.log(_SHRINKAGES)))
    held_out = [
        usual[votes.label, None],
        by_crowd,
        by_liking,
        counts.own_held_out(by_liking, shrinkage),
    ]
    belief = softmax(np.array([score(each[some]) for each in held_out]) - _PROOF * np.arange(4))

    def blend(levels: list[Floats]) -> Floats:
        return np.asarray(sum(part * level for part, level in zip(belief, levels, strict=True)))

    tables = counts.tables(usual, crowd, liking, shrinkage, belief)
    return Guessing(blend([usual, crowd, crowd, crowd]), liking, tables, blend(held_out))
