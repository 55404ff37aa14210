"""A project's labels and answers as tables, each read from one database snapshot."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection

from crowdwise.db.database import Database
from crowdwise.db.rows import Window
from crowdwise.db.tables import Project
from crowdwise.formats.writing.cells import Kind, Table
from crowdwise.schemas.answers import Answer
from crowdwise.schemas.common import Page
from crowdwise.schemas.items import Item
from crowdwise.services.common import lookup
from crowdwise.services.projects import labels as label_service
from crowdwise.services.proof import certified_labels
from crowdwise.services.work import answers as answer_service

Entry = TypeVar("Entry")

PAGE_SIZE = 1000
_LEADING: dict[str, Kind] = {
    "id": "text",
    "label": "text",
    "confidence": "number",
    "source": "text",
    "answer_count": "integer",
    "tied": "boolean",
    "text": "text",
    "image_url": "text",
}
_TRAILING: dict[str, Kind] = {"gold": "text", "tags": "texts", "priority": "integer"}
_LATER = ("model_kind", "confidence_basis")
_ANSWER: dict[str, Kind] = {
    "item_id": "text",
    "annotator": "text",
    "label": "text",
    "price": "money",
    "source": "text",
    "answered_at": "time",
    "merged_from": "text",
    "model": "text",
}
_CROWD_KIT: dict[str, Kind] = {"task": "text", "worker": "text", "label": "text"}


def labels(database: Database, project_id: int) -> Table:
    return _of_one_moment(database, project_id, _labels)


def certified(database: Database, project_id: int, certificate_id: int) -> Table:
    return _of_one_moment(database, project_id, partial(certified_labels.table, certificate_id))


def answers(database: Database, project_id: int) -> Table:
    return _of_one_moment(database, project_id, _answers)


def crowd_kit(database: Database, project_id: int) -> Table:
    return _of_one_moment(database, project_id, _crowd_kit)


def present_items(db: Connection, project: Project) -> Iterator[Item]:
    return (item for item in _all_pages(db, label_service.page, project) if not item.withdrawn)


def user_columns(project: Project, ours: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The column of each feature and of each extra. A name that is in use gets a prefix."""
    used = set(ours)
    taken = {*ours, *project.feature_names, *project.extra_names}

    def column(name: str, prefix: str) -> str:
        if name in used:
            while name in taken:
                name = prefix + name
        used.add(name)
        taken.add(name)
        return name

    features = {name: column(name, "features.") for name in project.feature_names}
    return features, {name: column(name, "extra.") for name in project.extra_names}


def _labels(db: Connection, project: Project) -> Table:
    classes = lookup.form(project).classes
    chances: dict[str, Kind] = {f"probability.{name}": "number" for name in classes}
    kinds = _LEADING | chances | _TRAILING
    features, extras = user_columns(project, list(kinds))
    theirs = {*features.values(), *extras.values()}
    later: dict[str, Kind] = {_giving_way(name, theirs): "text" for name in _LATER}

    def cells(item: Item) -> list[Any]:
        return [
            *(getattr(item, column) for column in _LEADING),
            *map((item.probabilities or {}).get, classes),
            *map((item.features or {}).get, features),
            *map((item.extra or {}).get, extras),
            *(getattr(item, column) for column in _TRAILING),
            *(getattr(item, column) for column in _LATER),
        ]

    columns = [*_LEADING, *chances, *features.values(), *extras.values(), *_TRAILING, *later]
    return Table(columns, map(cells, present_items(db, project)), kinds | later)


def _giving_way(ours: str, theirs: set[str]) -> str:
    """So that a user's column of this name is exported as it always was."""
    return _giving_way(f"label.{ours}", theirs) if ours in theirs else ours


def _answers(db: Connection, project: Project) -> Table:
    shown = (answer.model_dump(mode="json") for answer in _live_answers(db, project))
    return Table(list(_ANSWER), ([row[column] for column in _ANSWER] for row in shown), _ANSWER)


def _crowd_kit(db: Connection, project: Project) -> Table:
    said = (answer for answer in _live_answers(db, project) if answer.source != "knowledge_base")
    return Table(list(_CROWD_KIT), ([a.item_id, a.annotator, a.label] for a in said), _CROWD_KIT)


def _live_answers(db: Connection, project: Project) -> Iterator[Answer]:
    return _all_pages(db, partial(answer_service.page, live_only=True), project)


def _all_pages(
    db: Connection, read: Callable[[Connection, int, Window], Page[Entry]], project: Project
) -> Iterator[Entry]:
    cursor: int | None = 0
    while cursor is not None:
        page = read(db, project.id, Window(cursor, PAGE_SIZE))
        yield from page.results
        cursor = page.next_cursor


def _of_one_moment(
    database: Database, project_id: int, read: Callable[[Connection, Project], Table]
) -> Table:
    """Header and rows share a snapshot, so they agree even if the classes change meanwhile."""

    def table_then_rows() -> Iterator[Any]:
        with database.snapshot() as db:
            table = read(db, lookup.project(db, project_id))
            yield table
            yield from table.rows

    held = table_then_rows()
    table: Table = next(held)
    return table._replace(rows=held)
