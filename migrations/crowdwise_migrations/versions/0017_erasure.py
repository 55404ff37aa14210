"""Which items have been erased, so that a later import does not fill them again."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column(
        "items", sa.Column("erased", sa.Boolean(), nullable=False, server_default=sa.false())
    )
