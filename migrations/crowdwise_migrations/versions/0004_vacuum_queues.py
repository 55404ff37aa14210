"""PostgreSQL vacuums the two queues sooner.

Each task leaves a dead index entry at the very place where the next request starts to read, and
by default they would stay until a fifth of the table was dead.
"""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        for table in ("item_states", "tasks"):
            op.execute(
                f"ALTER TABLE {table} "
                "SET (autovacuum_vacuum_scale_factor = 0.01, vacuum_index_cleanup = true)"
            )
