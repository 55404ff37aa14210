"""Why an annotator gets the work that they do, in words."""

from datetime import timedelta

import numpy as np
from sqlalchemy import Connection

from crowdwise.core import annotator_selection
from crowdwise.db import rows
from crowdwise.db.tables import Annotator, now
from crowdwise.schemas.annotators import Annotator as Shown
from crowdwise.schemas.common import written
from crowdwise.schemas.reports import Workload
from crowdwise.services.money import budget, quotas
from crowdwise.services.people.pauses import TRIAL_ANSWERS
from crowdwise.services.selection import routing_context
from crowdwise.services.selection.routing_context import RoutingContext

_AWAY = timedelta(minutes=30)
# An annotator gets little work if they have under this fraction of an equal share of answers.
_LOW_SHARE = 0.75


def explain(
    db: Connection, context: RoutingContext, annotator: Annotator, shown: Shown
) -> tuple[Workload, str]:
    return _why_none(context, annotator, shown) or _why_little(db, context, annotator)


def _why_none(
    context: RoutingContext, annotator: Annotator, shown: Shown
) -> tuple[Workload, str] | None:
    project = context.project
    if annotator.rejected:
        return "removed" if annotator.removed else "paused", "None of their answers counts."
    if annotator.removed:
        return "removed", "Removed. Their answers still count."
    if annotator.imported:
        return "imported", "Known only from imported answers. Invite this name to give them tasks."
    if shown.pause_reason == "at_chance":
        return "at_chance", (
            "Paused automatically: their answers are no better than chance. "
            f"Resuming gives them a new trial of {TRIAL_ANSWERS} answers."
        )
    if shown.pause_reason == "model_failed":
        return "model_failed", f"Paused automatically, because {annotator.fault}"
    if shown.pause_reason == "entry_test":
        return "failed_test", "They failed the entry test. Resuming lets them in all the same."
    if shown.paused or project.paused:
        return "paused", "Paused by a manager." if shown.paused else "The project is paused."
    if quotas.reached(annotator):
        return "quota_reached", "They have reached their limit of tasks."
    if annotator.price > budget.unspent_for_answers(project):
        return "unaffordable", "What is left of the budget does not cover their price."
    if annotator.last_seen_at is None and not annotator.earned:
        unasked = "No worker has asked it yet."
        return "not_started", unasked if annotator.llm else "They have not opened their link yet."
    if annotator.entry_test == "pending":
        return "on_test", "They have not finished the entry test."
    return None


def _why_little(
    db: Connection, context: RoutingContext, annotator: Annotator
) -> tuple[Workload, str]:
    if routing_context.is_on_trial(annotator):
        left = annotator.trial_until - annotator.answer_count
        return "on_trial", f"On a new trial after seeming to be at chance. Answers to go: {left}."
    if annotator.waiting_since:
        kept = "When they last asked, the money was kept for others who may be a better buy."
        return "outbid", _better_buy(db, context, annotator) or kept
    bought = context.project.answer_count
    little = annotator.answer_count * len(context.roster.ids) < _LOW_SHARE * bought
    if little and (annotator.has_eligible_items or annotator.excluded_tags):
        return "limited", "Their list of eligible items, or their excluded tags, leave them few."
    if little and (better := _better_buy(db, context, annotator)):
        return "outbid", better
    if annotator.last_seen_at and annotator.last_seen_at < now() - _AWAY:
        return "away", "They have not asked for a task lately."
    if little:
        return "working", "Nothing holds them back: they have asked for fewer tasks than others."
    return "working", "They get their share of the work, or more."


def _better_buy(db: Connection, context: RoutingContext, annotator: Annotator) -> str | None:
    """By overall accuracy, which is the router's criterion averaged over the items."""
    accuracy = context.skill.accuracy[context.columns]
    rule = context.strategy.annotator_selection
    worth = annotator_selection.worth(rule, accuracy[None], context.market, comparable=True)[0]
    own, best = (
        context.roster.index_of[annotator.id],
        int(np.where(context.useful, worth, 0).argmax()),
    )
    if worth[own] >= (1 - annotator_selection.TOLERANCE) * worth[best]:
        return None
    rival = rows.load(db, Annotator, int(context.roster.ids[best]))
    theirs, rivals = (written(each.price) for each in (annotator, rival))
    return (
        f"Others are a better buy on most items: {rival.name} is about {accuracy[best]:.0%} right "
        f"at {rivals}, against {accuracy[own]:.0%} at {theirs}."
    )
