"""A plan's files, in pieces that each take a short transaction."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "plan_pieces",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("project_id", INTEGER, sa.ForeignKey("projects.id"), nullable=False, index=True),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
