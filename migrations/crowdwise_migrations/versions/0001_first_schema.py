"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "projects",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("classes", sa.JSON(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("budget", INTEGER, nullable=False),
        sa.Column("spent", INTEGER, nullable=False),
        sa.Column("reserved", INTEGER, nullable=False),
        sa.Column("strategy", sa.Text(), nullable=False),
        sa.Column("strategy_parts", sa.JSON(), nullable=False),
        sa.Column("routing", sa.Text(), nullable=False),
        sa.Column("seed", INTEGER, nullable=False),
        sa.Column("retrain_every", INTEGER, nullable=True),
        sa.Column("target_confidence", sa.Double(), nullable=True),
        sa.Column("max_answers_per_item", INTEGER, nullable=False),
        sa.Column("min_human_answers", INTEGER, nullable=False),
        sa.Column("lease_seconds", INTEGER, nullable=False),
        sa.Column("max_wait_seconds", INTEGER, nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("text_encoder", sa.Text(), nullable=False),
        sa.Column("image_encoder", sa.Text(), nullable=False),
        sa.Column("item_count", INTEGER, nullable=False),
        sa.Column("gold_count", INTEGER, nullable=False),
        sa.Column("task_count", INTEGER, nullable=False),
        sa.Column("answer_count", INTEGER, nullable=False),
        sa.Column("expected_correct", sa.Double(), nullable=False),
        sa.Column("feature_names", sa.JSON(), nullable=False),
        sa.Column("extra_names", sa.JSON(), nullable=False),
        sa.Column("vector_width", INTEGER, nullable=True),
        sa.Column("lowest_priority", INTEGER, nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("trained_revision", INTEGER, nullable=False),
        sa.Column("requested_revision", INTEGER, nullable=False),
        sa.Column("requested_answer_count", INTEGER, nullable=False),
        sa.Column("trained_at", MOMENT, nullable=True),
        sa.Column("items_stamp", sa.Text(), nullable=True),
        sa.Column("roster_stamp", sa.Text(), nullable=True),
        sa.Column("plan_stamp", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "spent >= 0 AND reserved >= 0 AND spent + reserved <= budget",
            name=op.f("ck_projects_budget"),
        ),
        sa.PrimaryKeyConstraint("id", name="pk_projects"),
    )
    op.create_table(
        "annotators",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("project_id", INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("price", INTEGER, nullable=False),
        sa.Column("max_tasks", INTEGER, nullable=True),
        sa.Column("max_tasks_per_day", INTEGER, nullable=True),
        sa.Column("excluded_tags", sa.JSON(), nullable=False),
        sa.Column("has_eligible_items", sa.Boolean(), nullable=False),
        sa.Column("reviewer", sa.Boolean(), nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.Column("imported", sa.Boolean(), nullable=False),
        sa.Column("earned", INTEGER, nullable=False),
        sa.Column("paid", INTEGER, nullable=False),
        sa.Column("answer_count", INTEGER, nullable=False),
        sa.Column("imported_count", INTEGER, nullable=False),
        sa.Column("last_answer_day", sa.Date(), nullable=True),
        sa.Column("last_day_count", INTEGER, nullable=False),
        sa.Column("boot_exhausted", sa.Boolean(), nullable=False),
        sa.Column("last_seen_at", MOMENT, nullable=True),
        sa.Column("waiting_since", MOMENT, nullable=True),
        sa.CheckConstraint("paid >= 0 AND paid <= earned", name=op.f("ck_annotators_paid")),
        sa.CheckConstraint("price >= 0 AND earned >= 0", name=op.f("ck_annotators_money")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_annotators_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_annotators"),
        sa.UniqueConstraint("project_id", "name", name="uq_annotators_project_id_name"),
    )
    op.create_table(
        "items",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("project_id", INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=True),
        sa.Column("features", sa.JSON(), nullable=True),
        sa.Column("image_url", sa.Text(), nullable=True),
        sa.Column("picture", sa.Text(), nullable=True),
        sa.Column("vector", sa.LargeBinary(), nullable=True),
        sa.Column("extra", sa.JSON(), nullable=True),
        sa.Column("gold", INTEGER, nullable=True),
        sa.Column("reviewed", sa.Boolean(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_items_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_items"),
        sa.UniqueConstraint("name", "project_id", name="uq_items_name_project_id"),
    )
    op.create_index(
        "ix_items_picture",
        "items",
        ["picture"],
        unique=False,
        sqlite_where=sa.text("picture IS NOT NULL"),
        postgresql_where=sa.text("picture IS NOT NULL"),
    )
    op.create_index(
        "ix_items_project_id_id",
        "items",
        ["project_id", "id"],
        unique=False,
        sqlite_where=sa.text("id <> 0"),
        postgresql_where=sa.text("id <> 0"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("project_id", INTEGER, nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("arguments", sa.JSON(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("attempts", INTEGER, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("heartbeat_at", MOMENT, nullable=True),
        sa.Column("finished_at", MOMENT, nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_jobs_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
    )
    op.create_index("ix_jobs_state_project_id", "jobs", ["state", "project_id"], unique=False)
    op.create_table(
        "payouts",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("project_id", INTEGER, nullable=False),
        sa.Column("reference", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_payouts_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_payouts"),
        sa.UniqueConstraint("project_id", "reference", name="uq_payouts_project_id_reference"),
    )
    op.create_table(
        "pictures",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("project_id", INTEGER, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_pictures_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_pictures"),
        sa.UniqueConstraint("digest", "project_id", name="uq_pictures_digest_project_id"),
    )
    op.create_index("ix_pictures_project_id", "pictures", ["project_id"], unique=False)
    op.create_table(
        "plans",
        sa.Column("id", INTEGER, autoincrement=False, nullable=False),
        sa.Column("arrays", sa.LargeBinary(), nullable=False),
        sa.Column("classifier", sa.LargeBinary(), nullable=True),
        sa.Column("classifier_version", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["projects.id"], name="fk_plans_id"),
        sa.PrimaryKeyConstraint("id", name="pk_plans"),
    )
    op.create_table(
        "eligibility",
        sa.Column("annotator_id", INTEGER, nullable=False),
        sa.Column("item_id", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(
            ["annotator_id"], ["annotators.id"], name="fk_eligibility_annotator_id"
        ),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name="fk_eligibility_item_id"),
        sa.PrimaryKeyConstraint("annotator_id", "item_id", name="pk_eligibility"),
    )
    op.create_index(
        "ix_eligibility_item_id_annotator_id",
        "eligibility",
        ["item_id", "annotator_id"],
        unique=False,
    )
    op.create_table(
        "embeddings",
        sa.Column("item_id", INTEGER, nullable=False),
        sa.Column("encoder", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name="fk_embeddings_item_id"),
        sa.PrimaryKeyConstraint("item_id", "encoder", name="pk_embeddings"),
    )
    op.create_table(
        "item_states",
        sa.Column("id", INTEGER, autoincrement=False, nullable=False),
        sa.Column("project_id", INTEGER, nullable=False),
        sa.Column("priority", INTEGER, nullable=False),
        sa.Column("is_gold", sa.Boolean(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("shuffle_key", sa.Double(), nullable=False),
        sa.Column("places_taken", INTEGER, nullable=False),
        sa.Column("place_limit", INTEGER, nullable=False),
        sa.Column("open_tasks", INTEGER, nullable=False),
        sa.Column("human_answers", INTEGER, nullable=False),
        sa.Column("copied_answers", INTEGER, nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("plan_stamp", sa.Text(), nullable=True),
        sa.Column("prior", sa.LargeBinary(), nullable=True),
        sa.Column("profile", sa.LargeBinary(), nullable=True),
        sa.Column("predicted", sa.Boolean(), nullable=False),
        sa.Column("posterior", sa.LargeBinary(), nullable=True),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("rank", INTEGER, nullable=False),
        sa.Column("need", sa.Double(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.CheckConstraint(
            "open_tasks >= 0 AND open_tasks <= places_taken", name=op.f("ck_item_states_open_tasks")
        ),
        sa.CheckConstraint("places_taken <= place_limit", name=op.f("ck_item_states_places")),
        sa.ForeignKeyConstraint(["id"], ["items.id"], name="fk_item_states_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_item_states_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_item_states"),
    )
    op.create_index(
        "ix_item_states_project_id_is_gold_shuffle_key",
        "item_states",
        ["project_id", "is_gold", "shuffle_key"],
        unique=False,
    )
    op.create_index(
        "ix_item_states_queue",
        "item_states",
        ["project_id", "stage", "rank", "score", "id"],
        unique=False,
    )
    op.create_table(
        "item_tags",
        sa.Column("item_id", INTEGER, nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name="fk_item_tags_item_id"),
        sa.PrimaryKeyConstraint("item_id", "tag", name="pk_item_tags"),
    )
    op.create_table(
        "payout_lines",
        sa.Column("payout_id", INTEGER, nullable=False),
        sa.Column("annotator_id", INTEGER, nullable=False),
        sa.Column("amount", INTEGER, nullable=False),
        sa.CheckConstraint("amount > 0", name=op.f("ck_payout_lines_amount")),
        sa.ForeignKeyConstraint(
            ["annotator_id"], ["annotators.id"], name="fk_payout_lines_annotator_id"
        ),
        sa.ForeignKeyConstraint(["payout_id"], ["payouts.id"], name="fk_payout_lines_payout_id"),
        sa.PrimaryKeyConstraint("payout_id", "annotator_id", name="pk_payout_lines"),
    )
    op.create_table(
        "tasks",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("project_id", INTEGER, nullable=False),
        sa.Column("item_id", INTEGER, nullable=False),
        sa.Column("annotator_id", INTEGER, nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("price", INTEGER, nullable=False),
        sa.Column("estimated_accuracy", sa.Double(), nullable=False),
        sa.Column("why", sa.JSON(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.CheckConstraint("price >= 0", name=op.f("ck_tasks_price")),
        sa.ForeignKeyConstraint(["annotator_id"], ["annotators.id"], name="fk_tasks_annotator_id"),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name="fk_tasks_item_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_tasks_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_tasks"),
    )
    op.create_index(
        "ix_tasks_item_id_annotator_id", "tasks", ["item_id", "annotator_id"], unique=False
    )
    op.create_index("ix_tasks_project_id_id", "tasks", ["project_id", "id"], unique=False)
    op.create_index(
        "ix_tasks_project_id_state_expires_at",
        "tasks",
        ["project_id", "state", "expires_at"],
        unique=False,
    )
    op.create_index(
        "uq_tasks_one_open",
        "tasks",
        ["annotator_id"],
        unique=True,
        sqlite_where=sa.text("state = 'open'"),
        postgresql_where=sa.text("state = 'open'"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("annotator_id", INTEGER, nullable=True),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("revoked_at", MOMENT, nullable=True),
        sa.ForeignKeyConstraint(["annotator_id"], ["annotators.id"], name="fk_tokens_annotator_id"),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("digest", name="uq_tokens_digest"),
    )
    op.create_index("ix_tokens_annotator_id", "tokens", ["annotator_id"], unique=False)
    op.create_table(
        "upload_chunks",
        sa.Column("job_id", INTEGER, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_upload_chunks_job_id"),
        sa.PrimaryKeyConstraint("job_id", "position", name="pk_upload_chunks"),
    )
    op.create_table(
        "answers",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("project_id", INTEGER, nullable=False),
        sa.Column("item_id", INTEGER, nullable=False),
        sa.Column("annotator_id", INTEGER, nullable=False),
        sa.Column("label", INTEGER, nullable=False),
        sa.Column("merged_from", sa.Text(), nullable=True),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("task_id", INTEGER, nullable=True),
        sa.Column("replaces_id", INTEGER, nullable=True),
        sa.Column("original_id", INTEGER, nullable=True),
        sa.Column("live", sa.Boolean(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.CheckConstraint(
            "(source = 'annotator') = (task_id IS NOT NULL)", name=op.f("ck_answers_task")
        ),
        sa.ForeignKeyConstraint(
            ["annotator_id"], ["annotators.id"], name="fk_answers_annotator_id"
        ),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name="fk_answers_item_id"),
        sa.ForeignKeyConstraint(["original_id"], ["answers.id"], name="fk_answers_original_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_answers_project_id"),
        sa.ForeignKeyConstraint(["replaces_id"], ["answers.id"], name="fk_answers_replaces_id"),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name="fk_answers_task_id"),
        sa.PrimaryKeyConstraint("id", name="pk_answers"),
        sa.UniqueConstraint("replaces_id", name="uq_answers_replaces_id"),
    )
    op.create_index(
        "ix_answers_item_id_annotator_id", "answers", ["item_id", "annotator_id"], unique=False
    )
    op.create_index("ix_answers_project_id_id", "answers", ["project_id", "id"], unique=False)
    op.create_index(
        "uq_answers_one_live",
        "answers",
        ["item_id", "annotator_id"],
        unique=True,
        sqlite_where=sa.text("live"),
        postgresql_where=sa.text("live"),
    )
    op.create_table(
        "ledger",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("project_id", INTEGER, nullable=False),
        sa.Column("annotator_id", INTEGER, nullable=True),
        sa.Column("task_id", INTEGER, nullable=True),
        sa.Column("amount", INTEGER, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.CheckConstraint("amount >= 0", name=op.f("ck_ledger_amount")),
        sa.ForeignKeyConstraint(["annotator_id"], ["annotators.id"], name="fk_ledger_annotator_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_ledger_project_id"),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name="fk_ledger_task_id"),
        sa.PrimaryKeyConstraint("id", name="pk_ledger"),
        sa.UniqueConstraint("task_id", name="uq_ledger_task_id"),
    )
    op.create_index("ix_ledger_project_id_id", "ledger", ["project_id", "id"], unique=False)
