"""Language models, join links, audits, webhooks, and jobs that wait."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _add_tables()
    _add_columns()
    with op.batch_alter_table("annotators") as annotators:
        name = op.f("fk_annotators_join_link_id")
        annotators.create_foreign_key(name, "join_links", ["join_link_id"], ["id"])
    is_open = sa.text("state = 'open'")
    op.drop_index("uq_tasks_one_open", "tasks")
    op.create_index(
        "uq_tasks_one_open",
        "tasks",
        ["annotator_id", "slot"],
        unique=True,
        sqlite_where=is_open,
        postgresql_where=is_open,
    )


def _owned(name: str, owner: str, *parts: sa.schema.SchemaItem) -> None:
    link = sa.Column(f"{owner}_id", INTEGER, sa.ForeignKey(f"{owner}s.id"), nullable=False)
    op.create_table(name, sa.Column("id", INTEGER, primary_key=True), link, *parts)
    op.create_index(f"ix_{name}_{owner}_id", name, [f"{owner}_id"])


def _add_tables() -> None:
    _owned(
        "join_links",
        "project",
        sa.Column("digest", sa.Text(), unique=True),
        sa.Column("name", sa.Text(), nullable=False),
        *(
            sa.Column(name, INTEGER, nullable=False)
            for name in ("price", "places", "max_tasks", "test_size")
        ),
        sa.Column("pass_mark", sa.Double(), nullable=False),
        sa.Column("completion_code", sa.Text()),
        sa.Column("failure_code", sa.Text()),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
    )
    _owned(
        "audits",
        "project",
        sa.Column("annotator_id", INTEGER, sa.ForeignKey("annotators.id")),
        sa.Column("price", INTEGER, nullable=False),
        sa.Column("item_count", INTEGER, nullable=False),
        sa.Column("finished", sa.Boolean(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
    )
    _owned(
        "audit_items",
        "audit",
        sa.Column("item_id", INTEGER, sa.ForeignKey("items.id"), nullable=False),
        sa.Column("delivered", INTEGER),
        sa.Column("label", INTEGER),
        sa.Column("answered_at", MOMENT),
    )
    _owned(
        "webhooks",
        "project",
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("events", sa.JSON(), nullable=False),
        sa.Column("thresholds", sa.JSON(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
    )


def _add_columns() -> None:
    counters = {
        "projects": ["done_at_task"],
        "item_states": ["model_answers"],
        "tasks": ["slot"],
        "annotators": ["prompt_tokens", "completion_tokens", "unusable_replies", "failures"],
    }
    for table, names in counters.items():
        for name in names:
            op.add_column(table, sa.Column(name, INTEGER, nullable=False, server_default="0"))
    for name in ("fault", "entry_test", "participant_id", "study_id", "session_id"):
        op.add_column("annotators", sa.Column(name, sa.Text()))
    for column in (
        sa.Column("llm", sa.JSON()),
        sa.Column("retry_at", MOMENT),
        sa.Column("paused_by_faults", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("join_link_id", INTEGER),
    ):
        op.add_column("annotators", column)
    op.add_column("jobs", sa.Column("run_after", MOMENT))
