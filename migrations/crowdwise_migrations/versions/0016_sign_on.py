"""Single sign-on, and one sign-in for a person's annotators in several projects."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    with op.batch_alter_table("managers") as managers:
        managers.alter_column("password_hash", existing_type=sa.Text(), nullable=True)
        for name in ("issuer", "subject", "role_by_groups"):
            managers.add_column(sa.Column(name, sa.Text()))
        managers.create_unique_constraint("uq_managers_issuer_subject", ["issuer", "subject"])
    op.create_table(
        "persons",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("issuer", sa.Text()),
        sa.Column("subject", sa.Text()),
        sa.Column("email", sa.Text()),
        sa.Column("link_digest", sa.Text(), unique=True),
        sa.Column("maker_digest", sa.Text()),
        sa.Column("maker_id", INTEGER, sa.ForeignKey("managers.id", ondelete="SET NULL")),
        sa.Column("made_by_operator", sa.Boolean(), nullable=False),
        sa.UniqueConstraint("issuer", "subject"),
        sa.CheckConstraint("(subject IS NULL) <> (link_digest IS NULL)", "one_way_in"),
    )
    op.create_table(
        "seats",
        sa.Column("annotator_id", INTEGER, sa.ForeignKey("annotators.id"), primary_key=True),
        sa.Column("project_id", INTEGER, sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("person_id", INTEGER, sa.ForeignKey("persons.id")),
        sa.Column("email", sa.Text()),
        sa.UniqueConstraint("person_id", "project_id"),
        sa.UniqueConstraint("email", "project_id"),
    )
    op.create_table(
        "personal_sessions",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("digest", sa.Text(), nullable=False, unique=True),
        sa.Column(
            "person_id",
            INTEGER,
            sa.ForeignKey("persons.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    )
