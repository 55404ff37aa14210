from collections.abc import Callable

from crowdwise.db.database import Database
from crowdwise.db.tables import Job


def run_import(database: Database, job: Job, report: Callable[[float], None]) -> None:
    raise NotImplementedError


def run_preview(database: Database, job: Job, report: Callable[[float], None]) -> None:
    raise NotImplementedError
