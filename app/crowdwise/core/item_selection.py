"""How much an item needs an answer, and whether to explore or relabel."""

from typing import NamedTuple

import numpy as np

from crowdwise.core import agb, clara
from crowdwise.core.arrays import Bools, Floats, Ints
from crowdwise.core.skill import Verdict
from crowdwise.core.strategy import Strategy

# Scores stand still between retrains, and without this a batch would be all alike.
JITTER = 0.5


class Turns(NamedTuple):
    """The order in which the kinds of item are tried. Lower goes first; equals compete."""

    explore: int
    relabel: int
    busy: int


def need(
    strategy: Strategy,
    prior: Floats,
    verdict: Verdict,
    answered: Bools,
    shuffle_key: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Each item's score, from 0 to about 1.5. → (N,)."""
    tie_break = shuffle_key * 1e-6
    match strategy.item_selection:
        case "aad-posterior":
            jitter = 1 + JITTER * rng.random(len(prior))
            return clara.disagreement(verdict.posterior) * jitter + tie_break
        case "aad":
            # Eq. 4 has no lower bound. This keeps its order and makes it safe to multiply by.
            disagreement = np.exp(clara.disagreement(verdict.support) - 1)
            scores: Floats = np.where(answered, disagreement, clara.entropy(prior)) + tie_break
            return scores
        case "uncertainty":
            return agb.least_confidence(prior) + tie_break
        case "random":
            return shuffle_key


def turns(strategy: Strategy, rng: np.random.Generator) -> Turns:
    if strategy.overlap is not None:
        return Turns(explore=1, relabel=0, busy=0)
    if strategy.item_selection == "aad-posterior":
        return Turns(explore=0, relabel=0, busy=1)
    if strategy.item_selection == "aad" and rng.random() >= clara.EXPLORATION:
        return Turns(explore=1, relabel=0, busy=2)
    return Turns(explore=0, relabel=1, busy=2)


def front_of_queue(rank: Ints, turn: Ints, available: Bools) -> Bools:
    """The available items of the highest rank, and among those of the earliest turn. → (N,)."""
    front: Bools = available & (rank == rank[available].max())
    front &= turn == turn[front].min()
    return front
