"""Predictions of the manager's own models. They are evidence for a retrain, and never answers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, case, delete, func, select, update

from crowdwise.core.arrays import Floats, Ints, normalise
from crowdwise.core.item_tables import Condensed
from crowdwise.core.predictions import ModelPredictions
from crowdwise.db import rows
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import Annotator, Answer, ImportedPrediction, Item, ItemState, Project
from crowdwise.db.tables.codes import code_in
from crowdwise.errors import InvalidError, NotFoundError, TooLargeError
from crowdwise.questions.base import PLACES, Question
from crowdwise.questions.form import Form
from crowdwise.schemas import predictions as shapes
from crowdwise.services.accounts import log
from crowdwise.services.common import jobs, lookup
from crowdwise.services.selection import pairs, retrains

# Probabilities come rounded, often to two places.
_ROUNDING = 0.005
_MOST_ROUNDING = 0.1

_READ_AT_ONCE = 1000
_ON_ITEMS: Prepared[ImportedPrediction] = Prepared(
    select(ImportedPrediction).where(among(ImportedPrediction.item_id, "items"))
)


class _Said(NamedTuple):
    label: int
    confidence: float | None
    probabilities: bytes | None


class Predicted(NamedTuple):
    item_id: int
    question: int
    said: _Said


def add(db: Connection, project_id: int, batch: shapes.PredictionBatch) -> shapes.PredictionsAdded:
    project, entries = lookup.project(db, project_id, lock=True), batch.predictions
    jobs.require_whole(db, project_id, jobs.UNDO)
    check_room(db, project_id, [batch.model])
    item_ids = lookup.item_ids(db, project_id, (entry.item_id for entry in entries))
    given = checked(lookup.form(project), entries, item_ids, "predictions.{}".format)
    added, replaced = store(db, project_id, batch.model, given, None)
    if added or replaced:
        retrains.after_new_evidence(db, project_id)
    repeated = len(entries) - added - replaced
    return shapes.PredictionsAdded(added=added, replaced=replaced, duplicates=repeated)


def check_room(db: Connection, project_id: int, models: Sequence[str]) -> None:
    stored = _names(db, project_id)
    if not set(models) <= set(stored):
        # An import that is halfway may have been promised the last place.
        jobs.require_whole(db, project_id)
    if len({*models, *stored}) > shapes.MAX_MODELS:
        raise TooLargeError(f"a project has at most {shapes.MAX_MODELS} imported models")


def checked(
    form: Form,
    entries: Sequence[shapes.ImportedPrediction],
    item_ids: Mapping[str, int],
    place: Callable[[int], str],
) -> list[Predicted]:
    given: dict[tuple[int, int], _Said] = {}
    for position, entry in enumerate(entries):
        question = _question(form, entry, place(position))
        said = _said(question, entry, place(position))
        if given.setdefault((item_ids[entry.item_id], question.position), said) != said:
            raise InvalidError(
                f"{place(position)}: item {entry.item_id!r} has two different predictions; "
                "give each model its own name"
            )
    return [Predicted(*key, said) for key, said in given.items()]


def store(
    db: Connection,
    project_id: int,
    model: str,
    predictions: Sequence[Predicted],
    import_id: int | None,
) -> tuple[int, int]:
    """How many were added, and how many replaced. The caller holds the project's lock."""
    given = {(item_id, question): said for item_id, question, said in predictions}
    added = replaced = 0
    for chunk in rows.chunks(sorted(given)):
        stored = _ON_ITEMS.every(db, items=sorted({item_id for item_id, _ in chunk}))
        earlier = {(row.item_id, row.question): row for row in stored if row.model == model}
        changed = {
            row.id: given[key]
            for key in chunk
            if (row := earlier.get(key))
            and (row.label, row.confidence, row.probabilities) != given[key]
        }
        if changed:
            columns = dict(zip(_Said._fields, zip(*changed.values(), strict=True), strict=True))
            columns["import_id"] = (import_id,) * len(changed)
            rows.change_many(db, ImportedPrediction, list(changed), columns)
        new = [key for key in chunk if key not in earlier]
        shared = {"project_id": project_id, "model": model, "import_id": import_id}
        keys = ({"item_id": item_id, "question": position} for item_id, position in new)
        new_rows = [shared | key | given[at]._asdict() for key, at in zip(keys, new, strict=True)]
        rows.create_many(db, ImportedPrediction, new_rows)
        counts = Counter(row.item_id for row in stored) + Counter(item_id for item_id, _ in new)
        grown = sorted({item_id for item_id, _ in new})
        rows.change_many(db, ItemState, grown, {"imported_predictions": [counts[i] for i in grown]})
        added, replaced = added + len(new), replaced + len(changed)
    return added, replaced


def _question(form: Form, entry: shapes.ImportedPrediction, place: str) -> Question:
    if entry.question is None and len(form.questions) > 1:
        raise InvalidError(f"{place}: name its question, since the project has several")
    return form.question(entry.question, f"{place}.question")


def _said(question: Question, entry: shapes.ImportedPrediction, place: str) -> _Said:
    label = None if entry.label is None else question.code(entry.label, place)
    if entry.probabilities is None:
        assert label is not None
        return _Said(label, entry.confidence, None)
    chances = _whole(question, entry.probabilities, place)
    if label is None:
        [label] = question.join(question.decide(question.beliefs(chances[None])).labels)
    return _Said(label, None, pairs.pack(chances))


def _whole(question: Question, given: dict[str, float], place: str) -> Floats:
    """A probability for every class."""
    if unknown := given.keys() - question.classes:
        question.index(min(unknown), place)
    if not question.exclusive:
        return np.array([given.get(name, 0.0) for name in question.classes])
    total, absent = sum(given.values()), len(question.classes) - len(given)
    slack = min(_ROUNDING * (len(given) + 1), _MOST_ROUNDING)
    if total > 1 + slack or (total < 1 - slack and not absent):
        raise InvalidError(f"{place}: the probabilities sum to {total:.3g}, and must sum to 1")
    rest = max(1 - total, 0) / max(absent, 1)
    return normalise(np.array([given.get(name, rest) for name in question.classes]))


def remove(db: Connection, project_id: int, model: str) -> None:
    lookup.project(db, project_id, lock=True)
    theirs = ImportedPrediction.project_id == project_id
    if not remove_where(db, theirs & (ImportedPrediction.model == model)):
        raise NotFoundError(f"project {project_id} has no predictions of a model named {model!r}")
    log.record(db, project_id, "predictions.deleted", model=model)
    retrains.after_new_evidence(db, project_id)


def remove_where(db: Connection, theirs: ColumnElement[bool]) -> int:
    table = ImportedPrediction
    lost = select(func.count()).where(table.item_id == ItemState.id, theirs).scalar_subquery()
    its_items = update(ItemState).where(ItemState.id.in_(select(table.item_id).where(theirs)))
    db.execute(its_items.values(imported_predictions=ItemState.imported_predictions - lost))
    return db.execute(delete(table).where(theirs)).rowcount


def _names(db: Connection, project_id: int) -> list[str]:
    """Sorted here, since the databases' collations differ. Each name costs one step in an index."""
    first = select(func.min(ImportedPrediction.model)).where(
        ImportedPrediction.project_id == project_id
    )
    names = [""]
    while name := db.scalar(first.where(ImportedPrediction.model > names[-1])):
        names.append(name)
    return sorted(names[1:])


def _present(project_id: int, *columns: Any) -> Any:
    query = select(*columns).join_from(ImportedPrediction, Item)
    return query.where(ImportedPrediction.project_id == project_id, ~Item.withdrawn)


def read(db: Connection, project: Project, question: Question) -> list[ModelPredictions]:
    """Each model's predictions for the items that are not withdrawn, by its name."""
    said = (getattr(ImportedPrediction, name) for name in ("item_id", *_Said._fields))
    query = _present(project.id, *said).where(ImportedPrediction.question == question.position)
    models, query = [], query.order_by(ImportedPrediction.item_id)
    for name in _names(db, project.id):
        theirs = query.where(ImportedPrediction.model == name)
        found = db.execute(theirs.execution_options(yield_per=_READ_AT_ONCE))
        if parts := [_arrays(question, some) for some in found.partitions()]:
            item_ids, labels, chances = map(np.concatenate, zip(*parts, strict=True))
            table = Condensed(chances, question.class_count) if question.is_wide else chances
            models.append(ModelPredictions(name, item_ids, labels, table))
    return models


def _arrays(question: Question, found: Sequence[Any]) -> tuple[Ints, Ints, Floats]:
    item_ids, codes, confidences, packed = zip(*found, strict=True)
    chances = question.beliefs(pairs.unpack(packed, len(question.classes), np.nan))
    # A confidence is in the whole label, and each variable takes an equal part of it.
    sure = np.array(confidences, dtype=float)[:, None] ** (1 / question.variables)
    spread = np.where(question.certain(codes), sure, (1 - sure) / (question.class_count - 1))
    chances = np.where(np.isnan(sure), chances, spread).astype(np.float32)
    kept = Condensed.of(chances).rows if question.is_wide else chances
    return np.array(item_ids), question.split(codes), kept


def on_items(
    db: Connection, project: Project, item_ids: Sequence[int]
) -> dict[int, list[shapes.ModelPrediction]]:
    found, form = defaultdict(list), lookup.form(project)
    for row in sorted(_ON_ITEMS.every(db, items=item_ids), key=attrgetter("model", "question")):
        question, confidence = form.questions[row.question], row.confidence
        if row.probabilities:
            chances = question.beliefs(pairs.unpack([row.probabilities], len(question.classes), 0))
            chosen = chances[question.certain([row.label]) > 0]
            confidence = round(float(chosen.prod()), PLACES)
        shown = shapes.ModelPrediction(
            model=row.model,
            question=None if form.is_plain else question.name,
            label=question.value(row.label),
            confidence=confidence,
        )
        found[row.item_id].append(shown)
    return found


def models(db: Connection, project_id: int) -> shapes.ImportedModels:
    form = lookup.form(lookup.project(db, project_id))

    def for_its_question(column: Any) -> ColumnElement[int]:
        codes = {each.position: code_in(column, each) for each in form.routed}
        return case(codes, value=ImportedPrediction.question)

    said, gold = for_its_question(Answer.codes), for_its_question(Item.gold)
    same = (
        select(func.count(Answer.id))
        .join(Annotator)
        .where(Answer.item_id == Item.id, said == ImportedPrediction.label, Answer.live)
        .where(Answer.source != "knowledge_base", Annotator.llm.is_(None))
        .scalar_subquery()
    )
    agrees = case(
        (gold.is_not(None), gold == ImportedPrediction.label),
        (ItemState.human_answers > 0, 2 * same > ItemState.human_answers),
    )
    sums = func.count(), func.count(agrees), func.count(case((agrees, 1)))
    query = _present(project_id, ImportedPrediction.model, *sums).join(ItemState)
    found = {name: counts for name, *counts in db.execute(query.group_by(ImportedPrediction.model))}
    results = []
    for name in _names(db, project_id):
        count, checked, agreed = found.get(name, (0, 0, 0))
        results.append(
            shapes.ImportedModel(name=name, prediction_count=count, checked=checked, agreed=agreed)
        )
    return shapes.ImportedModels(results=results)


def reshape(
    db: Connection, project_id: int, question: Question, heirs: Sequence[int | None], width: int
) -> None:
    """Moves each class's probability to its heir among `width` classes; with none it is lost."""
    move = np.array([[heir == new for new in range(width)] for heir in heirs], dtype=float)
    query = select(ImportedPrediction.id).filter_by(
        project_id=project_id, question=question.position
    )
    query = query.where(ImportedPrediction.probabilities.is_not(None))
    packed = select(ImportedPrediction.id, ImportedPrediction.probabilities)
    for chunk in rows.chunks(db.scalars(query).all()):
        found = db.execute(packed.where(ImportedPrediction.id.in_(chunk))).all()
        moved = pairs.unpack([row.probabilities for row in found], len(heirs), np.nan) @ move
        scale = np.sum if question.exclusive else partial(np.maximum, 1)
        kept = [pairs.pack(row / scale(row)) if row.any() else None for row in moved]
        rows.change_many(db, ImportedPrediction, [row.id for row in found], {"probabilities": kept})
