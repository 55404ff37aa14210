"""Stores a checked archive as a new project, with new row ids."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any, BinaryIO

from pydantic import ValidationError
from sqlalchemy import Connection, select
from sqlalchemy.exc import IntegrityError

from crowdwise.db import rows
from crowdwise.db.tables import Answer, ItemState, Job, Project, now
from crowdwise.errors import InvalidError
from crowdwise.formats.archive import layout
from crowdwise.formats.archive.check import Survey
from crowdwise.formats.archive.reader import Archive, damaged
from crowdwise.schemas.archives import Restored
from crowdwise.schemas.common import first_cause, from_millionths
from crowdwise.schemas.projects import ProjectCreate
from crowdwise.services.accounts import tokens
from crowdwise.services.common import lookup, uploads
from crowdwise.services.money import budget
from crowdwise.services.projects import projects
from crowdwise.services.proof import certified_labels
from crowdwise.services.quality import accuracy
from crowdwise.services.selection import assessment, retrains, routing_context
from crowdwise.services.transfer import archives, imports

KIND = "restore"

_BATCH_ROWS = 1000
_BATCH_BYTES = 8 * 1024 * 1024
_STORED = 0.7
_PROJECT_COUNTS = ("item_count", "gold_count", "answer_count")
_IN_STATE = ("priority", "shuffle_key", "least_places")
_ANNOTATOR_TOTALS = ("earned", "paid", "answer_count", "imported_count")

Fields = dict[str, Any]


def request(db: Connection, file: BinaryIO, name: str | None, seed: bytes | None) -> int:
    """The job's id. A repeat gives the same job, unless that has failed."""
    mark = seed and tokens.digest_of(seed.hex())
    unfailed = select(Job).where(Job.project_id.is_(None), Job.kind == KIND, Job.state != "failed")
    for job in rows.every(db, unfailed) if mark else ():
        if job.arguments.get("mark") == mark:
            return job.id
    return uploads.enqueue(db, None, KIND, file, name=name, mark=mark)


def restore(
    db: Connection,
    archive: Archive,
    survey: Survey,
    name: str | None,
    report: Callable[[float], None],
) -> Restored:
    project_id = _create_project(db, survey, name)
    copy = _Copy(db, archive, survey, project_id, lambda done: report(_STORED * done))
    copy.store_all()
    if not certified_labels.match_digests(db, project_id):
        raise damaged("a certificate's labels do not match its digest")
    # A blank plan gives every item a label and a place in the queue, until the retrain is done.
    rows.change(db, Project, project_id, roster_stamp=lookup.new_stamp())
    context = routing_context.reload(db, project_id)
    chunks = list(rows.chunks(copy.new_ids[layout.Item], assessment.CHUNK_SIZE))
    for done, item_ids in enumerate(chunks, 1):
        assessment.reassess(db, context, list(item_ids))
        report(_STORED + (1 - _STORED) * done / len(chunks))
    accuracy.recalibrate(db, project_id)
    retrain = retrains.request(db, project_id) if survey.project.trained else None
    return Restored(project_id=project_id, retrain_job_id=retrain)


def _create_project(db: Connection, survey: Survey, name: str | None) -> int:
    stored = survey.project.model_dump(exclude={"trained"})
    stored |= {"name": name or stored["name"], "budget": from_millionths(stored["budget"])}
    if stored["judge_price"] is not None:
        stored["judge_price"] = from_millionths(stored["judge_price"])
    settings = {key: stored.pop(key) for key in ProjectCreate.model_fields.keys() & stored.keys()}
    try:
        project_id = projects.create(db, ProjectCreate.model_validate(settings)).id
    except ValidationError as error:
        raise InvalidError(f"the archive's settings are invalid: {first_cause(error)}") from error
    derived: Fields = {
        **{name: survey.totals[name] for name in _PROJECT_COUNTS},
        "expected_correct": survey.expected_correct,
        "lowest_priority": survey.lowest_priority,
        "items_stamp": lookup.new_stamp(),
        "revision": 1,
    }
    rows.change(db, Project, project_id, **stored, **derived)
    budget.restore_spent(db, project_id, survey.totals["spent"])
    return project_id


class _Copy:
    def __init__(
        self,
        db: Connection,
        archive: Archive,
        survey: Survey,
        project_id: int,
        report: Callable[[float], None],
    ) -> None:
        self._db, self._archive, self._survey = db, archive, survey
        self._project_id, self._report = project_id, report
        self._read, self._size = 0, archive.unpacked_size
        self.new_ids: dict[type[layout.Record], array[int]] = {}
        # What can be written only once the rows that it refers to have their ids.
        self._states: list[tuple[int, Fields]] = []
        self._answer_links: list[tuple[int, int | None, int | None]] = []

    def store_all(self) -> None:
        for kind, name in layout.FILES.items():
            if kind is not layout.Project:
                try:
                    self._store(kind)
                except IntegrityError as error:
                    cause = str(error.orig).partition("\n")[0]
                    raise damaged(f"{name} repeats or contradicts itself ({cause})") from error

    def _store(self, kind: type[layout.Record]) -> None:
        table = archives.TABLES[kind]
        records = self._archive.records(kind, self._advance)
        self._insert(table, (self._row(table, record) for record in records))
        if "id" in kind.model_fields:
            # Rows are numbered in the order of insertion, so the nth id is the nth record's.
            ids = archives.in_order(kind, self._project_id, table.id)
            self.new_ids[kind] = array("q", self._db.scalars(ids))
        if kind is layout.Item:
            self._insert(ItemState, (self._state(*state) for state in self._states))
        if kind is layout.Answer:
            for links in rows.chunks(self._answer_links):
                self._link_answers(links)

    def _insert(self, table: Any, new_rows: Iterable[Fields]) -> None:
        batch, began_at = [], self._read
        for row in new_rows:
            batch.append(row)
            if len(batch) == _BATCH_ROWS or self._read - began_at > _BATCH_BYTES:
                rows.create_many(self._db, table, batch)
                batch, began_at = [], self._read
        rows.create_many(self._db, table, batch)

    def _advance(self, size: int) -> None:
        self._read += size
        self._report(self._read / self._size)

    def _new_id(self, kind: type[layout.Record], old_id: int | None) -> int | None:
        return old_id and self.new_ids[kind][self._survey.position(kind, old_id)]

    def _row(self, table: Any, record: layout.Record) -> Fields:
        row = dict(vars(record))
        row.pop("id", None)
        self._adapt(record, row)
        for link in layout.REFERENCES.keys() & row.keys():
            row[link] = self._new_id(layout.REFERENCES[link], row[link])
        return row | {"project_id": self._project_id} if hasattr(table, "project_id") else row

    def _adapt(self, record: layout.Record, row: Fields) -> None:
        """Changes `row` where a table differs from its record."""
        match record:
            case layout.Picture():
                row["content"] = self._archive.picture(record.digest)
                self._advance(len(row["content"]))
            case layout.Item():
                state = {name: row.pop(name) for name in _IN_STATE}
                row |= record.model_dump(include={"fields", "messages", "candidates"})
                row["gold"] = layout.each_code(record.gold)
                state["is_gold"] = self._survey.form.is_gold(row["gold"]) and not record.withdrawn
                self._states.append((record.id, state | {"withdrawn": record.withdrawn}))
            case layout.Import():
                # An import is known by its job's id.
                ended = {"state": "succeeded", "progress": 1, "finished_at": record.created_at}
                row["id"] = rows.create(
                    self._db, Job, project_id=self._project_id, kind=imports.IMPORT, **ended
                )
            case layout.Annotator():
                totals = self._survey.annotator_totals[record.id]
                row |= {name: totals[name] for name in _ANNOTATOR_TOTALS}
                row |= record.model_dump(include={"earlier_studies"})
                if record.llm:
                    # Paused, or the copy would start spending and sending items to the endpoint.
                    row |= {"llm": record.llm.model_dump(mode="json"), "paused": True}
            case layout.JoinLink():
                row["closed"] = True
            case layout.Audit():
                row["finished"] = True
            case layout.Certificate() if record.state != "proved":
                ended_at = record.ended_at or now()
                row |= {"state": "stopped", "stop_reason": "restored", "ended_at": ended_at}
            case layout.Task():
                # Its holder's token does not come along, so nobody could answer it.
                row["state"] = "cancelled" if record.state == "open" else record.state
                row["why"] = record.why.model_dump()
                for rival in row["why"]["annotators"]:
                    rival["annotator_id"] = self._new_id(layout.Annotator, rival["annotator_id"])
            case layout.Answer():
                row["codes"] = layout.each_code(row.pop("label"))
                links = row.pop("replaces_id"), row.pop("original_id")
                if any(links):
                    self._answer_links.append((record.id, *links))

    def _state(self, item_id: int, given: Fields) -> Fields:
        places = self._survey.places_taken[item_id]
        return {
            "id": self._new_id(layout.Item, item_id),
            "project_id": self._project_id,
            **given,
            "places_taken": places,
            "place_limit": places,
            "imported_predictions": self._survey.predictions[item_id],
        }

    def _link_answers(self, links: Sequence[tuple[int, int | None, int | None]]) -> None:
        renumbered = ([self._new_id(layout.Answer, old_id) for old_id in link] for link in links)
        ids, replaces, originals = zip(*renumbered, strict=True)
        rows.change_many(self._db, Answer, ids, {"replaces_id": replaces, "original_id": originals})
