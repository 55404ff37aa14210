from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from crowdwise.schemas.common import (
    Amount,
    ItemId,
    Money,
    Name,
    Reply,
    Request,
    RowId,
    example,
    left_out_when_null,
)
from crowdwise.schemas.questions import USUAL_NAME, GivenValue, Value
from crowdwise.schemas.reports import Estimate
from crowdwise.schemas.tasks import TaskItem


class AuditCreate(Request):
    model_config = example(size=100)

    size: Annotated[int, Field(ge=1, le=5000, strict=True)] = 100
    """Items to draw, or all of them if there are fewer."""
    annotator_id: RowId | None = None
    """The auditor. Null leaves it to the managers, unpaid."""
    price: Money | None = None
    """For each of the auditor's answers. Null: their usual price."""
    question: Name | None = left_out_when_null()
    """The one whose labels are judged. Null: the first."""


class AuditAnswer(Request):
    model_config = example(item_id="mail/2", label="ham")

    item_id: ItemId
    label: GivenValue | None
    """Null for an item that the auditor cannot judge."""


class AuditProgress(Reply):
    """All that an auditor sees."""

    item: TaskItem | None
    """The next to judge. Null once the audit has ended."""
    size: int
    answered: int
    price: Amount
    question: str = USUAL_NAME


class Disagreement(Reply):
    item_id: str
    delivered: Value | None
    audited: Value


class AuditResult(Reply):
    accuracy: Estimate
    """Of the labels as they were when the sample was drawn."""
    accuracy_now: Estimate
    """Of the same items' labels today."""
    undecided: int
    """They count as wrong for the interval's low end, and as right for its high end."""
    disagreements: list[Disagreement]
    notes: list[str]


class Audit(Reply):
    id: int
    state: Literal["open", "finished"]
    question: str = USUAL_NAME
    annotator_id: int | None
    price: Amount
    size: int
    answered: int
    item_count: int
    """The items that the sample was drawn from."""
    result: AuditResult | None
    """Withheld while the audit is open, which keeps it blind. Null if nothing was judged."""
    created_at: datetime
