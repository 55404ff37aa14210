"""One action on every item of a list. Each gives how many items it changed."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, select, true, update

from crowdwise.db import rows
from crowdwise.db.tables import Annotator, Answer, Item, ItemState, ItemTag, Project
from crowdwise.errors import ConflictError
from crowdwise.schemas.common import MAX_TAGS
from crowdwise.schemas.items import BulkAction, BulkOutcome, ItemFilter
from crowdwise.services.common import lookup
from crowdwise.services.projects import item_changes, item_status, items
from crowdwise.services.selection import assessment, llm_scheduling, routing_context
from crowdwise.services.work import boot, leases, setting_aside


def apply(db: Connection, project_id: int, body: BulkAction) -> BulkOutcome:
    project = leases.lock_and_expire(db, project_id).project
    query = item_status.matching(db, project, body.where or ItemFilter(), Item.id, Item.name)
    if body.item_ids is None:
        names = {row.id: row.name for row in db.execute(query)}
    else:
        listed = rows.chunks(list(lookup.item_ids(db, project_id, body.item_ids).values()))
        names = {i: name for ids in listed for i, name in db.execute(query.where(Item.id.in_(ids)))}
    if body.expected_count not in (None, len(names)):
        raise ConflictError(
            f"the list now has {len(names):,} items, not {body.expected_count:,}, "
            "so nothing was changed; look at it again"
        )
    if body.action in ("withdraw", "put_back"):
        withdrawn = body.action == "withdraw"
        changed = item_changes.set_withdrawn(db, project_id, list(names.values()), withdrawn)
    else:
        changed = sum(_apply(db, project, body, ids) for ids in rows.chunks(sorted(names)))
    boot.reopen(db, project_id)
    llm_scheduling.schedule_calls(db, project_id)
    return BulkOutcome(matched=len(names), changed=changed)


def _apply(db: Connection, project: Project, body: BulkAction, ids: Sequence[int]) -> int:
    match body.action:
        case "reopen" | "reopen_outdated":
            changed = _reopen(db, project, ids, outdated_only=body.action == "reopen_outdated")
        case "undo_reopen":
            changed = _undo_reopen(db, project, ids)
        case "tag" | "untag":
            changed = _tag(db, ids, body.tag or "", wanted=body.action == "tag")
        case _:
            changed = _prioritise(db, project, ids, body.priority or 0)
    assessment.reassess(db, routing_context.reload(db, project.id), sorted(changed))
    return len(changed)


def _reopen(
    db: Connection, project: Project, ids: Sequence[int], *, outdated_only: bool
) -> set[int]:
    undecided = ItemState.id.in_(ids) & ~ItemState.is_gold & ~ItemState.withdrawn
    chosen = set(db.scalars(select(ItemState.id).where(undecided)))
    which = Answer.item_id.in_(chosen) & (
        item_status.is_outdated(project) if outdated_only else true()
    )
    found = setting_aside.set_aside(db, project.id, which, "reopened")
    reopened = {answer.item_id for answer in found} if outdated_only else chosen
    # Or a classifier that learned from those answers could settle the item with nobody asked.
    one_more = ItemState.places_taken - ItemState.open_tasks + 1
    db.execute(update(ItemState).where(ItemState.id.in_(reopened)).values(least_places=one_more))
    return reopened


def _undo_reopen(db: Connection, project: Project, ids: Sequence[int]) -> set[int]:
    rejected = select(Annotator.id).where(Annotator.project_id == project.id, Annotator.rejected)
    which = Answer.item_id.in_(ids) & (Answer.set_aside == "reopened")
    found = setting_aside.bring_back(db, project.id, which & Answer.annotator_id.not_in(rejected))
    waiting = ItemState.id.in_(ids) & (ItemState.least_places > ItemState.places_taken)
    changed = {answer.item_id for answer in found} | set(
        db.scalars(select(ItemState.id).where(waiting))
    )
    db.execute(update(ItemState).where(ItemState.id.in_(changed)).values(least_places=0))
    return changed


def _tag(db: Connection, ids: Sequence[int], tag: str, *, wanted: bool) -> set[int]:
    tags = items.tags_of(db, ids)
    changed = {item_id for item_id in ids if (tag in tags[item_id]) != wanted}
    if not wanted:
        db.execute(delete(ItemTag).where(ItemTag.item_id.in_(changed), ItemTag.tag == tag))
    elif full := [item_id for item_id in changed if len(tags[item_id]) >= MAX_TAGS]:
        name = rows.load(db, Item, min(full)).name
        raise ConflictError(f"item {name!r} has {MAX_TAGS} tags, which is the limit")
    else:
        items.tag(db, {item_id: [tag] for item_id in changed})
    return changed


def _prioritise(db: Connection, project: Project, ids: Sequence[int], priority: int) -> set[int]:
    differing = ItemState.id.in_(ids) & (ItemState.priority != priority)
    changed = db.scalars(select(ItemState.id).where(differing)).all()
    item_changes.set_priority(db, project, changed, priority)
    return set(changed)
