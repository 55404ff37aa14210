"""What to ask the judge next, for the least expected work. No choice here can break the guarantee.

`doubt` is each unjudged label's chance of being wrong, in ascending order.
"""

from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Bools, Floats, Ints
from crowdwise.core.proof import guarantee
from crowdwise.core.proof.guarantee import Check, Finding

_SMALLEST_ROUND = 20
_POSITIONS = 200
_TOLERATED = np.unique(np.geomspace(1, 1000, 28).astype(int)) - 1
# The doubts may all be too low or too high, so a plan must do well under each of these factors.
_MISJUDGED = np.array([0.75, 1, 1.3])
# An item is mended ahead of the draw if the cut is less likely than this to fall after it.
_SPARED = 0.1


class Plan(NamedTuple):
    check: Check | None
    """None where it is less work to judge all but the errors that are allowed."""
    work: float
    """The verdicts still expected."""
    certain: int
    """How many of the most doubtful items would be judged whatever is drawn."""


def opening_size(item_count: int) -> int:
    """The random verdicts that come first, and show how far the confidences can be believed."""
    return min(max(item_count // 100, 30), 300, item_count)


def surest_first(doubt: Floats, rng: np.random.Generator) -> Ints:
    """Ties are shuffled, since a file's order may follow its classes."""
    return np.lexsort((rng.random(len(doubt)), doubt))


def plan(
    doubt: Floats, allowed: int, risk: float, undecided_share: float = 0, stands_for: float = 1
) -> Plan:
    """Room is left for the verdicts that will be undecided. An entry `stands_for` some items."""
    best = _plan(doubt, allowed, risk, stands_for)
    if room := min(round(undecided_share * best.work), allowed):
        return _plan(doubt, allowed - room, risk, stands_for)
    return best


def _plan(doubt: Floats, allowed: int, risk: float, stands_for: float) -> Plan:
    count = round(len(doubt) * stands_for)
    surplus = max(count - allowed, 0)
    best = Plan(None, surplus, surplus)
    if not surplus:
        return best
    positions = ((np.arange(_POSITIONS) + 0.5) * len(doubt) / _POSITIONS).astype(int)
    errors_before = np.outer(_MISJUDGED, stands_for * doubt.cumsum()[positions])
    for tolerated in _TOLERATED.tolist():
        check = guarantee.cheapest_check(tolerated, allowed, risk)
        if count * check.share >= best.work:
            break
        before_cut = _poisson_at_most(tolerated, check.share * errors_before).mean(axis=0)
        work = count * (1 - (1 - check.share) * float(before_cut.mean()))
        if work < best.work:
            certain = int(count * (before_cut < _SPARED).mean())
            best = Plan(check, work, certain)
    return best


def whole_work(planned: Plan, unjudged: int, item_count: int) -> int:
    """Before a start: with the opening's verdicts on items that would not have needed one."""
    opening = min(opening_size(item_count), unjudged)
    return round(planned.work + opening * (1 - planned.work / max(unjudged, 1)))


def _poisson_at_most(count: int, mean: Floats) -> Floats:
    counts = np.arange(count + 1)
    log_factorials = np.log(np.maximum(counts, 1)).cumsum()
    log_terms = np.log(mean[..., None] + 1e-12) * counts - mean[..., None] - log_factorials
    total: Floats = np.exp(log_terms).sum(axis=-1)
    return total


def round_size(planned: Plan, judged: int, item_count: int) -> int:
    """How many of the most doubtful items to mend before learning again. 0: it is time to draw."""
    least = max(_SMALLEST_ROUND, item_count // 50)
    if planned.certain < least:
        return 0
    return max(min(planned.certain // 2, judged), least)


def still_to_judge(
    check: Check | None, drawn: Bools, findings: Ints, kept: Bools, allowed: int
) -> Ints:
    """Positions in the frozen order. Empty once at most `allowed` are wrong, or all are judged."""
    unjudged = kept & (findings == Finding.UNJUDGED)
    if (unjudged & drawn).any():
        return np.flatnonzero(unjudged & drawn)
    excess = guarantee.most_wrong(check, drawn, findings, kept) - allowed
    if excess <= 0:
        return np.zeros(0, dtype=int)
    # Before the cut, only a verdict that finds an error lowers the bound.
    if check and not unjudged[guarantee.cut(check, drawn, findings) :].any():
        excess = max(excess, _SMALLEST_ROUND)
    return np.flatnonzero(unjudged)[-excess:]
