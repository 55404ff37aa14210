"""How a tag comes to be ticked under `auto`. `tag_inference.py` fits it.

On an item a tag is absent, present or arguable. Each annotator has, for each tag, log-odds of
ticking it when it is absent and when it is present. An arguable one lies between the two, which is
how people come to share a mistake. With π the prior that the tag is right:

    P(arguable) = arguable × π (1 − π),   P(right | arguable) = 1/4

Shapes use K for the tags. A first axis of 3 is absent, arguable, present.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdwise.core.arrays import Floats, Votes, sum_by
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.skill import Verdict

# Each state's share of the log-odds for an absent tag, and for a present one.
STATES = np.array([[1, 0], [0.35, 0.65], [0, 1]])
_RIGHT = np.array([0, 0.25, 1])
_SUREST = 1e-9


def likelihood(ticking: Floats, votes: Votes, weight: Floats, item_count: int) -> Floats:
    """P(answers | state), up to a factor. ticking (2, A + 1, K), votes.label (V, K) → (3, N, K)."""
    authors, author = np.unique(votes.annotator, return_inverse=True)
    log_odds = np.tensordot(STATES, ticking[:, authors], 1)
    logs = np.array(
        [
            sum_by(votes.item, weight[:, None] * (votes.label * x[author] - z[author]), item_count)
            for x, z in zip(log_odds, np.logaddexp(0, log_odds), strict=True)
        ]
    )
    return np.asarray(np.exp(logs - logs.max(axis=0)))


def state_prior(chance: Floats, arguable: Floats | float) -> Floats:
    """From the `chance` (N, K) that each tag is right. → (3, N, K)."""
    chance = chance.clip(_SUREST, 1 - _SUREST)
    between, right = arguable * chance * (1 - chance), _RIGHT[1]
    return np.array([1 - chance - (1 - right) * between, between, chance - right * between])


def wrong_and_right(states: Floats) -> Floats:
    """(3, N, K), in any scale → (N, K, 2), summing to 1."""
    right = np.tensordot(_RIGHT, states, 1) / states.sum(axis=0)
    return np.stack([1 - right, right], axis=2)


@dataclass(frozen=True, kw_only=True)
class TagSkill(BayesianSkill):
    """An accuracy is the mean of the chances to tick a present tag and to leave an absent one.

    So it is a half for someone who ticks nothing, however rare the tags are.
    """

    ticking: Floats
    """(2, A + 1, K): the log-odds of a tick, for an absent tag and for a present one."""
    arguable: Floats
    """A scalar from 0 to 1."""

    @cached_property
    def class_edges(self) -> Floats:
        return np.tile(2 * self.accuracy - 1, (2, 1))

    def combine(self, prior: Floats, profiles: Floats, votes: Votes) -> Verdict:
        count = self.ticking.shape[2]
        chance, answers = prior[:, 1].reshape(-1, count), votes.on_items(count)
        states = likelihood(self.ticking, answers, answers.weight, len(chance))
        posterior = wrong_and_right(states * state_prior(chance, self.arguable)).reshape(-1, 2)
        standing = self.let_answers_stand(posterior, votes)
        return Verdict(standing, standing)
