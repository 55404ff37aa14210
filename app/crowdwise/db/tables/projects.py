"""Projects, and what their retrains leave."""

from datetime import datetime
from typing import Any, Literal, TypedDict

from sqlalchemy import (
    CheckConstraint,
    Index,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from crowdwise.db.tables.base import (
    Base,
    Counter,
    Created,
    Flag,
    Json,
    Key,
    LaterCounter,
    LaterFlag,
    ProjectId,
)
from crowdwise.schemas.projects import Goal, Routing


class ProofOutlook(TypedDict):
    sure_enough: float
    """The confidence from which the judge is the better buy."""
    cost_now: int
    cost_later: int
    """The proof's, at the high end: today, and after the answers that are worth buying."""
    judges_paid: int
    whole_cost: int
    """What the project is expected to have spent in the end. 0 while that is not known."""


class Project(Base):
    """Every write to a project's rows first takes its lock: see `lookup.project`."""

    __tablename__ = "projects"
    __table_args__ = (
        CheckConstraint("spent >= 0 AND reserved >= 0 AND spent + reserved <= budget", "budget"),
    )

    id: Mapped[Key]
    name: Mapped[str]
    questions: Mapped[list[dict[str, Any]]] = mapped_column(Json)
    created_at: Mapped[Created]
    # A digest of the key that its request carried, so that a repeat of the request finds it.
    idempotency_key: Mapped[str | None] = mapped_column(index=True, unique=True)

    budget: Mapped[int]
    spent: Mapped[Counter]
    reserved: Mapped[Counter]
    # The part of `reserved` that is for a call of a language model's trial.
    trial_reserved: Mapped[LaterCounter]

    strategy: Mapped[str]
    strategy_parts: Mapped[dict[str, Any]] = mapped_column(Json)
    routing: Mapped[Routing]
    seed: Mapped[int]
    retrain_every: Mapped[int | None]
    target_confidence: Mapped[float | None]
    # What random verdicts make of each question's confidences, by its name: a cache.
    calibration: Mapped[dict[str, dict[str, Any]] | None] = mapped_column(Json)
    goal: Mapped[Goal | None]
    goal_accuracy: Mapped[float] = mapped_column(server_default="0.95")
    judge_price: Mapped[int | None]
    # A cache, which is null unless the goal is "prove".
    proof_outlook: Mapped[ProofOutlook | None] = mapped_column(Json)
    deadline: Mapped[datetime | None]
    # When pacing last turned a person away.
    sent_home_at: Mapped[datetime | None]
    max_answers_per_item: Mapped[int]
    min_human_answers: Mapped[int]
    lease_seconds: Mapped[int]
    max_wait_seconds: Mapped[int]
    paused: Mapped[Flag]
    archived: Mapped[LaterFlag]
    # The emptied row stays, or SQLite would give its id to the next project.
    deleted: Mapped[LaterFlag]
    text_encoder: Mapped[str] = mapped_column(default="tfidf")
    image_encoder: Mapped[str] = mapped_column(default="pixels")
    instructions: Mapped[str] = mapped_column(server_default="")
    class_descriptions: Mapped[dict[str, str]] = mapped_column(Json, server_default="{}")
    # Goes up when either of the last two changes.
    instructions_version: Mapped[int] = mapped_column(server_default="1")
    # What each class that was renamed or merged is called now, for files that use the old name.
    former_classes: Mapped[dict[str, str]] = mapped_column(Json, server_default="{}")
    currency: Mapped[str] = mapped_column(server_default="")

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
    # `task_count` when webhooks were last told that the work was done.
    done_at_task: Mapped[LaterCounter]

    # Counts every change that a retrain should see. Ids cannot: they are not in commit order.
    revision: Mapped[Counter]
    trained_revision: Mapped[Counter]
    requested_revision: Mapped[Counter]
    requested_answer_count: Mapped[Counter]
    trained_at: Mapped[datetime | None]

    items_stamp: Mapped[str | None]
    roster_stamp: Mapped[str | None]
    plan_stamp: Mapped[str | None]


class PastInstructions(Base):
    """The current version is on the project's row."""

    __tablename__ = "past_instructions"
    __table_args__ = (UniqueConstraint("project_id", "version"),)

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    version: Mapped[int]
    instructions: Mapped[str]
    class_descriptions: Mapped[dict[str, str]] = mapped_column(Json)
    prompts: Mapped[dict[str, str] | None] = mapped_column(Json)
    replaced_at: Mapped[Created]


class StoredPlan(Base):
    """A project's newest models: a cache that its answers can rebuild."""

    __tablename__ = "plans"

    id: Mapped[ProjectId] = mapped_column(primary_key=True, autoincrement=False)
    arrays: Mapped[bytes]
    classifier: Mapped[bytes | None]
    classifier_version: Mapped[str]


PlanFile = Literal["arrays", "classifier"]


class PlanPiece(Base):
    """Of a plan's file, after the first piece, which is in the plan's own row."""

    __tablename__ = "plan_pieces"

    id: Mapped[Key]
    project_id: Mapped[ProjectId] = mapped_column(index=True)
    # The project's, as the retrain saw it.
    revision: Mapped[int]
    stamp: Mapped[str]
    file: Mapped[PlanFile]
    position: Mapped[int]
    content: Mapped[bytes]


class Checkpoint(Base):
    """The estimated accuracy and the money spent, at one retrain."""

    __tablename__ = "checkpoints"
    __table_args__ = (Index(None, "project_id", "id"),)

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    spent: Mapped[int]
    answer_count: Mapped[int]
    estimated_accuracy: Mapped[float]
    created_at: Mapped[Created]
