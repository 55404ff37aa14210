"""Answers got elsewhere. They cost nothing and take none of an item's places."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import TASK_IS_OPEN, Annotator, Answer, Task, now
from crowdwise.errors import ConflictError
from crowdwise.questions.form import Filled
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.common import Added
from crowdwise.services.common import lookup
from crowdwise.services.people import rejections
from crowdwise.services.projects.items import Place
from crowdwise.services.selection import retrains
from crowdwise.services.work import answers, leases

_HISTORY: Prepared[Answer] = Prepared(select(Answer).where(among(Answer.item_id, "items")))


def add(db: Connection, project_id: int, batch: Sequence[ImportedAnswer]) -> Added:
    importer = Importer(db, project_id)
    added = importer.store(batch, "answers.{}".format)
    importer.finish()
    return added


class Importer:
    """Takes answers in batches, and then writes each item's and annotator's row once.

    PostgreSQL keeps every version of a row until the commit, and each later answer's foreign key
    check would walk through them all.
    """

    def __init__(self, db: Connection, project_id: int, import_id: int | None = None) -> None:
        self._db, self._project_id, self._import_id = db, project_id, import_id
        self._answered: set[int] = set()
        self._counts: Counter[int] = Counter()

    def store(self, batch: Sequence[ImportedAnswer], place: Place) -> Added:
        db, project_id = self._db, self._project_id
        form = leases.lock_and_expire(db, project_id).form
        item_ids = lookup.item_ids(db, project_id, (entry.item_id for entry in batch))
        annotator_ids = _annotator_ids(
            db, project_id, (e.annotator for e in batch), self._import_id
        )
        history = _HISTORY.every(db, items=list(item_ids.values()))
        stored = {(a.item_id, a.annotator_id): a for a in history if a.live}
        # Sending a batch again is a repeat, even if some of it has been corrected since.
        sent, dismissed = defaultdict(list), defaultdict(list)
        for each in history:
            if each.source == "import":
                sent[each.item_id, each.annotator_id].append(answers.filled(each))
            if each.set_aside:
                dismissed[each.item_id, each.annotator_id].append(answers.filled(each))
        labels = {
            pair: answers.filled(a) for pair, a in stored.items() if a.source != "knowledge_base"
        }
        open_tasks = rows.every(db, select(Task).where(Task.project_id == project_id, TASK_IS_OPEN))
        held = {(task.item_id, task.annotator_id) for task in open_tasks}

        new: dict[tuple[int, int], tuple[Filled, datetime]] = {}
        for position, entry in enumerate(batch):
            pair = (item_ids[entry.item_id], annotator_ids[entry.annotator])
            label = form.answer(entry.given, f"{place(position)}.")
            who = f"{place(position)}: {entry.annotator!r}"
            if label in dismissed.get(pair, ()):
                continue
            if pair in held:
                raise ConflictError(f"{who} holds an open task on item {entry.item_id!r}")
            if pair not in labels:
                labels[pair], new[pair] = label, (label, entry.answered_at or now())
            elif labels[pair] != label and label not in sent.get(pair, ()):
                earlier = form.words(labels[pair])
                raise ConflictError(f"{who} already answered item {entry.item_id!r} with {earlier}")

        if new:
            copies = [stored[pair].id for pair in new if pair in stored]
            rows.change_alike(db, Answer, copies, live=False)
            self._insert(new)
        return Added(added=len(new), duplicates=len(batch) - len(new))

    def finish(self) -> None:
        if not self._answered:
            return
        project = lookup.project(self._db, self._project_id, lock=True)
        for annotator_id, count in self._counts.items():
            rows.change(self._db, Annotator, annotator_id, add={"imported_count": count})
        answers.note_change(self._db, project, sorted(self._answered))
        retrains.after_change(self._db, project)
        rejections.extend_to_new_answers(self._db, project.id)

    def _insert(self, labels: dict[tuple[int, int], tuple[Filled, datetime]]) -> None:
        shared = {"project_id": self._project_id, "source": "import", "import_id": self._import_id}
        new_rows = [
            shared
            | {"item_id": item_id, "annotator_id": annotator_id, "created_at": time}
            | {"codes": label.codes, "texts": label.texts}
            for (item_id, annotator_id), (label, time) in labels.items()
        ]
        rows.create_many(self._db, Answer, new_rows)
        self._answered.update(item_id for item_id, _ in labels)
        self._counts.update(annotator_id for _, annotator_id in labels)


def _annotator_ids(
    db: Connection, project_id: int, names: Iterable[str], import_id: int | None
) -> dict[str, int]:
    query = select(Annotator.name, Annotator.id).where(Annotator.project_id == project_id)
    known = {row.name: row.id for row in db.execute(query)}
    for name in names:
        if name not in known:
            known[name] = rows.create(
                db, Annotator, project_id=project_id, name=name, imported=True, import_id=import_id
            )
    return known
