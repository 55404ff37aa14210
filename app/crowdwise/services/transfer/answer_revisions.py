"""How a later file's answers differ from the stored ones, and taking its corrections over."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, bindparam, select

from crowdwise.db import rows
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import Annotator, Answer, Import, Item, Project, now
from crowdwise.questions.form import Filled
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.services.common import lookup
from crowdwise.services.selection import retrains
from crowdwise.services.work import answers

# kept: it differs, and the project's answer is one that a file may not replace.
Verdict = Literal["same", "changed", "kept"]

_LONGEST_IMPORT = timedelta(hours=1)
_HISTORY: Prepared[Any] = Prepared(
    select(
        Answer,
        Item.name.label("item"),
        Annotator.name.label("annotator"),
        Import.created_at.label("imported_at"),
    )
    .join(Item, Item.id == Answer.item_id)
    .join(Annotator, Annotator.id == Answer.annotator_id)
    .outerjoin(Import, Import.id == Answer.import_id)
    .where(Item.project_id == bindparam("project_id"), among(Item.name, "names"))
    .where(Answer.source != "knowledge_base")
    .order_by(Answer.id)
)


class Stored(NamedTuple):
    id: int
    item_id: int
    annotator_id: int
    filled: Filled


class Revision(NamedTuple):
    entry: ImportedAnswer
    place: str
    before: Stored
    verdict: Verdict


def of_known(
    db: Connection, project: Project, batch: Sequence[ImportedAnswer], places: Sequence[str]
) -> Iterator[Revision]:
    """One for each entry whose annotator has answered its item before."""
    histories, form = defaultdict(list), lookup.form(project)
    names = list({entry.item_id for entry in batch})
    for row in _HISTORY.every(db, project_id=project.id, names=names):
        histories[row.item, row.annotator].append(row)
    for entry, place in zip(batch, places, strict=True):
        if history := histories.get((entry.item_id, entry.annotator)):
            label = form.answer(entry.given, f"{place}: ")
            latest = history[-1]
            before = Stored(latest.id, latest.item_id, latest.annotator_id, answers.filled(latest))
            # An imported answer that was rejected as wrong leaves room for the right one.
            if (latest.source, latest.set_aside) != (
                "import",
                "rejected",
            ) or before.filled == label:
                yield Revision(entry, place, before, _verdict(entry, label, history))


def _verdict(entry: ImportedAnswer, label: Filled, history: list[Any]) -> Verdict:
    latest = history[-1]
    if answers.filled(latest) == label:
        return "same"
    if latest.source != "import" or not latest.live:
        return "kept"
    by_manager = latest.replaces_id is not None and latest.import_id is None
    # An answer that came with no time has that of its import, which says nothing of its age.
    is_dated = by_manager or (
        latest.imported_at and latest.created_at < latest.imported_at - _LONGEST_IMPORT
    )
    if entry.answered_at and is_dated:
        return "kept" if entry.answered_at < latest.created_at else "changed"
    return "kept" if by_manager and label in map(answers.filled, history) else "changed"


def apply(db: Connection, project_id: int, revisions: Sequence[Revision], import_id: int) -> None:
    project = lookup.project(db, project_id, lock=True)
    rows.change_alike(db, Answer, [each.before.id for each in revisions], live=False)
    form = lookup.form(project)
    corrections = [
        {
            "project_id": project_id,
            "item_id": before.item_id,
            "annotator_id": before.annotator_id,
            **form.answer(entry.given, f"{place}: ")._asdict(),
            "source": "import",
            "replaces_id": before.id,
            "import_id": import_id,
            "created_at": entry.answered_at or now(),
        }
        for entry, place, before, _ in revisions
    ]
    rows.create_many(db, Answer, corrections)
    answers.note_change(db, project, sorted({each.before.item_id for each in revisions}))
    retrains.after_change(db, project)
