from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from crowdwise.schemas.common import (
    Amount,
    Count,
    ItemId,
    Money,
    Name,
    Probability,
    Reply,
    Request,
    Tags,
    example,
    unchanged,
)
from crowdwise.schemas.language_models import NO_PRICE, LanguageModel, ModelStatus
from crowdwise.schemas.persons import Whose
from crowdwise.schemas.questions import Question

PauseReason = Literal["manager", "at_chance", "model_failed", "entry_test"]
EntryTest = Literal["pending", "passed", "failed"]
TaskSeconds = Annotated[int, Field(ge=1, le=3600, strict=True)]
_NO_PAY = "give a price for each answer, which may be 0, or an hourly_rate"


class AnnotatorCreate(Whose):
    model_config = example(name="annotator-1", price="0.05", max_tasks_per_day=500)

    name: Name
    price: Money | None = None
    """Paid for each answer. With an hourly rate or prices by the token, an optional first guess."""
    hourly_rate: Money | None = None
    """Pays a person for their time on the tasks that they answer."""
    max_seconds_per_task: TaskSeconds = 120
    """The most of one task's time that is paid by the hour, or counts towards their speed."""
    max_tasks: Count | None = None
    max_tasks_per_day: Count | None = None
    """Days begin at midnight UTC."""
    excluded_tags: Tags = Field(default=[])
    """Items with any of these tags are never offered."""
    reviewer: bool = False
    """May also use the review queue."""
    llm: LanguageModel | None = None
    """Makes this annotator a language model, which background jobs ask."""
    expected_accuracy: Probability | None = None
    """How often you expect them to be right. It is a starting belief, which evidence can move."""

    @model_validator(mode="after")
    def _has_pay(self) -> Self:
        by_the_token = self.llm and self.llm.prompt_price is not None
        if self.price is None and self.hourly_rate is None and not by_the_token:
            raise ValueError(NO_PRICE if self.llm else _NO_PAY)
        return self


class AnnotatorUpdate(Request):
    model_config = example(price="0.08", paused=False)

    name: Name = unchanged()
    price: Money | None = None
    """Null only along with an hourly rate."""
    hourly_rate: Money | None = None
    """Null, with a `price`, goes back to paying for each answer."""
    max_seconds_per_task: TaskSeconds = unchanged()
    max_tasks: Count | None = None
    max_tasks_per_day: Count | None = None
    excluded_tags: Tags = unchanged()
    reviewer: bool = unchanged()
    llm: LanguageModel | None = None
    """Which model it is, or that it is a person, can change only until it has an answer."""
    paused: bool = unchanged()
    """False also lifts an automatic pause. Someone who was at chance gets a new trial."""
    expected_accuracy: Probability | None = None

    @model_validator(mode="after")
    def _keeps_pay(self) -> Self:
        if "price" in self.model_fields_set and self.price is None and self.hourly_rate is None:
            raise ValueError(_NO_PAY)
        return self


class EligibleItems(Request):
    model_config = example(item_ids=["mail/1", "mail/2"])

    item_ids: list[ItemId] | None = Field(max_length=1_000_000)
    """Null lifts the limit."""


class Annotator(Reply):
    id: int
    name: str
    price: Amount
    """With an hourly rate, what an answer is expected to cost at their speed."""
    hourly_rate: Amount | None = None
    max_seconds_per_task: int = 120
    max_tasks: int | None
    max_tasks_per_day: int | None
    excluded_tags: list[str]
    reviewer: bool
    paused: bool
    pause_reason: PauseReason | None
    removed: bool
    rejected: bool = False
    """None of their answers counts, and they stay paused."""
    imported: bool
    """Known only from imported answers: has no token and gets no tasks."""
    has_eligible_items: bool
    answer_count: int
    """Bought answers."""
    imported_count: int = 0
    """Imported answers."""
    earned: Amount
    paid_seconds: float = 0
    """The time that they have earned an hourly rate for."""
    quick_count: int = 0
    """Answers that came too quickly for the item to have been read."""
    expected_accuracy: float | None = None
    """What a manager said to expect of them."""
    estimated_accuracy: float | None
    """From the last retrain; null until the annotator model has seen their answers."""
    at_chance: bool
    """Shown to answer no better than chance, and so paused, unless on a new trial."""
    last_seen_at: datetime | None
    llm: ModelStatus | None
    join_link_id: int | None
    entry_test: EntryTest | None
    participant_id: str | None
    """Prolific's, as are the next two."""
    study_id: str | None
    session_id: str | None


class InvitedAnnotator(Annotator):
    token: str
    """Shown this once."""
    invite_url: str


class Me(Reply):
    """What an annotator may know of themselves and their project."""

    id: int
    name: str
    project_id: int
    project_name: str
    instructions: str
    classes: list[str]
    questions: list[Question] = Field(default=[])
    class_descriptions: dict[str, str]
    currency: str
    reviewer: bool
    audit_id: int | None
    """An open audit that they have been given."""
    certificate_id: int | None = None
    """An open certificate that they judge."""
    price: Amount
    answer_count: int
    earned: Amount
    hourly_rate: Amount | None = None
    paid_seconds: float = 0
    """The time that they have earned an hourly rate for."""
