"""The share of its items that a system wins, a tie being half a win."""

from typing import NamedTuple

import numpy as np

from crowdwise.core.arrays import Bools, Floats
from crowdwise.core.ranking.evidence import Evidence
from crowdwise.core.ranking.sampling import Pairing
from crowdwise.core.statistics import Z_95

# Agresti and Coull's two wins and two losses, which make the interval hold with few items.
_PADDING = 4


class WinRates(NamedTuple):
    """Arrays (S,). With no item, the rate means nothing."""

    rate: Floats
    low: Floats
    high: Floats
    items: Floats
    """How many have an answer."""


def overall(pairing: Pairing, evidence: Evidence) -> WinRates:
    """Against the opponents that the items give each system."""
    return _on(pairing, evidence, pairing.first != pairing.second)


def against(pairing: Pairing, evidence: Evidence, opponent: int) -> WinRates:
    """Each system's, on the items where it meets this one."""
    return _on(pairing, evidence, (pairing.first == opponent) != (pairing.second == opponent))


def _on(pairing: Pairing, evidence: Evidence, chosen: Bools) -> WinRates:
    # A row for each side of each item.
    system = np.concatenate([pairing.first[chosen], pairing.second[chosen]])
    weight, judged, shared = (
        np.tile(each[chosen], 2)
        for each in (evidence.people.weight, evidence.judge.weight, evidence.shared_weight)
    )
    won, verdict = (
        np.concatenate([each.share[chosen], 1 - each.share[chosen]])
        for each in (evidence.people, evidence.judge)
    )

    def total(values: Floats | Bools) -> Floats:
        return np.asarray(np.bincount(system, values, pairing.system_count), dtype=float)

    def portion(weights: Floats) -> Floats:
        return np.asarray(weights / total(weights).clip(1e-9)[system])

    ours, theirs = portion(weight), portion(judged)
    surprise = evidence.trust * (verdict - total(theirs * verdict)[system]) * (judged > 0)
    rate = total(ours * (won - surprise))
    overlap = total(ours * (shared > 0))[system]
    pull = ours * (won - surprise - rate[system]) + overlap * theirs * surprise
    items = total(weight > 0)
    worth = (items > 0) / total(ours**2).clip(1e-9)
    rate = rate.clip(0, 1)
    return WinRates(rate, *_interval(rate, total(pull**2), worth), items)


def _interval(rate: Floats, variance: Floats, count: Floats) -> tuple[Floats, Floats]:
    """Agresti-Coull, with the variance that was seen in place of a coin's."""
    padded = count + _PADDING
    centre = (count * rate + _PADDING / 2) / padded
    # The rate and the trust were both fitted to these items, which hides two items' variance.
    squares = count * (count + 2) * variance + count * (rate - centre) ** 2
    squares += _PADDING / 2 * (centre**2 + (1 - centre) ** 2)
    reach = Z_95 * np.sqrt(squares) / padded
    return (centre - reach).clip(0, rate), (centre + reach).clip(rate, 1)
