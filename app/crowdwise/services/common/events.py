"""What webhooks are told. Each message is a job, committed with its cause."""

import secrets
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.tables import Annotator, Project, Webhook, now
from crowdwise.schemas.annotators import PauseReason
from crowdwise.schemas.common import written
from crowdwise.schemas.tasks import DoneReason
from crowdwise.schemas.webhooks import Event
from crowdwise.services.common import jobs, lanes

KIND = lanes.WEBHOOK


def listeners(db: Connection, project_id: int, event: Event) -> Sequence[Webhook]:
    query = select(Webhook).where(Webhook.project_id == project_id, Webhook.disabled_at.is_(None))
    query = query.order_by(Webhook.id)
    return [webhook for webhook in rows.every(db, query) if event in webhook.events]


def send(db: Connection, webhook: Webhook, event: str, **data: Any) -> int:
    project = rows.load(db, Project, webhook.project_id)
    about = {
        "webhook_id": webhook.id,
        "project_id": project.id,
        "project_name": project.name,
        "budget": written(project.budget),
        "spent": written(project.spent),
    }
    arguments = {
        "webhook_id": webhook.id,
        "message_id": f"msg_{secrets.token_hex(12)}",
        "message": {"type": event, "timestamp": now().isoformat(), "data": about | data},
    }
    return jobs.add(db, project.id, KIND, arguments=arguments)


def budget_thresholds(db: Connection, project_id: int, percents_passed: range) -> None:
    for webhook in listeners(db, project_id, "budget.threshold"):
        for threshold in sorted(set(webhook.thresholds).intersection(percents_passed)):
            send(db, webhook, "budget.threshold", threshold=threshold)


def project_done(db: Connection, project: Project, reason: DoneReason) -> None:
    for webhook in listeners(db, project.id, "project.done"):
        send(db, webhook, "project.done", reason=reason, answer_count=project.answer_count)


def annotator_paused(
    db: Connection, annotator: Annotator, reason: PauseReason, detail: str | None = None
) -> None:
    who = {"annotator_id": annotator.id, "annotator": annotator.name}
    for webhook in listeners(db, annotator.project_id, "annotator.paused"):
        send(db, webhook, "annotator.paused", **who, reason=reason, detail=detail)
