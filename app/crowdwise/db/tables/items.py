"""Items: their content, and their place in the queue."""

from typing import Literal

from sqlalchemy import (
    CheckConstraint,
    Index,
    UniqueConstraint,
    exists,
    false,
    literal_column,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column

from crowdwise.db.tables.base import (
    Base,
    Counter,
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
from crowdwise.db.tables.codes import CodesText, CodeText, NumbersText
from crowdwise.questions.form import Codes
from crowdwise.schemas.contents import TextFormat
from crowdwise.schemas.items import FeatureValue

# explore: no answers yet. relabel: some answers. busy: has an open task. Settled and closed items
# are not offered.
Stage = Literal["explore", "relabel", "busy", "settled", "closed"]


class Item(Base):
    __tablename__ = "items"
    # The planner assumes that a project newer than its statistics is empty, and would then scan any
    # index that starts with project_id to find an item by name. So that index is partial, with an
    # always-true condition that only listings include: ITEMS_IN_ORDER.
    __table_args__ = (
        UniqueConstraint("name", "project_id"),
        index_where(None, "project_id", "id", where="id <> 0"),
        index_where(None, "picture", where="picture IS NOT NULL"),
        index_where(None, "gold_import_id", where="gold_import_id IS NOT NULL"),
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
    fields: Mapped[list[dict[str, str]] | None] = mapped_column(Json)
    messages: Mapped[list[dict[str, str]] | None] = mapped_column(Json)
    candidates: Mapped[list[dict[str, str]] | None] = mapped_column(Json)
    audio_url: Mapped[str | None]
    text_format: Mapped[TextFormat | None]
    # It may be for some of the questions only. The item then stays at work, and is not `is_gold`.
    gold: Mapped[Codes | None] = mapped_column(CodesText)
    reviewed: Mapped[Flag]
    # The reviewer's name. Null for a manager's decision.
    reviewed_by: Mapped[str | None]
    withdrawn: Mapped[Flag]
    # Its content is gone, and it stays empty and withdrawn whatever is sent later.
    erased: Mapped[LaterFlag]
    import_id: Mapped[ImportId]
    # A later import that gave the item the content, or the gold, that it lacked.
    content_import_id: Mapped[ImportId]
    gold_import_id: Mapped[ImportId]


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
    import_id: Mapped[ImportId]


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


class ImportedPrediction(Base):
    """What a model from elsewhere says of an item. It has no confidence beside probabilities."""

    __tablename__ = "imported_predictions"
    __table_args__ = (
        UniqueConstraint("item_id", "model", "question"),
        Index(None, "project_id", "model"),
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    item_id: Mapped[ItemId]
    model: Mapped[str]
    question: Mapped[LaterCounter]
    label: Mapped[int] = mapped_column(CodeText)
    confidence: Mapped[float | None]
    # One for each class, as little-endian float32.
    probabilities: Mapped[bytes | None]
    import_id: Mapped[ImportId]


_UNCHECKED = "imported_predictions > 0 AND human_answers = 0"


class ItemState(Base):
    """What routing reads and rewrites, apart from the content so that the rows stay narrow."""

    __tablename__ = "item_states"
    __table_args__ = (
        CheckConstraint("open_tasks >= 0 AND open_tasks <= places_taken", "open_tasks"),
        CheckConstraint("places_taken <= place_limit", "places"),
        Index("ix_item_states_queue", "project_id", "stage", "rank", "score", "id"),
        Index(None, "project_id", "is_gold", "shuffle_key"),
        index_where("ix_item_states_disputed", "project_id", "confidence", where="disputed"),
        index_where("ix_item_states_overruled", "project_id", "confidence", where="overruled"),
        index_where("ix_item_states_unchecked", "project_id", "confidence", where=_UNCHECKED),
    )

    id: Mapped[ItemId] = mapped_column(primary_key=True, autoincrement=False)
    project_id: Mapped[ProjectId]
    priority: Mapped[int]
    is_gold: Mapped[bool]
    withdrawn: Mapped[Flag]
    # A fixed, seeded random number from 0 to 1.
    shuffle_key: Mapped[float]
    # How often a ranking wants it asked about, from 0 to 1. Written by a retrain.
    emphasis: Mapped[float] = mapped_column(server_default="1")

    # Live bought answers plus open tasks, and the project's cap when the last place was taken.
    places_taken: Mapped[Counter]
    place_limit: Mapped[Counter]
    # Once reopened, it is not settled until this many places are taken, however sure its label.
    least_places: Mapped[LaterCounter]
    open_tasks: Mapped[Counter]
    human_answers: Mapped[Counter]
    model_answers: Mapped[LaterCounter]
    copied_answers: Mapped[Counter]
    imported_predictions: Mapped[LaterCounter]
    # The project's revision when this item's answers last changed.
    revision: Mapped[Counter]

    # Written by a retrain. The profile means something only to the plan with this stamp.
    # Arrays have each question's part in turn.
    plan_stamp: Mapped[str | None]
    prior: Mapped[bytes | None]
    profile: Mapped[bytes | None]
    predicted: Mapped[Flag]

    posterior: Mapped[bytes | None]
    # Its labels. A question with neither an answer nor a prediction has none.
    codes: Mapped[Codes | None] = mapped_column(CodesText)
    # The least among the questions that decide. Where there are several, each has its own too.
    confidence: Mapped[float] = mapped_column(default=0.0)
    confidences: Mapped[tuple[float, ...] | None] = mapped_column(NumbersText)
    # Its live answers, other than copies, differ.
    disputed: Mapped[bool] = mapped_column(server_default=false())
    # People have answered it, and none of them chose its label.
    overruled: Mapped[bool] = mapped_column(server_default=false())
    stage: Mapped[Stage] = mapped_column(default="explore")
    rank: Mapped[Counter]
    need: Mapped[float] = mapped_column(default=0.0)
    score: Mapped[float] = mapped_column(default=0.0)


_ITS_STATE = ItemState.__table__.alias("its_state")
# An item with no state is on its way in or out, and nobody sees it.
ITEM_IS_SHOWN = exists().where(_ITS_STATE.c.id == Item.id).correlate_except(_ITS_STATE)
ALL_ITEMS_IN_ORDER = Item.id != literal_column("0")
ITEMS_IN_ORDER = ALL_ITEMS_IN_ORDER & ITEM_IS_SHOWN
ANSWERS_ON_ITEM = ItemState.human_answers + ItemState.model_answers + ItemState.copied_answers
# As the partial indexes spell them: SQLite would not match one with `disputed = 1`.
IS_DISPUTED = text("disputed")
IS_OVERRULED = text("overruled")
IS_UNCHECKED = text(f"({_UNCHECKED})")
