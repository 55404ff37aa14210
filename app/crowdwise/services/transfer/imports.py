"""Adding what a file held. The caller's one transaction makes it all or nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import BinaryIO, TypeVar

from sqlalchemy import Connection, exists, func, or_, select

from crowdwise.db import rows
from crowdwise.db.tables import ITEMS_IN_ORDER, Item
from crowdwise.errors import ConflictError, InvalidError
from crowdwise.formats.importing.intake import Intake
from crowdwise.formats.importing.picture_archive import Delivery
from crowdwise.questions.form import Codes, Given, overlaid
from crowdwise.schemas.common import Added, OnChange
from crowdwise.schemas.imports import Imported, ImportOptions
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.predictions import PredictionsAdded
from crowdwise.services.common import lookup, pictures, uploads
from crowdwise.services.projects import imported_predictions, item_changes, item_revisions, items
from crowdwise.services.projects.items import Place
from crowdwise.services.transfer import answer_revisions, comparison, imported_answers

Entry = TypeVar("Entry")

IMPORT, PREVIEW = "import", "preview"
_NAME_LENGTH = 200


def request(
    db: Connection,
    kind: str,
    project_id: int | None,
    file: BinaryIO,
    name: str | None,
    options: ImportOptions,
) -> int:
    """The id of the job. Only a preview can do without a project."""
    shown = "".join(filter(str.isprintable, name or ""))[-_NAME_LENGTH:] or "the file"
    return uploads.enqueue(db, project_id, kind, file, name=shown, options=options.model_dump())


def add(
    db: Connection,
    project_id: int,
    import_id: int,
    delivery: Delivery,
    on_change: OnChange,
    report: Callable[[float], None],
) -> Imported:
    def store_pictures(entries: Iterable[ItemCreate]) -> None:
        shown = {entry.id: entry.picture for entry in entries if entry.picture}
        erased = {item.name for item in items.named(db, project_id, list(shown)) if item.erased}
        for digest in dict.fromkeys(each for name, each in shown.items() if name not in erased):
            pictures.store(db, project_id, *delivery.picture(digest), import_id)

    if on_change == "refuse":
        store_pictures(delivery.intake.items)
        try:
            intake = _after_ground_truths(db, project_id, import_id, delivery.intake)
            return _add_all(db, project_id, import_id, intake, report)
        except ConflictError as error:
            advice = "For a later version of a file, set the option `on_change` to update or skip"
            raise ConflictError(f"{error}. {advice}") from error
    project = lookup.project(db, project_id, lock=True)
    found = comparison.compare(db, project, delivery.intake)
    store_pictures(found.new.items)
    if on_change == "update":
        store_pictures(revision.entry for revision in found.items)
        for some_items in rows.chunks(found.items):
            item_revisions.apply(db, project_id, some_items, import_id)
        for some_answers in rows.chunks(found.answers):
            answer_revisions.apply(db, project_id, some_answers, import_id)
    imported = _add_all(db, project_id, import_id, found.new, report)
    imported.items.duplicates = found.same_items
    imported.answers.duplicates = found.same_answers
    outcome = "updated" if on_change == "update" else "skipped"
    return imported.model_copy(update={outcome: found.describe(project)})


def _after_ground_truths(db: Connection, project_id: int, import_id: int, intake: Intake) -> Intake:
    """Label Studio's ground truths get marked between its exports, so none is a conflict."""
    if intake.layout != "label-studio":
        return intake
    form = lookup.form(lookup.project(db, project_id))
    places = dict(zip((entry.id for entry in intake.items), intake.item_places, strict=True))
    golds = {entry.id: entry.gold for entry in intake.items if entry.gold}
    known, disputed = set(), []
    for names in rows.chunks(list(golds)):
        for item in items.named(db, project_id, list(names)):
            known.add(item.name)
            if item.gold is None:
                _give_gold(db, item, golds[item.name], places[item.name], import_id)
            elif item.gold != overlaid(item.gold, form.gold(golds[item.name], places[item.name])):
                disputed.append(places[item.name])
    if disputed:
        intake = intake.with_note(
            f"{len(disputed):,} item(s) keep the project's gold, though the file has other: see "
            f"{disputed[0]}. To take the file's, set the option `on_change` to update."
        )
    records = (e | {"gold": None} if e["id"] in known else e for e in intake.items.records)
    return replace(intake, items=intake.items.with_records(records))


def _add_all(
    db: Connection, project_id: int, import_id: int, intake: Intake, report: Callable[[float], None]
) -> Imported:
    total, done = len(intake.items) + len(intake.answers), 0

    def in_chunks(
        add_some: Callable[[Sequence[Entry], Place], Added],
        entries: Sequence[Entry],
        places: Sequence[str],
    ) -> Added:
        nonlocal done
        added = 0
        for some, theirs in zip(rows.chunks(entries), rows.chunks(places), strict=True):
            added += add_some(some, theirs.__getitem__).added
            done += len(some)
            report(done / total)
        return Added(added=added, duplicates=len(entries) - added)

    completed: list[str] = []
    by_id = partial(_add_by_id, completed=completed)
    add_items = partial(items.add, fill_empty=True) if intake.has_content else by_id
    new_items = in_chunks(
        partial(add_items, db, project_id, import_id=import_id), intake.items, intake.item_places
    )
    importer = imported_answers.Importer(db, project_id, import_id)
    new_answers = in_chunks(importer.store, intake.answers, intake.answer_places)
    importer.finish()
    predictions = [
        imported_predictions.store(
            db, project_id, m.name, m.predictions, m.places.__getitem__, import_id
        )
        for m in intake.models
    ]
    if not new_items.added:
        some = items.named(db, project_id, [e.id for e in intake.items[: rows.IN_LIST_SIZE]])
        if not all(items.is_empty(rows.as_dict(item)) for item in some):
            intake = intake.with_content_elsewhere()
    if completed:
        intake = intake.with_note(
            f"{len(completed):,} item(s) had gold for other questions, so an undo will leave all "
            f"of theirs in place: see {completed[0]}."
        )
    gilded = select(func.count()).where(Item.gold_import_id == import_id)
    return Imported(
        items=new_items,
        answers=new_answers,
        predictions=PredictionsAdded.total(predictions),
        gold_added=(db.scalar(gilded.where(Item.project_id == project_id)) or 0) + len(completed),
        columns=intake.columns,
        notes=intake.notes,
    )


def _add_by_id(
    db: Connection,
    project_id: int,
    batch: Sequence[ItemCreate],
    place: Place,
    import_id: int,
    completed: list[str],
) -> Added:
    """A file without content refers to the items that the project has, whatever they hold.

    `completed` gets the places of those whose gold was for fewer questions.
    """
    known = {item.name: item for item in items.named(db, project_id, [e.id for e in batch])}
    new = [position for position, entry in enumerate(batch) if entry.id not in known]
    # Among items with content, a mistyped id would be an empty item that people are paid for.
    if new and _has_content(db, project_id):
        raise InvalidError(
            f"{place(new[0])}: the project has no item {batch[new[0]].id!r}, and the file gives "
            "it no content; import the items first, or give a column the role text or feature"
        )
    for position, entry in enumerate(batch):
        if entry.gold is not None and entry.id in known:
            had = known[entry.id].gold
            has = _give_gold(db, known[entry.id], entry.gold, place(position), import_id)
            completed += [place(position)] if had not in (None, has) else []
    return items.add(
        db, project_id, [batch[at] for at in new], lambda at: place(new[at]), import_id=import_id
    )


def _has_content(db: Connection, project_id: int) -> bool:
    filled = or_(*(getattr(Item, field).is_not(None) for field in items.CONTENT))
    return bool(
        db.scalar(select(exists().where(Item.project_id == project_id, ITEMS_IN_ORDER, filled)))
    )


def _give_gold(
    db: Connection, item: Item, label: Given, place: str, import_id: int
) -> Codes | None:
    project = lookup.project(db, item.project_id, lock=True)
    gold = overlaid(item.gold, lookup.form(project).gold(label, place))
    if overlaid(gold, item.gold) != gold:
        raise ConflictError(f"{place}: the item {item.name!r} already has other gold")
    giver = import_id if item.gold is None else item.gold_import_id if gold == item.gold else None
    item_changes.set_gold(db, project, item, gold, reviewed=False, import_id=giver)
    return gold
