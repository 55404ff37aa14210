"""What more answers would do to the labels, by playing the purchases out on a sample of items.

Each item's class is drawn from its posterior, and each answer from its annotator's accuracy.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Bools, Floats, Ints, normalise

# A classifier's error falls as this power of the number of answers that it has learned from.
LEARNING_RATE = 0.3
# People err on the same items, so the evidence of n answers is raised to the power n^−0.3.
SHARED_ERROR = 0.3
# Unchecked, the labels may be right this much less often than the model says, or this much more.
UNCHECKED_SHORTFALL, UNCHECKED_EXCESS = 0.2, 0.05
# The share of the remaining errors by which a gain may fall short, or be exceeded, when nearly all
# the answers are yet to be bought. It is exceeded where the good annotators are still unknown.
GAIN_SHORTFALL, GAIN_EXCESS = 0.4, 0.6
_ROUND_SHARE = 0.02
_MOST_ROUNDS = 500


@dataclass(frozen=True)
class Sample:
    posterior: Floats
    """(N, variables, C). A label is right if all its variables are."""
    labelled: Bools
    """(N,): an answer or the classifier speaks for the item."""
    answers: Ints
    """(N,): how many it has."""
    accuracy: Floats
    """(N, K): of the K annotators who could still answer it, the best buy first."""
    price: Floats
    """(N, K)."""
    worth: Floats
    """(N, K): zero where no annotator or place is left."""


class Path(NamedTuple):
    """Means over the items, before any purchase and after each round. All (rounds + 1,)."""

    cost: Floats
    answers: Floats
    confidence: Floats
    guessed_error: Floats
    """The part of 1 − confidence that is in items which only the classifier has labelled."""


def play_out(sample: Sample, target: float, rng: np.random.Generator) -> Path:
    """Buys until every item is full or has reached the `target` confidence."""
    count, variables, class_count = sample.posterior.shape
    rows, taken = np.arange(count), np.zeros(count, dtype=int)
    worth = np.pad(sample.worth, ((0, 0), (0, 1)))
    truth = _draw(sample.posterior.reshape(-1, class_count), rng).reshape(count, variables)
    evidence = normalise(sample.posterior ** (1 / _hedging(sample.answers)))
    confidence = sample.posterior.max(axis=2).prod(axis=1)
    cost, points = 0.0, []
    for _ in range(_MOST_ROUNDS):
        guessed = sample.labelled & (sample.answers + taken == 0)
        known = confidence * (sample.labelled | (taken > 0))
        points.append((cost, taken.sum(), known.sum(), (1 - confidence[guessed]).sum()))
        value = (1.001 - known) * worth[rows, taken] * (known < target)
        best = np.argsort(-value)[: max(int(_ROUND_SHARE * count), 1)]
        if not len(bought := best[value[best] > 0]):
            break
        accuracy = sample.accuracy[bought, taken[bought]].clip(0.01, 0.99).repeat(variables)
        said = _draw(_given(truth[bought].ravel(), accuracy, class_count), rng)
        likelihood = _given(said, accuracy, class_count).reshape(-1, variables, class_count)
        evidence[bought] = normalise(evidence[bought] * likelihood)
        cost += sample.price[bought, taken[bought]].sum()
        taken[bought] += 1
        hedged = evidence[bought] ** _hedging(sample.answers[bought] + taken[bought])
        confidence[bought] = normalise(hedged).max(axis=2).prod(axis=1)
    return Path(*(np.array(points) / count).T)


def gain(path: Path, cost: Floats, answers_so_far: float) -> Floats:
    """In accuracy, for each `cost`. Costs and `answers_so_far` are for one item, as in the path."""
    answers, confidence, guessed_error = (np.interp(cost, path.cost, each) for each in path[1:])
    learned = 1 - (1 + answers / answers_so_far) ** -LEARNING_RATE
    gained = confidence - path.confidence[0] + learned * guessed_error
    steady: Floats = np.maximum.accumulate(np.maximum(gained, 0))
    return steady


def unchecked_range(own: float, gold: float, labelled: float) -> tuple[float, float]:
    """Around the model's `own` estimate. The others are shares of the items, with none in both."""
    low = own - UNCHECKED_SHORTFALL * (own - gold)
    return low, min(own + UNCHECKED_EXCESS * labelled, gold + labelled)


def after(level: float, own: float, gained: Floats | float) -> Floats:
    """Accuracy that is truly `level` today, once the model's `own` estimate has `gained`.

    A hopeful model is as hopeful about the gain. Under a modest one, fewer errors are left to mend.
    """
    scale = level / own if level < own else (1 - level) / max(1 - own, 1e-9)
    return np.asarray(np.clip(level + scale * gained, 0, 1))


def band(
    today: tuple[float, float, float], own: float, gained: float, new_share: float
) -> tuple[float, float, float]:
    """Today's (low, value, high), after a purchase that makes up `new_share` of all the answers.

    The doubt about today and that about the gain are taken to be independent.
    """
    low, value, high = (float(after(level, own, gained)) for level in today)
    at_stake = new_share * (1 - value)
    below = math.hypot(value - low, GAIN_SHORTFALL * at_stake)
    above = math.hypot(high - value, GAIN_EXCESS * at_stake)
    return max(value - below, 0), value, min(value + above, 1)


def majority_accuracy(
    posterior: Floats, accuracy: Floats, votes: int, rng: np.random.Generator
) -> float:
    """Of the plain majority of annotators drawn at random. posterior (N, C), accuracy (N, A)."""
    count, class_count = posterior.shape
    truth, tally = _draw(posterior, rng), rng.random(posterior.shape) / 2
    for drawn in rng.permuted(accuracy, axis=1).T[:votes]:
        tally[np.arange(count), _draw(_given(truth, drawn, class_count), rng)] += 1
    return float((tally.argmax(axis=1) == truth).mean())


def _hedging(answers: Ints) -> Floats:
    powers: Floats = np.maximum(answers, 1)[:, None, None] ** -SHARED_ERROR
    return powers


def _given(label: Ints, accuracy: Floats, class_count: int) -> Floats:
    """P(answer | truth) with one of the two fixed at `label`. → (N, C)."""
    same = label[:, None] == np.arange(class_count)
    return np.where(same, accuracy[:, None], (1 - accuracy[:, None]) / (class_count - 1))


def _draw(probabilities: Floats, rng: np.random.Generator) -> Ints:
    drawn: Ints = (probabilities.cumsum(axis=1)[:, :-1] < rng.random((len(probabilities), 1))).sum(
        1
    )
    return drawn
