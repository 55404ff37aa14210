"""Managers' accounts, instructions, flags, and what the dashboard reads."""

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _add_columns()
    _add_project_tables()
    _add_account_tables()
    _fill_item_states()
    _partial_index("ix_item_states_disputed", "item_states", "project_id", "confidence", "disputed")
    _partial_index("ix_answers_annotator_id_id", "answers", "annotator_id", "id", "id <> 0")


def _partial_index(name: str, table: str, first: str, second: str, condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, [first, second], sqlite_where=where, postgresql_where=where)


def _table(name: str, *parts: sa.schema.SchemaItem, indexed: tuple[str, ...] = ()) -> None:
    op.create_table(name, sa.Column("id", INTEGER, primary_key=True), *parts)
    for columns in map(str.split, indexed):
        op.create_index(f"ix_{name}_{'_'.join(columns)}", name, columns)


def _link(kind: str, *, nullable: bool = False, unique: bool = False) -> sa.schema.SchemaItem:
    target = sa.ForeignKey(f"{kind}s.id")
    return sa.Column(f"{kind}_id", INTEGER, target, nullable=nullable, unique=unique)


def _add_columns() -> None:
    for table, column in (
        ("projects", sa.Column("instructions", sa.Text(), nullable=False, server_default="")),
        (
            "projects",
            sa.Column("class_descriptions", sa.JSON(), nullable=False, server_default="{}"),
        ),
        ("projects", sa.Column("currency", sa.Text(), nullable=False, server_default="")),
        ("items", sa.Column("reviewed_by", sa.Text())),
        ("item_states", sa.Column("label", INTEGER)),
        (
            "item_states",
            sa.Column("disputed", sa.Boolean(), nullable=False, server_default=sa.false()),
        ),
        ("annotators", sa.Column("trial_until", INTEGER, nullable=False, server_default="0")),
    ):
        op.add_column(table, column)


def _add_project_tables() -> None:
    _table(
        "flags",
        _link("project"),
        _link("item"),
        _link("annotator"),
        _link("task", unique=True),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("resolved", sa.Boolean(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        indexed=("project_id id", "item_id"),
    )
    _table(
        "checkpoints",
        _link("project"),
        sa.Column("spent", INTEGER, nullable=False),
        sa.Column("answer_count", INTEGER, nullable=False),
        sa.Column("estimated_accuracy", sa.Double(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        indexed=("project_id id",),
    )
    _table("worker_pulses", sa.Column("seen_at", MOMENT, nullable=False))


def _add_account_tables() -> None:
    _table(
        "managers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False, unique=True),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
    )
    _table(
        "invitations",
        sa.Column("digest", sa.Text(), nullable=False, unique=True),
        _link("manager", nullable=True),
        sa.Column("first_start", sa.Boolean(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
    )
    _table(
        "sessions",
        sa.Column("digest", sa.Text(), nullable=False, unique=True),
        _link("manager"),
        sa.Column("expires_at", MOMENT, nullable=False),
        indexed=("manager_id",),
    )
    _table(
        "password_attempts",
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        indexed=("login", "address", "created_at"),
    )


def _fill_item_states() -> None:
    op.execute(
        """UPDATE item_states SET disputed = TRUE WHERE human_answers > 1 AND 1 < (
            SELECT count(DISTINCT answers.label) FROM answers
            WHERE item_id = item_states.id AND live AND source <> 'knowledge_base')"""
    )
    db, last = op.get_bind(), 0
    labelled = sa.text(
        "SELECT id, posterior FROM item_states WHERE id > :last AND confidence > 0 "
        "ORDER BY id LIMIT 5000"
    )
    while found := db.execute(labelled, {"last": last}).all():
        labels = [
            {
                "id": item_id,
                "label": int(np.frombuffer(stored, "<f4").astype(float).round(6).argmax()),
            }
            for item_id, stored in found
        ]
        db.execute(sa.text("UPDATE item_states SET label = :label WHERE id = :id"), labels)
        last = found[-1].id
