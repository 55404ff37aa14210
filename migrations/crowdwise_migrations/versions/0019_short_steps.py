"""Jobs that work in short transactions, and what an import has prepared."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("cursor", sa.JSON()))
    op.create_table(
        "staged_imports",
        sa.Column(
            "id", INTEGER, sa.ForeignKey("projects.id"), primary_key=True, autoincrement=False
        ),
        sa.Column("import_id", INTEGER, nullable=False),
        sa.Column("outdated", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "import_steps",
        sa.Column("project_id", INTEGER, sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("project_id", "position"),
    )
