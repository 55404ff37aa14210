"""Roles, projects' members, and the log. Every account and token that exists becomes an admin's."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)
REFUSAL = "the log cannot be changed"


def upgrade() -> None:
    for table in ("managers", "invitations", "tokens"):
        op.add_column(table, sa.Column("role", sa.Text(), nullable=False, server_default="admin"))
    op.add_column("tokens", sa.Column("project_ids", sa.JSON()))
    op.add_column("tokens", sa.Column("expires_at", MOMENT))
    op.add_column("tokens", sa.Column("last_used_at", MOMENT))
    for table in ("tokens", "jobs"):
        with op.batch_alter_table(table) as batch:
            batch.add_column(sa.Column("manager_id", INTEGER))
            name = op.f(f"fk_{table}_manager_id")
            batch.create_foreign_key(name, "managers", ["manager_id"], ["id"], ondelete="SET NULL")
    op.create_table(
        "members",
        sa.Column("manager_id", INTEGER, nullable=False),
        sa.Column("project_id", INTEGER, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("manager_id", "project_id", name=op.f("pk_members")),
        sa.ForeignKeyConstraint(
            ["manager_id"], ["managers.id"], op.f("fk_members_manager_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], op.f("fk_members_project_id")),
    )
    op.create_index(op.f("ix_members_project_id"), "members", ["project_id"])
    op.create_table(
        "log",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("project_id", INTEGER),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("detail", sa.JSON(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_log")),
    )
    op.create_index(op.f("ix_log_project_id_id"), "log", ["project_id", "id"])
    _refuse_changes_to_the_log()


def _refuse_changes_to_the_log() -> None:
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER log_no_{change} BEFORE {change} ON log "
                f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
            )
        return
    op.execute(
        "CREATE FUNCTION refuse_log_change() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE EXCEPTION '{REFUSAL}'; END $$"
    )
    op.execute(
        "CREATE TRIGGER log_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON log "
        "FOR EACH STATEMENT EXECUTE FUNCTION refuse_log_change()"
    )
