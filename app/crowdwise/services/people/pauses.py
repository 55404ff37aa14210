"""Why an annotator is paused, and what resuming them takes."""

from typing import Any

from crowdwise.db.tables import Annotator
from crowdwise.schemas.annotators import PauseReason
from crowdwise.services.selection import routing_context
from crowdwise.services.selection.routing_context import RoutingContext

TRIAL_ANSWERS = 30


def _is_paused_at_chance(context: RoutingContext, annotator: Annotator) -> bool:
    """Derived from the current plan and not stored, so a retrain can lift this pause."""
    at_chance = context.is_at_chance(annotator.id)
    takes_tasks = not (annotator.imported or annotator.removed)
    return at_chance and takes_tasks and not routing_context.is_on_trial(annotator)


def reason(context: RoutingContext, annotator: Annotator) -> PauseReason | None:
    if annotator.paused:
        return "model_failed" if annotator.paused_by_faults else "manager"
    if annotator.entry_test == "failed":
        return "entry_test"
    return "at_chance" if _is_paused_at_chance(context, annotator) else None


def lifted(context: RoutingContext, annotator: Annotator) -> dict[str, Any]:
    """The columns that lift every kind of automatic pause."""
    changes: dict[str, Any] = {}
    if _is_paused_at_chance(context, annotator):
        changes["trial_until"] = annotator.answer_count + TRIAL_ANSWERS
    if annotator.entry_test == "failed":
        changes["entry_test"] = "passed"
    if annotator.paused_by_faults:
        changes |= {"paused_by_faults": False, "failures": 0, "fault": None, "retry_at": None}
    return changes
