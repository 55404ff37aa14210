"""Removing what an import added. It is a job, so that no retrain or model's call runs beside it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, select, update

from crowdwise.db import rows
from crowdwise.db.database import note_queued_job
from crowdwise.db.tables import (
    ITEMS_IN_ORDER,
    TASK_IS_OPEN,
    Annotator,
    Answer,
    Eligibility,
    Embedding,
    Import,
    ImportedPrediction,
    Item,
    ItemFlag,
    ItemState,
    ItemTag,
    Job,
    Picture,
    Project,
    Task,
    now,
)
from crowdwise.errors import ConflictError, NotFoundError
from crowdwise.schemas.imports import PastImport
from crowdwise.services.accounts import log
from crowdwise.services.common import lookup
from crowdwise.services.people import annotators
from crowdwise.services.projects import classes, imported_predictions, items
from crowdwise.services.selection import retrains
from crowdwise.services.transfer import import_history, import_obstacles, imports
from crowdwise.services.work import boot, leases

KIND = "undo_import"


def request(db: Connection, project_id: int, import_id: int) -> int:
    """The id of the job. What stands in the way is told at once, and checked again then."""
    lookup.project(db, project_id, lock=True)
    import_obstacles.check(db, _find(db, project_id, import_id))
    log.record(db, project_id, "import.undone", import_id=import_id)
    note_queued_job(db)
    arguments = {"import_id": import_id}
    return rows.create(
        db, Job, project_id=project_id, kind=KIND, state="queued", arguments=arguments
    )


def _find(db: Connection, project_id: int, import_id: int) -> Import:
    if (past := rows.find(db, Import, import_id)) and past.project_id == project_id:
        return past
    job = rows.find(db, Job, import_id)
    if job is None or (job.project_id, job.kind) != (project_id, imports.IMPORT):
        raise NotFoundError(f"project {project_id} has no import {import_id}")
    causes = {
        "succeeded": "dates from a release that did not record what an import added",
        "failed": "failed, and added nothing",
    }
    raise ConflictError(f"import {import_id} {causes.get(job.state, 'has not ended yet')}")


def undo(db: Connection, project_id: int, import_id: int) -> PastImport:
    """Undoing it again changes nothing."""
    context = leases.lock_and_expire(db, project_id)
    project, past = context.project, _find(db, project_id, import_id)
    if past.undone_at:
        return import_history.show(past)
    import_obstacles.check(db, past)
    rows.change(db, Import, import_id, undone_at=now())

    ours = (Item.project_id == project_id) & ITEMS_IN_ORDER
    added = select(Item.id).where(ours, Item.import_id == import_id)
    filled = select(Item.id).where(ours, Item.content_import_id == import_id)
    held = select(Task).where(Task.project_id == project_id, TASK_IS_OPEN)
    shown = Task.item_id.in_(added) | Task.item_id.in_(filled)
    leases.release(db, context, rows.every(db, held.where(shown)), "cancelled")

    _remove_answers(db, past, added)
    imported_predictions.remove_where(db, project_id, ImportedPrediction.import_id == past.id)
    _take_back_content_and_gold(db, ours, import_id)
    for chunk in rows.chunks(db.scalars(added).all()):
        _remove_items(db, chunk)
    _remove_unused(db, project_id)
    _recount(db, project_id)

    # What was learned rests on the wrong rows, and names them by ids that SQLite will use again.
    classes.forget_models(db, lookup.project(db, project_id))
    annotators.roster_changed(db, project_id)
    boot.reopen(db, project_id)
    if project.plan_stamp or project.retrain_every != 0:
        retrains.request(db, project_id)
    return import_history.show(rows.load(db, Import, import_id))


def _remove_answers(db: Connection, past: Import, added_items: Any) -> None:
    """Its own, all on its items, and the corrections and copies of either."""
    columns = (Answer.id, Answer.annotator_id, Answer.source, Answer.live, Answer.set_aside)
    query = select(*columns, Answer.replaces_id, Answer.original_id)
    theirs = (Answer.import_id == past.id) | Answer.item_id.in_(added_items)
    follows = Answer.replaces_id.is_not(None) | Answer.original_id.is_not(None)
    query = query.add_columns(theirs.label("theirs")).where(theirs | follows)
    # By answer, the earlier one that stays and that it has taken the place of.
    gone: dict[int, int | None] = {}
    restored: dict[int, Any] = {}
    counts: Counter[int] = Counter()
    for answer in db.execute(query.where(Answer.project_id == past.project_id).order_by(Answer.id)):
        if answer.theirs or (answer.replaces_id or answer.original_id) in gone:
            gone[answer.id] = earlier = gone.get(answer.replaces_id, answer.replaces_id)
            counts[answer.annotator_id] += answer.source == "import" and not answer.replaces_id
            if earlier:
                restored[earlier] = answer
    # Newest first, since an answer refers only to older ones.
    for chunk in rows.chunks(sorted(gone, reverse=True)):
        db.execute(delete(Answer).where(Answer.id.in_(chunk)))
    for answer_id, last in restored.items():
        rows.change(db, Answer, answer_id, live=last.live, set_aside=last.set_aside)
    for annotator_id, count in counts.items():
        rows.change(db, Annotator, annotator_id, add={"imported_count": -count})


def _take_back_content_and_gold(db: Connection, ours: ColumnElement[bool], import_id: int) -> None:
    """From items that the project had before."""
    filled, gilded = (
        ours & (by == import_id) for by in (Item.content_import_id, Item.gold_import_id)
    )
    db.execute(delete(Embedding).where(Embedding.item_id.in_(select(Item.id).where(filled))))
    db.execute(
        update(Item)
        .where(filled)
        .values(dict.fromkeys([*items.CONTENT, "extra", "content_import_id"]))
    )
    states = update(ItemState).where(ItemState.id.in_(select(Item.id).where(gilded)))
    db.execute(states.values(is_gold=False))
    db.execute(update(Item).where(gilded).values(gold=None, gold_import_id=None))


def _remove_items(db: Connection, item_ids: Sequence[int]) -> None:
    for table in (ItemFlag, Task, Eligibility, Embedding, ItemTag):
        db.execute(delete(table).where(table.item_id.in_(item_ids)))
    db.execute(delete(ItemState).where(ItemState.id.in_(item_ids)))
    db.execute(delete(Item).where(Item.id.in_(item_ids)))


def _remove_unused(db: Connection, project_id: int) -> None:
    """Pictures and annotators of undone imports, once nothing else needs them."""
    undone = select(Import.id).where(Import.project_id == project_id, Import.undone_at.is_not(None))
    shown = exists().where(Item.picture == Picture.digest, Item.project_id == project_id)
    pictures = (Picture.project_id == project_id) & Picture.import_id.in_(undone)
    db.execute(delete(Picture).where(pictures, ~shown))
    people = (Annotator.project_id == project_id) & Annotator.import_id.in_(undone)
    idle = select(Annotator.id).where(people, Annotator.imported, Annotator.imported_count == 0)
    for chunk in rows.chunks(db.scalars(idle).all()):
        db.execute(delete(Eligibility).where(Eligibility.annotator_id.in_(chunk)))
        db.execute(delete(Annotator).where(Annotator.id.in_(chunk)))


def _recount(db: Connection, project_id: int) -> None:
    """The wrong file's columns leave the exports, and its vectors' length binds no other."""
    project = lookup.project(db, project_id)
    features: set[str] = set()
    extras: set[str] = set()
    counts: Counter[str] = Counter()
    has_vector, is_gold = False, lookup.form(project).is_gold
    query = select(Item.features, Item.extra, Item.vector.is_not(None), Item.gold, Item.withdrawn)
    query = query.where(Item.project_id == project_id, ITEMS_IN_ORDER)
    for its_features, extra, vector, gold, withdrawn in db.execute(query):
        features.update(its_features or ())
        extras.update(extra or ())
        has_vector |= vector
        counts["item_count"] += not withdrawn
        counts["gold_count"] += not withdrawn and is_gold(gold)
    rows.change(
        db,
        Project,
        project_id,
        item_count=counts["item_count"],
        gold_count=counts["gold_count"],
        feature_names=[name for name in project.feature_names if name in features],
        extra_names=[name for name in project.extra_names if name in extras],
        vector_width=project.vector_width if has_vector else None,
        items_stamp=lookup.new_stamp(),
    )
