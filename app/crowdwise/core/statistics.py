"""Agreement and intervals, for reports."""

import math

import numpy as np

from crowdwise.core.arrays import Floats

Z_95 = 1.959964


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share seen in `count` trials."""
    padding = Z_95**2 / count
    centre = share + padding / 2
    reach = math.sqrt(padding * share * (1 - share) + padding**2 / 4)
    return max((centre - reach) / (1 + padding), 0), min((centre + reach) / (1 + padding), 1)


def trials_worth(mean: float, deviation: float) -> float:
    """How many trials would leave this much doubt about a share."""
    return mean * (1 - mean) / max(deviation**2, 1e-12)


def coincidences(counts: Floats) -> Floats:
    """Krippendorff's coincidence matrix. counts (items, C), two answers or more each → (C, C)."""
    # With many classes the product is slow, and an item with no dissent adds only to the diagonal.
    is_split = np.count_nonzero(counts, axis=1) > 1
    split, unanimous = counts[is_split], ~is_split @ counts
    weighted = split / (split.sum(axis=1, keepdims=True) - 1)
    matrix: Floats = weighted.T @ split + np.diag(unanimous - weighted.sum(axis=0))
    return matrix


def krippendorff_alpha(coincidence: Floats, *, ordered: bool = False) -> float | None:
    """α = 1 − observed / expected disagreement.

    Between `ordered` classes, a disagreement is the squared difference of their mean ranks.
    """
    totals = coincidence.sum(axis=1)
    if np.count_nonzero(totals) < 2:
        return None
    answers = totals.sum()
    if ordered:
        ranks = totals.cumsum() - totals / 2
        distance = (ranks - ranks[:, None]) ** 2
        return float(
            1 - (answers - 1) * (coincidence * distance).sum() / (totals @ distance @ totals)
        )
    expected = (answers**2 - (totals**2).sum()) / (answers - 1)
    return float(1 - (answers - np.trace(coincidence)) / expected)
