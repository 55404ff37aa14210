"""Checks a file piece by piece, and stores the steps that will add it. Nobody sees any of this.

Checks read a snapshot, so the project's lock is held only to write.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Job, Project
from crowdwise.errors import ConflictError, InvalidError
from crowdwise.formats.importing.intake import Intake
from crowdwise.formats.importing.picture_archive import Delivery
from crowdwise.formats.importing.prediction_rows import Model
from crowdwise.jobs import steps
from crowdwise.schemas.common import Added, OnChange
from crowdwise.schemas.imports import Imported
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.predictions import PredictionsAdded
from crowdwise.services.common import lookup, pictures
from crowdwise.services.projects import imported_predictions, item_revisions, items
from crowdwise.services.transfer import (
    comparison,
    import_steps,
    imported_answers,
    imports,
    repeated_items,
)

Entry = TypeVar("Entry")

# Rows in a step, for some 20 ms of work. Sizes are not set by the clock, since scores depend on
# which items are assessed together, and the same seed must give the same choices.
NEW_ITEMS, CHANGES = 1000, 250
_BYTES = 1_000_000
_PROBABILITIES = 50_000


class Staging:
    def __init__(
        self,
        database: Database,
        job: Job,
        project: Project,
        delivery: Delivery,
        report: Callable[[float], None],
    ) -> None:
        self._database, self._job, self._project, self._report = database, job, project, report
        self._delivery, self._form = delivery, lookup.form(project)
        self._totals = imports.Totals(items.Growth(vector_width=project.vector_width))
        self._most = max(min(NEW_ITEMS, _PROBABILITIES // self._form.spans[-1].stop), 1)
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
        self._store(import_steps.Outcome(imported=imported, gold_count=gold_count))
        return self._totals

    def _later_version(self, intake: Intake, *, update: bool) -> Imported:
        with self._database.snapshot() as db:
            found = comparison.compare(db, self._project, intake)
        gilded, with_extras = 0, intake.layout == "items"
        if update:
            self._rows = len(found.items) + len(found.answers) + _row_count(found.new)
            entries = ((each.entry, each.place) for each in found.items)
            for batch, places in self._pieces(entries, CHANGES, _weight):
                gilded += self._changed_items(batch, places, with_extras, overwrite=True)
            corrections = ((each.entry, each.place) for each in found.answers)
            for answers, _ in self._pieces(corrections, CHANGES):
                self._store(import_steps.ChangedAnswers(entries=answers))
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
        entries = zip(intake.items, intake.item_places, strict=True)
        for batch, places in self._pieces(entries, self._most, _weight):
            self._items(batch, places, repeats, may_repeat=may_repeat)
        for some in self._pieces(zip(intake.answers, intake.answer_places, strict=True), CHANGES):
            self._answers(*some)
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

    def _items(
        self,
        batch: list[ItemCreate],
        places: list[str],
        repeats: repeated_items.Repeats,
        *,
        may_repeat: bool,
    ) -> None:
        known = self._add_unknown(batch, places, has_content=repeats.has_content)
        if known and not may_repeat:
            raise imports.OutdatedError
        completions = [
            (completion, place)
            for entry, place in zip(batch, places, strict=True)
            if entry.id in known
            and (completion := repeats.completion(entry, place, known[entry.id]))
        ]
        for some in rows.chunks(completions, min(CHANGES, self._most)):
            entries, theirs = map(list, zip(*some, strict=True))
            self._changed_items(entries, theirs, with_extras=True, overwrite=False)

    def _add_unknown(
        self, batch: list[ItemCreate], places: list[str], *, has_content: bool
    ) -> dict[str, Any]:
        """Gives the others' rows, by name."""
        project, names = self._project, [entry.id for entry in batch]
        with self._database.snapshot() as db:
            stamp = lookup.project(db, project.id).items_stamp
            known = {item.name: item for item in items.named(db, project.id, names)}
        if known:
            places = [place for name, place in zip(names, places, strict=True) if name not in known]
            batch = [entry for entry in batch if entry.id not in known]
        if not batch:
            return known
        # Among items with content, a mistyped id would be an empty item that people are paid for.
        if not has_content and self._project_has_content:
            raise InvalidError(
                f"{places[0]}: the project has no item {batch[0].id!r}, and the file gives it no "
                "content; import the items first, or give a column the role text or feature"
            )
        new = items.checked(project, batch, places.__getitem__, self._totals.growth)
        self._pictures(batch)
        with self._writing() as db:
            if lookup.project(db, project.id).items_stamp != stamp and items.named(
                db, project.id, [entry.id for entry in batch]
            ):
                raise imports.OutdatedError
            ids = items.insert(db, project.id, new, self._job.id)
            step = import_steps.NewItems.model_construct(ids=ids, states=new.states)
            imports.store(db, project.id, step, self._totals)
        return known

    def _changed_items(
        self, batch: list[ItemCreate], places: list[str], with_extras: bool, *, overwrite: bool
    ) -> int:
        """Gives how many get their first gold."""
        with self._database.snapshot() as db:
            revisions = list(
                item_revisions.of_known(db, self._project, batch, places, with_extras=with_extras)
            )
        gained = sum(each.becomes_gold(self._form) for each in revisions)
        self._totals.growth.note(batch, places.__getitem__, gold_count=gained)
        self._pictures(batch)
        self._store(
            import_steps.ChangedItems(
                entries=batch, with_extras=with_extras, overwrite=overwrite, gold_gained=gained
            )
        )
        return sum(each.adds_gold for each in revisions)

    def _pictures(self, batch: Sequence[ItemCreate]) -> None:
        if not (digests := dict.fromkeys(entry.picture for entry in batch if entry.picture)):
            return
        with self._database.read() as db:
            known = pictures.known(db, self._project.id, digests)
        read = ((self._delivery.picture(each), each) for each in digests if each not in known)
        for contents, theirs in _pieces(read, CHANGES, lambda picture: len(picture[0])):
            with self._writing() as db:
                for content, media_type in contents:
                    pictures.store(db, self._project.id, content, media_type, self._job.id)
                step = import_steps.Pictures(digests=theirs)
                imports.store(db, self._project.id, step, self._totals)

    def _answers(self, batch: list[Any], places: list[str]) -> None:
        with self._database.snapshot() as db:
            ids = self._item_ids(db, batch)
            found = imported_answers.checked(db, self._project, batch, ids, places.__getitem__)
        if found.new:
            self._store(import_steps.NewAnswers.model_construct(answers=found.new))

    def _predictions(self, model: Model) -> None:
        self._totals.models.append(model.name)
        entries = zip(model.predictions, model.places, strict=True)
        for batch, places in self._pieces(entries, NEW_ITEMS):
            with self._database.snapshot() as db:
                ids = self._item_ids(db, batch)
            said = imported_predictions.checked(self._form, batch, ids, places.__getitem__)
            self._store(
                import_steps.Predictions.model_construct(model=model.name, predictions=said)
            )

    def _item_ids(self, db: Connection, batch: Iterable[Any]) -> dict[str, int]:
        names = (entry.item_id for entry in batch)
        return lookup.item_ids(db, self._project.id, names, hidden_too=True)

    @cached_property
    def _project_has_content(self) -> bool:
        with self._database.read() as db:
            return repeated_items.any_content(db, self._project.id)

    def _names_items_with_content(self, intake: Intake) -> bool:
        names = [entry.id for entry in islice(intake.items, rows.IN_LIST_SIZE)]
        with self._database.read() as db:
            some = items.named(db, self._project.id, names)
        return not all(items.is_empty(rows.as_dict(item)) for item in some)

    def _pieces(
        self,
        entries: Iterable[tuple[Entry, str]],
        size: int,
        weight: Callable[[Entry], int] = lambda _: 0,
    ) -> Iterator[tuple[list[Entry], list[str]]]:
        for batch, places in _pieces(entries, min(size, self._most), weight):
            yield batch, places
            self._done += len(batch)
            self._report(self._done / self._rows)

    def _store(self, step: import_steps.Step) -> None:
        with self._writing() as db:
            imports.store(db, self._project.id, step, self._totals)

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


def _pieces(
    entries: Iterable[tuple[Entry, str]], size: int, weight: Callable[[Entry], int]
) -> Iterator[tuple[list[Entry], list[str]]]:
    batch, places, total = [], [], 0
    for entry, place in entries:
        batch.append(entry)
        places.append(place)
        total += weight(entry)
        if len(batch) == size or total > _BYTES:
            yield batch, places
            batch, places, total = [], [], 0
    if batch:
        yield batch, places


def _weight(entry: ItemCreate) -> int:
    """Roughly its bytes."""
    if entry.features or entry.extra or entry.fields or entry.messages or entry.candidates:
        return len(entry.model_dump_json())
    return len(entry.text or "") + 4 * len(entry.vector or ()) + 100 * len(entry.tags)
