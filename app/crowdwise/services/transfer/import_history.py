"""The files that were added to a project."""

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.tables import Import, Job
from crowdwise.schemas.common import Page
from crowdwise.schemas.imports import Imported, PastImport
from crowdwise.services.common import lookup


def record(db: Connection, project_id: int, job: Job, imported: Imported, gold: int) -> None:
    updated = imported.updated
    rows.create(
        db,
        Import,
        id=job.id,
        project_id=project_id,
        name=job.arguments["name"],
        items=imported.items.added,
        answers=imported.answers.added + (updated.answers.changed if updated else 0),
        gold=gold,
        predictions=imported.predictions.added + imported.predictions.replaced,
        overwritten=imported.predictions.replaced + (updated.overwritten if updated else 0),
    )


def page(db: Connection, project_id: int, window: rows.Window) -> Page[PastImport]:
    lookup.project(db, project_id)
    query = select(Import).where(Import.project_id == project_id)
    return rows.page(db, query, Import.id, window, show)


def show(past: Import) -> PastImport:
    return PastImport.model_validate(rows.as_dict(past))
