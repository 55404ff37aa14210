"""What those who ask for changed labels were last told."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "feed_entries",
        sa.Column("project_id", INTEGER, sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("name", "project_id"),
    )
    in_order = sa.text("position <> 0")
    op.create_index(
        "ix_feed_entries_project_id_position",
        "feed_entries",
        ["project_id", "position"],
        unique=True,
        sqlite_where=in_order,
        postgresql_where=in_order,
    )
    op.create_table(
        "feed_rounds",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("project_id", INTEGER, sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("last_position", INTEGER, nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("checksum", sa.Text()),
        sa.UniqueConstraint("project_id", "last_position"),
    )
