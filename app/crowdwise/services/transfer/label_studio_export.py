"""A project as Label Studio's tasks: people's answers as annotations, labels as predictions."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from typing import Any

from sqlalchemy import Connection, exists, select

from crowdwise.db.database import Database
from crowdwise.db.tables import ITEMS_IN_ORDER, Annotator, Answer, Item, Project, Task
from crowdwise.formats.writing import label_studio_writer as writer
from crowdwise.formats.writing import results
from crowdwise.formats.writing.cells import blocks
from crowdwise.questions.form import Filled
from crowdwise.schemas.common import from_millionths
from crowdwise.services.common import jobs, lookup
from crowdwise.services.transfer import exports

_FROM_PEOPLE = (
    select(
        Answer.item_id,
        Answer.codes,
        Answer.texts,
        Answer.created_at,
        Annotator.name,
        Annotator.llm,
        Task.price,
    )
    .join(Annotator, Annotator.id == Answer.annotator_id)
    .outerjoin(Task, Task.id == Answer.task_id)
    .where(Answer.live, Answer.source != "knowledge_base")
    .order_by(Answer.item_id, Answer.annotator_id)
)


def tasks(database: Database, project_id: int) -> Generator[bytes, None, None]:
    with database.snapshot() as db:
        jobs.require_whole(db, project_id)
        yield from writer.encode(_tasks(db, lookup.project(db, project_id)))


def config(db: Connection, project_id: int) -> bytes:
    return _writer(db, lookup.project(db, project_id)).config()


def _tasks(db: Connection, project: Project) -> Iterator[dict[str, Any]]:
    own = _writer(db, project)
    ours = ["id", "image", *own.keys]
    features, extras = results.user_columns(project.feature_names, project.extra_names, ours)
    for items in blocks(exports.present_items(db, project), exports.PAGE_SIZE):
        row_ids = lookup.item_ids(db, project.id, (item.id for item in items))
        said = _opinions(db, project, list(row_ids.values()))
        for item in items:
            data = {features[name]: value for name, value in (item.features or {}).items()}
            data |= {extras[name]: value for name, value in (item.extra or {}).items()}
            yield own.task(item, data, said[row_ids[item.id]])


def _opinions(
    db: Connection, project: Project, item_ids: list[int]
) -> dict[int, list[writer.Opinion]]:
    said, form = defaultdict(list), lookup.form(project)
    for row in db.execute(_FROM_PEOPLE.where(Answer.item_id.in_(item_ids))):
        opinion = writer.Opinion(
            values=form.values(Filled(row.codes, row.texts)),
            annotator=row.name,
            model=row.llm and row.llm["model"],
            price=from_millionths(row.price or 0),
            answered_at=row.created_at,
        )
        said[row.item_id].append(opinion)
    return said


def _writer(db: Connection, project: Project) -> writer.Writer:
    pictured = Item.picture.is_not(None) | Item.image_url.is_not(None)
    any_picture = exists().where(Item.project_id == project.id, ITEMS_IN_ORDER, pictured)
    pictures = ["image_url"] if db.scalar(select(any_picture)) else []
    contents = [*pictures, *exports.occasional_contents(db, project.id)]
    return writer.Writer(lookup.form(project), contents)
