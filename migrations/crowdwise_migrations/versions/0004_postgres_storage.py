"""How PostgreSQL stores the queues, the plans and uploads. No row changes."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    if op.get_bind().dialect.name != "postgresql":
        return
    # Each task leaves dead index entries at the very place where the next request starts to read.
    # By default they would stay until a fifth of the table was dead.
    for table in ("item_states", "tasks"):
        options = "autovacuum_vacuum_scale_factor = 0.01, vacuum_index_cleanup = true"
        op.execute(f"ALTER TABLE {table} SET ({options})")
    # Annotators would wait while PostgreSQL tried to compress megabytes of floats.
    for column in ("arrays", "classifier"):
        op.execute(f"ALTER TABLE plans ALTER {column} SET STORAGE EXTERNAL")
    # An upload is kept only until its job has ended.
    op.execute("ALTER TABLE upload_chunks ALTER content SET STORAGE EXTERNAL")
