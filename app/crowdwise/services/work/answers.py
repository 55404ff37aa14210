"""Reading answers, and correcting them without losing what was said."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, bindparam, case, select

from crowdwise.db import rows
from crowdwise.db.prepared import Prepared, Write
from crowdwise.db.tables import Annotator, Answer, Item, Project, Task
from crowdwise.errors import ConflictError, ForbiddenError, NotFoundError
from crowdwise.questions.form import Filled, Form, Given
from crowdwise.schemas import answers as shapes
from crowdwise.schemas.common import Page, from_millionths, in_seconds
from crowdwise.services.common import lookup
from crowdwise.services.money import ledger
from crowdwise.services.selection import assessment, retrains, routing_context
from crowdwise.services.work import entry_tests, timing

_DESCRIBED = (
    select(
        Answer,
        Item.name.label("item"),
        Annotator.name.label("annotator"),
        Annotator.llm,
        Task.price,
        Task.instructions_version,
        Task.milliseconds,
        timing.TOO_QUICK.label("too_quick"),
        # Asked only of the few answers that can have any.
        case((Answer.set_aside.is_not(None), ledger.WITHHELD), else_=0).label("withheld"),
    )
    .join(Item, Item.id == Answer.item_id)
    .join(Annotator, Annotator.id == Answer.annotator_id)
    .outerjoin(Task, Task.id == Answer.task_id)
)
_BY_ID: Prepared[Any] = Prepared(_DESCRIBED.where(Answer.id == bindparam("id")))


def filled(answer: Answer) -> Filled:
    return Filled(answer.codes, answer.texts)


def get(db: Connection, project: Project, answer_id: int, *beside: Write) -> shapes.Answer:
    return _show(lookup.form(project), _BY_ID.first(db, *beside, id=answer_id))


def to_item(db: Connection, project: Project, item_id: int) -> list[shapes.Answer]:
    query = _DESCRIBED.where(Answer.item_id == item_id, Answer.live).order_by(Answer.id)
    return list(map(partial(_show, lookup.form(project)), db.execute(query)))


def live_one(db: Connection, item_id: int, annotator_id: int) -> Answer | None:
    pair = (Answer.item_id == item_id) & (Answer.annotator_id == annotator_id)
    return rows.first(db, select(Answer).where(pair, Answer.live))


def page(
    db: Connection,
    project_id: int,
    window: rows.Window,
    item_name: str | None = None,
    *,
    live_only: bool = False,
) -> Page[shapes.Answer]:
    project = lookup.project(db, project_id)
    query = _DESCRIBED.where(lookup.rows_of(db, Answer, project_id, item_name))
    query = query.where(Answer.live) if live_only else query
    return rows.page(db, query, Answer.id, window, partial(_show, lookup.form(project)))


def correct(
    db: Connection, answer_id: int, annotator_id: int | None, given: Given
) -> shapes.Answer:
    """`annotator_id` is the caller's, or None for a manager. A pair is as its task showed it."""
    project = lookup.project(db, _correctable(db, answer_id, annotator_id).project_id, lock=True)
    # While this waited for the lock, a merge may have renumbered it, or an undo removed it.
    old = _correctable(db, answer_id, annotator_id)
    form = lookup.form(project)
    new = form.mirrored(form.answer(given)) if old.swapped else form.answer(given)

    if successor := rows.first(db, select(Answer).where(Answer.replaces_id == answer_id)):
        if filled(successor) != new:
            raise ConflictError(f"answer {answer_id} was already replaced by {successor.id}")
        return get(db, project, successor.id)
    if old.set_aside:
        raise ConflictError("a manager has set this answer aside, so it cannot be changed")
    if filled(old) == new:
        return get(db, project, answer_id)
    # Whoever knows a participant's id can join the next study as them.
    rejoined_at = annotator_id and rows.load(db, Annotator, annotator_id).rejoined_at
    if rejoined_at and old.created_at < rejoined_at:
        raise ConflictError("this answer is from an earlier study, so it cannot be changed")
    rows.change(db, Answer, answer_id, live=False)
    new_id = rows.create(
        db,
        Answer,
        project_id=project.id,
        item_id=old.item_id,
        annotator_id=old.annotator_id,
        **new._asdict(),
        swapped=old.swapped,
        source=old.source,
        task_id=old.task_id,
        replaces_id=answer_id,
    )
    note_change(db, project, [old.item_id])
    entry_tests.mark_again(db, old)
    retrains.after_correction(db, project)
    return get(db, project, new_id)


def _correctable(db: Connection, answer_id: int, annotator_id: int | None) -> Answer:
    old = rows.find(db, Answer, answer_id)
    if old is None or (
        annotator_id is not None and (old.annotator_id, old.source) != (annotator_id, "annotator")
    ):
        raise NotFoundError(f"you have no answer {answer_id}")
    if annotator_id is None and old.source != "import":
        raise ForbiddenError("a manager corrects imported answers only; review the item instead")
    return old


def note_change(db: Connection, project: Project, item_ids: Sequence[int]) -> None:
    """Applies changed evidence to these items now, and marks it for the next retrain."""
    revision = project.revision + 1
    rows.change(db, Project, project.id, revision=revision)
    assessment.reassess(db, routing_context.reload(db, project.id), item_ids, revision=revision)


def _show(form: Form, row: Any) -> shapes.Answer:
    return shapes.Answer(
        id=row.id,
        item_id=row.item,
        annotator=row.annotator,
        model=row.llm and row.llm["model"],
        **form.reply(filled(row)),
        probability=row.probability,
        merged_from=row.merged_from,
        price=from_millionths(row.price or 0),
        source=row.source,
        answered_at=row.created_at,
        task_id=row.task_id,
        replaces_id=row.replaces_id,
        live=row.live,
        set_aside=row.set_aside,
        withheld=from_millionths(row.withheld),
        instructions_version=row.instructions_version,
        seconds=in_seconds(row.milliseconds),
        too_quick=bool(row.too_quick),
    )
