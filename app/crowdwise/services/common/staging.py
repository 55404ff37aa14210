"""What requests owe to an import that is under way."""

from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.tables import StagedImport
from crowdwise.services.common import jobs


def make_way(db: Connection, project_id: int) -> None:
    """Under the lock, before a change that an import's checks rest on.

    An import that can still go back starts over. One that cannot is waited for.
    """
    jobs.require_whole(db, project_id)
    rows.change(db, StagedImport, project_id, outdated=True)
