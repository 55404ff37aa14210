"""Who can be counted on to spend the rest of the budget: those at work, and those yet to come."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import Annotator, JoinLink, Project, now
from crowdwise.services.money import budget, quotas
from crowdwise.services.selection.routing_context import RoutingContext

_PATIENCE = timedelta(days=1)
_EVERYONE: Prepared[Annotator] = Prepared(
    select(
        *(Annotator.id, Annotator.llm, Annotator.failures, Annotator.answer_count),
        *(Annotator.last_seen_at, Annotator.arrived_at, Annotator.waiting_since),
        *(Annotator.max_tasks, Annotator.max_tasks_per_day),
        *(Annotator.last_answer_day, Annotator.last_day_count),
    ).where(Annotator.project_id == bindparam("project_id"))
)


class Source(NamedTuple):
    """An annotator, or one of the strangers that a join link may yet bring."""

    roster_index: int | None
    price: int
    tasks_left: float


class Turnout(NamedTuple):
    at_work: list[Source]
    to_come: list[Source]
    kept_until: datetime | None
    """When those yet to come will no longer be counted on, if there are any."""


NOBODY = Turnout([], [], None)


def is_hurried(project: Project) -> bool:
    """Whether spending is behind. In the second half of the time, it must fall evenly to none."""
    if project.deadline is None:
        return False
    left, whole = project.deadline - now(), project.deadline - project.created_at
    return left <= timedelta(0) or budget.unspent_for_answers(project) > 2 * project.budget * (
        left / whole
    )


def sent_home(db: Connection, context: RoutingContext) -> int:
    """How many people would get work if whoever asks were served."""
    project = context.project
    if project.routing == "open" or is_hurried(project):
        return 0
    passed_over = select(Annotator.id).where(
        Annotator.project_id == project.id,
        Annotator.waiting_since.is_not(None),
        Annotator.llm.is_(None),
    )
    return sum(each in context.roster.index_of for each in db.scalars(passed_over))


def besides(db: Connection, context: RoutingContext, caller: Annotator) -> Turnout:
    project, roster = context.project, context.roster
    everyone = _EVERYONE.every(db, project_id=project.id)
    lately = now() - timedelta(seconds=project.max_wait_seconds)
    affordable = roster.prices <= budget.free_for_answers(project)
    able, prices = ((context.useful | roster.on_test) & affordable).tolist(), roster.prices.tolist()
    at_work, to_come = [], []
    for each in everyone:
        index = roster.index_of.get(each.id)
        if index is None or each.id == caller.id or not able[index] or each.failures:
            continue
        source = Source(index, prices[index], quotas.left(each))
        # A ranking is what people would say, so a model is no better buy than they are.
        if not source.tasks_left or (each.llm and context.aims_at_ranking):
            continue
        if each.last_seen_at is None:
            to_come += [] if each.llm else [source]
        elif each.last_seen_at > lately and each.waiting_since is None:
            at_work.append(source)
    until = _patience_ends(project, everyone, caller)
    if until is None or until <= now() or not (to_come := to_come + _strangers(db, project)):
        return Turnout(at_work, [], None)
    return Turnout(at_work, to_come, until)


def _patience_ends(
    project: Project, everyone: Sequence[Annotator], caller: Annotator
) -> datetime | None:
    arrivals = [each.arrived_at for each in everyone if each.arrived_at and not each.llm]
    latest = max(arrivals, default=now())
    if (project.deadline or project.goal) and not caller.join_link_id:
        return project.deadline or latest + _PATIENCE
    # A recruit never returns, and neither need a program that hears `done`. So one is sent home
    # for each who arrives, and those who never turn up cannot leave the project with nobody.
    patience = timedelta(seconds=project.max_wait_seconds)
    if caller.waiting_since:
        return max(latest, caller.waiting_since) + patience
    replaced = project.sent_home_at is None or project.sent_home_at <= latest
    return now() + patience if replaced and len(arrivals) > 1 else None


def _strangers(db: Connection, project: Project) -> list[Source]:
    """An item has few places, so that many sources can stand for all of a link's people."""
    joined = select(func.count()).where(
        Annotator.project_id == project.id, Annotator.join_link_id == JoinLink.id
    )
    vacant = JoinLink.places - JoinLink.moved_on - joined.scalar_subquery()
    links = select(vacant, JoinLink.price, JoinLink.max_tasks).where(
        JoinLink.project_id == project.id,
        ~JoinLink.closed,
        JoinLink.price <= budget.free_for_answers(project),
    )
    return [
        Source(None, price, max_tasks * places / count)
        for places, price, max_tasks in db.execute(links)
        for count in [min(places, project.max_answers_per_item)]
        for _ in range(count)
    ]
