"""g(l | y): what each annotator answers when they do not know.

There are four levels, each the prior of the next: the usual guess, the confusions of the whole
crowd, those scaled by the annotator's liking for each answer, and the annotator's own table. Each
level is used as far as it predicts held-out answers better than the one before.
"""

from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Floats, Votes, normalise, softmax, sum_by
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


class Guessing(NamedTuple):
    crowd: Floats
    """(truth, answer)."""
    liking: Floats
    """(A + 1, answer)."""
    tables: Floats
    """(A + 1, truth, answer)."""
    held_out: Floats
    """(V, C): g(each answer | y), from the other answers."""
    near_misses: NearMisses | None = None
    """For classes in order, which have it in place of the four levels."""

    @classmethod
    def usual(cls, usual: Floats, votes: Votes, annotator_count: int) -> "Guessing":
        """Everyone guesses by `usual` (C,), whatever the class."""
        crowd = np.tile(usual, (len(usual), 1))
        tables = np.broadcast_to(crowd, (annotator_count, *crowd.shape))
        return cls(crowd, np.ones((annotator_count, len(usual))), tables, crowd.T[votes.label])


class _Counts:
    """Expected numbers of guesses. Each method gives a level, and its held-out entries (V, C)."""

    def __init__(self, votes: Votes, guessed: Floats, annotator_count: int) -> None:
        """`guessed` (V, C) is the probability that an answer was a guess, on each class."""
        self._author, self._label, self._guessed = votes.annotator, votes.label, guessed
        class_count = guessed.shape[1]
        slot = votes.annotator * class_count + votes.label
        sums = sum_by(slot, guessed, annotator_count * class_count)
        self.counts = sums.reshape(annotator_count, class_count, class_count).transpose(0, 2, 1)
        self._by_truth = self.counts.sum(axis=2)

    def of_crowd(self, usual: Floats) -> tuple[Floats, Floats]:
        share = 1 / np.maximum(self._by_truth.mean(axis=1) / _MOST_FROM_ONE, 1)
        pooled = np.einsum("a,ayl->yl", share, self.counts) + _PRIOR_GUESSES * len(usual) * usual
        own = self._guessed * share[self._author, None]
        return normalise(pooled), (pooled.T[self._label] - own) / (pooled.sum(axis=1) - own)

    def liking(self, crowd: Floats, held_out: Floats, before: Floats) -> tuple[Floats, Floats]:
        """How often each answer is guessed, over how often the `crowd` would guess it."""
        author, label, guessed = self._author, self._label, self._guessed
        given = self.counts.sum(axis=1) + _PRIOR_GUESSES
        expected = (self._by_truth / (before @ crowd.T)) @ crowd + _PRIOR_GUESSES
        liking = given / expected
        row_sums = (liking @ crowd.T)[author]
        own_part = np.einsum("vc,vc->v", guessed, held_out / row_sums)
        without_own = (given[author, label] - guessed.sum(axis=1)) / np.maximum(
            expected[author, label] - own_part, _PRIOR_GUESSES
        )
        liked = held_out * without_own[:, None]
        return liking, liked / (liked + row_sums - crowd.T[label] * liking[author, label, None])

    def own_held_out(self, liked: Floats, shrinkage: float, at: slice = slice(None)) -> Floats:
        author, guessed = self._author[at], self._guessed[at]
        same = np.maximum(self.counts[author, :, self._label[at]] - guessed, 0)
        total = np.maximum(self._by_truth[author] - guessed, 0)
        return np.asarray((same + shrinkage * liked[at]) / (total + shrinkage))

    def own(self, liked: Floats, shrinkage: float) -> Floats:
        return normalise(self.counts + shrinkage * liked)


def estimate(
    votes: Votes,
    weight: Floats,
    split: tuple[Floats, Floats],
    usual: Floats,
    before: Guessing,
    scale: Scale,
) -> Guessing:
    """One EM step. `weight` (V,) is each answer's worth as evidence; see `HeldOut.split`.

    Lone answers must count too. The router asks again where an answer is its author's habit, so a
    habit learned from the compared answers alone would grow without end.
    A pair's `tables` and `liking` are by the side shown, so they hold each person's bias for one.
    """
    known, unknown = split
    guessed = unknown * before.held_out
    guessed *= (weight / (known + guessed.sum(axis=1)))[:, None]
    counts = _Counts(scale.as_shown(votes), scale.turned(votes, guessed), len(before.liking))
    if scale.ordered:
        misses = before.near_misses or NearMisses.none(*before.liking.shape)
        misses = misses.updated(counts.counts)
        tables = misses.tables()
        own = tables[votes.annotator, :, votes.label]
        return Guessing(tables[-1], before.liking, tables, own, misses)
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
    liked = normalise(crowd * liking[:, None, :])

    tables = [usual, crowd, liked, counts.own(liked, shrinkage)]
    held_out = [
        usual[votes.label, None],
        by_crowd,
        by_liking,
        counts.own_held_out(by_liking, shrinkage),
    ]
    belief = softmax(np.array([score(each[some]) for each in held_out]) - _PROOF * np.arange(4))

    def blend(levels: list[Floats]) -> Floats:
        return np.asarray(sum(part * level for part, level in zip(belief, levels, strict=True)))

    return Guessing(blend([usual, crowd, crowd, crowd]), liking, blend(tables), blend(held_out))
