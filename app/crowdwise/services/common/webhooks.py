"""A project's webhooks, and the record of their deliveries."""

import base64
import secrets
from urllib.parse import urlsplit

from sqlalchemy import Connection, Select, delete, func, select

from crowdwise import outbound
from crowdwise.db import rows
from crowdwise.db.tables import Job, Webhook
from crowdwise.errors import TooLargeError
from crowdwise.schemas import webhooks as shapes
from crowdwise.schemas.common import Page
from crowdwise.services.accounts import log
from crowdwise.services.common import events, lookup

_SECRET_PREFIX = "whsec_"
MAX_WEBHOOKS = 20


def add(
    db: Connection, project_id: int, body: shapes.WebhookCreate, seed: bytes | None = None
) -> shapes.IssuedWebhook:
    lookup.project(db, project_id, lock=True)
    secret = _SECRET_PREFIX + base64.b64encode(seed or secrets.token_bytes(32)).decode()
    if earlier := rows.first(db, select(Webhook).filter_by(project_id=project_id, secret=secret)):
        return shapes.IssuedWebhook.model_validate(rows.as_dict(earlier))
    outbound.check_endpoint(body.url)
    count = db.scalar(select(func.count(Webhook.id)).where(Webhook.project_id == project_id))
    if count == MAX_WEBHOOKS:
        raise TooLargeError(f"a project has at most {MAX_WEBHOOKS} webhooks")
    webhook_id = rows.create(db, Webhook, project_id=project_id, secret=secret, **dict(body))
    # The rest of an address can be a secret.
    log.record(
        db, project_id, "webhook.added", webhook_id=webhook_id, host=urlsplit(body.url).netloc
    )
    return shapes.IssuedWebhook.model_validate(rows.as_dict(rows.load(db, Webhook, webhook_id)))


def page(db: Connection, project_id: int, window: rows.Window) -> Page[shapes.Webhook]:
    lookup.project(db, project_id)
    query = select(Webhook).where(Webhook.project_id == project_id)
    return rows.page(db, query, Webhook.id, window, _show)


def remove(db: Connection, project_id: int, webhook_id: int) -> shapes.Webhook:
    webhook = _find(db, project_id, webhook_id)
    db.execute(delete(Webhook).where(Webhook.id == webhook_id))
    log.record(db, project_id, "webhook.removed", webhook_id=webhook_id)
    return _show(webhook)


def ping(db: Connection, project_id: int, webhook_id: int) -> shapes.Delivery:
    job_id = events.send(db, _find(db, project_id, webhook_id), "ping")
    return _show_delivery(rows.load(db, Job, job_id))


def deliveries(db: Connection, project_id: int, window: rows.Window) -> Page[shapes.Delivery]:
    lookup.project(db, project_id)
    return rows.page(db, _deliveries(project_id), Job.id, window, _show_delivery)


def latest_deliveries(db: Connection, project_id: int, count: int) -> list[shapes.Delivery]:
    query = _deliveries(project_id).order_by(Job.id.desc()).limit(count)
    return [_show_delivery(job) for job in rows.every(db, query)]


def _deliveries(project_id: int) -> Select[Job]:
    # Naming every state lets the jobs' index serve.
    any_state = Job.state.in_(["queued", "running", "succeeded", "failed"])
    return select(Job).where(any_state, Job.project_id == project_id, Job.kind == events.KIND)


def _find(db: Connection, project_id: int, webhook_id: int) -> Webhook:
    return lookup.owned(db, Webhook, project_id, webhook_id, "webhook")


def _show(webhook: Webhook) -> shapes.Webhook:
    return shapes.Webhook.model_validate(rows.as_dict(webhook))


def _show_delivery(job: Job) -> shapes.Delivery:
    tried = job.result or {}
    return shapes.Delivery(
        id=job.id,
        webhook_id=job.arguments["webhook_id"],
        message=job.arguments["message"],
        state="pending" if not job.finished_at else "failed" if job.error else "delivered",
        tries=tried.get("tries", 0),
        error=job.error or tried.get("error"),
        next_try_at=job.run_after if job.state == "queued" else None,
        created_at=job.created_at,
    )
