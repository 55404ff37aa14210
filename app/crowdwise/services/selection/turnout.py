"""Who can be counted on to spend the rest of the budget: those at work, and those yet to come."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import Annotator, JoinLink, Project, now
from crowdwise.services.money import budget, quotas
from crowdwise.services.selection.routing_context import RoutingContext

_PATIENCE = timedelta(days=1)
_IN_PROJECT = Annotator.project_id == bindparam("project_id")
_UNSEEN, _IS_PERSON = Annotator.last_seen_at.is_(None), Annotator.llm.is_(None)
_AT_WORK = (Annotator.last_seen_at > bindparam("lately")) & Annotator.waiting_since.is_(None)
_COUNTED_ON: Prepared[Any] = Prepared(
    select(
        *(Annotator.id, _UNSEEN.label("unseen"), _IS_PERSON.label("is_person")),
        *(Annotator.answer_count, Annotator.max_tasks, Annotator.max_tasks_per_day),
        *(Annotator.last_answer_day, Annotator.last_day_count),
    ).where(_IN_PROJECT, Annotator.failures == 0, (_UNSEEN & _IS_PERSON) | _AT_WORK)
)
_ARRIVALS: Prepared[tuple[int, datetime | None]] = Prepared(
    select(
        func.count(Annotator.arrived_at).label("arrivals"),
        func.max(Annotator.arrived_at).label("latest"),
    ).where(_IN_PROJECT, _IS_PERSON)
)
_JOINED = select(func.count()).where(_IN_PROJECT, Annotator.join_link_id == JoinLink.id)
_OPEN_LINKS: Prepared[tuple[int, int, int]] = Prepared(
    select(
        (JoinLink.places - JoinLink.moved_on - _JOINED.scalar_subquery()).label("vacant"),
        *(JoinLink.price, JoinLink.max_tasks),
    ).where(
        JoinLink.project_id == bindparam("project_id"),
        ~JoinLink.closed,
        JoinLink.price <= bindparam("free"),
    )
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
    lately = now() - timedelta(seconds=project.max_wait_seconds)
    affordable = roster.prices <= budget.free_for_answers(project)
    able, prices = ((context.useful | roster.on_test) & affordable).tolist(), roster.prices.tolist()
    at_work: list[Source] = []
    to_come: list[Source] = []
    for each in _COUNTED_ON.every(db, project_id=project.id, lately=lately):
        index = roster.index_of.get(each.id)
        if index is None or each.id == caller.id or not able[index]:
            continue
        source = Source(index, prices[index], quotas.left(each))
        # A ranking is what people would say, so a model is no better buy than they are.
        if source.tasks_left and (each.is_person or not context.aims_at_ranking):
            (to_come if each.unseen else at_work).append(source)
    until = _patience_ends(db, project, caller)
    if until is None or until <= now() or not (to_come := to_come + _strangers(db, project)):
        return Turnout(at_work, [], None)
    return Turnout(at_work, to_come, until)


def _patience_ends(db: Connection, project: Project, caller: Annotator) -> datetime | None:
    [(arrivals, latest)] = _ARRIVALS.every(db, project_id=project.id)
    latest = latest or now()
    if (project.deadline or project.goal) and not caller.join_link_id:
        return project.deadline or latest + _PATIENCE
    # A recruit never returns, and neither need a program that hears `done`. So one is sent home
    # for each who arrives, and those who never turn up cannot leave the project with nobody.
    patience = timedelta(seconds=project.max_wait_seconds)
    if caller.waiting_since:
        return max(latest, caller.waiting_since) + patience
    replaced = project.sent_home_at is None or project.sent_home_at <= latest
    return now() + patience if replaced and arrivals > 1 else None


def _strangers(db: Connection, project: Project) -> list[Source]:
    """An item has few places, so that many sources can stand for all of a link's people."""
    links = _OPEN_LINKS.every(db, project_id=project.id, free=budget.free_for_answers(project))
    return [
        Source(None, price, max_tasks * places / count)
        for places, price, max_tasks in links
        for count in [min(places, project.max_answers_per_item)]
        for _ in range(count)
    ]
