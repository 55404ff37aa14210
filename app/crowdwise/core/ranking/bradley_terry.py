"""Bradley-Terry scores: P(i beats j) = 1 / (1 + exp(score_j − score_i)), a tie being half a win.

The intervals are sandwich estimates over items. They need neither the model to be true nor the
answers on one item to be independent.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Floats, Ints, sigmoid
from crowdwise.core.ranking.evidence import Evidence, Outcomes, tuned_trust
from crowdwise.core.ranking.sampling import Pairing
from crowdwise.core.statistics import Z_95

# A normal prior with a deviation of 3 keeps the score of a system that never loses finite.
_PRIOR_PRECISION = 1 / 9
# Each system is given the variance of four even games, since a few that agree show none.
_LEAST_VARIANCE = 1.0
_MOST_STEPS = 100


class Scores(NamedTuple):
    """Arrays (S,)."""

    score: Floats
    low: Floats
    high: Floats
    group: Ints
    """The first of the systems that answered items link it to. A group's mean score is 0."""


def scores(pairing: Pairing, evidence: Evidence) -> Scores:
    people, judge = evidence.people, evidence.judge
    surprise = evidence.trust * _residuals(pairing, judge)
    corrected = people._replace(share=people.share - surprise)
    score = _fit(pairing, corrected)
    chance = _chances(pairing, score)
    information = people.weight * chance * (1 - chance)
    inverse = np.linalg.inv(_curvature(pairing, information, _PRIOR_PRECISION))

    # A fit follows its own items, which makes their residuals too small.
    first, second = pairing[:2]
    spread = inverse[first, first] + inverse[second, second] - 2 * inverse[first, second]
    pull = people.weight * (corrected.share - chance) / np.sqrt(1 - information * spread)
    # The judge's own scores come from a sample too.
    overlap = pairing.by_system(evidence.shared_weight) / pairing.by_system(judge.weight).clip(1e-9)
    pull += surprise * judge.weight * (overlap[first] + overlap[second]) / 2

    group = _groups(pairing, people.weight)
    together = group[:, None] == group
    centred = inverse - (together / together.sum(axis=1)) @ inverse
    variance = (centred @ _curvature(pairing, pull**2, _LEAST_VARIANCE) * centred).sum(axis=1)
    reach = Z_95 * np.sqrt(variance.clip(0))
    return Scores(score, score - reach, score + reach, group)


def with_best_judge(
    pairing: Pairing, people: Outcomes, judges: Mapping[str, Outcomes]
) -> tuple[str | None, Evidence]:
    """The judge that narrows the intervals most, if any does."""
    ours = _residuals(pairing, people) * np.sqrt(people.weight)
    best, chosen, evidence = 0.0, None, Evidence.alone(people)
    for name, judge in judges.items():
        trust, gain = tuned_trust(ours, _residuals(pairing, judge) * np.sqrt(people.weight))
        # A judge adds nothing but the items that people have not seen.
        judged = judge.weight > 0
        gain *= (judged & (people.weight == 0)).sum() / max(judged.sum(), 1)
        if gain > best:
            best, chosen, evidence = gain, name, Evidence(people, judge, trust)
    return chosen, evidence


def _chances(pairing: Pairing, score: Floats) -> Floats:
    return sigmoid(score[pairing.first] - score[pairing.second])


def _residuals(pairing: Pairing, outcomes: Outcomes) -> Floats:
    expected = _chances(pairing, _fit(pairing, outcomes))
    return np.asarray((outcomes.share - expected) * (outcomes.weight > 0))


def _curvature(pairing: Pairing, values: Floats, diagonal: float) -> Floats:
    """Σ value × x xᵀ + diagonal × I, where x is 1 for the first system and −1 for the second."""
    size = pairing.system_count
    met = np.bincount(pairing.first * size + pairing.second, values, size**2).reshape(size, size)
    return np.asarray(np.diag(pairing.by_system(values) + diagonal) - met - met.T)


def _fit(pairing: Pairing, outcomes: Outcomes) -> Floats:
    """Newton's method, in steps short enough not to overshoot."""
    score = np.zeros(pairing.system_count)
    for _ in range(_MOST_STEPS):
        chance = _chances(pairing, score)
        slope = pairing.by_system(outcomes.weight * (outcomes.share - chance), sign=-1)
        curvature = _curvature(pairing, outcomes.weight * chance * (1 - chance), _PRIOR_PRECISION)
        step = np.linalg.solve(curvature, slope - _PRIOR_PRECISION * score)
        longest = np.abs(step).max(initial=0)
        score += step / max(longest, 1)
        if longest < 1e-7:
            break
    return score


def _groups(pairing: Pairing, weight: Floats) -> Ints:
    linked = _curvature(pairing, weight, 1) != 0
    group = np.arange(pairing.system_count)
    while ((lowest := np.where(linked, group, len(group)).min(axis=1)) != group).any():
        group = lowest[lowest]
    return group
