from typing import Annotated, Literal

from pydantic import Field

from crowdwise.schemas.common import Amount, Money, Name, Reply, Request
from crowdwise.schemas.reports import Accuracy, Estimate


class ForecastQuery(Request):
    extra: Money | None = None
    """How much more spending the curve covers. Null: what is left, or as much again as is spent."""
    target: Annotated[float, Field(gt=0, le=1)] | None = None
    """An accuracy to find the cost of."""
    question: Name | None = None
    """The one whose accuracy is forecast. Null: the first."""


class ForecastPoint(Reply):
    extra: Amount
    accuracy: Estimate
    """Its band is meant to hold the truth nine times in ten. With no `extra` it is today's."""


class TargetCost(Reply):
    accuracy: float
    extra: Amount | None
    """Null if these annotators are not expected to reach it."""


class MajorityEstimate(Reply):
    """An estimate for three votes on every item, from people drawn at random."""

    cost: Amount
    accuracy: float
    """On the same footing as ours: corrected by random verdicts, if there are any."""
    extra: Amount | None
    """What we must still spend to match it. Null if we are not expected to."""
    saving: Amount | None
    """Against our spending to reach that accuracy. Null if there is none."""


class Forecast(Reply):
    basis: Literal["model", "audit"]
    """Where today's accuracy comes from. The gains are always the model's."""
    today: Accuracy
    curve: list[ForecastPoint]
    """From nothing more to `extra`."""
    at_budget: ForecastPoint
    """When what is left has been spent."""
    target: TargetCost | None
    majority_3: MajorityEstimate | None
    """Null until people have answered."""
    advice: Literal["continue", "stop"]
    explanation: str
