"""What a manager may change about an item."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, select

from crowdwise.db import rows
from crowdwise.db.tables import Item, ItemState, ItemTag, Project
from crowdwise.questions.form import Codes
from crowdwise.schemas.items import ItemUpdate
from crowdwise.services.common import lookup
from crowdwise.services.projects import items
from crowdwise.services.selection import assessment, retrains, routing_context
from crowdwise.services.work import answers, boot


def update(db: Connection, project_id: int, name: str, changes: ItemUpdate) -> None:
    project = lookup.project(db, project_id, lock=True)
    item, sent = lookup.item(db, project_id, name), changes.model_fields_set
    if "tags" in sent:
        db.execute(delete(ItemTag).where(ItemTag.item_id == item.id))
        items.tag(db, {item.id: changes.tags})
    if "priority" in sent:
        set_priority(db, project, [item.id], changes.priority)
    if "gold" in sent:
        gold = lookup.form(project).gold(changes.gold)
        if gold != item.gold:
            set_gold(db, project, item, gold)
    if "withdrawn" in sent:
        set_withdrawn(db, project_id, [name], changes.withdrawn)
    assessment.reassess(db, routing_context.reload(db, project_id), [item.id])


def set_priority(db: Connection, project: Project, item_ids: Sequence[int], priority: int) -> None:
    """The caller then reassesses them."""
    rows.change_alike(db, ItemState, item_ids, priority=priority)
    rows.change(db, Project, project.id, lowest_priority=min(project.lowest_priority, priority))


def set_gold(
    db: Connection,
    project: Project,
    item: Item,
    gold: Codes | None,
    *,
    reviewed: bool = False,
    reviewer: str | None = None,
    retrain: bool = True,
) -> None:
    """Without `retrain`, the caller asks for one after a series of changes."""
    rows.change(
        db, Item, item.id, gold=gold, reviewed=reviewed, reviewed_by=reviewer, gold_import_id=None
    )
    if not item.withdrawn:
        was, is_gold = map(lookup.form(project).is_gold, (item.gold, gold))
        rows.change(db, ItemState, item.id, is_gold=is_gold)
        gained = is_gold - was
        rows.change(db, Project, project.id, add={"gold_count": gained})
    _note_change(db, project, [item.id], retrain=retrain)


def set_withdrawn(db: Connection, project_id: int, names: list[str], withdrawn: bool) -> int:
    """Gives how many items changed. Whoever holds a task on one can still finish and be paid."""
    project = lookup.project(db, project_id, lock=True)
    wanted = sorted(lookup.item_ids(db, project_id, names).values())
    form = lookup.form(project)
    query = select(Item.id, Item.gold).where(Item.withdrawn != withdrawn, ~Item.erased)
    is_gold = {
        item_id: form.is_gold(gold)
        for chunk in rows.chunks(wanted)
        for item_id, gold in db.execute(query.where(Item.id.in_(chunk)))
    }
    if not is_gold:
        return 0
    rows.change_alike(db, Item, list(is_gold), withdrawn=withdrawn)
    # A withdrawn gold item must not be handed out as a check.
    checks = [gold and not withdrawn for gold in is_gold.values()]
    changes: dict[str, list[Any]] = {"is_gold": checks, "withdrawn": [withdrawn] * len(checks)}
    if withdrawn:
        # Nothing else of theirs changes, so they need no reassessing until they are put back.
        changes["stage"] = ["closed"] * len(checks)
    rows.change_many(db, ItemState, list(is_gold), changes)
    sign = -1 if withdrawn else 1
    counts = {"item_count": sign * len(is_gold), "gold_count": sign * sum(is_gold.values())}
    rows.change(db, Project, project_id, add=counts, items_stamp=lookup.new_stamp())
    _note_change(db, project, [] if withdrawn else sorted(is_gold))
    return len(is_gold)


def _note_change(
    db: Connection, project: Project, item_ids: list[int], *, retrain: bool = True
) -> None:
    answers.note_change(db, project, item_ids)
    boot.reopen(db, project.id)
    if retrain:
        retrains.after_change(db, project)
