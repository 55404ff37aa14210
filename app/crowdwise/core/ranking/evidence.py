"""What was said of the items, and how a judge's verdicts correct a sample of people's."""

from typing import NamedTuple, Self

import numpy as np

from crowdwise.core.arrays import Floats
from crowdwise.core.ranking import sampling


class Outcomes(NamedTuple):
    """People's, or one judge's, as arrays (N,)."""

    share: Floats
    """The mean over the item's answers, of 1 for the first candidate, 0.5 for a tie, or 0."""
    weight: Floats
    """0 for an item with no answer. The others' mean is 1."""

    @classmethod
    def of(cls, share: Floats, emphasis: Floats) -> Self:
        """`share` is NaN for an item with no answer."""
        asked = ~np.isnan(share)
        weight = sampling.weights(emphasis, asked)
        return cls(np.where(asked, share, 0.5), weight * asked.sum() / max(weight.sum(), 1))


class Evidence(NamedTuple):
    """Prediction-powered inference (Angelopoulos et al. 2023) with a tuned weight, as in PPI++:

        estimate = people's − trust × (the judge's on people's items − the judge's on all items)

    The bracket is zero on average whatever the judge says, so a biased judge biases nothing.
    """

    people: Outcomes
    judge: Outcomes
    trust: float

    @classmethod
    def alone(cls, outcomes: Outcomes) -> Self:
        return cls(outcomes, outcomes, 0)

    @property
    def shared_weight(self) -> Floats:
        """People's weights, on the items that the judge has seen too."""
        return np.asarray(self.people.weight * (self.judge.weight > 0))


def tuned_trust(people: Floats, judge: Floats) -> tuple[float, float]:
    """The weight that leaves the least variance, and how much it removes.

    The arguments are residuals on the same items. A slope that chance could explain is shrunk to
    nothing, so that a useless judge does no harm.
    """
    products = people * judge
    if (total := products.sum()) <= 0:
        return 0, 0
    # Twice the variance of the total: the slope counts from 1.4 standard errors up.
    believed = max(1 - 2 * (products**2).sum() / total**2, 0)
    trust = min(believed * total / (judge**2).sum(), 1)
    return float(trust), float(trust * total)
