"""What would be lost if an import were undone, and so stands in the way."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, func, select
from sqlalchemy.orm import aliased

from crowdwise.db.tables import (
    ITEMS_IN_ORDER,
    Answer,
    AuditItem,
    CertificateItem,
    Import,
    ImportedPrediction,
    Item,
    LedgerEntry,
    Task,
)
from crowdwise.errors import ConflictError

_NAMES_SHOWN = 3


def check(db: Connection, past: Import) -> None:
    if obstacles := [*_on_items(db, past), *_later_imports(db, past)]:
        raise ConflictError(f"the import of {past.name!r} cannot be undone: {'; '.join(obstacles)}")


def shown_by(past: Import) -> ColumnElement[bool]:
    """The items whose content it brought."""
    return (Item.import_id == past.id) | (Item.content_import_id == past.id)


def _on_items(db: Connection, past: Import) -> Iterator[str]:
    added, shown = Item.import_id == past.id, shown_by(past)
    paid = exists().where(Task.item_id == Item.id, LedgerEntry.task_id == Task.id)
    audited = exists().where(AuditItem.item_id == Item.id)
    certified = exists().where(CertificateItem.item_id == Item.id)
    # Given `replaces_id IS NULL`, SQLite would read that column's index for every item.
    sent = (Answer.source == "import") & func.coalesce(Answer.import_id, Answer.replaces_id).is_(
        None
    )
    # It still counts if it has been corrected.
    latest = aliased(Answer)
    counts = exists().where(
        latest.item_id == Answer.item_id, latest.annotator_id == Answer.annotator_id, latest.live
    )
    answered = exists().where(Answer.item_id == Item.id, sent, counts)
    predicted = exists().where(
        ImportedPrediction.item_id == Item.id, ImportedPrediction.import_id.is_(None)
    )
    for condition, fact, remedy in (
        (shown & paid, "answers were bought for", "which the ledger keeps: withdraw them instead"),
        (shown & audited, "an audit drew", "and its result rests on them: withdraw them instead"),
        (shown & certified, "a certificate rests on", "so withdraw them instead"),
        (added & Item.reviewed, "a review decided", "so clear their gold first"),
        (added & answered, "answers were sent for", "so reject those first"),
        (added & predicted, "predictions were sent for", "so delete those first"),
    ):
        yield from _named(db, _in_project(past) & condition, fact, remedy)


def _named(db: Connection, which: ColumnElement[bool], fact: str, remedy: str) -> Iterator[str]:
    query = select(Item.name).where(which)
    if count := db.scalar(query.with_only_columns(func.count(Item.id))):
        names = [*map(repr, db.scalars(query.order_by(Item.id).limit(_NAMES_SHOWN)))]
        listed = ", ".join(names + ["…"] * (count > _NAMES_SHOWN))
        yield f"{fact} {count:,} of its items ({listed}), {remedy}"


def _in_project(past: Import) -> ColumnElement[bool]:
    return (Item.project_id == past.project_id) & ITEMS_IN_ORDER


def _later_imports(db: Connection, past: Import) -> Iterator[str]:
    added = _in_project(past) & (Item.import_id == past.id)
    theirs = aliased(Answer)
    same_pair = (theirs.item_id == Answer.item_id) & (theirs.annotator_id == Answer.annotator_id)
    queries: list[Any] = [
        select(Item.gold_import_id).where(added),
        select(Item.content_import_id).where(added),
        select(Answer.import_id).join_from(Item, Answer).where(added),
        select(ImportedPrediction.import_id).join_from(Item, ImportedPrediction).where(added),
        # Corrections of its answers.
        select(Answer.import_id)
        .join(theirs, same_pair & (theirs.id < Answer.id) & (theirs.import_id == past.id))
        .where(Answer.project_id == past.project_id, Answer.replaces_id.is_not(None)),
    ]
    later = {each for query in queries for each in db.scalars(query.distinct())} - {None, past.id}
    for other in db.execute(select(Import).where(Import.id.in_(later)).order_by(Import.id.desc())):
        yield f"the import of {other.name!r} (job {other.id}) builds on it, so undo that first"
