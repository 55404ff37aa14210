"""What those who ask for changed labels were last told. Only their requests write here."""

from sqlalchemy import PrimaryKeyConstraint, UniqueConstraint
from sqlalchemy.orm import Mapped

from crowdwise.db.tables.base import Base, Key, ProjectId, index_where


class FeedEntry(Base):
    """An item's label when it was last found changed. It outlives the item, to say so."""

    __tablename__ = "feed_entries"
    __table_args__ = (
        PrimaryKeyConstraint("name", "project_id"),
        # Partial for the reason that the items' index is.
        index_where(None, "project_id", "position", where="position <> 0", unique=True),
    )

    project_id: Mapped[ProjectId]
    name: Mapped[str]
    digest: Mapped[str]
    position: Mapped[int]


class FeedRound(Base):
    """One write of entries. A cursor names its round, which a restored backup may not have."""

    __tablename__ = "feed_rounds"
    __table_args__ = (UniqueConstraint("project_id", "last_position"),)

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    last_position: Mapped[int]
    stamp: Mapped[str]
    # Of the project's labels, at a moment when the entries matched them all.
    checksum: Mapped[str | None]
