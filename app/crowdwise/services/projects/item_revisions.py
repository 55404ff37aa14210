"""How a later file's version of an item differs from the stored one, and taking it over."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, select

from crowdwise.db import rows
from crowdwise.db.tables import Embedding, Item, ItemState, ItemTag, Project
from crowdwise.questions.form import Form, overlaid
from crowdwise.schemas.contents import TEXT_LISTS
from crowdwise.schemas.items import ItemCreate
from crowdwise.services.common import lookup
from crowdwise.services.projects import items
from crowdwise.services.selection import llm_scheduling, retrains
from crowdwise.services.work import answers, boot

_ENCODED = {"text", *TEXT_LISTS, "image_url", "picture"}


class Revision(NamedTuple):
    entry: ItemCreate
    place: str
    before: dict[str, Any]
    """The item's row, with its tags and priority."""
    changes: dict[str, Any]

    @property
    def fills_content(self) -> bool:
        return items.is_empty(self.before) and not items.is_empty(self.before | self.changes)

    @property
    def adds_gold(self) -> bool:
        return "gold" in self.changes and self.before["gold"] is None

    def becomes_gold(self, form: Form) -> bool:
        """Whether the project's count of gold items grows."""
        was = form.is_gold(self.before["gold"]) or self.before["withdrawn"]
        return form.is_gold(self.changes.get("gold")) and not was

    @property
    def overwrites(self) -> bool:
        """Whether undoing the import would leave some of it in place."""
        undone = [*items.CONTENT, "extra"] * self.fills_content + ["gold"] * self.adds_gold
        return not self.changes.keys() <= set(undone)


def of_known(
    db: Connection,
    project: Project,
    batch: Sequence[ItemCreate],
    places: Sequence[str],
    *,
    with_extras: bool,
) -> Iterator[Revision]:
    """One for each entry whose id the project has, though it may have no changes."""
    items.check_addresses(items.by_field(batch), places.__getitem__)
    stored = {item.name: item for item in items.named(db, project.id, [e.id for e in batch])}
    form, ids = lookup.form(project), [item.id for item in stored.values()]
    tags = items.tags_of(db, ids)
    ranked = db.execute(select(ItemState.id, ItemState.priority).where(ItemState.id.in_(ids)))
    priorities = {row.id: row.priority for row in ranked}
    for entry, place in zip(batch, places, strict=True):
        if item := stored.get(entry.id):
            before = rows.as_dict(item) | {"tags": tags[item.id], "priority": priorities[item.id]}
            given = items.content_of(form, entry, place)
            given |= {"tags": sorted(set(entry.tags)) or None, "priority": entry.priority or None}
            given["gold"] = overlaid(item.gold, given["gold"])
            given |= {} if with_extras else {"extra": None}
            yield Revision(entry, place, before, {} if item.erased else _changes(before, given))


def _changes(before: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """What the file leaves blank stays as it is."""
    after = {field: value for field, value in given.items() if value is not None}
    # The extras of an item that was only an id held what is now its content.
    if items.is_empty(before) and not items.is_empty(given):
        after["extra"] = given["extra"]
    else:
        after["features"] = (before["features"] or {}) | after.get("features", {}) or None
        # An extra is a number in a workbook, and text in a CSV file.
        old, new = before["extra"] or {}, after.get("extra", {})
        edited = {k: value for k, value in new.items() if k not in old or str(old[k]) != str(value)}
        after["extra"] = old | edited or None
    if after.keys() & {"picture", "image_url"}:
        after |= {"picture": given["picture"], "image_url": given["image_url"]}
    return {field: value for field, value in after.items() if value != before[field]}


def apply(
    db: Connection, project_id: int, revisions: Sequence[Revision], import_id: int | None
) -> None:
    project = lookup.project(db, project_id, lock=True)
    entries = [revision.entry for revision in revisions]
    growth = items.Growth(vector_width=project.vector_width)
    growth.note(items.by_field(entries), lambda position: revisions[position].place)
    growth.apply(db, project)
    by_id = {revision.before["id"]: revision for revision in revisions}

    def changed(field: str) -> dict[int, Any]:
        return {key: each.changes[field] for key, each in by_id.items() if field in each.changes}

    for field in (*items.CONTENT, "extra", "gold"):
        if values := changed(field):
            rows.change_many(db, Item, list(values), {field: list(values.values())})
    if filled := [key for key, each in by_id.items() if each.fills_content]:
        rows.change_alike(db, Item, filled, content_import_id=import_id)
    stale = [key for key, each in by_id.items() if each.changes.keys() & _ENCODED]
    db.execute(delete(Embedding).where(Embedding.item_id.in_(stale)))
    if tags := changed("tags"):
        db.execute(delete(ItemTag).where(ItemTag.item_id.in_(tags)))
        items.tag(db, tags)
    if ranks := changed("priority"):
        rows.change_many(db, ItemState, list(ranks), {"priority": list(ranks.values())})
        lowest = min(project.lowest_priority, *ranks.values())
        rows.change(db, Project, project_id, lowest_priority=lowest)
    if gilded := [by_id[key] for key in changed("gold")]:
        _note_gold(db, project, gilded, import_id)

    project = lookup.project(db, project_id)
    answers.note_change(db, project, sorted(by_id))
    boot.reopen(db, project_id)
    retrains.after_change(db, project)
    llm_scheduling.schedule_calls(db, project_id)


def _note_gold(
    db: Connection, project: Project, revisions: list[Revision], import_id: int | None
) -> None:
    ids = [revision.before["id"] for revision in revisions]
    rows.change_alike(db, Item, ids, reviewed=False, reviewed_by=None)
    givers = [import_id if revision.adds_gold else None for revision in revisions]
    rows.change_many(db, Item, ids, {"gold_import_id": givers})
    form = lookup.form(project)
    if gained := [each.before["id"] for each in revisions if each.becomes_gold(form)]:
        rows.change_alike(db, ItemState, gained, is_gold=True)
        rows.change(db, Project, project.id, add={"gold_count": len(gained)})
