"""What each annotator is worth on an item, at their price."""

from dataclasses import dataclass, replace

import numpy as np

from crowdwise.core.arrays import Bools, Floats
from crowdwise.core.papers import agb, baselines
from crowdwise.core.strategy import AnnotatorSelection

# Eq. 10 floors b / c, so b is a multiple of the highest price that small ratios divide.
UNIT_BUDGET_IN_TOP_PRICES = 12
# Annotators within this share of the best one's worth are near-equals, and share the work.
TOLERANCE = 0.15
# A caller waits rather than take a pair worth less than this share of what others could do.
WORTHWHILE = 0.4
_LEAST_WORTH = 1e-9


@dataclass(frozen=True)
class Market:
    prices: Floats
    """(A,), in any unit."""
    class_count: int
    accuracy_so_far: float
    labels_so_far: int
    budget_per_place: float
    """The budget over the number of answers that the items have room for."""


def _relative(prices: Floats) -> Floats:
    """Prices as shares of the highest. A free answer counts as very cheap, so that it divides."""
    highest = prices.max(initial=0)
    return np.maximum(prices / highest, 1e-3) if highest else np.ones_like(prices)


def _bound_gain(accuracy: Floats, prices: Floats, market: Market) -> Floats:
    """Eq. 10 less the present bound, which unlike eq. 10 differs enough to compare items by.

    A gain can be negative, and multiplying by it would favour useless items. Below zero the
    annotators keep their order by eq. 9, far beneath anyone who gains.
    """
    so_far = (market.class_count, market.accuracy_so_far, market.labels_so_far)
    after = agb.adaptive_bound(accuracy, prices, *so_far, UNIT_BUDGET_IN_TOP_PRICES)
    fallback = 1e-3 * agb.bound(accuracy, prices, market.class_count)
    gain: Floats = np.maximum(after - agb.present_bound(*so_far), fallback)
    return gain


def worth(
    rule: AnnotatorSelection, accuracy: Floats, market: Market, *, comparable: bool = False
) -> Floats:
    """q(x, a), above zero. accuracy (N, A) → (N, A).

    `comparable` asks for values whose ratios mean something, for an annotator who pulls.
    """
    prices = _relative(market.prices)
    match rule:
        case "agb-gain":
            # An answer also uses up one of its item's few places, so none is ever quite free.
            prices = _relative(market.prices + market.budget_per_place)
            criterion = _bound_gain(accuracy, prices, market)
        case "agb" if comparable:
            criterion = _bound_gain(accuracy, prices, market)
        case "agb":
            so_far = (market.class_count, market.accuracy_so_far, market.labels_so_far)
            criterion = agb.adaptive_bound(accuracy, prices, *so_far, UNIT_BUDGET_IN_TOP_PRICES)
        case "gb":
            criterion = agb.bound(accuracy, prices, market.class_count)
        case "ceal":
            criterion = agb.accuracy_per_price(accuracy, prices)
        case "alio":
            criterion = baselines.inverse_error_cost(accuracy, prices)
        case "accurate":
            criterion = accuracy
        case "anyone":
            criterion = np.ones_like(accuracy)
    positive: Floats = np.maximum(criterion, _LEAST_WORTH * (1 + accuracy))
    return positive


def best_at_each_price(
    accuracy: Floats, allowed: Bools, market: Market
) -> tuple[Floats, Bools, Market]:
    """A crowd of one for each price, whose best `worth` on an item is that of the whole crowd.

    Even a large crowd has few prices. accuracy, allowed (N, A) → (N, prices).
    """
    order = np.argsort(market.prices, kind="stable")
    prices, starts = np.unique(market.prices[order], return_index=True)
    best = np.maximum.reduceat(np.where(allowed, accuracy, -1).take(order, axis=1), starts, axis=1)
    return np.maximum(best, 0), best >= 0, replace(market, prices=prices)


def keep_last_place(allowed: Bools, accuracy: Floats, last_place: Bools) -> Bools:
    """More weak answers do not settle a hard item, so its last place goes to the most accurate.

    allowed and accuracy (N, A), last_place (N,) → (N, A).
    """
    best = np.where(allowed, accuracy, 0).max(axis=1, keepdims=True, initial=0)
    kept: Bools = allowed & (~last_place[:, None] | (accuracy >= best - 0.02))
    return kept


def well_placed(value: Floats, caller: int, *, across_items: bool) -> Bools:
    """The items on which the caller is about as good a buy as anyone present. (N, A) → (N,).

    `value` is zero for pairs that cannot be had.
    """
    own = value[:, caller]
    placed: Bools = (own > 0) & (own >= (1 - TOLERANCE) * value.max(axis=1))
    return placed & (own >= WORTHWHILE * value.max()) if across_items else placed
