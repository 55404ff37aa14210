"""Removes what a deleted project stored. It needs no cursor: what is left is still to do."""

from functools import partial
from itertools import pairwise

import numpy as np
from sqlalchemy import func, select

from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.jobs import steps
from crowdwise.progress import Report, part
from crowdwise.services.common import lookup
from crowdwise.services.projects import deletion


def delete_project(database: Database, job: Job, report: Report) -> None:
    assert job.project_id is not None
    with steps.transaction(database, job) as db:
        # A request that found the project just before it went may still be storing positions.
        lookup.lock_feed(db, job.project_id)
        deletion.blank(db, job.project_id)
    tables = list(deletion.stored(job.project_id, job.id))
    with database.read() as db:
        counts = [db.scalar(select(func.count()).select_from(q.subquery())) or 0 for _, q in tables]
    ends = np.cumsum([0, *counts]) / max(sum(counts), 1)
    left = part(report, job.progress, 1)
    for (table, keys), (start, end) in zip(tables, pairwise(ends.tolist()), strict=True):
        found = steps.spooled(database, keys, part(left, start, end))
        steps.through(database, job, found, partial(deletion.remove, table))
