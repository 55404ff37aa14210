"""Removing an undone import's rows. Each call leaves the items that it is given whole, or gone."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, delete, exists, select, update

from crowdwise.db import rows
from crowdwise.db.lists import among
from crowdwise.db.tables import (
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
    Picture,
    Project,
    Task,
)
from crowdwise.services.projects import classes, imported_predictions, items
from crowdwise.services.selection import assessment, routing_context

_ANSWERS = select(
    *(Answer.id, Answer.item_id, Answer.annotator_id, Answer.import_id, Answer.source),
    *(Answer.live, Answer.set_aside, Answer.replaces_id, Answer.original_id),
)


def remove_from(db: Connection, past: Import, item_ids: Sequence[int]) -> None:
    """These are any of the project's items. Those that stay lose what was learned about them."""
    context = routing_context.reload(db, past.project_id)
    marks = select(Item.id, Item.import_id, Item.content_import_id, Item.gold_import_id)
    marks = marks.add_columns(ItemState.is_gold, ItemState.withdrawn).join(ItemState)
    found = db.execute(marks.where(_in(Item.id, item_ids))).all()
    added = {each.id for each in found if each.import_id == past.id}
    kept = [each for each in found if each.id not in added]
    gilded = {each.id for each in kept if each.gold_import_id == past.id}
    counts = {
        "item_count": -sum(each.id in added and not each.withdrawn for each in found),
        "gold_count": -sum(
            each.is_gold and (each.id in added or each.id in gilded) for each in found
        ),
    }
    rows.change(db, Project, past.project_id, add=counts)

    elsewhere = _remove_answers(db, past, item_ids, added) - set(item_ids)
    predicted = _in(ImportedPrediction.item_id, item_ids)
    imported_predictions.remove_where(db, predicted & (ImportedPrediction.import_id == past.id))
    filled = [each.id for each in kept if each.content_import_id == past.id]
    _take_back_content_and_gold(db, filled, sorted(gilded))
    _remove_items(db, sorted(added))

    classes.unlearn(db, context, _in(ItemState.id, [each.id for each in kept]))
    assessment.reassess(db, context, sorted(elsewhere))


def _in(column: Any, ids: Sequence[int]) -> ColumnElement[bool]:
    return among(column, "ids", ids)


def _remove_answers(
    db: Connection, past: Import, item_ids: Sequence[int], added: set[int]
) -> set[int]:
    """Its own, all on its items, and the corrections and copies of either. Gives their items."""
    found = {a.id: a for a in db.execute(_ANSWERS.where(_in(Answer.item_id, item_ids)))}
    newly = [a.id for a in found.values() if a.import_id == past.id or a.item_id in added]
    gone: set[int] = set()
    while newly:
        gone.update(newly)
        following = {
            answer.id: answer
            for link in (Answer.replaces_id, Answer.original_id)
            for answer in db.execute(_ANSWERS.where(_in(link, newly)))
        }
        found |= following
        newly = list(following.keys() - gone)
    # By answer, the earlier one that stays and that it has taken the place of.
    earlier: dict[int, int | None] = {}
    restored: dict[int, Any] = {}
    counts: Counter[int] = Counter()
    for answer in (found[each] for each in sorted(gone)):
        earlier[answer.id] = stays = earlier.get(answer.replaces_id, answer.replaces_id)
        counts[answer.annotator_id] += answer.source == "import" and not answer.replaces_id
        if stays:
            restored[stays] = answer
    db.execute(delete(Answer).where(_in(Answer.id, sorted(gone))))
    for answer_id, last in restored.items():
        rows.change(db, Answer, answer_id, live=last.live, set_aside=last.set_aside)
    for annotator_id, count in counts.items():
        rows.change(db, Annotator, annotator_id, add={"imported_count": -count})
    return {found[each].item_id for each in gone}


def _take_back_content_and_gold(db: Connection, filled: list[int], gilded: list[int]) -> None:
    """From items that the project had before."""
    db.execute(delete(Embedding).where(_in(Embedding.item_id, filled)))
    empty = dict.fromkeys([*items.CONTENT, "extra", "content_import_id"])
    db.execute(update(Item).where(_in(Item.id, filled)).values(empty))
    rows.change_alike(db, ItemState, gilded, is_gold=False)
    db.execute(update(Item).where(_in(Item.id, gilded)).values(gold=None, gold_import_id=None))


def _remove_items(db: Connection, item_ids: Sequence[int]) -> None:
    for table in (ItemFlag, Task, Eligibility, ImportedPrediction, Embedding, ItemTag):
        db.execute(delete(table).where(_in(table.item_id, item_ids)))
    db.execute(delete(ItemState).where(_in(ItemState.id, item_ids)))
    db.execute(delete(Item).where(_in(Item.id, item_ids)))


def unused(table: type[Picture | Annotator], project_id: int) -> Select[int]:
    """The pictures, or the annotators, of undone imports that nothing else needs."""
    undone = select(Import.id).where(Import.project_id == project_id, Import.undone_at.is_not(None))
    theirs = select(table.id).where(table.project_id == project_id, table.import_id.in_(undone))
    if table is Annotator:
        return theirs.where(Annotator.imported, Annotator.imported_count == 0)
    return theirs.where(
        ~exists().where(Item.picture == Picture.digest, Item.project_id == project_id)
    )


def remove_unused(
    table: type[Picture | Annotator], project_id: int, db: Connection, ids: Sequence[int]
) -> None:
    still = db.scalars(unused(table, project_id).where(_in(table.id, ids))).all()
    if table is Annotator:
        db.execute(delete(Eligibility).where(_in(Eligibility.annotator_id, still)))
    db.execute(delete(table).where(_in(table.id, still)))
