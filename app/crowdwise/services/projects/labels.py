"""Items as a manager reads them: content, label, confidence and where the label came from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, func, select

from crowdwise.db import rows
from crowdwise.db.tables import Item, ItemState, Project
from crowdwise.questions.base import PLACES, Question
from crowdwise.questions.form import Filled, Form, packed
from crowdwise.schemas import items as shapes
from crowdwise.schemas.common import Page
from crowdwise.schemas.questions import QuestionLabel
from crowdwise.services.common import confidences, lookup, pictures
from crowdwise.services.projects import imported_predictions, item_status, items
from crowdwise.services.projects.provenance import Provenance
from crowdwise.services.selection import beliefs
from crowdwise.services.work import answers

_COLUMNS = (
    Item,
    ItemState.priority,
    ItemState.posterior,
    (ItemState.human_answers + ItemState.model_answers).label("answer_count"),
    ItemState.disputed,
    # What Provenance reads of a state.
    ItemState.is_gold,
    ItemState.codes,
    ItemState.prior,
    ItemState.predicted,
    ItemState.overruled,
    ItemState.model_answers,
    ItemState.imported_predictions,
    item_status.STATE.label("state"),
    item_status.SOURCE.label("source"),
)


def page(
    db: Connection,
    project_id: int,
    window: rows.Window,
    wanted: shapes.ItemFilter | None = None,
    order: shapes.ItemOrder = "added",
) -> Page[shapes.Item]:
    project = lookup.project(db, project_id)
    wanted = wanted or shapes.ItemFilter()
    if order == "added":
        query = item_status.matching(db, project, wanted, *_COLUMNS)
        found = rows.page(db, query, Item.id, window, lambda row: row)
    else:
        found = _by_confidence(db, project, window, wanted, falling=order == "-confidence")
    return Page(results=_show_all(db, project, found.results), next_cursor=found.next_cursor)


def _by_confidence(
    db: Connection,
    project: Project,
    window: rows.Window,
    wanted: shapes.ItemFilter,
    *,
    falling: bool,
) -> Page[Any]:
    """The cursor is a position. Only ids are sorted, and items with no label come last."""
    confidence = item_status.CONFIDENCE
    query = item_status.matching(db, project, wanted, Item.id)
    query = query.order_by(confidence == 0, confidence.desc() if falling else confidence, Item.id)
    ids = db.scalars(query.offset(window.cursor).limit(window.limit + 1)).all()
    found = {row.id: row for row in _labelled(db, ids[: window.limit])}
    next_cursor = window.cursor + window.limit if ids[window.limit :] else None
    return Page(results=[found[each] for each in ids[: window.limit]], next_cursor=next_cursor)


def count(db: Connection, project_id: int, wanted: shapes.ItemFilter) -> int:
    project = lookup.project(db, project_id)
    return db.scalar(item_status.matching(db, project, wanted, func.count())) or 0


def _labelled(db: Connection, item_ids: Sequence[int]) -> Sequence[Any]:
    return db.execute(select(*_COLUMNS).join(ItemState).where(Item.id.in_(item_ids))).all()


def of_items(db: Connection, project: Project, item_ids: Sequence[int]) -> list[shapes.Item]:
    return _show_all(db, project, _labelled(db, item_ids))


def detail(db: Connection, project_id: int, name: str) -> shapes.ItemDetail:
    project = lookup.project(db, project_id)
    item = lookup.item(db, project_id, name)
    [shown] = of_items(db, project, [item.id])
    return shapes.ItemDetail(
        **dict(shown),
        answers=answers.to_item(db, project, item.id),
        predictions=imported_predictions.on_items(db, project, [item.id])[item.id],
    )


def _show_all(db: Connection, project: Project, found: Sequence[Any]) -> list[shapes.Item]:
    form, tags = lookup.form(project), items.tags_of(db, [row.id for row in found])
    labels = zip(*(_labels(project, form, each, found) for each in form.routed), strict=True)
    provenance = Provenance(db, project, found)
    return [
        _show(project, form, row, tags[row.id], its_labels, provenance)
        for row, its_labels in zip(found, labels, strict=True)
    ]


class _Label(NamedTuple):
    code: int
    confidence: float
    probabilities: dict[str, float]
    tied: bool


def _labels(
    project: Project, form: Form, question: Question, found: Sequence[Any]
) -> list[_Label | None]:
    """The model's own probabilities decide the label. Calibrated ones are shown."""
    posterior = beliefs.part(form, question, [row.posterior for row in found])
    gold = [question.code_of(row.gold) for row in found]
    is_gold = np.array([code is not None for code in gold], dtype=bool)
    posterior[is_gold] = question.certain([code for code in gold if code is not None])
    labels, confidence = question.decide(posterior)
    own = question.by_variable(posterior.round(PLACES))
    tied = ((own == np.take_along_axis(own, labels[:, :, None], 2)).sum(axis=2) > 1).any(axis=1)
    if curve := confidences.calibration(project, question):
        confidence[~is_gold] = curve.of(confidence[~is_gold])
        if question.exclusive:
            posterior[~is_gold] = curve.probabilities(posterior[~is_gold], labels[~is_gold, 0])
    chances = question.chances(posterior).round(PLACES).tolist()
    columns = (question.join(labels), confidence.round(PLACES).tolist(), chances, tied.tolist())
    return [
        _Label(code, sure, dict(zip(question.classes, chance, strict=True)), tie)
        if known or question.code_of(row.codes) is not None
        else None
        for row, known, code, sure, chance, tie in zip(found, is_gold, *columns, strict=True)
    ]


def _by_question(form: Form, labels: Sequence[_Label | None]) -> dict[str, QuestionLabel]:
    return {
        question.name: QuestionLabel(
            label=label and question.value(label.code),
            confidence=label and label.confidence,
            probabilities=label and label.probabilities,
        )
        for question, label in zip(form.questions, labels, strict=False)
    }


def _show(
    project: Project,
    form: Form,
    row: Any,
    tags: list[str],
    labels: Sequence[_Label | None],
    provenance: Provenance,
) -> shapes.Item:
    codes = packed([label and label.code for label in labels])
    least = min(each.confidence if (each := labels[q.position]) else 0 for q in form.deciding)
    lone = labels[0] if len(labels) == 1 else None
    checked = all(confidences.learned(project, each) for each in form.deciding)
    basis: shapes.ConfidenceBasis = "calibrated" if checked else "unchecked"
    because = provenance.overruled_because(row)
    return shapes.Item(
        id=row.name,
        text=row.text,
        features=row.features,
        image_url=pictures.url_of(row),
        picture=row.picture,
        vector=row.vector and np.frombuffer(row.vector, "<f4").tolist(),
        extra=row.extra,
        fields=row.fields,
        messages=row.messages,
        candidates=row.candidates,
        audio_url=row.audio_url,
        text_format=row.text_format,
        withdrawn=row.withdrawn,
        erased=row.erased,
        state=row.state,
        disputed=row.disputed,
        reviewed_by=row.reviewed_by,
        gold=form.label(row.gold),
        gold_values=form.reply(Filled(row.gold))["values"] if row.gold else None,
        tags=tags,
        priority=row.priority,
        label=form.label(codes),
        labels=None if form.is_plain else _by_question(form, labels),
        confidence=least if codes else None,
        confidence_basis=("gold" if form.is_gold(row.gold) else basis) if codes else None,
        source=row.source,
        model_kind=provenance.model_kind(row) if row.source == "model" else None,
        overruled=because is not None,
        overruled_because=because,
        tied=any(label.tied for label in labels if label),
        probabilities=lone and lone.probabilities,
        answer_count=row.answer_count,
    )
