"""Sends one webhook message, signed as Standard Webhooks specifies."""

import json
import random
from datetime import timedelta
from typing import NamedTuple

import standardwebhooks
from sqlalchemy import update

from crowdwise import outbound
from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Job, Webhook, now
from crowdwise.errors import ConflictError, NotFoundError
from crowdwise.progress import Report
from crowdwise.services.common import jobs

RETRY_SECONDS = (5, 30, 300, 1800, *(hours * 3600 for hours in (2, 5, 10, 14, 20, 24)))
# Each wait is up to this share longer, so that messages which failed together do not come together.
_JITTER = 0.2
TIMEOUT_SECONDS = 20
_GONE = 410


class _Attempt(NamedTuple):
    error: str | None
    gone: bool = False
    retry_after: float = 0


def deliver(database: Database, job: Job, _: Report) -> jobs.Later | None:
    with database.read() as db:
        webhook = rows.find(db, Webhook, job.arguments["webhook_id"])
    # SQLite gives a removed row's id to the next one.
    if webhook is None or webhook.created_at > job.created_at:
        raise NotFoundError("the webhook was removed")
    if webhook.disabled_at and job.arguments["message"]["type"] != "ping":
        raise ConflictError("the webhook is disabled, since its endpoint answered HTTP 410")
    error, gone, retry_after = _try(webhook, job)
    tries = (job.result or {}).get("tries", 0) + 1
    result = {"tries": tries, "error": error}
    if error and not gone and tries <= len(RETRY_SECONDS):
        seconds = max(RETRY_SECONDS[tries - 1], retry_after) * random.uniform(1, 1 + _JITTER)
        return jobs.Later(now() + timedelta(seconds=seconds), result)
    with database.write() as db:
        if gone or not error:
            same = (Webhook.id == webhook.id) & (Webhook.secret == webhook.secret)
            db.execute(update(Webhook).where(same).values(disabled_at=now() if gone else None))
        if error:
            jobs.fail(db, job, error, result)
        else:
            jobs.succeed(db, job, result)
    return None


def _try(webhook: Webhook, job: Job) -> _Attempt:
    body = json.dumps(job.arguments["message"]).encode()
    headers = _signed(webhook.secret, job.arguments["message_id"], body)
    try:
        reply = outbound.post_json(webhook.url, body, headers, TIMEOUT_SECONDS)
    except outbound.NoReplyError as error:
        return _Attempt(str(error))
    # The body is not quoted: that would let a manager read other services on an allowed host.
    refusal = None if 200 <= reply.status < 300 else f"the endpoint answered HTTP {reply.status}"
    return _Attempt(refusal, reply.status == _GONE, reply.retry_after)


def _signed(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    sent_at = now()
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(secret).sign(message_id, sent_at, body),
    }
