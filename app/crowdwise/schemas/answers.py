from datetime import datetime
from decimal import Decimal
from typing import Literal

from pydantic import Field, StrictBool

from crowdwise.schemas.common import (
    MAX_BATCH,
    Amount,
    ItemId,
    Moment,
    Name,
    Reply,
    Request,
    example,
    left_out_when_null,
)
from crowdwise.schemas.questions import Said, Value

AnswerSource = Literal["annotator", "knowledge_base", "import"]
SetAside = Literal["rejected", "annotator_rejected", "reopened"]


class Choice(Said):
    model_config = example(label="spam")


class ImportedAnswer(Said):
    item_id: ItemId
    annotator: Name
    """A name. An unknown one is recorded, and gets no tasks until it is added as an annotator."""
    answered_at: Moment | None = None
    """Null for now."""


class AnswerBatch(Request):
    model_config = example(answers=[{"item_id": "mail/2", "annotator": "vendor-7", "label": "ham"}])

    answers: list[ImportedAnswer] = Field(max_length=MAX_BATCH)


class Answer(Reply):
    id: int
    item_id: str
    annotator: str
    model: str | None
    """The language model that gave it. Null for a person's answer."""
    label: str | None
    """Null for tags, and with several questions."""
    values: dict[str, Value] | None = left_out_when_null()
    """By question, unless the project was made with `classes`."""
    probability: float | None = None
    """A language model's own, where its endpoint gives it. It is not calibrated."""
    merged_from: str | None
    """The class that was chosen, if it has since been merged into `label`."""
    price: Amount
    """The task's price. A correction carries it too, and is not paid again."""
    withheld: Amount = Decimal(0)
    """The part of the price that a rejection took back."""
    source: AnswerSource
    answered_at: datetime
    task_id: int | None
    replaces_id: int | None
    live: bool
    """False once another answer has superseded this one, or it has been set aside."""
    set_aside: SetAside | None = None
    """Why a manager stopped it from counting."""
    instructions_version: int | None = None
    """The project's, when the task was handed out. Null where that is not known."""
    seconds: float | None = None
    """From its task being shown to a person to their first answer. Null if it was not timed."""
    too_quick: bool = False
    """It came too quickly for the item to have been read. Never true of a correction."""


class Rejection(Request):
    model_config = example(pay=False)

    pay: StrictBool
    """False takes the pay back into the budget, as far as it is not yet in a payout."""


class Rejected(Reply):
    changed: int
    """Answers that have stopped counting."""
    withheld: Amount
    """All that is now taken back for these answers."""
    already_paid: Amount
    """What could not be taken back, because it is in a payout."""


class Reinstated(Reply):
    changed: int
    """Answers that count again."""
    repaid: Amount
