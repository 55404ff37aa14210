"""Between the model's confidence, which is stored, and the one that people see and set.

The two are the same until random verdicts have calibrated the question.
"""

from typing import Any

from sqlalchemy import ColumnElement, Double, cast, func

from crowdwise.core.calibration import Calibration
from crowdwise.core.pacing import NEVER_REACHED
from crowdwise.db.tables import ItemState, Project, codes
from crowdwise.questions.base import Question


def column(question: Question) -> ColumnElement[float]:
    if question.alone:
        return ItemState.confidence.expression
    return func.coalesce(cast(codes.part(ItemState.confidences, question), Double), 0)


def of(state: ItemState, question: Question) -> float:
    return state.confidences[question.position] if state.confidences else state.confidence


def learned(project: Project, question: Question) -> dict[str, Any]:
    return (project.calibration or {}).get(question.name, {})


def calibration(project: Project, question: Question) -> Calibration | None:
    chances = learned(project, question).get("chances")
    return Calibration(chances) if chances else None


def shown(project: Project, question: Question, stored: float) -> float:
    curve = calibration(project, question)
    return float(curve.of(stored)) if curve else stored


def stored(project: Project, question: Question, shown: float | None) -> float:
    """Above 1 if no label can be that sure, and for None."""
    if shown is None:
        return NEVER_REACHED
    curve = calibration(project, question)
    return curve.threshold(shown) if curve else shown
