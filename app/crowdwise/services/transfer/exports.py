"""A project's labels and answers as tables, each read from one database snapshot."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from typing import Any, TypeVar

from sqlalchemy import Connection, func, select

from crowdwise.db import tables
from crowdwise.db.database import Database
from crowdwise.db.rows import Window
from crowdwise.db.tables import Project
from crowdwise.formats.writing import results
from crowdwise.formats.writing.cells import Table
from crowdwise.schemas.answers import Answer
from crowdwise.schemas.common import Page
from crowdwise.schemas.items import Item
from crowdwise.services.common import jobs, lookup
from crowdwise.services.projects import labels as label_service
from crowdwise.services.proof import certified_labels
from crowdwise.services.work import answers as answer_service

Entry = TypeVar("Entry")

PAGE_SIZE = 1000
_PROBABILITIES_IN_PAGE = 100_000


def labels(database: Database, project_id: int, nested: bool = False) -> Table:
    def read(db: Connection, project: Project) -> Table:
        names = project.feature_names, project.extra_names, occasional_contents(db, project.id)
        return results.labels(lookup.form(project), *names, present_items(db, project), nested)

    return _of_one_moment(database, project_id, read)


def certified(database: Database, project_id: int, certificate_id: int) -> Table:
    return _of_one_moment(database, project_id, partial(certified_labels.table, certificate_id))


def answers(database: Database, project_id: int, nested: bool = False) -> Table:
    def read(db: Connection, project: Project) -> Table:
        return results.answers(lookup.form(project), _live_answers(db, project), nested)

    return _of_one_moment(database, project_id, read)


def crowd_kit(database: Database, project_id: int, question: str | None = None) -> Table:
    def read(db: Connection, project: Project) -> Table:
        return results.crowd_kit(lookup.question(project, question), _live_answers(db, project))

    return _of_one_moment(database, project_id, read)


def present_items(db: Connection, project: Project) -> Iterator[Item]:
    size = min(_PROBABILITIES_IN_PAGE // lookup.form(project).spans[-1].stop, PAGE_SIZE)
    items = _all_pages(db, label_service.page, project, size)
    return (item for item in items if not item.withdrawn)


def occasional_contents(db: Connection, project_id: int) -> list[str]:
    """Those that some item has."""
    counts = select(*(func.count(getattr(tables.Item, name)) for name in results.OCCASIONAL))
    found = db.execute(counts.where(tables.Item.project_id == project_id, tables.ITEMS_IN_ORDER))
    return list(compress(results.OCCASIONAL, found.one()))


def _live_answers(db: Connection, project: Project) -> Iterator[Answer]:
    return _all_pages(db, partial(answer_service.page, live_only=True), project)


def _all_pages(
    db: Connection,
    read: Callable[[Connection, int, Window], Page[Entry]],
    project: Project,
    size: int = PAGE_SIZE,
) -> Iterator[Entry]:
    cursor: int | None = 0
    while cursor is not None:
        page = read(db, project.id, Window(cursor, size))
        yield from page.results
        cursor = page.next_cursor


def _of_one_moment(
    database: Database, project_id: int, read: Callable[[Connection, Project], Table]
) -> Table:
    """Header and rows share a snapshot, so they agree even if the classes change meanwhile."""

    def table_then_rows() -> Iterator[Any]:
        with database.snapshot() as db:
            jobs.require_whole(db, project_id)
            table = read(db, lookup.project(db, project_id))
            yield table
            yield from table.rows

    held = table_then_rows()
    table: Table = next(held)
    return table._replace(rows=held)
