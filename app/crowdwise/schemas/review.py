from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from crowdwise.schemas.common import Reply, Request, Storable, example, left_out_when_null
from crowdwise.schemas.predictions import ModelPrediction
from crowdwise.schemas.questions import QuestionLabel, Value
from crowdwise.schemas.tasks import TaskItem

ReviewReason = Literal["flagged", "skipped", "disputed"]


class FlagCreate(Request):
    model_config = example(comment="This is not in English.")

    comment: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000), Storable
    ]


class Flag(Reply):
    id: int
    item_id: str
    annotator: str
    comment: str
    resolved: bool
    """The item has been decided since."""
    created_at: datetime


class Vote(Reply):
    annotator: str
    label: str | None
    values: dict[str, Value] | None = left_out_when_null()
    too_quick: bool = False
    """It came too quickly for the item to have been read."""


class ReviewItem(TaskItem):
    reasons: list[ReviewReason]
    """`disputed` is any doubt about the label: answers that differ, or one of the next two.

    It is empty in the list of items that were answered too quickly.
    """
    unchecked: bool = False
    """It has an imported prediction, and no person's answer."""
    overruled: bool = False
    """People have answered, and none of them chose the label."""
    overruled_because: str | None = None
    value: float
    """What a decision is worth. The queue is in this order."""
    label: str | None
    labels: dict[str, QuestionLabel] | None = left_out_when_null()
    """By question, unless the project was made with `classes`."""
    confidence: float | None
    answers: list[Vote]
    predictions: list[ModelPrediction] = Field(default=[])
    flags: list[Flag]
    """Those that are not resolved."""


class ReviewQueue(Reply):
    results: list[ReviewItem]
    next_cursor: int | None
    """A position in the queue, which shifts as items are decided."""
    total: int
