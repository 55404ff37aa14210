"""A project at a glance."""

from collections import Counter
from typing import Any, get_args

import numpy as np
from sqlalchemy import Connection, func, select

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Checkpoint, Item, ItemState, Project
from crowdwise.db.tables.codes import code_in
from crowdwise.questions.base import Question
from crowdwise.schemas import reports as shapes
from crowdwise.schemas.common import from_millionths
from crowdwise.schemas.items import ItemStatus, LabelSource
from crowdwise.services.common import worker_heartbeat
from crowdwise.services.money import budget
from crowdwise.services.projects import item_status, projects
from crowdwise.services.quality import accuracy, review
from crowdwise.services.selection import routing_context, turnout
from crowdwise.services.work import routing

_POINTS_SHOWN = 200


def get(database: Database, project_id: int, asked: str | None = None) -> shapes.Overview:
    """Accuracy and classes are those of the first question, unless another is named."""
    with database.snapshot() as db:
        project = projects.get(db, project_id)
        context = routing_context.as_shown(db, project_id)
        stored = context.project
        question = context.question if asked is None else context.form.question(asked)
        states: Counter[str] = Counter()
        sources: Counter[str] = Counter()
        labels: Counter[int] = Counter()
        for state, source, label, count in _groups(db, project_id, question):
            states[state] += count
            if state != "withdrawn":
                sources[source] += count
                labels.update(
                    dict.fromkeys([] if label is None else question.classes_in(label), count)
                )
        account = accuracy.of(db, stored, asked)
        classes = question.classes if context.form.questions else ()
        return shapes.Overview(
            project=project,
            left=budget.free(project),
            out_of_money=routing.is_out_of_money(db, context),
            stopped_early=routing.has_stopped_early(db, context),
            sent_home=turnout.sent_home(db, context),
            accuracy=account,
            estimated_accuracy=account.estimate.value if account.estimate else None,
            audited_accuracy=account.counted,
            history=[] if question.position else _history(db, project_id, account),
            by_state={state: states[state] for state in get_args(ItemStatus)},
            by_class={name: labels[position] for position, name in enumerate(classes)},
            by_source={source: sources[source] for source in get_args(LabelSource)},
            free_labels=sources["model"]
            + sources["knowledge_base"]
            - _bought_from_models(db, stored),
            review_count=review.count(db, stored),
            worker_running=worker_heartbeat.any_worker_alive(db),
        )


def _bought_from_models(db: Connection, project: Project) -> int:
    """Labels that rest on language models alone."""
    if not len(routing_context.of(db, project).roster.model_ids):
        return 0
    query = select(func.count(ItemState.id)).where(ItemState.project_id == project.id)
    query = query.where(~ItemState.is_gold, ~ItemState.withdrawn)
    return db.scalar(query.where(ItemState.model_answers > 0, ItemState.human_answers == 0)) or 0


def _groups(db: Connection, project_id: int, question: Question) -> list[tuple[Any, ...]]:
    """(state, source, label, items). Only gold needs the items' wide rows."""
    state = item_status.STATE.label("state")
    ours, known = code_in(ItemState.codes, question), item_status.label(question)
    others = select(
        state,
        item_status.SOURCE_WITHOUT_GOLD.label("source"),
        ours,
        func.count(),
    ).where(~ItemState.is_gold)
    gold = (
        select(state, item_status.SOURCE.label("source"), known, func.count())
        .join_from(ItemState, Item)
        .where(ItemState.is_gold)
    )
    return [
        tuple(row)
        for query, label in ((others, ours), (gold, known))
        for row in db.execute(
            query.where(ItemState.project_id == project_id).group_by("state", "source", label)
        )
    ]


def _history(db: Connection, project_id: int, today: shapes.Accuracy) -> list[shapes.Checkpoint]:
    scale = (
        today.estimate.value / today.uncalibrated if today.estimate and today.uncalibrated else 1
    )
    query = select(Checkpoint).where(Checkpoint.project_id == project_id).order_by(Checkpoint.id)
    points = rows.every(db, query)
    kept = np.linspace(0, len(points) - 1, min(len(points), _POINTS_SHOWN)).round().astype(int)
    return [
        shapes.Checkpoint(
            spent=from_millionths(point.spent),
            answer_count=point.answer_count,
            estimated_accuracy=round(min(scale * point.estimated_accuracy, 1), 4),
            created_at=point.created_at,
        )
        for point in (points[position] for position in kept)
    ]
