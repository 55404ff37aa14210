"""Adding a batch's new items, and updating or passing over those that the project has."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from crowdwise.db.tables import Project
from crowdwise.errors import ConflictError
from crowdwise.schemas.common import OnChange
from crowdwise.schemas.items import ItemCreate, ItemsAdded
from crowdwise.services.common import jobs, lookup, pictures
from crowdwise.services.projects import item_revisions, items
from crowdwise.services.projects.item_revisions import Revision


def take(
    db: Connection, project_id: int, batch: Sequence[ItemCreate], on_change: OnChange
) -> ItemsAdded:
    project = lookup.project(db, project_id, lock=True)
    jobs.require_whole(db, project_id, jobs.UNDO)
    if on_change == "refuse":
        return ItemsAdded(**dict(items.add(db, project_id, batch)))
    places = [f"items.{position}" for position in range(len(batch))]
    known = _once_each(item_revisions.of_known(db, project, batch, places, with_extras=True))
    changed = [each for each in map(_with_emptied_fields, known.values()) if each.changes]
    if changed and on_change == "update":
        _check(db, project, changed)
        item_revisions.apply(db, project_id, changed, None)
    new = [position for position, entry in enumerate(batch) if entry.id not in known]
    added = items.add(db, project_id, [batch[at] for at in new], lambda at: places[new[at]]).added
    counted = {"updated" if on_change == "update" else "skipped": len(changed)}
    return ItemsAdded(added=added, duplicates=len(batch) - added - len(changed), **counted)


def _check(db: Connection, project: Project, revisions: Sequence[Revision]) -> None:
    contents = {each.place: each.before | each.changes for each in revisions}
    digests = {each["picture"] for each in contents.values() if each["picture"]}
    form, stored_pictures = lookup.form(project), pictures.known(db, project.id, digests)
    for place, content in contents.items():
        items.check_picture(content["picture"], place, stored_pictures)
        items.check_candidates(form, content, place)


def _once_each(revisions: Iterable[Revision]) -> dict[str, Revision]:
    first: dict[str, Revision] = {}
    for each in revisions:
        if (earlier := first.setdefault(each.entry.id, each)).entry != each.entry:
            raise ConflictError(
                f"{each.place}: the id {each.entry.id!r} is also in {earlier.place}, with other "
                "values; nothing was changed"
            )
    return first


def _with_emptied_fields(revision: Revision) -> Revision:
    """A file cannot tell no tags, or priority 0, from a blank. A request can."""
    entry, before = revision.entry, revision.before
    emptied = {
        field: getattr(entry, field)
        for field in entry.model_fields_set & {"tags", "priority"}
        if before[field] and not getattr(entry, field) and not before["erased"]
    }
    return revision._replace(changes=revision.changes | emptied)
