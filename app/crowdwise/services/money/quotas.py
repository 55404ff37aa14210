"""Limits on how many tasks an annotator answers, in all and in a UTC day."""

import math
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.tables import Annotator, now


def _answers_today(annotator: Annotator) -> int:
    return annotator.last_day_count if annotator.last_answer_day == now().date() else 0


def reached_for_good(annotator: Annotator, held: int = 0) -> bool:
    return annotator.max_tasks is not None and annotator.answer_count + held >= annotator.max_tasks


def reached(annotator: Annotator, held: int = 0) -> bool:
    """`held` counts open tasks that are expected to be answered."""
    return left(annotator) <= held


def left(annotator: Annotator) -> float:
    """How many more tasks they may answer today."""
    if annotator.max_tasks is None and annotator.max_tasks_per_day is None:
        return math.inf
    used = (
        (annotator.max_tasks, annotator.answer_count),
        (annotator.max_tasks_per_day, _answers_today(annotator)),
    )
    return min(max(most - done, 0) for most, done in used if most is not None)


def all_who_reached(db: Connection, project_id: int) -> Sequence[int]:
    limited = Annotator.max_tasks.is_not(None) | Annotator.max_tasks_per_day.is_not(None)
    members = rows.every(db, select(Annotator).where(Annotator.project_id == project_id, limited))
    return [member.id for member in members if reached(member)]


def one_more_today(annotator: Annotator) -> dict[str, Any]:
    """The columns to set when they answer."""
    return {"last_answer_day": now().date(), "last_day_count": _answers_today(annotator) + 1}
