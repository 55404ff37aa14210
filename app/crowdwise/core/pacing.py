"""Whether an answer is worth its price now, against what the same money will buy later.

A pair's worth is AGB's eq. 1 times the square of its eq. 9: doubt × edge² / price. The square
makes it a gain for each unit of money, so that pairs at any price can be ranked in one list.
"""

import math

import numpy as np

from crowdwise.core.arrays import Floats, Ints, normalise
from crowdwise.core.papers import agb

# An answer leaves about this share of an item's doubt for the next one.
DOUBT_LEFT = 0.6
# Someone at work is preferred to others who seem up to this much better, since skills are guessed.
IN_HAND = 1.15
# Under a goal, an item is left alone once it is this unlikely to be wrong,
NEGLIGIBLE_DOUBT = 0.02
# but not before people have answered this often, since no model has been tested until then.
FEWEST_ANSWERS = 50
NEVER_REACHED = 2.0
_FAIR_TRIAL = 30
_ACCURACIES = np.linspace(0.01, 0.99, 50)


def merit(accuracy: Floats, cost: Floats, class_count: int) -> Floats:
    """Eq. 9 squared, and nothing for those below chance. accuracy (N, A), cost (A,) → (N, A)."""
    squared: Floats = np.maximum(agb.bound(accuracy, cost, class_count), 0) ** 2
    return squared


def worth(doubt: Floats, own_merit: Floats, answers_before: Floats, places: Ints) -> Floats:
    """Of an answer that comes after better ones. The arguments broadcast."""
    return np.where(answers_before < places, doubt * own_merit * DOUBT_LEFT**answers_before, 0)


def bar(
    doubt: Floats, merits: Floats, supply: Floats, places: Ints, prices: Floats, money: float
) -> float:
    """The worth of the last pair that `money` buys, best first; 0 if it buys them all.

    doubt and places (N,), prices (A,), merits and supply (N, A). `supply` is the chance that a
    pair can be had.
    """
    turn = np.argsort(-merits * (supply > 0), axis=1)[:, : (supply > 0).sum(axis=1).max(initial=0)]
    supply = np.take_along_axis(supply, turn, axis=1)
    before = supply.cumsum(axis=1) - supply
    # Those who would come after every item's last place are worth nothing.
    wanted = (before < places[:, None]).sum(axis=1).max(initial=0)
    turn, supply, before = turn[:, :wanted], supply[:, :wanted], before[:, :wanted]
    merits = np.take_along_axis(merits, turn, axis=1)
    values = worth(doubt[:, None], merits, before, places[:, None]).ravel()
    order = np.argsort(-values)
    last = np.searchsorted((supply * prices[turn]).ravel()[order].cumsum(), money)
    return float(values[order[last]]) if last < len(order) else 0.0


def benefit_of_doubt(answers_given: int, answers_to_give: float) -> float:
    """Standard deviations to add to a caller's accuracy, as in an upper confidence bound.

    Sending someone home is often for good. The more they could still do, the dearer a mistake.
    """
    return math.sqrt(math.log(max(answers_to_give / (answers_given + _FAIR_TRIAL), 1)) / 2)


def revised_accuracy(accuracy: float, spread: float, support: Floats, class_count: int) -> float:
    """An estimate of the last retrain, after some more answers.

    `support` is, for each of those, the chance that it is right by all the other evidence.
    """
    prior = -0.5 * ((_ACCURACIES - accuracy) / max(spread, 0.02)) ** 2
    wrong = np.outer(1 - _ACCURACIES, 1 - support) / (class_count - 1)
    after = prior + np.log(np.outer(_ACCURACIES, support) + wrong).sum(axis=1)
    before, now = normalise(np.exp([prior, after - after.max()])) @ _ACCURACIES
    return accuracy + float(now - before)


def sure_enough(shares: Floats, answer_count: int) -> float:
    """The confidence past which more answers add next to nothing. shares (C,).

    Where one class is nearly everything, the rare ones are what is sought, so less doubt is left.
    """
    if answer_count < FEWEST_ANSWERS:
        return NEVER_REACHED
    rare_share = 1 - float(shares.max())
    return 1 - NEGLIGIBLE_DOUBT * min(2 * rare_share, 1)
