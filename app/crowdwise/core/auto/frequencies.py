"""How common each class is.

A class that is common and often missed looks just like one that is rare and seldom missed. Fitted
freely, the frequencies and the annotators' guesses drift off together, until a rare class is
explained away or a favourite answer is taken for the truth. So the frequencies are read with the
usual guess in place of the learned ones, and stay close to what people said.
"""

import numpy as np

from crowdwise.core.arrays import Floats, normalise, softmax
from crowdwise.core.auto.observations import Observations

# Where no item has three answers, every answer is read as if it were at least this well known.
_FACE_VALUE = 0.95
_PRIOR_ITEMS = 5
# A crowd's liking for some classes can pass for this much spread in their log-frequencies.
_APPARENT_IMBALANCE = 0.18


def usual_guess(seen: Observations, testable: Floats) -> Floats:
    """The prior for guesses: even over the classes, as far as answers are `testable` (V,). → (C,).

    Unchecked answers cannot tell a rare class from a rare mistake. Guesses that are as common as
    the answers themselves explain none of those away.
    """
    share = testable.sum() / max(len(testable), 1)
    usual: Floats = share / seen.class_count + (1 - share) * seen.answer_shares
    return usual


def _answered_thrice(seen: Observations) -> float:
    answers = np.bincount(seen.votes.item)
    return int(np.count_nonzero(answers > 2)) / max(int(np.count_nonzero(answers)), 1)


def freed(seen: Observations, cautious: Floats, posterior: Floats) -> Floats:
    """For pairs, where those who pick a side unseen would make ties look rare. → (C,).

    It moves to the mean of the `posterior` (N, C), as far as three answers can show such a habit.
    """
    thrice, found = _answered_thrice(seen), posterior[seen.compared].sum(axis=0)
    return (1 - thrice) * cautious + thrice * normalise(found + _PRIOR_ITEMS)


def estimate(seen: Observations, knowing: Floats, usual: Floats, before: Floats) -> Floats:
    """One EM step. knowing (V,) is on a plain item; usual, before (C,) → (C,)."""
    votes, thrice = seen.votes, _answered_thrice(seen)
    # An item counts by its best annotator, so that guessers' habits count for little.
    weight = seen.is_gold.astype(float)
    np.maximum.at(weight, votes.item, knowing**2)
    weight *= int(np.count_nonzero(weight)) / max(float(weight.sum()), 1e-9)
    known = np.maximum(knowing, _FACE_VALUE * (1 - thrice))
    support = votes.share * np.log1p(known / ((1 - known) * usual[votes.label]))
    logs = np.log(_counted(seen, support, weight, before) + _PRIOR_ITEMS)
    # Only three answers to an item can show a liking, and so make up for too much shrinking.
    return softmax(logs * logs.var() / (logs.var() + thrice * _APPARENT_IMBALANCE**2 + 1e-12))


def _counted(seen: Observations, support: Floats, weight: Floats, prior: Floats) -> Floats:
    """The sum of the items' posteriors, each by its `weight` (N,). → (C,).

    An item's likelihood is exp(the `support` (V,) for a class), so alike where nobody chose one.
    """
    (item, label, pair), count = seen.chosen, len(weight)
    backing, most = np.bincount(pair, support), np.zeros(count)
    np.maximum.at(most, item, backing)
    unchosen = np.exp(-most)
    beyond = (np.exp(backing - most[item]) - unchosen[item]) * prior[label]
    share = weight * ~seen.is_gold / (unchosen + np.bincount(item, beyond, count))
    gold = np.bincount(seen.gold[seen.is_gold], weight[seen.is_gold], len(prior))
    return np.asarray(
        gold + (share @ unchosen) * prior + np.bincount(label, share[item] * beyond, len(prior))
    )
