"""Copies a checked archive's records into a project, a batch at a time and with new row ids."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from crowdwise.db import rows
from crowdwise.db.tables import Answer, ItemState, Job, now
from crowdwise.formats.archive import layout
from crowdwise.formats.archive.check import Survey
from crowdwise.formats.archive.reader import Archive, damaged
from crowdwise.progress import Report
from crowdwise.services.common import jobs
from crowdwise.services.transfer import archives

_BATCH_ROWS = 500
_BATCH_BYTES = 2 * 1024 * 1024
_IN_STATE = ("priority", "shuffle_key", "least_places")
_ANNOTATOR_TOTALS = ("earned", "paid", "answer_count", "imported_count")

Fields = dict[str, Any]


class Copy:
    def __init__(self, archive: Archive, survey: Survey, project_id: int, report: Report) -> None:
        self._archive, self._survey = archive, survey
        self._project_id, self._report = project_id, report
        self._read, self._size = 0, archive.unpacked_size
        self.new_ids: dict[type[layout.Record], array[int]] = defaultdict(lambda: array("q"))

    def steps(self) -> Iterator[Callable[[Connection], None]]:
        """Each must have run before the next is asked for, which is when the file is read."""
        for kind in layout.FILES:
            if kind is layout.Project:
                continue
            records, new_rows, began_at = [], [], self._read
            for record in self._archive.records(kind, self._advance):
                records.append(record)
                new_rows.append(self._row(archives.TABLES[kind], record))
                if len(records) == _BATCH_ROWS or self._read - began_at > _BATCH_BYTES:
                    yield partial(self._store, kind, records, new_rows)
                    records, new_rows, began_at = [], [], self._read
            if records:
                yield partial(self._store, kind, records, new_rows)

    def _store(
        self, kind: type[layout.Record], records: list[Any], new_rows: list[Fields], db: Connection
    ) -> None:
        table, known = archives.TABLES[kind], self.new_ids[kind]
        if kind is layout.Import:
            for row in new_rows:
                # An import is known by its job's id.
                ended = {"state": "succeeded", "progress": 1, "finished_at": row["created_at"]}
                row["id"] = rows.create(
                    db, Job, project_id=self._project_id, kind=jobs.IMPORT, **ended
                )
        try:
            rows.create_many(db, table, new_rows)
            if "id" in kind.model_fields:
                # Rows are numbered in the order of insertion, so the nth id is the nth record's.
                ids = archives.in_order(kind, self._project_id, table.id)
                known.extend(db.scalars(ids.where(table.id > (known[-1] if known else 0))))
            if kind is layout.Item:
                rows.create_many(db, ItemState, [self._state(each) for each in records])
            if kind is layout.Answer:
                self._link_answers(db, records)
        except IntegrityError as error:
            name, cause = layout.FILES[kind], str(error.orig).partition("\n")[0]
            raise damaged(f"{name} repeats or contradicts itself ({cause})") from error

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
                for name in _IN_STATE:
                    del row[name]
                row |= record.model_dump(include={"fields", "messages", "candidates"})
                row["gold"] = layout.each_code(record.gold)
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
                del row["replaces_id"], row["original_id"]

    def _state(self, item: layout.Item) -> Fields:
        survey = self._survey
        at = survey.position(layout.Item, item.id)
        return {
            "id": self.new_ids[layout.Item][at],
            "project_id": self._project_id,
            **{name: getattr(item, name) for name in _IN_STATE},
            "is_gold": survey.form.is_gold(layout.each_code(item.gold)) and not item.withdrawn,
            "withdrawn": item.withdrawn,
            "places_taken": survey.places_taken[at],
            "place_limit": survey.places_taken[at],
            "imported_predictions": survey.predictions[at],
        }

    def _link_answers(self, db: Connection, answers: list[layout.Answer]) -> None:
        """Only now, since one may refer to another of its own batch."""
        if linked := [each for each in answers if each.replaces_id or each.original_id]:
            columns: dict[str, list[Any]] = {
                name: [self._new_id(layout.Answer, getattr(each, name)) for each in linked]
                for name in ("id", "replaces_id", "original_id")
            }
            rows.change_many(db, Answer, columns.pop("id"), columns)
