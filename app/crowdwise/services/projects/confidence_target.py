"""Whether `target_confidence` can be had, going by the project's calibration."""

from typing import Any

import numpy as np
from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.tables import ItemState, Project
from crowdwise.questions.base import Question
from crowdwise.services.common import confidences, lookup
from crowdwise.services.projects import item_status
from crowdwise.services.selection import assessment, routing_context, stages
from crowdwise.services.work import boot

# A shortfall within the error of any likely check is not worth a warning.
_NEAR_ENOUGH = 0.01


def apply(db: Connection, project_id: int) -> None:
    """After a change in the calibration, or in the settings that open and close items."""
    context = routing_context.reload(db, project_id)
    project = context.project
    stages.Rule(context).restage_all(db)
    boot.reopen(db, project_id)
    if project.calibration and project.target_confidence and project.item_count:
        reach = {each.name: _with_reach(db, project, each) for each in context.form.questions}
        kept = {name: learned for name, learned in reach.items() if learned}
        rows.change(db, Project, project_id, calibration=kept)


def _with_reach(db: Connection, project: Project, question: Question) -> dict[str, Any] | None:
    curve, target = confidences.calibration(project, question), project.target_confidence or 0
    if curve is None:
        return None
    spent = ItemState.stage.in_(["closed", "settled"]) | assessment.IS_EXHAUSTED
    final, final_counts = item_status.confidence_counts(db, project, question, spent)
    rising, rising_counts = item_status.confidence_counts(db, project, question, ~spent)
    right = curve.of(final) @ final_counts + np.maximum(curve.of(rising), target) @ rising_counts
    reach = {
        "at_best": (item_status.gold_count(db, project, question) + float(right))
        / project.item_count,
        "stuck": int(final_counts[curve.of(final) < target].sum()),
    }
    return {"chances": curve.chances} | reach


def warnings(project: Project) -> list[str]:
    return [said for each in lookup.form(project).deciding for said in _warnings(project, each)]


def _warnings(project: Project, question: Question) -> list[str]:
    curve, target = confidences.calibration(project, question), project.target_confidence
    if not (curve and target):
        return []
    learned, about = confidences.learned(project, question), f" for {question.name!r}"
    refusal = (
        f"the target confidence of {100 * target:g}% cannot be had{about * (not question.alone)}"
    )
    if (surest := curve.chances[-1]) < target:
        return [
            f"{refusal}: by the random checks, even the surest labels are about {surest:.1%} "
            "right, so no item will stop at it; lower the target, check more items, or add more "
            "accurate annotators"
        ]
    if (at_best := learned.get("at_best", 1)) < target - _NEAR_ENOUGH:
        first = "clear the goal, " if project.goal else ""
        return [
            f"{refusal}: {learned['stuck']:,} item(s) are under it and can get no more "
            f"answers, so the labels will be about {at_best:.0%} right; {first}review those items, "
            "allow more answers an item, or add annotators"
        ]
    return []
