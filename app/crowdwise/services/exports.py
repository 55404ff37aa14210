"""A project's labels and answers as tables, read a page at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection

from crowdwise.db.database import Database
from crowdwise.db.rows import Window
from crowdwise.formats.writers import Table
from crowdwise.schemas.common import Page
from crowdwise.services import answers as answer_service
from crowdwise.services import labels as label_service
from crowdwise.services import lookup

Entry = TypeVar("Entry")

_PAGE_SIZE = 1000
_LABEL_COLUMNS = ["id", "label", "confidence", "source", "answer_count", "tied", "text"]
_ANSWER_COLUMNS = ["item_id", "annotator", "label", "price", "source", "answered_at"]


def labels(database: Database, project_id: int) -> Table:
    with database.read() as db:
        feature_names = lookup.project(db, project_id).feature_names

    def cells() -> Iterator[list[Any]]:
        for item in _all_pages(database, label_service.page, project_id):
            features = item.features or {}
            own = [getattr(item, column) for column in _LABEL_COLUMNS]
            yield own + [features.get(name) for name in feature_names]

    return Table(_LABEL_COLUMNS + _feature_columns(feature_names), cells())


def answers(database: Database, project_id: int) -> Table:
    with database.read() as db:
        lookup.project(db, project_id)
    live = _all_pages(database, partial(answer_service.page, live_only=True), project_id)
    shown = (answer.model_dump(mode="json") for answer in live)
    return Table(_ANSWER_COLUMNS, ([row[column] for column in _ANSWER_COLUMNS] for row in shown))


def _feature_columns(names: list[str]) -> list[str]:
    """A feature named like one of our own columns gets a prefix."""
    taken, columns = {*_LABEL_COLUMNS, *names}, []
    for name in names:
        column = name
        while name in _LABEL_COLUMNS and column in taken:
            column = f"features.{column}"
        columns.append(column)
    return columns


def _all_pages(
    database: Database, read: Callable[[Connection, int, Window], Page[Entry]], project_id: int
) -> Iterator[Entry]:
    """No connection is held between pages, so a slow download blocks nobody."""
    cursor: int | None = 0
    while cursor is not None:
        with database.read() as db:
            page = read(db, project_id, Window(cursor, _PAGE_SIZE))
        yield from page.results
        cursor = page.next_cursor
