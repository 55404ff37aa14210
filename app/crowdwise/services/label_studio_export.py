"""A project as Label Studio's tasks: people's answers as annotations, labels as predictions."""

from collections.abc import Generator, Iterator
from typing import Any

from sqlalchemy import Connection, exists, select

from crowdwise.db.database import Database
from crowdwise.db.tables import ITEMS_IN_ORDER, Item, Project
from crowdwise.formats import label_studio_writer as writer
from crowdwise.formats.cells import blocks
from crowdwise.services import answers, exports, lookup


def tasks(database: Database, project_id: int) -> Generator[bytes, None, None]:
    with database.snapshot() as db:
        yield from writer.encode(_tasks(db, lookup.project(db, project_id)))


def config(db: Connection, project_id: int) -> bytes:
    return writer.config(lookup.project(db, project_id).classes, _subject(db, project_id))


def _tasks(db: Connection, project: Project) -> Iterator[dict[str, Any]]:
    subject = _subject(db, project.id)
    features, extras = exports.user_columns(project, ["id", "text", "image"])
    for items in blocks(exports.present_items(db, project), exports.PAGE_SIZE):
        row_ids = lookup.item_ids(db, project.id, (item.id for item in items))
        for item in items:
            live = answers.to_item(db, project, row_ids[item.id]) if item.answer_count else []
            said = [answer for answer in live if answer.source != "knowledge_base"]
            data = {features[name]: value for name, value in (item.features or {}).items()}
            data |= {extras[name]: value for name, value in (item.extra or {}).items()}
            yield writer.task(item, data, said, subject)


def _subject(db: Connection, project_id: int) -> writer.Subject:
    pictured = Item.picture.is_not(None) | Item.image_url.is_not(None)
    any_picture = exists().where(Item.project_id == project_id, ITEMS_IN_ORDER, pictured)
    return "image" if db.scalar(select(any_picture)) else "text"
