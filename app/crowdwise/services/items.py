"""Adding items, and changing what a manager may change about them."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, select

from crowdwise.db import rows
from crowdwise.db.tables import Item, ItemState, ItemTag, Project
from crowdwise.errors import ConflictError, TooLargeError
from crowdwise.schemas.common import Added
from crowdwise.schemas.items import MAX_FEATURES, ItemCreate, ItemUpdate
from crowdwise.services import answers, assessment, boot, lookup, retrains, situation


def add(db: Connection, project_id: int, batch: Sequence[ItemCreate]) -> Added:
    project = lookup.project(db, project_id, lock=True)
    known = _stored_content(db, project_id, [entry.id for entry in batch])
    new: list[ItemCreate] = []
    for position, entry in enumerate(batch):
        gold = _gold_index(project, entry.gold, f"items.{position}.gold")
        content = {"text": entry.text, "features": entry.features or None, "gold": gold}
        if entry.id not in known:
            known[entry.id] = content
            new.append(entry)
            continue
        # Sending an item again without the gold it has since been given is still a repeat.
        compared = ["text", "features"] if gold is None else list(content)
        if differing := [field for field in compared if known[entry.id][field] != content[field]]:
            raise ConflictError(
                f"items.{position}: the id {entry.id!r} is already used by an item with "
                f"different {' and '.join(differing)}; nothing was added"
            )
    if new:
        _grow_project(db, project, new)
        _insert(db, project, new, known)
        boot.reopen(db, project_id)
        retrains.after_change(db, project)
    return Added(added=len(new), duplicates=len(batch) - len(new))


def _gold_index(project: Project, gold: str | None, place: str) -> int | None:
    return None if gold is None else lookup.class_index(project, gold, place)


def _stored_content(db: Connection, project_id: int, names: list[str]) -> dict[str, dict[str, Any]]:
    query = select(Item).where(Item.project_id == project_id)
    return {
        item.name: {"text": item.text, "features": item.features, "gold": item.gold}
        for chunk in rows.chunks(names)
        for item in rows.every(db, query.where(Item.name.in_(chunk)))
    }


def _grow_project(db: Connection, project: Project, new: Sequence[ItemCreate]) -> None:
    feature_names = dict.fromkeys(project.feature_names)
    for entry in new:
        feature_names |= dict.fromkeys(entry.features or ())
    if len(feature_names) > MAX_FEATURES:
        raise TooLargeError(
            f"these items would give the project {len(feature_names):,} feature names, "
            f"and the limit is {MAX_FEATURES:,}"
        )
    gold_count = sum(entry.gold is not None for entry in new)
    rows.change(
        db,
        Project,
        project.id,
        add={"item_count": len(new), "gold_count": gold_count, "revision": 1},
        feature_names=list(feature_names),
        lowest_priority=min(project.lowest_priority, *(entry.priority for entry in new)),
        items_stamp=lookup.new_stamp(),
    )


def _insert(
    db: Connection, project: Project, new: Sequence[ItemCreate], content: dict[str, dict[str, Any]]
) -> None:
    owner = {"project_id": project.id}
    rows.create_many(db, Item, [owner | {"name": entry.id} | content[entry.id] for entry in new])
    ids = lookup.item_ids(db, project.id, (entry.id for entry in new))
    states = [
        {
            **owner,
            "id": ids[entry.id],
            "priority": entry.priority,
            "is_gold": entry.gold is not None,
            "shuffle_key": _shuffle_key(project.seed, entry.id),
        }
        for entry in new
    ]
    rows.create_many(db, ItemState, states)
    _tag(db, {ids[entry.id]: entry.tags for entry in new})
    assessment.reassess(db, situation.reload(db, project.id), sorted(ids.values()))


def _shuffle_key(seed: int, name: str) -> float:
    """Depends on the id alone, so that the order of a file decides nothing."""
    digest = hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def _tag(db: Connection, tags: dict[int, list[str]]) -> None:
    pairs = [{"item_id": item, "tag": tag} for item, names in tags.items() for tag in set(names)]
    rows.create_many(db, ItemTag, pairs)


def tags_of(db: Connection, item_ids: Sequence[int]) -> dict[int, list[str]]:
    tags = defaultdict(list)
    for row in rows.every(db, select(ItemTag).where(ItemTag.item_id.in_(item_ids))):
        tags[row.item_id].append(row.tag)
    return {item_id: sorted(tags[item_id]) for item_id in item_ids}


def update(db: Connection, project_id: int, name: str, changes: ItemUpdate) -> None:
    project = lookup.project(db, project_id, lock=True)
    item = lookup.item(db, project_id, name)
    if "tags" in changes.model_fields_set:
        db.execute(delete(ItemTag).where(ItemTag.item_id == item.id))
        _tag(db, {item.id: changes.tags})
    if "priority" in changes.model_fields_set:
        rows.change(db, ItemState, item.id, priority=changes.priority)
        lowest = min(project.lowest_priority, changes.priority)
        rows.change(db, Project, project_id, lowest_priority=lowest)
    if "gold" in changes.model_fields_set:
        set_gold(db, project, item, _gold_index(project, changes.gold, "gold"), reviewed=False)
    assessment.reassess(db, situation.reload(db, project_id), [item.id])


def set_gold(
    db: Connection, project: Project, item: Item, gold: int | None, *, reviewed: bool
) -> None:
    if gold == item.gold:
        return
    rows.change(db, Item, item.id, gold=gold, reviewed=reviewed)
    rows.change(db, ItemState, item.id, is_gold=gold is not None)
    gained = (gold is not None) - (item.gold is not None)
    rows.change(db, Project, project.id, add={"gold_count": gained})
    answers.note_change(db, project, [item.id])
    boot.reopen(db, project.id)
    retrains.after_change(db, project)
