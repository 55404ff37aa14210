"""Fits `tag_skill.py` by expectation-maximisation.

The log-odds of a tick are a sum of four parts, each with a Gaussian prior: the crowd's, the tag's,
the annotator's, and the annotator's for that tag. An iteration reads the answers a few times, and
then works on counts.
"""

from dataclasses import dataclass, replace

import numpy as np

from crowdwise.core.arrays import NO_GOLD, Bools, Floats, Ints, Votes, normalise, sigmoid, sum_by
from crowdwise.core.auto import common_sense, tag_skill
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.auto.guess_tables import GuessTables
from crowdwise.core.auto.tag_skill import STATES, TagSkill

# Of the four parts, for an absent tag and for a present one. How well a tag is noticed varies
# little: left free, it is traded against how common the tag is.
_VARIANCES = np.array([[4, 4, 0.6, 0.5], [0.3, 0.1, 0.6, 0.2]])
# The axes of (A + 1, K) that share each part.
_SHARED = ((0, 1), (0,), (1,), ())
# Before any evidence, a present tag is ticked four times in five, and a third of ticks are wrong.
_NOTICED, _WRONG_TICKS = 0.82, 1 / 3
_ARGUABLE, _ARGUABLE_PRIOR_TAGS = 0.5, 5.0
# Someone is at chance if their edge is under this, by two standard deviations.
_USELESS = 0.2


@dataclass(frozen=True)
class Ticks:
    votes: Votes
    """`label` is (V, K)."""
    annotator_ids: Ints
    gold: Ints
    """(N, K): 0 or 1, or a row of NO_GOLD."""
    expected_accuracy: Floats
    """(A,): NaN where the manager has said nothing."""


class TagFit:
    """It starts from the prior, and `iterate` improves it."""

    def __init__(self, seen: Ticks) -> None:
        self._seen, votes = seen, seen.votes
        self._annotator_count = len(seen.annotator_ids) + 1
        self._is_gold: Bools = seen.gold[:, 0] != NO_GOLD
        people = np.bincount(votes.item, ~votes.by_model, len(seen.gold))[votes.item]
        self._checked = self._is_gold[votes.item] | (people > ~votes.by_model)
        self._labelled = self._is_gold | (np.bincount(votes.item, minlength=len(seen.gold)) > 0)
        self.frequencies: Floats = (votes.label.sum(axis=0) + 0.5) / (len(votes) + 2)
        """(K,): how common each tag is."""
        self._arguable = _ARGUABLE
        self._usual = self._expected_log_odds()
        shapes = ((1, 1), (1, len(self.frequencies)), (self._annotator_count, 1))
        self._parts = [np.zeros((2, *shape)) for shape in (*shapes, self._usual.shape[1:])]
        self._counts = np.zeros((2, len(STATES), *self._usual.shape[1:]))

    def _expected_log_odds(self) -> Floats:
        """(2, A + 1, K)."""
        edge = 2 * np.append(self._seen.expected_accuracy, np.nan)[:, None] - 1
        rate = self.frequencies
        # Someone with this edge knows that share of the tags, and else ticks as people do.
        stated = edge.clip(0, 0.98) * np.arange(2)[:, None, None] + (1 - edge.clip(0, 0.98)) * rate
        usual = np.array([_WRONG_TICKS * rate, np.full_like(rate, _NOTICED)])[:, None]
        chances = np.where(np.isnan(edge), usual, stated)
        return np.asarray(np.log(chances / (1 - chances)))

    @property
    def _ticking(self) -> Floats:
        return np.asarray(sum(self._parts, self._usual))

    def said(self, counted: Bools) -> Floats:
        """What these answers (V,) alone say of each tag. → (N, 2K)."""
        states = self._states(self.frequencies[None], self._seen.votes.weight * counted)
        usual = np.column_stack([1 - self.frequencies, self.frequencies])
        return normalise(tag_skill.wrong_and_right(states) / usual).reshape(len(states[0]), -1)

    def _states(self, chance: Floats, weight: Floats) -> Floats:
        """The E step. → (3, N, K), summing to 1 along the first axis."""
        seen = self._seen
        states = tag_skill.likelihood(self._ticking, seen.votes, weight, len(seen.gold))
        states *= tag_skill.state_prior(chance, self._arguable)
        gold = seen.gold[self._is_gold]
        states[:, self._is_gold] = [1 - gold, 0 * gold, gold]
        return np.asarray(states / states.sum(axis=0))

    def iterate(self, iterations: int, prior: Floats | None = None) -> None:
        """`prior` (N, K) must not have seen each item's own answers. None: tag frequencies."""
        votes, open_ = self._seen.votes, self._labelled & ~self._is_gold
        for _ in range(iterations):
            chance = np.broadcast_to(
                self.frequencies if prior is None else prior, self._seen.gold.shape
            )
            states = self._states(chance, votes.share)
            self._count(states)
            self._maximise()
            room = (chance * (1 - chance))[open_].sum() + _ARGUABLE_PRIOR_TAGS
            found = states[1, open_].sum() + _ARGUABLE_PRIOR_TAGS * _ARGUABLE
            self._arguable = min(float(found / room), 1)
            right = tag_skill.wrong_and_right(states[:, self._labelled])[:, :, 1]
            self.frequencies = (right.sum(axis=0) + 0.5) / (len(right) + 2)

    def _count(self, states: Floats) -> None:
        """How often each annotator met each tag in each state, and ticked it."""
        votes, models = self._seen.votes, self._seen.votes.by_model
        by_people = self._states(self.frequencies[None], 1.0 - models) if models.any() else states
        for state in range(len(STATES)):
            met = states[state, votes.item]
            # Another model would vouch for a model's mistakes, and so would a classifier.
            met[models] = by_people[state, votes.item[models]] * self._checked[models, None]
            for kind, counted in enumerate((met, met * votes.label)):
                self._counts[kind, state] = sum_by(votes.annotator, counted, self._annotator_count)

    def _derivatives(self, truth: int) -> tuple[Floats, Floats]:
        """Of the log-probability of the counts, by the log-odds at this truth. Both (A + 1, K)."""
        (met, ticked), chance = self._counts, sigmoid(np.tensordot(STATES, self._ticking, 1))
        slope, curvature = ticked - met * chance, met * chance * (1 - chance)
        return np.tensordot(STATES[:, truth], slope, 1), np.tensordot(
            STATES[:, truth], curvature, 1
        )

    def _maximise(self) -> None:
        """A Newton step for each part in turn."""
        for truth, variances in enumerate(_VARIANCES):
            for part, axes, variance in zip(self._parts, _SHARED, variances, strict=True):
                slope, curvature = (d.sum(axes, keepdims=True) for d in self._derivatives(truth))
                step = (slope - part[truth] / variance) / (curvature + 1 / variance)
                part[truth] += step.clip(-1, 1)

    def skill(self) -> TagSkill:
        votes, count, ticking = self._seen.votes, self._annotator_count, self._ticking
        # Each tag is judged apart, or always ticking the commonest would pass for skill.
        rates = sigmoid(ticking) @ normalise(self.frequencies * (1 - self.frequencies))
        edge = rates[1] - rates[0]
        information = np.array([self._derivatives(truth)[1].sum(axis=1) for truth in (0, 1)])
        deviation = np.hypot(*(rates * (1 - rates) / np.sqrt(information + 1 / _VARIANCES[:, 2:3])))
        checks = np.bincount(votes.annotator, self._checked, count)
        useless = (edge + 2 * deviation < _USELESS) & (checks >= common_sense.FEWEST_CHECKS)
        plain = replace(
            BayesianSkill.blank(2),
            annotator_ids=self._seen.annotator_ids,
            accuracy=(1 + edge) / 2,
            at_chance=common_sense.unless_everyone(useless),
            spread=deviation / 2,
            # Knowing nothing, so that `guesses` is the whole table of confusions.
            knowing=np.zeros((count, 2)),
            guesses=GuessTables.whole(np.stack([1 - rates.T, rates.T], axis=2)),
            assignment=np.zeros(count),
            checks=checks.astype(float),
            cell_knowing=np.zeros((0, count, 2)),
            cell_accuracy=np.zeros((0, count)),
            cell_spread=np.zeros((0, count)),
            crowding=np.zeros(count),
        )
        return TagSkill(**vars(plain), ticking=ticking, arguable=np.array(self._arguable))
