"""An item's state and its label's source, as SQL, so that they can be counted and searched."""

from collections.abc import Iterator
from operator import le, lt
from typing import Any

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    Select,
    case,
    cast,
    exists,
    func,
    or_,
    select,
)

from crowdwise.core.arrays import Floats
from crowdwise.db import texts
from crowdwise.db.lists import among
from crowdwise.db.tables import (
    ITEMS_IN_ORDER,
    Answer,
    Item,
    ItemFlag,
    ItemState,
    ItemTag,
    Project,
    Task,
)
from crowdwise.db.tables.codes import code_in
from crowdwise.questions.base import Question
from crowdwise.schemas.items import ItemFilter
from crowdwise.services.common import confidences, lapses, lookup

STATE = case(
    (ItemState.withdrawn, "withdrawn"),
    (ItemState.is_gold, "gold"),
    (lapses.ITEM_IS_HELD, "with_annotator"),
    (ItemState.stage == "settled", "settled"),
    # A task that is still open here has lapsed, which leaves a place.
    ((ItemState.stage == "closed") & (ItemState.open_tasks == 0), "full"),
    (ItemState.human_answers + ItemState.model_answers > 0, "answered"),
    else_="unasked",
)
SOURCE_WITHOUT_GOLD = case(
    (ItemState.human_answers > 0, "crowd"),
    (ItemState.model_answers > 0, "model"),
    (ItemState.copied_answers > 0, "knowledge_base"),
    (ItemState.predicted, "model"),
    else_="none",
)
# Gold for only some of the questions leaves an item at work.
_NOT_GOLD = ~ItemState.is_gold & (Item.gold.is_(None) | ~ItemState.withdrawn)
SOURCE = case((_NOT_GOLD, SOURCE_WITHOUT_GOLD), (Item.reviewed, "review"), else_="gold")
CONFIDENCE = case((_NOT_GOLD, ItemState.confidence), else_=1.0)


def label(question: Question) -> ColumnElement[int]:
    return func.coalesce(code_in(Item.gold, question), code_in(ItemState.codes, question))


def confidence(question: Question) -> ColumnElement[float]:
    return case((code_in(Item.gold, question).is_(None), confidences.column(question)), else_=1.0)


def standing(question: Question) -> Select[*tuple[Any, ...]]:
    """Rows of item_id, delivered and confidence. Gold is not taken on trust: it can be drawn."""
    return (
        select(
            Item.id.label("item_id"),
            label(question).label("delivered"),
            confidence(question).label("confidence"),
        )
        .join_from(Item, ItemState)
        .where(~Item.withdrawn)
    )


def is_under(project: Project, shown: float, *, or_at: bool = False) -> ColumnElement[bool]:
    """Whether the confidence in some question that decides is."""
    under, deciding = le if or_at else lt, lookup.form(project).deciding
    return or_(
        *(under(confidences.column(q), confidences.stored(project, q, shown)) for q in deciding)
    )


def is_outdated(project: Project) -> ColumnElement[bool]:
    """On `Answer`. A task from before versions were kept saw none later than the first."""
    earlier = func.coalesce(Task.instructions_version, 1) < project.instructions_version
    return exists().where(Task.id == Answer.task_id, earlier).correlate(Answer)


def _has_gold(question: Question) -> ColumnElement[bool]:
    """On `ItemState`. Only with several questions need the items' wide rows be read."""
    if question.alone:
        return ItemState.is_gold.expression
    return exists().where(Item.id == ItemState.id, code_in(Item.gold, question).is_not(None))


def gold_count(db: Connection, project: Project, question: Question) -> int:
    if question.alone:
        return project.gold_count
    present = select(func.count(ItemState.id)).filter_by(project_id=project.id, withdrawn=False)
    return db.scalar(present.where(_has_gold(question))) or 0


def confidence_counts(
    db: Connection, project: Project, question: Question, *wanted: ColumnElement[bool]
) -> tuple[Floats, Floats]:
    """Stored confidences in narrow groups, and how many items each has. Gold is left out."""
    stored = confidences.column(question)
    query = select(func.avg(stored), func.count()).where(
        ItemState.project_id == project.id, ~_has_gold(question), ~ItemState.withdrawn, *wanted
    )
    groups = db.execute(query.group_by(cast(stored * 10_000, Integer)))
    means, counts = np.array([tuple(row) for row in groups], dtype=float).reshape(-1, 2).T
    return means, counts


def _has_class(db: Connection, project: Project, wanted: ItemFilter) -> ColumnElement[bool]:
    question = lookup.question(project, wanted.question)
    position, code = question.index(wanted.label or ""), label(question)
    if question.exclusive:
        return code == position
    in_use = db.scalars(matching(db, project, ItemFilter(), code).distinct())
    codes = [str(each) for each in in_use if each and position in question.classes_in(each)]
    return among(code, "codes", codes)


def conditions(
    db: Connection, project: Project, wanted: ItemFilter
) -> Iterator[ColumnElement[bool]]:
    """On `Item` joined with `ItemState`."""
    if wanted.search:
        yield Item.name.icontains(wanted.search, autoescape=True) | texts.containing(wanted.search)
    if (wanted.label is not None or wanted.source) and wanted.state != "withdrawn":
        # As in the overview's counts and the export, a withdrawn item has no label.
        yield ~ItemState.withdrawn
    if wanted.label is not None:
        yield _has_class(db, project, wanted)
    if wanted.state:
        yield STATE.in_([wanted.state])
    if wanted.source:
        yield SOURCE.in_([wanted.source])
    if wanted.tag is not None:
        yield exists().where(ItemTag.item_id == Item.id, ItemTag.tag == wanted.tag)
    if wanted.annotator_id is not None:
        theirs = (Answer.annotator_id == wanted.annotator_id) & (Answer.source != "knowledge_base")
        yield exists().where(Answer.item_id == Item.id, theirs, Answer.live)
    if wanted.disputed is not None:
        yield ItemState.disputed == wanted.disputed
    if wanted.overruled is not None:
        overruled = ItemState.overruled & ~ItemState.is_gold & ~ItemState.withdrawn
        yield overruled if wanted.overruled else ~overruled
    if wanted.flagged is not None:
        flagged = exists().where(ItemFlag.item_id == Item.id, ~ItemFlag.resolved)
        yield flagged if wanted.flagged else ~flagged
    if wanted.max_confidence is not None and wanted.max_confidence < 1:
        yield _NOT_GOLD
        yield is_under(project, wanted.max_confidence, or_at=True)
    if wanted.outdated is not None:
        outdated = exists().where(Answer.item_id == Item.id, Answer.live, is_outdated(project))
        yield outdated if wanted.outdated else ~outdated
    if wanted.reopened is not None:
        reopened = exists().where(Answer.item_id == Item.id, Answer.set_aside == "reopened")
        yield reopened if wanted.reopened else ~reopened
    if wanted.import_id is not None:
        yield Item.import_id == wanted.import_id


def matching(
    db: Connection, project: Project, wanted: ItemFilter, *columns: Any
) -> Select[*tuple[Any, ...]]:
    query = select(*columns).join_from(Item, ItemState)
    return query.where(
        Item.project_id == project.id, ITEMS_IN_ORDER, *conditions(db, project, wanted)
    )
