"""Annotators, their tasks and what they said."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import (
    CheckConstraint,
    ForeignKey,
    Index,
    UniqueConstraint,
    false,
    literal_column,
)
from sqlalchemy.orm import Mapped, mapped_column

from crowdwise.db.tables.base import (
    AnnotatorId,
    Base,
    Counter,
    Created,
    Flag,
    ImportId,
    ItemId,
    Json,
    Key,
    LaterCounter,
    LaterFlag,
    ProjectId,
    index_where,
)
from crowdwise.db.tables.codes import CodesText
from crowdwise.questions.form import Codes
from crowdwise.schemas.annotators import EntryTest
from crowdwise.schemas.answers import AnswerSource, SetAside
from crowdwise.schemas.tasks import Purpose, TaskState


class Annotator(Base):
    __tablename__ = "annotators"
    __table_args__ = (
        UniqueConstraint("project_id", "name"),
        CheckConstraint("price >= 0 AND earned >= 0", "money"),
        CheckConstraint("paid >= 0 AND paid <= earned", "paid"),
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    name: Mapped[str]
    # With an hourly rate, this is what an answer is expected to cost.
    price: Mapped[Counter]
    hourly_rate: Mapped[int | None]
    max_seconds_per_task: Mapped[int] = mapped_column(server_default="120")
    max_tasks: Mapped[int | None]
    max_tasks_per_day: Mapped[int | None]
    excluded_tags: Mapped[list[str]] = mapped_column(Json, default=list)
    has_eligible_items: Mapped[Flag]
    reviewer: Mapped[Flag]
    paused: Mapped[Flag]
    removed: Mapped[Flag]
    imported: Mapped[Flag]
    import_id: Mapped[ImportId]
    # None of their answers counts, and they get no tasks.
    rejected: Mapped[LaterFlag]
    # The manager's belief, which is a prior for the annotator model.
    expected_accuracy: Mapped[float | None]

    earned: Mapped[Counter]
    # The part of `earned` that is in a payout.
    paid: Mapped[Counter]
    answer_count: Mapped[Counter]
    imported_count: Mapped[Counter]
    last_answer_day: Mapped[date | None]
    last_day_count: Mapped[Counter]
    # Answers that were timed, and their time, each up to `max_seconds_per_task`.
    timed_count: Mapped[LaterCounter]
    timed_milliseconds: Mapped[LaterCounter]
    # Time that was paid by the hour.
    paid_milliseconds: Mapped[LaterCounter]
    # Answers that came too quickly for the item to have been read.
    quick_count: Mapped[LaterCounter]
    # No boot item was left for them; new items clear this.
    boot_exhausted: Mapped[Flag]
    # Until they have this many answers, they get work even if they seem to be at chance.
    trial_until: Mapped[LaterCounter]
    last_seen_at: Mapped[datetime | None]
    # Their first request for a task.
    arrived_at: Mapped[datetime | None]
    # Since when they have been passed over for others.
    waiting_since: Mapped[datetime | None]

    # Null for a person.
    llm: Mapped[dict[str, Any] | None] = mapped_column(Json)
    # Changes to our own choice of parameters, learned from its endpoint's replies.
    adjustments: Mapped[dict[str, Any] | None] = mapped_column(Json)
    prompt_tokens: Mapped[LaterCounter]
    completion_tokens: Mapped[LaterCounter]
    unusable_replies: Mapped[LaterCounter]
    # Failed calls in a row, the cause of the last, and when to call again.
    failures: Mapped[LaterCounter]
    fault: Mapped[str | None]
    retry_at: Mapped[datetime | None]
    paused_by_faults: Mapped[bool] = mapped_column(server_default=false())

    join_link_id: Mapped[int | None] = mapped_column(ForeignKey("join_links.id"))
    entry_test: Mapped[EntryTest | None]
    participant_id: Mapped[str | None]
    study_id: Mapped[str | None]
    session_id: Mapped[str | None]
    # They have been given this study's completion code.
    has_code: Mapped[LaterFlag]
    # Each one's `study_id`, and their totals of `answers` and `earned` at its end.
    earlier_studies: Mapped[list[dict[str, Any]] | None] = mapped_column(Json)
    rejoined_at: Mapped[datetime | None]


class Eligibility(Base):
    __tablename__ = "eligibility"
    __table_args__ = (Index(None, "item_id", "annotator_id"),)

    annotator_id: Mapped[AnnotatorId] = mapped_column(primary_key=True)
    item_id: Mapped[ItemId] = mapped_column(primary_key=True)


class Task(Base):
    __tablename__ = "tasks"
    __table_args__ = (
        CheckConstraint("price >= 0", "price"),
        index_where(
            "uq_tasks_one_open", "annotator_id", "slot", where="state = 'open'", unique=True
        ),
        Index(None, "project_id", "state", "expires_at"),
        Index(None, "project_id", "id"),
        Index(None, "item_id", "annotator_id"),
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    item_id: Mapped[ItemId]
    annotator_id: Mapped[AnnotatorId]
    # Always 0 for a person. A language model has one for each call that it may make at once.
    slot: Mapped[LaterCounter]
    purpose: Mapped[Purpose]
    state: Mapped[TaskState]
    # The item's second candidate is shown first.
    swapped: Mapped[LaterFlag]
    # The most that it can cost, which is reserved; once it is answered, what it did cost.
    price: Mapped[int]
    hourly_rate: Mapped[int | None]
    # With a rate, the time that `price` stands for.
    paid_milliseconds: Mapped[int | None]
    # From being shown to being answered, and the least in which a person could read the item.
    milliseconds: Mapped[int | None]
    reading_milliseconds: Mapped[int | None]
    estimated_accuracy: Mapped[float]
    why: Mapped[dict[str, Any]] = mapped_column(Json)
    # Null for a task from before versions were kept.
    instructions_version: Mapped[int | None]
    created_at: Mapped[datetime]
    # Null while a task that a manager assigned has not been asked for.
    shown_at: Mapped[datetime | None]
    expires_at: Mapped[datetime]


# PostgreSQL matches a partial index only against a literal. SQLite also does against a bound value,
# by compiling the statement again at every call.
TASK_IS_OPEN = Task.state == literal_column("'open'")


class Answer(Base):
    """Only `live` and `set_aside` change; and `codes`, when classes are merged and renumbered."""

    __tablename__ = "answers"
    __table_args__ = (
        index_where("uq_answers_one_live", "item_id", "annotator_id", where="live", unique=True),
        # Partial for the same reason as the items' index; its condition is ANSWERS_BY_AUTHOR.
        index_where(None, "annotator_id", "id", where="id <> 0"),
        CheckConstraint("(source = 'annotator') = (task_id IS NOT NULL)", "task"),
        Index(None, "item_id", "annotator_id"),
        Index(None, "project_id", "id"),
        # Without these, deleting a task or an answer would read every answer, for the foreign keys.
        index_where(None, "task_id", where="task_id IS NOT NULL"),
        index_where(None, "original_id", where="original_id IS NOT NULL"),
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    item_id: Mapped[ItemId]
    annotator_id: Mapped[AnnotatorId]
    # A pair's is in the item's own order, whether or not its author saw the candidates `swapped`.
    codes: Mapped[Codes | None] = mapped_column(CodesText)
    swapped: Mapped[LaterFlag]
    # The free texts, by question.
    texts: Mapped[dict[str, str] | None] = mapped_column(Json)
    # The class that was chosen, if it has since been merged into another.
    merged_from: Mapped[str | None]
    # A language model's own, for the class that it chose, where its endpoint gives it.
    probability: Mapped[float | None]
    source: Mapped[AnswerSource]
    task_id: Mapped[int | None] = mapped_column(ForeignKey("tasks.id"))
    replaces_id: Mapped[int | None] = mapped_column(ForeignKey("answers.id"), unique=True)
    # The answer that the knowledge base copied.
    original_id: Mapped[int | None] = mapped_column(ForeignKey("answers.id"))
    live: Mapped[bool] = mapped_column(default=True)
    # Why a manager stopped it from being live. Null if it is live, or was superseded.
    set_aside: Mapped[SetAside | None]
    import_id: Mapped[ImportId]
    created_at: Mapped[Created]


ANSWERS_BY_AUTHOR = Answer.id != literal_column("0")


class ItemFlag(Base):
    """An annotator's comment on an item that they would not answer."""

    __tablename__ = "flags"
    __table_args__ = (Index(None, "project_id", "id"),)

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    item_id: Mapped[ItemId] = mapped_column(index=True)
    annotator_id: Mapped[AnnotatorId]
    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), unique=True)
    comment: Mapped[str]
    resolved: Mapped[Flag]
    created_at: Mapped[Created]
