"""Erasing a person, or items' content. Every row that the books rest on stays."""

import secrets
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, update

from crowdwise.db import rows
from crowdwise.db.tables import (
    ANSWERS_BY_AUTHOR,
    ITEM_IS_SHOWN,
    TASK_IS_OPEN,
    Annotator,
    Answer,
    CertificateJudge,
    Embedding,
    Item,
    ItemFlag,
    ItemTag,
    Job,
    Picture,
    Project,
    Task,
    Token,
)
from crowdwise.errors import ConflictError
from crowdwise.schemas import annotators as shapes
from crowdwise.schemas.common import written
from crowdwise.services.accounts import log, persons
from crowdwise.services.common import events, jobs, lookup, staging
from crowdwise.services.people import annotators
from crowdwise.services.projects import classes, item_changes, items
from crowdwise.services.work import leases, llm_trials

ERASED = "(erased)"
_OF_A_PERSON = ("participant_id", "session_id", "last_seen_at", "expected_accuracy")


def erase_person(
    db: Connection, project_id: int, annotator_id: int, *, even_if_owed: bool
) -> shapes.Annotator:
    lookup.project(db, project_id, lock=True)
    person = lookup.annotator(db, project_id, annotator_id)
    if person.earned > person.paid and not even_if_owed:
        raise ConflictError(
            f"{person.name!r} is owed {written(person.earned - person.paid)}; record the payout "
            "first (the API can skip that, with even_if_owed)"
        )
    if not person.removed:
        annotators.remove(db, project_id, annotator_id)
    name = f"erased-{secrets.randbelow(10**12):012}"
    annotators.rename(db, person, name)
    rows.change(db, Annotator, annotator_id, add=None, **dict.fromkeys(_OF_A_PERSON))
    persons.unlink(db, annotator_id)
    db.execute(delete(Token).filter_by(annotator_id=annotator_id))
    db.execute(update(CertificateJudge).filter_by(annotator_id=annotator_id).values(name=name))
    _erase_words(
        db,
        (Answer.annotator_id == annotator_id) & ANSWERS_BY_AUTHOR,
        (ItemFlag.project_id == project_id) & (ItemFlag.annotator_id == annotator_id),
    )
    for job in rows.every(db, select(Job).filter_by(project_id=project_id, kind=events.KIND)):
        if (data := job.arguments["message"]["data"]).get("annotator_id") == annotator_id:
            data["annotator"] = name
            rows.change(db, Job, job.id, arguments=job.arguments)
    _clear_jobs(db, project_id)
    log.record(db, project_id, "annotator.erased", annotator_id=annotator_id)
    return annotators.get(db, project_id, annotator_id)


def erase_items(db: Connection, project_id: int, names: list[str]) -> int:
    """Gives how many had not been erased before."""
    leases.lock_and_expire(db, project_id)
    staging.make_way(db, project_id)
    item_changes.set_withdrawn(db, project_id, names, True)
    fresh = [item for item in items.named(db, project_id, names) if not item.erased]
    for chunk in rows.chunks(fresh):
        _erase_content(db, project_id, chunk)
    _clear_jobs(db, project_id)
    if fresh:
        # A model's fault can quote its reply, and so an item.
        faulty = update(Annotator).filter_by(project_id=project_id)
        db.execute(faulty.where(Annotator.fault.is_not(None)).values(fault="its calls failed"))
        rows.change(db, Project, project_id, items_stamp=lookup.new_stamp())
        classes.start_over(db, lookup.project(db, project_id), [item.id for item in fresh])
        log.record(db, project_id, "items.erased", item_ids=sorted(item.name for item in fresh))
    return len(fresh)


def _erase_content(db: Connection, project_id: int, erased: Sequence[Item]) -> None:
    ids = [item.id for item in erased]
    if held := rows.every(db, select(Task).where(Task.item_id.in_(ids), TASK_IS_OPEN)):
        leases.release(db, leases.lock_and_expire(db, project_id), held, "cancelled")
    blank = dict.fromkeys([*items.CONTENT, "extra"])
    db.execute(update(Item).where(Item.id.in_(ids)).values(erased=True, **blank))
    for table in (Embedding, ItemTag):
        db.execute(delete(table).where(table.item_id.in_(ids)))
    shown = exists().where(
        Item.picture == Picture.digest, Item.project_id == project_id, ITEM_IS_SHOWN
    )
    theirs = Picture.digest.in_({item.picture for item in erased if item.picture})
    db.execute(delete(Picture).where(Picture.project_id == project_id, theirs, ~shown))
    _erase_words(db, Answer.item_id.in_(ids), ItemFlag.item_id.in_(ids))


def _erase_words(db: Connection, answers: ColumnElement[bool], flags: ColumnElement[bool]) -> None:
    db.execute(update(ItemFlag).where(flags).values(comment=ERASED))
    written_in = select(Answer.id, Answer.texts).where(answers, Answer.texts.is_not(None))
    for chunk in rows.chunks(db.execute(written_in).all()):
        blank = [dict.fromkeys(row.texts, ERASED) for row in chunk]
        rows.change_many(db, Answer, [row.id for row in chunk], {"texts": blank})


def _clear_jobs(db: Connection, project_id: int) -> None:
    """Their results and errors quote rows of files, and models' replies."""
    ours = Job.project_id == project_id
    imported_at = select(func.max(Job.created_at)).where(ours, Job.kind == jobs.IMPORT)
    # A preview from before there was a project is not known to be this one's, but may be.
    earlier = Job.project_id.is_(None) & (Job.created_at <= imported_at.scalar_subquery())
    quoting = Job.kind.in_([jobs.IMPORT, jobs.PREVIEW, llm_trials.KIND])
    for whose in (ours, earlier):
        ended = update(Job).where(whose, quoting, Job.state.in_(["succeeded", "failed"]))
        db.execute(ended.values(result=None))
        db.execute(ended.where(Job.error.is_not(None)).values(error=ERASED))
