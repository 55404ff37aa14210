"""Answers got elsewhere. They cost nothing and take none of an item's places."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import TASK_IS_OPEN, Annotator, Answer, Task
from crowdwise.errors import ConflictError
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.common import Added
from crowdwise.services import answers, leases, lookup, retrains
from crowdwise.services.items import Place

_HISTORY: Prepared[Answer] = Prepared(select(Answer).where(among(Answer.item_id, "items")))


def add(db: Connection, project_id: int, batch: Sequence[ImportedAnswer]) -> Added:
    answered: set[int] = set()
    added = store(db, project_id, answered, batch, "answers.{}".format)
    apply(db, project_id, answered)
    return added


def apply(db: Connection, project_id: int, answered: set[int]) -> None:
    """Once for a whole file: in any order of rows, each item is then written once, and in order."""
    if answered:
        project = lookup.project(db, project_id, lock=True)
        answers.note_change(db, project, sorted(answered))
        retrains.after_change(db, project)


def store(
    db: Connection,
    project_id: int,
    answered: set[int],
    batch: Sequence[ImportedAnswer],
    place: Place,
) -> Added:
    """Adds to `answered` the items that are then due an `apply`."""
    project = leases.enter(db, project_id).project
    item_ids = lookup.item_ids(db, project_id, (entry.item_id for entry in batch))
    annotator_ids = _annotator_ids(db, project_id, (entry.annotator for entry in batch))
    history = _HISTORY.every(db, items=list(item_ids.values()))
    stored = {(old.item_id, old.annotator_id): old for old in history if old.live}
    # Sending a batch again is a repeat, even if some of it has been corrected since.
    sent = {(old.item_id, old.annotator_id, old.label) for old in history if old.source == "import"}
    labels = {pair: old.label for pair, old in stored.items() if old.source != "knowledge_base"}
    open_tasks = rows.every(db, select(Task).where(Task.project_id == project_id, TASK_IS_OPEN))
    held = {(task.item_id, task.annotator_id) for task in open_tasks}

    new: dict[tuple[int, int], int] = {}
    for position, entry in enumerate(batch):
        pair = (item_ids[entry.item_id], annotator_ids[entry.annotator])
        label = lookup.class_index(project, entry.label, f"{place(position)}.label")
        who = f"{place(position)}: {entry.annotator!r}"
        if pair in held:
            raise ConflictError(f"{who} holds an open task on item {entry.item_id!r}")
        if pair not in labels:
            labels[pair] = new[pair] = label
        elif labels[pair] != label and (*pair, label) not in sent:
            earlier = project.classes[labels[pair]]
            raise ConflictError(f"{who} already answered item {entry.item_id!r} with {earlier!r}")

    if new:
        copies = [stored[pair].id for pair in new if pair in stored]
        rows.change_alike(db, Answer, copies, live=False)
        _insert(db, project_id, new)
        answered.update(item_id for item_id, _ in new)
    return Added(added=len(new), duplicates=len(batch) - len(new))


def _insert(db: Connection, project_id: int, labels: dict[tuple[int, int], int]) -> None:
    shared = {"project_id": project_id, "source": "import"}
    new_rows = [
        shared | {"item_id": item_id, "annotator_id": annotator_id, "label": label}
        for (item_id, annotator_id), label in labels.items()
    ]
    rows.create_many(db, Answer, new_rows)
    for annotator_id, count in Counter(annotator_id for _, annotator_id in labels).items():
        rows.change(db, Annotator, annotator_id, add={"imported_count": count})


def _annotator_ids(db: Connection, project_id: int, names: Iterable[str]) -> dict[str, int]:
    query = select(Annotator.name, Annotator.id).where(Annotator.project_id == project_id)
    known = {row.name: row.id for row in db.execute(query)}
    for name in names:
        if name not in known:
            known[name] = rows.create(
                db, Annotator, project_id=project_id, name=name, imported=True
            )
    return known
