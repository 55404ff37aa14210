"""Checks a file piece by piece, and stores the steps that will add it. Nobody sees any of this.

Checks read a snapshot, so the project's lock is held only to write.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar

from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Item, Job, Project
from crowdwise.errors import ConflictError, InvalidError
from crowdwise.formats.importing import entries
from crowdwise.formats.importing.entries import Fields
from crowdwise.formats.importing.intake import Intake
from crowdwise.formats.importing.picture_archive import Delivery
from crowdwise.formats.importing.prediction_rows import Model
from crowdwise.formats.reading.spool import Chunks
from crowdwise.jobs import steps
from crowdwise.progress import Report
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.common import Added, OnChange
from crowdwise.schemas.imports import Imported
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.predictions import PredictionsAdded
from crowdwise.services.common import lookup, pictures
from crowdwise.services.projects import imported_predictions, item_revisions, items
from crowdwise.services.projects.items import Place
from crowdwise.services.transfer import (
    comparison,
    import_steps,
    imported_answers,
    imports,
    repeated_items,
)

Entry = TypeVar("Entry")

# The rows in a step of each kind, for some 20 ms of work. The clock does not set them, since scores
# depend on which items are assessed together, and the same seed must give the same choices.
NEW_ITEMS, NEW_ANSWERS, CHANGES = 1000, 500, 250
_PROBABILITIES_IN_STEP = 100_000
# A piece is checked and stored at once. It has up to a megabyte, from four of a spool's chunks.
PIECE_ROWS, _PIECE_CHUNKS = 2000, 4
_PICTURE_BYTES = 1_000_000


class Staging:
    def __init__(
        self,
        database: Database,
        job: Job,
        project: Project,
        delivery: Delivery,
        report: Report,
    ) -> None:
        self._database, self._job, self._project, self._report = database, job, project, report
        self._delivery, self._form = delivery, lookup.form(project)
        self._totals = imports.Totals(items.Growth(vector_width=project.vector_width))
        self._most = max(_PROBABILITIES_IN_STEP // self._form.spans[-1].stop, 1)
        self._rows = self._done = 0

    def stage(self, on_change: OnChange) -> imports.Totals:
        if on_change == "refuse":
            try:
                imported = self._new(self._delivery.intake, may_repeat=True)
            except imports.OutdatedError:
                raise
            except ConflictError as error:
                advice = (
                    "For a later version of a file, set the option `on_change` to update or skip"
                )
                raise ConflictError(f"{error}. {advice}") from error
        else:
            imported = self._later_version(self._delivery.intake, update=on_change == "update")
        gold_count = self._totals.growth.gold_count
        self._store([import_steps.Outcome(imported=imported, gold_count=gold_count)])
        return self._totals

    def _later_version(self, intake: Intake, *, update: bool) -> Imported:
        with self._database.snapshot() as db:
            found = comparison.compare(db, self._project, intake)
        gilded, with_extras = 0, intake.layout == "items"
        if update:
            self._rows = len(found.items) + len(found.answers) + _row_count(found.new)
            for _, revisions in self._pieces(found.items):
                changes = [(each.entry, each.place) for each in revisions]
                gilded += self._changed_items(changes, with_extras=with_extras, overwrite=True)
            for _, corrections in self._pieces(found.answers):
                self._store(
                    import_steps.ChangedAnswers(entries=[each.entry for each in some])
                    for some in self._split(corrections, CHANGES)
                )
        imported = self._new(found.new, may_repeat=False)
        imported.items.duplicates = found.same_items
        imported.answers.duplicates += found.same_answers
        imported.gold_added = gilded
        outcome = "updated" if update else "skipped"
        return imported.model_copy(update={outcome: found.describe(self._project)})

    def _new(self, intake: Intake, *, may_repeat: bool) -> Imported:
        self._rows = self._rows or _row_count(intake)
        ground_truths = intake.layout == "label-studio"
        repeats = repeated_items.Repeats(self._form, intake.has_content, ground_truths)
        for start, records in self._pieces(intake.items.records):
            place = _placing(intake.item_places, start)
            known = self._add_unknown(records, place, has_content=repeats.has_content)
            if known and not may_repeat:
                raise imports.OutdatedError
            self._complete(records, place, known, repeats)
        for start, batch in self._pieces(intake.answers):
            self._answers(batch, _placing(intake.answer_places, start))
        for model in intake.models:
            self._predictions(model)

        added = self._totals.growth.item_count + repeats.filled
        intake = repeats.noted(intake)
        if not added and self._names_items_with_content(intake):
            intake = intake.with_content_elsewhere()
        predictions = sum(len(model.predictions) for model in intake.models)
        return Imported(
            items=Added(added=added, duplicates=len(intake.items) - added),
            answers=Added(added=0, duplicates=len(intake.answers)),
            predictions=PredictionsAdded(added=0, replaced=0, duplicates=predictions),
            gold_added=repeats.gilded,
            columns=intake.columns,
            notes=intake.notes,
        )

    def _add_unknown(
        self, records: list[Fields], place: Place, *, has_content: bool
    ) -> dict[str, Item]:
        """Gives the others' rows, by name."""
        project, given = self._project, entries.columns(ItemCreate, records)
        with self._database.snapshot() as db:
            stamp = lookup.project(db, project.id).items_stamp
            known = {item.name: item for item in items.named(db, project.id, given["id"])}
        if not (fresh := [at for at, name in enumerate(given["id"]) if name not in known]):
            return known
        given = {name: [values[at] for at in fresh] for name, values in given.items()}
        # Among items with content, a mistyped id would be an empty item that people are paid for.
        if not has_content and self._project_has_content:
            raise InvalidError(
                f"{place(fresh[0])}: the project has no item {given['id'][0]!r}, and the file "
                "gives it no content; import the items first, or give a column the role text or "
                "feature"
            )
        new = items.checked(project, given, lambda at: place(fresh[at]), self._totals.growth)
        self._pictures(given)
        with self._writing() as db:
            has_changed = lookup.project(db, project.id).items_stamp != stamp
            if has_changed and items.named(db, project.id, given["id"]):
                raise imports.OutdatedError
            ids = items.insert(db, project.id, new, self._job.id)
            parts = zip(*(self._split(each, NEW_ITEMS) for each in (ids, *new.states)), strict=True)
            reveals = (import_steps.NewItems(ids=some, states=states) for some, *states in parts)
            imports.store(db, project.id, reveals, self._totals)
        return known

    def _complete(
        self,
        records: list[Fields],
        place: Place,
        known: dict[str, Item],
        repeats: repeated_items.Repeats,
    ) -> None:
        changes = []
        for at, record in enumerate(records) if known else ():
            if (item := known.get(record["id"])) and repeats.may_differ(record):
                entry, where = ItemCreate.model_validate(record), place(at)
                if completion := repeats.completion(entry, where, item):
                    changes.append((completion, where))
        if changes:
            self._changed_items(changes, with_extras=True, overwrite=False)

    def _changed_items(
        self, changes: list[tuple[ItemCreate, str]], *, with_extras: bool, overwrite: bool
    ) -> int:
        """Gives how many get their first gold."""
        batch, places = zip(*changes, strict=True)
        with self._database.snapshot() as db:
            revisions = list(
                item_revisions.of_known(db, self._project, batch, places, with_extras=with_extras)
            )
        changed = [
            import_steps.ChangedItems(
                entries=[each.entry for each in some],
                with_extras=with_extras,
                overwrite=overwrite,
                gold_gained=sum(each.becomes_gold(self._form) for each in some),
            )
            for some in self._split(revisions, CHANGES)
        ]
        given, gained = items.by_field(batch), sum(each.gold_gained for each in changed)
        self._totals.growth.note(given, places.__getitem__, gained)
        self._pictures(given)
        self._store(changed)
        return sum(each.adds_gold for each in revisions)

    def _pictures(self, given: items.Given) -> None:
        if not (digests := dict.fromkeys(filter(None, given.get("picture", ())))):
            return
        with self._database.read() as db:
            known = pictures.known(db, self._project.id, digests)
        unread = [each for each in reversed(digests) if each not in known]
        while unread:
            some, size = dict[str, tuple[bytes, str]](), 0
            while unread and size < _PICTURE_BYTES and len(some) < CHANGES:
                digest = unread.pop()
                some[digest] = self._delivery.picture(digest)
                size += len(some[digest][0])
            with self._writing() as db:
                for content, media_type in some.values():
                    pictures.store(db, self._project.id, content, media_type, self._job.id)
                step = import_steps.Pictures(digests=list(some))
                imports.store(db, self._project.id, [step], self._totals)

    def _answers(self, batch: list[ImportedAnswer], place: Place) -> None:
        with self._database.snapshot() as db:
            ids = self._item_ids(db, batch)
            found = imported_answers.checked(db, self._project, batch, ids, place)
        parts = self._split(found.new, NEW_ANSWERS)
        self._store(import_steps.NewAnswers.model_construct(answers=some) for some in parts)

    def _predictions(self, model: Model) -> None:
        self._totals.models.append(model.name)
        for start, batch in self._pieces(model.predictions):
            with self._database.snapshot() as db:
                ids = self._item_ids(db, batch)
            place = _placing(model.places, start)
            said = imported_predictions.checked(self._form, batch, ids, place)
            self._store(
                import_steps.Predictions.model_construct(model=model.name, predictions=some)
                for some in self._split(said, NEW_ANSWERS)
            )

    def _item_ids(self, db: Connection, batch: Iterable[Any]) -> dict[str, int]:
        names = (entry.item_id for entry in batch)
        return lookup.item_ids(db, self._project.id, names, hidden_too=True)

    @cached_property
    def _project_has_content(self) -> bool:
        with self._database.read() as db:
            return repeated_items.any_content(db, self._project.id)

    def _names_items_with_content(self, intake: Intake) -> bool:
        names = intake.items.field("id")[: rows.IN_LIST_SIZE]
        with self._database.read() as db:
            some = items.named(db, self._project.id, names)
        return not all(items.is_empty(rows.as_dict(item)) for item in some)

    def _pieces(self, whole: Chunks[Entry]) -> Iterator[tuple[int, list[Entry]]]:
        """Each with its first position."""
        chunks, start = whole.chunks(), 0
        while some := list(islice(chunks, _PIECE_CHUNKS)):
            for piece in rows.chunks(list(chain.from_iterable(some)), PIECE_ROWS):
                yield start, list(piece)
                start, self._done = start + len(piece), self._done + len(piece)
                self._report(self._done / self._rows)

    def _split(self, values: Sequence[Entry], size: int) -> Iterator[list[Entry]]:
        return map(list, rows.chunks(values, min(size, self._most)))

    def _store(self, some: Iterable[import_steps.Step]) -> None:
        if some := list(some):
            with self._writing() as db:
                imports.store(db, self._project.id, some, self._totals)

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with steps.transaction(self._database, self._job) as db:
            lookup.project(db, self._project.id)
            if imports.is_outdated(db, self._project.id):
                raise imports.OutdatedError
            yield db


def _row_count(intake: Intake) -> int:
    predictions = sum(len(model.predictions) for model in intake.models)
    return len(intake.items) + len(intake.answers) + predictions


def _placing(places: Sequence[str], start: int) -> Place:
    return lambda position: places[start + position]
