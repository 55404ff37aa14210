"""Tells a project's language models that there may be work for them."""

from sqlalchemy import Connection

from crowdwise.services.common import jobs, lanes, lookup
from crowdwise.services.selection import routing_context

KIND = lanes.MODEL_CALLS


def schedule_calls(db: Connection, project_id: int) -> None:
    if routing_context.of(db, lookup.project(db, project_id, lock=True)).roster.is_model.any():
        jobs.enqueue(db, project_id, KIND)
