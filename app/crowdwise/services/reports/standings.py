"""How each annotator is doing."""

import statistics
from functools import partial

from sqlalchemy import Connection, func, select

from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.statistics import trials_worth
from crowdwise.db import rows
from crowdwise.db.tables import ANSWERS_BY_AUTHOR, Annotator, Answer, Task
from crowdwise.schemas.common import Page, from_millionths
from crowdwise.schemas.reports import AnnotatorReport, Estimate, Standing
from crowdwise.services.common import lookup
from crowdwise.services.people import annotators
from crowdwise.services.reports import track_record, workload
from crowdwise.services.reports.track_record import TrackRecord
from crowdwise.services.selection import routing_context
from crowdwise.services.selection.routing_context import RoutingContext

_TIMED_ANSWERS = 200


def page(
    db: Connection, project_id: int, window: rows.Window, asked: str | None = None
) -> Page[Standing]:
    context = routing_context.as_shown(db, project_id, asked)
    query = select(Annotator).where(Annotator.project_id == project_id)
    return rows.page(db, query, Annotator.id, window, partial(_standing, db, context))


def report(
    db: Connection, project_id: int, annotator_id: int, asked: str | None = None
) -> AnnotatorReport:
    context = routing_context.as_shown(db, project_id, asked)
    standing = _standing(db, context, lookup.annotator(db, project_id, annotator_id))
    record = TrackRecord(db, context, annotator_id)
    skipped = select(func.count()).where(Task.project_id == project_id, Task.state == "skipped")
    return AnnotatorReport(
        **dict(standing),
        skipped_count=db.scalar(skipped.where(Task.annotator_id == annotator_id)),
        checked_count=record.checked_count,
        classes=record.classes(),
        regions=record.regions(),
    )


def _standing(db: Connection, context: RoutingContext, annotator: Annotator) -> Standing:
    shown = annotators.show(context, annotator)
    reason, explanation = workload.explain(db, context, annotator, shown)
    return Standing(
        annotator=shown,
        accuracy=_accuracy(db, context, annotator),
        owed=from_millionths(annotator.earned - annotator.paid),
        median_seconds=_median_seconds(db, annotator),
        share_of_answers=round(annotator.answer_count / max(context.project.answer_count, 1), 4),
        workload=reason,
        explanation=explanation,
    )


def _accuracy(db: Connection, context: RoutingContext, annotator: Annotator) -> Estimate | None:
    skill, column = context.skill, context.column_of(annotator.id)
    if not isinstance(skill, BayesianSkill):
        return TrackRecord(db, context, annotator.id).accuracy()
    if column == len(skill.annotator_ids):
        return None
    mean = float(skill.accuracy[column])
    # The model's grid of accuracies is coarse, so its spread can be too narrow. The interval's
    # effective sample size is therefore capped at the number of answers.
    answers = annotator.answer_count + annotator.imported_count
    return track_record.estimate(mean, min(trials_worth(mean, skill.spread[column]), answers))


def _median_seconds(db: Connection, annotator: Annotator) -> float | None:
    timed = (
        select(Answer.created_at, func.coalesce(Task.shown_at, Task.created_at))
        .join(Task, Task.id == Answer.task_id)
        .where(Answer.annotator_id == annotator.id, ANSWERS_BY_AUTHOR, Answer.replaces_id.is_(None))
        .order_by(Answer.id.desc())
        .limit(_TIMED_ANSWERS)
    )
    seconds = [(answered - shown).total_seconds() for answered, shown in db.execute(timed)]
    return round(statistics.median(seconds), 2) if seconds else None
