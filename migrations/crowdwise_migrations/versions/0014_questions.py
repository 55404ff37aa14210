"""Several questions on an item. A class's position becomes a code, which is stored as text."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
CODES = {
    "items": ["gold"],
    "item_states": ["label"],
    "answers": ["label"],
    "imported_predictions": ["label"],
    "audit_items": ["delivered", "label"],
    "certificate_items": ["delivered", "label"],
}
RENAMED = {"item_states", "answers"}


def upgrade() -> None:
    _ask_for_classes()
    for name in ("fields", "messages", "candidates"):
        op.add_column("items", sa.Column(name, sa.JSON()))
    for name in ("audio_url", "text_format"):
        op.add_column("items", sa.Column(name, sa.Text()))
    op.add_column("item_states", sa.Column("confidences", sa.Text()))
    op.add_column(
        "item_states", sa.Column("emphasis", sa.Double(), nullable=False, server_default="1")
    )
    op.add_column("answers", sa.Column("texts", sa.JSON()))
    op.add_column("past_instructions", sa.Column("prompts", sa.JSON()))
    for table in ("tasks", "answers"):
        op.add_column(
            table, sa.Column("swapped", sa.Boolean(), nullable=False, server_default=sa.false())
        )
    for table in ("imported_predictions", "audits", "certificates"):
        op.add_column(table, sa.Column("question", INTEGER, nullable=False, server_default="0"))
    for table, columns in CODES.items():
        with op.batch_alter_table(table) as batch:
            predicts = table == "imported_predictions"
            for old in columns:
                renamed = "codes" if table in RENAMED else None
                batch.alter_column(
                    old, new_column_name=renamed, type_=sa.Text(), nullable=not predicts
                )
            if predicts:
                name = "uq_imported_predictions_item_id_model"
                batch.drop_constraint(op.f(name), type_="unique")
                batch.create_unique_constraint(
                    op.f(f"{name}_question"), ["item_id", "model", "question"]
                )


def _ask_for_classes() -> None:
    op.alter_column("projects", "classes", new_column_name="questions")
    stored = (sa.column(name, sa.JSON(none_as_null=True)) for name in ("questions", "calibration"))
    projects, db = sa.table("projects", sa.column("id"), *stored), op.get_bind()
    for project_id, classes, calibration in db.execute(sa.select(projects)).all():
        label = {"name": "label", "kind": "choice", "required": True, "prompt": ""}
        values = {
            # A deleted project has no classes.
            "questions": [label | {"classes": classes}] if classes else [],
            "calibration": calibration and {"label": calibration},
        }
        db.execute(projects.update().where(projects.c.id == project_id).values(values))
