"""Rules that hold whatever the model believes: whose answers stand, and who may be paused."""

import numpy as np

from crowdwise.core.arrays import NO_GOLD, Bools, Floats, Ints, Votes, normalise
from crowdwise.core.auto.skill_grid import KNOWING

# Nobody is overruled or paused before this many of their answers were checked by gold or people.
FEWEST_CHECKS = 20
# A label that nobody chose needs all that they did choose to be, together, less likely than this.
OVERRULED_BELOW = 0.1
_LEAD = 1.02
# An answer tests its author where everything else gives its item's class this probability.
SURE = 0.7
# Someone is at chance if they know less than this share of the items, with this probability.
_USELESS, _PROOF = 0.25, 0.98


def let_answers_stand(
    posterior: Floats, votes: Votes, checks: Floats, *, ordered: bool = False
) -> Floats:
    """Lifts the likeliest class that a person chose just above the rest, unless it is disproved.

    Among `ordered` classes the label is the median, and it may be any between two answers.
    posterior (N, C), checks (A + 1,) → (N, C).
    """
    by_people = ~(votes.copied | votes.by_model)
    item, chosen = votes.item[by_people], np.zeros(posterior.shape, dtype=bool)
    chosen[item, votes.label[by_people]] = True
    if ordered:
        below, above = chosen.cumsum(axis=1) == 0, chosen[:, ::-1].cumsum(axis=1)[:, ::-1] == 0
        chosen = ~below & ~above
    else:
        said, rival = np.where(chosen, posterior, -1), _LEAD * (posterior * ~chosen).max(axis=1)
        if not (behind := said.max(axis=1) < rival)[item].any():
            return posterior
    unchecked = np.bincount(
        item, checks[votes.annotator[by_people]] < FEWEST_CHECKS, len(posterior)
    )
    disproved = (unchecked == 0) & ((posterior * chosen).sum(axis=1) < OVERRULED_BELOW)
    stands = chosen.any(axis=1) & ~disproved
    if ordered:
        beyond = np.maximum((posterior * below).sum(axis=1), (posterior * above).sum(axis=1))
        lacking = np.maximum(2 * _LEAD * beyond - 1, 0) * stands
        return normalise(posterior + lacking[:, None] * normalise(posterior * chosen + 1e-300))
    lifted = np.flatnonzero(stands & behind)
    standing = posterior.copy()
    standing[lifted, said[lifted].argmax(axis=1)] = rival[lifted]
    return normalise(standing)


def gold_is_corrections(votes: Votes, gold: Ints, class_count: int) -> bool:
    """Whether people together do worse on the gold than guessing would, by two deviations.

    Then items were made gold for being wrong, and they are no test of anyone.
    """
    tested = votes.where(~votes.by_model & (gold[votes.item] != NO_GOLD))
    if not (items := len(np.unique(tested.item))):
        return False
    chance, right = 1 / class_count, (tested.label == gold[tested.item]).mean()
    return bool(right < chance - 2 * np.sqrt(chance * (1 - chance) / items))


def at_chance(overall: Floats, in_regions: Floats, class_edges: Floats, tested: Floats) -> Bools:
    """Who has been shown to tell us nothing now, in any region or class. → (A + 1,).

    Their skill is `overall` (A + 1, G), `in_regions` (cells, A + 1, G) and `class_edges`
    (C, A + 1). `tested` (A + 1, C) counts their checked answers by the item's sure class.
    """
    useless = KNOWING[:, 0] < _USELESS
    guessing = (overall @ useless > _PROOF) & (class_edges.max(axis=0) < _USELESS)
    nowhere_good = (in_regions @ ~useless).max(axis=0, initial=0) < _PROOF
    # A run of one class says nothing: a perfect annotator would answer it the same way.
    varied = np.rint(tested.sum(axis=1) - tested.max(axis=1)) >= 3
    shown: Bools = guessing & nowhere_good & varied & (np.rint(tested.sum(axis=1)) >= FEWEST_CHECKS)
    return unless_everyone(shown)


def unless_everyone(shown: Bools) -> Bools:
    """If nobody is left to compare with, it is the comparison that has failed. (A + 1,)."""
    return shown if not shown[:-1].all() else np.zeros_like(shown)
