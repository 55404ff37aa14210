"""Answers got elsewhere. They cost nothing and take none of an item's places."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from crowdwise.db import bulk, rows
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import TASK_IS_OPEN, Annotator, Answer, Project, Task, now
from crowdwise.errors import ConflictError
from crowdwise.questions.form import Filled, Form
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.common import Added
from crowdwise.services.common import jobs, lookup
from crowdwise.services.projects.items import Place
from crowdwise.services.selection import retrains
from crowdwise.services.work import answers, leases, setting_aside

_HISTORY: Prepared[Any] = Prepared(
    select(Answer.id, Answer.item_id, Answer.annotator_id, Answer.codes, Answer.texts)
    .add_columns(Answer.source, Answer.live, Answer.set_aside)
    .where(among(Answer.item_id, "items"))
)
_HELD: Prepared[tuple[int, int]] = Prepared(
    select(Task.item_id, Task.annotator_id).where(
        Task.project_id == bindparam("project_id"), TASK_IS_OPEN, Task.expires_at > bindparam("now")
    )
)
_NAMED: Prepared[Any] = Prepared(
    select(Annotator.name, Annotator.id, Annotator.imported_count, Annotator.rejected).where(
        Annotator.project_id == bindparam("project_id"), among(Annotator.name, "names")
    )
)


class Brought(NamedTuple):
    item_id: int
    annotator: str
    label: Filled
    answered_at: datetime | None


class Sorted(NamedTuple):
    """The rest of the batch are repeats."""

    new: list[Brought]
    copies: list[int]
    """The ids of the knowledge base's answers that give way to new ones."""
    conflicts: dict[int, Filled | None]
    """By position, its author's other answer, or None for their open task."""


def add(db: Connection, project_id: int, batch: Sequence[ImportedAnswer]) -> Added:
    project = leases.lock_and_expire(db, project_id).project
    jobs.require_whole(db, project_id, jobs.UNDO)
    item_ids = lookup.item_ids(db, project_id, (entry.item_id for entry in batch))
    found = checked(db, project, batch, item_ids, "answers.{}".format)
    if found.new:
        store(db, project, found, None)
        retrains.after_change(db, project)
    return Added(added=len(found.new), duplicates=len(batch) - len(found.new))


def checked(
    db: Connection,
    project: Project,
    batch: Sequence[ImportedAnswer],
    item_ids: Mapping[str, int],
    place: Place,
) -> Sorted:
    """As `sort`, but a conflict is refused."""
    form = lookup.form(project)
    brought, labels = [], dict[str | None, Filled]()
    for at, entry in enumerate(batch):
        # Most files have a few labels over and over.
        if entry.label is None or entry.label not in labels:
            labels[entry.label] = form.answer(entry.given, f"{place(at)}.")
        item_id, label = item_ids[entry.item_id], labels[entry.label]
        brought.append(Brought(item_id, entry.annotator, label, entry.answered_at))
    found = sort(db, project.id, brought)
    for position, earlier in found.conflicts.items():
        raise ConflictError(f"{place(position)}: {_conflict(form, batch[position], earlier)}")
    return found


def _conflict(form: Form, entry: ImportedAnswer, earlier: Filled | None) -> str:
    if earlier is None:
        return f"{entry.annotator!r} holds an open task on item {entry.item_id!r}"
    return f"{entry.annotator!r} already answered item {entry.item_id!r} with {form.words(earlier)}"


def sort(db: Connection, project_id: int, batch: Sequence[Brought]) -> Sorted:
    names = {each.id: each.name for each in _authors(db, project_id, batch).values()}
    held = {(i, names.get(who)) for i, who in _HELD.every(db, project_id=project_id, now=now())}
    # Sending a batch again is a repeat, even if some of it has been corrected since.
    sent, dismissed, copies, labels = defaultdict(list), defaultdict(list), {}, {}
    for each in _HISTORY.every(db, items=list({entry.item_id for entry in batch})):
        pair, label = (each.item_id, names.get(each.annotator_id)), answers.filled(each)
        if each.source == "import":
            sent[pair].append(label)
        if each.set_aside:
            dismissed[pair].append(label)
        if each.live and each.source == "knowledge_base":
            copies[pair] = each.id
        elif each.live:
            labels[pair] = label

    found = Sorted([], [], {})
    for position, entry in enumerate(batch):
        pair, label = (entry.item_id, entry.annotator), entry.label
        if label in dismissed.get(pair, ()):
            continue
        if pair in held:
            found.conflicts[position] = None
        elif pair not in labels:
            labels[pair] = label
            found.new.append(entry)
            found.copies.extend([copies[pair]] if pair in copies else ())
        elif labels[pair] != label and label not in sent.get(pair, ()):
            found.conflicts[position] = labels[pair]
    return found


def store(db: Connection, project: Project, found: Sorted, import_id: int | None) -> None:
    """The caller holds the project's lock, and asks for a retrain."""
    rows.change_alike(db, Answer, found.copies, live=False)
    authors = _count_for_authors(db, project.id, found.new, import_id)
    (items, names, labels, times), moment = zip(*found.new, strict=True), now()
    shared = {"project_id": project.id, "source": "import", "import_id": import_id}
    columns = {
        "item_id": items,
        "annotator_id": [authors[name].id for name in names],
        "created_at": [time or moment for time in times],
        **dict(zip(Filled._fields, zip(*labels, strict=True), strict=True)),
        **{name: [value] * len(items) for name, value in shared.items()},
    }
    bulk.insert(db, Answer, columns)
    item_ids = sorted(set(items))
    answers.note_change(db, project, item_ids)
    if rejected := [each.id for each in authors.values() if each.rejected]:
        theirs = among(Answer.item_id, "items", item_ids) & Answer.annotator_id.in_(rejected)
        setting_aside.set_aside(db, project.id, theirs, "annotator_rejected")


def _authors(db: Connection, project_id: int, batch: Iterable[Brought]) -> dict[str, Any]:
    names = list({entry.annotator for entry in batch})
    return {row.name: row for row in _NAMED.every(db, project_id=project_id, names=names)}


def _count_for_authors(
    db: Connection, project_id: int, new: Sequence[Brought], import_id: int | None
) -> dict[str, Any]:
    """Gives them by name. Those who are unknown are recorded."""
    counts, known = Counter(entry.annotator for entry in new), _authors(db, project_id, new)
    totals = [each.imported_count + counts[name] for name, each in known.items()]
    rows.change_many(
        db, Annotator, [each.id for each in known.values()], {"imported_count": totals}
    )
    shared = {"project_id": project_id, "imported": True, "import_id": import_id}
    strangers = [
        {"name": name, "imported_count": n} for name, n in counts.items() if name not in known
    ]
    rows.create_many(db, Annotator, [shared | each for each in strangers])
    return _authors(db, project_id, new) if strangers else known
