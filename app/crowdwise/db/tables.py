"""The schema. Its constraints are the last word on the invariants in docs/design.md.

Money is in integer millionths. A class is its position in `Project.classes`. A `stamp` is a
random value that changes with what it covers, so that a process may cache by it.
"""

from datetime import UTC, date, datetime
from typing import Annotated, Any, ClassVar, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
    literal_column,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from crowdwise.schemas.answers import AnswerSource
from crowdwise.schemas.items import FeatureValue
from crowdwise.schemas.jobs import JobState
from crowdwise.schemas.projects import Routing
from crowdwise.schemas.tasks import Purpose, TaskState

# explore: no answers yet. relabel: some. busy: in someone's hands. The last two are not offered.
Stage = Literal["explore", "relabel", "busy", "settled", "closed"]


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(TypeDecorator[datetime]):
    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        # SQLite drops the zone; PostgreSQL answers in the server's.
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


# SQLite numbers rows only for a key declared as INTEGER, which has 64 bits there anyway.
Integer64 = BigInteger().with_variant(Integer, "sqlite")
Json = JSON(none_as_null=True)

Key = Annotated[int, mapped_column(primary_key=True)]
Counter = Annotated[int, mapped_column(default=0)]
Flag = Annotated[bool, mapped_column(default=False)]
Created = Annotated[datetime, mapped_column(default=now)]
ProjectId = Annotated[int, mapped_column(ForeignKey("projects.id"))]
ItemId = Annotated[int, mapped_column(ForeignKey("items.id"))]
AnnotatorId = Annotated[int, mapped_column(ForeignKey("annotators.id"))]


def _unique_where(name: str, *columns: str, where: str) -> Index:
    return Index(
        name, *columns, unique=True, sqlite_where=text(where), postgresql_where=text(where)
    )


class Base(DeclarativeBase):
    # Alembic's batch mode on SQLite drops constraints that have no name.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: Integer64,
        float: Double,
        str: Text,
        Literal: Text,
        datetime: UtcDateTime,
    }


class Project(Base):
    """Every write to a project's rows first locks this one."""

    __tablename__ = "projects"
    __table_args__ = (
        CheckConstraint("spent >= 0 AND reserved >= 0 AND spent + reserved <= budget", "budget"),
    )

    id: Mapped[Key]
    name: Mapped[str]
    classes: Mapped[list[str]] = mapped_column(Json)
    created_at: Mapped[Created]

    budget: Mapped[int]
    spent: Mapped[Counter]
    reserved: Mapped[Counter]

    strategy: Mapped[str]
    strategy_parts: Mapped[dict[str, Any]] = mapped_column(Json)
    routing: Mapped[Routing]
    seed: Mapped[int]
    retrain_every: Mapped[int | None]
    target_confidence: Mapped[float | None]
    max_answers_per_item: Mapped[int]
    min_human_answers: Mapped[int]
    lease_seconds: Mapped[int]
    max_wait_seconds: Mapped[int]
    paused: Mapped[Flag]
    text_encoder: Mapped[str] = mapped_column(default="tfidf")
    image_encoder: Mapped[str] = mapped_column(default="pixels")

    # Withdrawn items are counted in neither of the first two.
    item_count: Mapped[Counter]
    gold_count: Mapped[Counter]
    task_count: Mapped[Counter]
    answer_count: Mapped[Counter]
    # The sum of the bought answers' estimated accuracies, for AGB's running accuracy.
    expected_correct: Mapped[float] = mapped_column(default=0.0)
    feature_names: Mapped[list[str]] = mapped_column(Json, default=list)
    extra_names: Mapped[list[str]] = mapped_column(Json, default=list)
    # The length of the items' own vectors, once one has been given.
    vector_width: Mapped[int | None]
    lowest_priority: Mapped[Counter]

    # Counts every change that a retrain should see. Ids cannot: they are not in commit order.
    revision: Mapped[Counter]
    trained_revision: Mapped[Counter]
    requested_revision: Mapped[Counter]
    requested_answer_count: Mapped[Counter]
    trained_at: Mapped[datetime | None]

    items_stamp: Mapped[str | None]
    roster_stamp: Mapped[str | None]
    plan_stamp: Mapped[str | None]


_HAS_PICTURE = text("picture IS NOT NULL")


class Item(Base):
    __tablename__ = "items"
    # A planner takes a project newer than its statistics for empty, and would walk any index that
    # starts with project_id to find an item by name. So the one that does has a condition, always
    # true, which only listings state: ITEMS_IN_ORDER.
    __table_args__ = (
        UniqueConstraint("name", "project_id"),
        Index(
            None, "project_id", "id", sqlite_where=text("id <> 0"), postgresql_where=text("id <> 0")
        ),
        Index(None, "picture", sqlite_where=_HAS_PICTURE, postgresql_where=_HAS_PICTURE),
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    # The user's own id.
    name: Mapped[str]
    text: Mapped[str | None]
    features: Mapped[dict[str, FeatureValue] | None] = mapped_column(Json)
    image_url: Mapped[str | None]
    # The digest of one of the project's pictures.
    picture: Mapped[str | None]
    # The user's own, as little-endian float32.
    vector: Mapped[bytes | None]
    # Kept and exported; never shown to annotators or to a model.
    extra: Mapped[dict[str, FeatureValue] | None] = mapped_column(Json)
    gold: Mapped[int | None]
    reviewed: Mapped[Flag]
    withdrawn: Mapped[Flag]


ITEMS_IN_ORDER = Item.id != literal_column("0")


class Picture(Base):
    """Kept in the database, which is the one place that every server and worker can read."""

    __tablename__ = "pictures"
    __table_args__ = (UniqueConstraint("digest", "project_id"),)

    id: Mapped[Key]
    project_id: Mapped[ProjectId] = mapped_column(index=True)
    # SHA-256, in hex.
    digest: Mapped[str]
    media_type: Mapped[str]
    content: Mapped[bytes]


class Embedding(Base):
    """What a pretrained encoder made of an item: a cache that the item can rebuild."""

    __tablename__ = "embeddings"

    item_id: Mapped[ItemId] = mapped_column(primary_key=True)
    encoder: Mapped[str] = mapped_column(primary_key=True)
    # Null where the content could not be read, with the cause in `error`.
    vector: Mapped[bytes | None]
    error: Mapped[str | None]


class ItemTag(Base):
    __tablename__ = "item_tags"

    item_id: Mapped[ItemId] = mapped_column(primary_key=True)
    tag: Mapped[str] = mapped_column(primary_key=True)


class ItemState(Base):
    """What routing reads and rewrites, apart from the content so that the rows stay narrow."""

    __tablename__ = "item_states"
    __table_args__ = (
        CheckConstraint("open_tasks >= 0 AND open_tasks <= places_taken", "open_tasks"),
        CheckConstraint("places_taken <= place_limit", "places"),
        Index("ix_item_states_queue", "project_id", "stage", "rank", "score", "id"),
        Index(None, "project_id", "is_gold", "shuffle_key"),
    )

    id: Mapped[ItemId] = mapped_column(primary_key=True, autoincrement=False)
    project_id: Mapped[ProjectId]
    priority: Mapped[int]
    is_gold: Mapped[bool]
    withdrawn: Mapped[Flag]
    # A fixed, seeded random number from 0 to 1.
    shuffle_key: Mapped[float]

    # Bought answers plus open tasks, and the project's cap when the last place was taken.
    places_taken: Mapped[Counter]
    place_limit: Mapped[Counter]
    open_tasks: Mapped[Counter]
    human_answers: Mapped[Counter]
    copied_answers: Mapped[Counter]
    # The project's revision when this item's answers last changed.
    revision: Mapped[Counter]

    # Written by a retrain. The profile means something only to the plan with this stamp.
    plan_stamp: Mapped[str | None]
    prior: Mapped[bytes | None]
    profile: Mapped[bytes | None]
    predicted: Mapped[Flag]

    posterior: Mapped[bytes | None]
    confidence: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[Stage] = mapped_column(default="explore")
    rank: Mapped[Counter]
    need: Mapped[float] = mapped_column(default=0.0)
    score: Mapped[float] = mapped_column(default=0.0)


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
    price: Mapped[Counter]
    max_tasks: Mapped[int | None]
    max_tasks_per_day: Mapped[int | None]
    excluded_tags: Mapped[list[str]] = mapped_column(Json, default=list)
    has_eligible_items: Mapped[Flag]
    reviewer: Mapped[Flag]
    paused: Mapped[Flag]
    removed: Mapped[Flag]
    imported: Mapped[Flag]

    earned: Mapped[Counter]
    # The part of `earned` that is in a payout.
    paid: Mapped[Counter]
    answer_count: Mapped[Counter]
    imported_count: Mapped[Counter]
    last_answer_day: Mapped[date | None]
    last_day_count: Mapped[Counter]
    # No boot item was left for them; new items clear this.
    boot_exhausted: Mapped[Flag]
    last_seen_at: Mapped[datetime | None]
    waiting_since: Mapped[datetime | None]


class Eligibility(Base):
    __tablename__ = "eligibility"
    __table_args__ = (Index(None, "item_id", "annotator_id"),)

    annotator_id: Mapped[AnnotatorId] = mapped_column(primary_key=True)
    item_id: Mapped[ItemId] = mapped_column(primary_key=True)


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[Key]
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    # Null for a manager's token.
    annotator_id: Mapped[AnnotatorId | None] = mapped_column(index=True)
    created_at: Mapped[Created]
    revoked_at: Mapped[datetime | None]


class Task(Base):
    __tablename__ = "tasks"
    __table_args__ = (
        CheckConstraint("price >= 0", "price"),
        _unique_where("uq_tasks_one_open", "annotator_id", where="state = 'open'"),
        Index(None, "project_id", "state", "expires_at"),
        Index(None, "project_id", "id"),
        Index(None, "item_id", "annotator_id"),
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    item_id: Mapped[ItemId]
    annotator_id: Mapped[AnnotatorId]
    purpose: Mapped[Purpose]
    state: Mapped[TaskState]
    price: Mapped[int]
    estimated_accuracy: Mapped[float]
    why: Mapped[dict[str, Any]] = mapped_column(Json)
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime]


# A planner matches a partial index against a literal, not against a bound value.
TASK_IS_OPEN = Task.state == literal_column("'open'")


class Answer(Base):
    """Only `live` changes, to false; and `label`, when classes are merged and renumbered."""

    __tablename__ = "answers"
    __table_args__ = (
        _unique_where("uq_answers_one_live", "item_id", "annotator_id", where="live"),
        CheckConstraint("(source = 'annotator') = (task_id IS NOT NULL)", "task"),
        Index(None, "item_id", "annotator_id"),
        Index(None, "project_id", "id"),
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    item_id: Mapped[ItemId]
    annotator_id: Mapped[AnnotatorId]
    label: Mapped[int]
    # The class that was chosen, if it has since been merged into another.
    merged_from: Mapped[str | None]
    source: Mapped[AnswerSource]
    task_id: Mapped[int | None] = mapped_column(ForeignKey("tasks.id"))
    replaces_id: Mapped[int | None] = mapped_column(ForeignKey("answers.id"), unique=True)
    # The answer that the knowledge base copied.
    original_id: Mapped[int | None] = mapped_column(ForeignKey("answers.id"))
    live: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[Created]


class LedgerEntry(Base):
    __tablename__ = "ledger"
    __table_args__ = (CheckConstraint("amount >= 0", "amount"), Index(None, "project_id", "id"))

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    annotator_id: Mapped[AnnotatorId | None]
    task_id: Mapped[int | None] = mapped_column(ForeignKey("tasks.id"), unique=True)
    amount: Mapped[int]
    created_at: Mapped[Created]


class Payout(Base):
    __tablename__ = "payouts"
    __table_args__ = (UniqueConstraint("project_id", "reference"),)

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    # The manager's name for the batch, which makes a repeated request harmless.
    reference: Mapped[str]
    created_at: Mapped[Created]


class PayoutLine(Base):
    __tablename__ = "payout_lines"
    __table_args__ = (CheckConstraint("amount > 0", "amount"),)

    payout_id: Mapped[int] = mapped_column(ForeignKey("payouts.id"), primary_key=True)
    annotator_id: Mapped[AnnotatorId] = mapped_column(primary_key=True)
    amount: Mapped[int]


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "project_id"),)

    id: Mapped[Key]
    # Null for a preview or a restore, which come before their project.
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id"))
    kind: Mapped[str]
    arguments: Mapped[dict[str, Any]] = mapped_column(Json, default=dict)
    result: Mapped[dict[str, Any] | None] = mapped_column(Json)
    state: Mapped[JobState]
    progress: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[str | None]
    attempts: Mapped[Counter]
    created_at: Mapped[Created]
    heartbeat_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class UploadChunk(Base):
    """A piece of the file that a job was given. It goes when the job ends."""

    __tablename__ = "upload_chunks"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class Plan(Base):
    """A project's newest models: a cache that its answers can rebuild."""

    __tablename__ = "plans"

    id: Mapped[ProjectId] = mapped_column(primary_key=True, autoincrement=False)
    arrays: Mapped[bytes]
    classifier: Mapped[bytes | None]
    classifier_version: Mapped[str]
