from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field

from crowdwise.schemas.common import Amount, Reply, example, left_out_when_null
from crowdwise.schemas.contents import Fields, Messages, TextFormat
from crowdwise.schemas.items import FeatureValue

Purpose = Literal["routed", "boot", "gold_check"]
TaskState = Literal["open", "answered", "skipped", "expired", "cancelled"]
WaitReason = Literal["others_are_better_placed", "budget_reserved", "tasks_outstanding", "paused"]
DoneReason = Literal["budget_spent", "nothing_left", "target_reached", "quota_reached"]
DoneDetail = Literal["failed_test", "daily_quota", "no_items", "kept_for_others", "left_to_others"]


def alias_for(task_id: int) -> str:
    """What stands for the id of a task's item, when the caller asks not to be told it."""
    return f"task-{task_id}"


class ShownCandidate(Reply):
    text: str


class TaskItem(Reply):
    id: str
    text: str | None = left_out_when_null()
    features: dict[str, FeatureValue] | None = left_out_when_null()
    image_url: str | None = left_out_when_null()
    """A web address, or a path on this server that needs the caller's token."""
    fields: Fields | None = left_out_when_null()
    messages: Messages | None = left_out_when_null()
    candidates: list[ShownCandidate] | None = left_out_when_null()
    """In a task, their order is drawn at random, and `a` in its answer is the first here."""
    audio_url: str | None = left_out_when_null()
    text_format: TextFormat | None = left_out_when_null()

    def known_as(self, alias: str) -> Self:
        """With another id, unless the id is all that there is to judge by."""
        has_content = any(value for name, value in self if name not in ("id", "text_format"))
        return self.model_copy(update={"id": alias}) if has_content else self


class Task(Reply):
    id: int
    annotator_id: int
    item: TaskItem
    price: Amount
    """For someone paid by the hour, the most that it can pay."""
    expires_at: datetime
    hourly_rate: Amount | None = left_out_when_null()
    max_seconds: float | None = left_out_when_null()
    """With an hourly rate, the most time that is paid."""


class Contender(Reply):
    annotator_id: int
    estimated_accuracy: float
    agb_score: float
    """Their worth on this item by the strategy's criterion, which in `auto` is AGB's."""


class Why(Reply):
    mode: Literal["explore", "relabel"]
    purpose: Purpose
    item_score: float
    annotators: list[Contender]
    """The chosen annotator, then the best of the others."""
    sampled: bool | None = left_out_when_null()
    """True where no content or outcome led to this item, so that a ranking counts the answer."""


class TaskOffered(Reply):
    model_config = example(
        status="task",
        task={
            "id": 7,
            "annotator_id": 3,
            "item": {"id": "mail/2", "text": "Lunch at noon?"},
            "price": "0.05",
            "expires_at": "2027-01-15T12:10:00Z",
        },
    )

    status: Literal["task"]
    task: Task
    why: Why | None = left_out_when_null()
    """For managers only."""
    in_entry_test: bool | None = left_out_when_null()
    """True for a question of the caller's entry test, where a skip counts as wrong."""


class Wait(Reply):
    """Something under way could change the reply."""

    model_config = example(status="wait", reason="others_are_better_placed", retry_after=5)

    status: Literal["wait"]
    reason: WaitReason
    retry_after: int
    """Seconds."""
    come_back_at: datetime | None = left_out_when_null()
    """Where the wait is for others' open tasks: when the last of them will have ended."""
    detail: Literal["items_changing"] | None = left_out_when_null()
    """With `paused`: an import, or the undoing of one, is under way, and work resumes by itself."""


class Done(Reply):
    """The caller has no work, and need not stay. More money or more items can change that."""

    model_config = example(status="done", reason="budget_spent")

    status: Literal["done"]
    reason: DoneReason
    detail: DoneDetail | None = left_out_when_null()
    """For an annotator, where `reason` alone would mislead. A daily quota lifts at midnight UTC."""
    come_back_at: datetime | None = left_out_when_null()
    """Where others are a better buy: when it is worth asking again, in case they leave work."""
    completion_code: str | None = left_out_when_null()
    """For a participant of Prolific, with the address that takes them back there."""
    completion_url: str | None = left_out_when_null()


NextTask = Annotated[TaskOffered | Wait | Done, Field(discriminator="status")]


class Skipped(Reply):
    task_id: int
    state: Literal["skipped"]


class TaskRecord(Reply):
    """A task as its manager sees it."""

    id: int
    item_id: str
    annotator_id: int
    state: TaskState
    price: Amount
    """What it cost, once it is answered. Until then, the most that it can."""
    seconds: float | None = None
    """From being shown to a person to being answered."""
    why: Why
    created_at: datetime
    expires_at: datetime
