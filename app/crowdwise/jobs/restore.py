from collections.abc import Callable

from crowdwise.db.database import Database
from crowdwise.db.tables import Job


def run_restore(database: Database, job: Job, report: Callable[[float], None]) -> None:
    raise NotImplementedError
