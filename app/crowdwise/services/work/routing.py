"""`next-task`: who may be given work now, and why not when nobody may."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, exists, select

from crowdwise.core.arrays import Bools
from crowdwise.db import rows
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import TASK_IS_OPEN, Annotator, Project, Task, now
from crowdwise.errors import BusyError, UnauthenticatedError
from crowdwise.schemas.tasks import (
    Done,
    DoneDetail,
    DoneReason,
    NextTask,
    TaskOffered,
    Wait,
    WaitReason,
)
from crowdwise.schemas.tasks import Task as ShownTask
from crowdwise.services.accounts import tokens
from crowdwise.services.common import events, jobs, lapses, sharing
from crowdwise.services.money import budget, quotas
from crowdwise.services.selection import (
    assessment,
    candidates,
    llm_scheduling,
    pacing,
    pairs,
    retrains,
    routing_context,
    turnout,
)
from crowdwise.services.selection.pair_scorer import PairScorer, Pick
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.selection.turnout import Turnout
from crowdwise.services.work import boot, checks, entry_tests, leases

RETRY_SECONDS = 5
# Each wait for others' tasks, with what the caller hears if those are answered.
_FOR_OPEN_TASKS: dict[WaitReason, DoneReason] = {
    "budget_reserved": "budget_spent",
    "tasks_outstanding": "nothing_left",
}

_HOLDS_ANY = exists().where(Task.annotator_id == bindparam("id"), TASK_IS_OPEN)
_CALLER: Prepared[Any] = Prepared(
    select(Annotator, _HOLDS_ANY.label("holds_any")).where(Annotator.id == bindparam("id"))
)
_SEEN_SINCE: Prepared[int] = Prepared(
    select(Annotator.id).where(
        Annotator.project_id == bindparam("project_id"), Annotator.last_seen_at > bindparam("since")
    )
)


def pull(db: Connection, project_id: int, annotator_id: int, slot: int = 0) -> NextTask:
    """An annotator asks for work. Only a language model has more than one slot."""
    context = routing_context.shared(db) or leases.lock_and_expire(db, project_id)
    seen = rows.changing(Annotator, annotator_id, last_seen_at=now())
    [annotator] = _CALLER.every(db, seen, id=annotator_id)
    if annotator.removed:
        raise UnauthenticatedError(tokens.REVOKED)
    if annotator.waiting_since:
        # They are likely to be passed over again, which would be worked out twice.
        sharing.require_alone(db)
    held = leases.held_by(db, annotator_id) if annotator.holds_any else []
    if annotator.arrived_at is None:
        rows.change(db, Annotator, annotator_id, arrived_at=now())
    reply = _conclude(
        db, context, partial(_serve_past_others, db, context, annotator, held, slot), annotator_id
    )
    if isinstance(reply, Wait) and reply.reason in _FOR_OPEN_TASKS:
        reply.come_back_at = leases.last_ends_at(db, project_id)
        # A recruit comes once, and needs their code. Open tasks seldom come back.
        if annotator.join_link_id and annotator.entry_test != "pending":
            reply = _done(_FOR_OPEN_TASKS[reply.reason])
    if isinstance(reply, Done) and annotator.join_link_id:
        reply = entry_tests.with_code(db, annotator_id, reply)
    _note_passing_over(db, annotator, reply)
    return reply


def _note_passing_over(db: Connection, annotator: Annotator, reply: NextTask) -> None:
    sent_home = isinstance(reply, Done) and reply.come_back_at is not None
    waits = isinstance(reply, Wait) and reply.reason == "others_are_better_placed"
    if (sent_home or waits) == bool(annotator.waiting_since):
        return
    rows.change(db, Annotator, annotator.id, waiting_since=now() if sent_home or waits else None)
    if sent_home and not annotator.llm:
        rows.change(db, Project, annotator.project_id, sent_home_at=now())


def _serve_past_others(
    db: Connection, context: RoutingContext, annotator: Annotator, held: Sequence[Task], slot: int
) -> NextTask:
    while True:
        with suppress(leases.TakenError):
            reply = _serve(db, context, annotator, held, slot)
            if not isinstance(reply, TaskOffered):
                # That there is no work can be said only when no other transaction is under way.
                sharing.require_alone(db)
            return reply


def _serve(
    db: Connection, context: RoutingContext, annotator: Annotator, held: Sequence[Task], slot: int
) -> NextTask:
    project = context.project
    paused = project.paused or annotator.paused
    if annotator.entry_test == "failed":
        return _done("nothing_left", "failed_test")
    if annotator.rejected or project.archived:
        return _done("nothing_left")
    if task := next((each for each in held if each.slot == slot), None):
        return _wait(context, "paused") if paused else _offer(annotator, leases.show(db, task))
    question = None
    if annotator.entry_test == "pending" and not annotator.paused:
        question = entry_tests.next_question(db, context, annotator)
        if question is None:
            judged = rows.load(db, Annotator, annotator.id)
            return _serve(db, routing_context.reload(db, project.id), judged, held, slot)
    # A manager may pause to add money or items, so only a recruit, who needs a code to leave
    # with, hears during a pause that those have run out.
    may_leave = not paused or bool(annotator.join_link_id and not annotator.paused)
    end = _at_quota(annotator, len(held))
    if not end and may_leave and annotator.price > budget.unspent_for_answers(project):
        end = _done("budget_spent")
    if end:
        lost = annotator.entry_test == "pending" and entry_tests.fail_if_lost(db, annotator)
        return _done("nothing_left", "failed_test") if lost else end
    if not may_leave or (paused and question):
        return _wait(context, "paused")
    roster_index = context.roster.index_of[annotator.id]
    if question:
        if not _affordable(context)[roster_index]:
            return _wait(context, "budget_reserved")
        return _offer(annotator, leases.grant(db, context, question))
    if not context.useful[roster_index]:
        return _done("nothing_left")
    found = _find_work(db, context, annotator, roster_index)
    if paused and not isinstance(found, Done):
        return _wait(context, "paused")
    if not isinstance(found, Pick):
        return found
    return _offer(
        annotator, leases.grant(db, context, checks.now_and_then(db, context, found), slot)
    )


def _at_quota(annotator: Annotator, held: int) -> Done | None:
    if not quotas.reached(annotator, held):
        return None
    return _done(
        "quota_reached", None if quotas.reached_for_good(annotator, held) else "daily_quota"
    )


def _offer(annotator: Annotator, task: ShownTask) -> TaskOffered:
    on_test = annotator.entry_test == "pending"
    return TaskOffered(status="task", task=task, in_entry_test=on_test or None)


def _find_work(
    db: Connection, context: RoutingContext, annotator: Annotator, roster_index: int
) -> Pick | Wait | Done:
    alone = _mask_of(context, [annotator.id])
    affordable = bool(_affordable(context)[roster_index])
    pick = boot.pick(db, context, alone) if affordable and boot.is_due(context, annotator) else None
    if pick is None:
        theirs = candidates.ForAnnotator(db, context, roster_index)
        if not (states := theirs.best()):
            if theirs.any_held_by_others():
                return _wait(context, "tasks_outstanding")
            jobs.require_whole(db, context.project.id)
            if not context.project.item_count:
                return _done("nothing_left", "no_items")
            return _out_of_items(db, context)
        if not affordable:
            return _wait(context, "budget_reserved")
        if pacing.applies(context):
            paced = pacing.pick(db, context, annotator, states)
            return paced if isinstance(paced, Pick) else _send_home(context, paced)
        roster_mask = alone | _competing_annotators(db, context, annotator)
        scorer = PairScorer(db, context, states, roster_mask, caller=roster_index)
        pick = scorer.best_item(roster_index)
    return pick or _wait(context, "others_are_better_placed")


def _send_home(context: RoutingContext, others: Turnout) -> Done:
    if others.kept_until and not others.at_work:
        return _done("nothing_left", "kept_for_others", others.kept_until)
    soon = now() + timedelta(seconds=context.project.max_wait_seconds)
    return _done("nothing_left", "left_to_others", soon)


def _competing_annotators(db: Connection, context: RoutingContext, caller: Annotator) -> Bools:
    """Under the papers' presets, those present to whom the caller may have to leave an item."""
    project = context.project
    since = now() - timedelta(seconds=project.max_wait_seconds)
    waited_enough = caller.waiting_since is not None and caller.waiting_since <= since
    # Someone recruited comes once, and would not stay to wait.
    stays = not (caller.join_link_id or waited_enough)
    salaried = context.roster.salaried[context.roster.index_of[caller.id]]
    if project.routing == "open" or salaried or not stays or turnout.is_hurried(project):
        return _mask_of(context, [])
    present = _mask_of(context, _SEEN_SINCE.scalars(db, project_id=project.id, since=since))
    return present & context.useful & _affordable(context) & _under_quota(db, context)


def assign(db: Connection, project_id: int) -> NextTask:
    """A manager asks the router to pick the item and the annotator: the papers' loop."""
    context = leases.lock_and_expire(db, project_id)
    return _conclude(db, context, partial(_serve_anyone, db, context))


def _serve_anyone(db: Connection, context: RoutingContext) -> NextTask:
    project = context.project
    if project.paused:
        return _wait(context, "paused")
    holders = leases.holders(db, project.id)
    under_quota = _under_quota(db, context)
    willing = context.useful & under_quota & ~_mask_of(context, holders)
    ready = willing & _affordable(context)
    if pick := _best_pair(db, context, ready):
        pick = checks.now_and_then(db, context, pick)
        if context.roster.is_model[pick.roster_index]:
            llm_scheduling.schedule_calls(db, project.id)
        task = leases.grant(db, context, pick, shown=False)
        return TaskOffered(status="task", task=task, why=pick.why)

    priced_out = willing & ~ready
    if holders:
        freeable = context.roster.prices <= budget.unspent_for_answers(project)
        short_of_money = (priced_out & freeable).any() and not ready.any()
        all_reserved = project.reserved > 0 and not _affordable(context).any()
        if short_of_money or all_reserved:
            return _wait(context, "budget_reserved")
        return _wait(context, "tasks_outstanding")
    if priced_out.any() and (not ready.any() or _any_work(db, context, priced_out)):
        return _done("budget_spent")
    if _any_work(db, context, context.useful & ~under_quota):
        return _done("quota_reached")
    if not len(context.roster.ids) and _anyone_paused(db, project.id):
        return _wait(context, "paused")
    jobs.require_whole(db, project.id)
    return _out_of_items(db, context)


def _best_pair(db: Connection, context: RoutingContext, roster_mask: Bools) -> Pick | None:
    if not roster_mask.any():
        return None
    if pick := boot.pick(db, context, roster_mask):
        return pick
    if not (states := candidates.for_anyone(db, context)):
        return None
    if pick := PairScorer(db, context, states, roster_mask).best_pair():
        return pick
    # No free annotator may take the top items. Items further down may still be open to one.
    for roster_index in np.flatnonzero(roster_mask).tolist():
        if states := candidates.ForAnnotator(db, context, roster_index).best():
            return PairScorer(db, context, states, roster_mask).best_pair()
    return None


def _any_work(db: Connection, context: RoutingContext, roster_mask: Bools) -> bool:
    return any(
        candidates.ForAnnotator(db, context, roster_index).best()
        for roster_index in np.flatnonzero(roster_mask).tolist()
    )


def is_out_of_money(db: Connection, context: RoutingContext) -> bool:
    """Whether only more money would bring more answers from those who may still work."""
    affordable = context.roster.prices <= budget.unspent_for_answers(context.project)
    if affordable.all():
        return False
    limited = select(Annotator).where(
        Annotator.project_id == context.project.id, Annotator.max_tasks.is_not(None)
    )
    finished = [each.id for each in rows.every(db, limited) if quotas.reached_for_good(each)]
    able = (context.useful | context.roster.on_test) & ~_mask_of(context, finished)
    if not (able & affordable).any():
        return bool(able.any())
    if lapses.any_lease_runs(db, context.project.id) or _work_shows(db, context, able & affordable):
        return False
    return _work_shows(db, context, able & ~affordable)


def has_stopped_early(db: Connection, context: RoutingContext) -> bool:
    project_id = context.project.id
    if not candidates.any_settled(db, project_id) or lapses.any_lease_runs(db, project_id):
        return False
    return not (retrains.pending(db, context.project) or _work_shows(db, context, context.useful))


def _work_shows(db: Connection, context: RoutingContext, roster_mask: Bools) -> bool:
    """As `_any_work`, for a reader: the items of lapsed leases count as offered again."""
    for task in lapses.tasks(db, context.project.id):
        [state] = assessment.load_states(db, [task.item_id])
        takers = pairs.allowed(db, context, [state.id])[0] | _mask_of(context, [task.annotator_id])
        wanted = not (state.stage == "settled" or state.is_gold or state.withdrawn)
        if wanted and (takers & roster_mask).any():
            return True
    return _any_work(db, context, roster_mask)


def _anyone_paused(db: Connection, project_id: int) -> bool:
    paused = (Annotator.project_id == project_id) & Annotator.paused & ~Annotator.removed
    return bool(db.scalar(select(exists().where(paused))))


def _mask_of(context: RoutingContext, annotator_ids: Iterable[int]) -> Bools:
    index_of = context.roster.index_of
    marked = np.zeros(len(index_of), dtype=bool)
    marked[[index_of[each] for each in annotator_ids if each in index_of]] = True
    return marked


def _affordable(context: RoutingContext) -> Bools:
    return context.roster.prices <= budget.free_for_answers(context.project)


def _under_quota(db: Connection, context: RoutingContext) -> Bools:
    reached = quotas.all_who_reached(db, context.project.id) if context.roster.any_quota else []
    return ~_mask_of(context, reached)


def _out_of_items(db: Connection, context: RoutingContext) -> Done:
    settled = candidates.any_settled(db, context.project.id)
    return _done("target_reached" if settled else "nothing_left")


def _conclude(
    db: Connection,
    context: RoutingContext,
    serve: Callable[[], NextTask],
    annotator_id: int | None = None,
) -> NextTask:
    try:
        reply = serve()
    except BusyError:
        return _wait(context, "paused").model_copy(update={"detail": "items_changing"})
    if isinstance(reply, Done) and reply.come_back_at is None:
        project = context.project
        retrains.catch_up(db, project, annotator_id)
        # A retrain on the latest answers can unsettle items, so the target waits for it.
        # It can also free money that was kept back.
        may_change = reply.reason == "target_reached" or (
            reply.reason == "budget_spent" and budget.kept_back(project)
        )
        if may_change and retrains.pending(db, project):
            return _wait(context, "tasks_outstanding")
        _announce_end(db, context)
    return reply


def _announce_end(db: Connection, context: RoutingContext) -> None:
    """Sends `project.done` once, when no affordable pair is left.

    Quotas are ignored here, since more annotators may join.
    """
    project = context.project
    unannounced = project.task_count > project.done_at_task
    if not (unannounced and events.listeners(db, project.id, "project.done")):
        return
    affordable = context.roster.prices <= budget.unspent_for_answers(project)
    if leases.holders(db, project.id) or not context.useful.any():
        return
    able = context.useful & affordable
    if _any_work(db, context, able) or (able.any() and jobs.halfway(db, project.id)):
        return
    short = _any_work(db, context, context.useful & ~affordable)
    rows.change(db, Project, project.id, done_at_task=project.task_count)
    events.project_done(db, project, "budget_spent" if short else _out_of_items(db, context).reason)


def _wait(context: RoutingContext, reason: WaitReason) -> Wait:
    # Callers who wait must come back soon enough to still count as present.
    seconds = min(RETRY_SECONDS, max(context.project.max_wait_seconds // 2, 1))
    return Wait(status="wait", reason=reason, retry_after=seconds)


def _done(
    reason: DoneReason, detail: DoneDetail | None = None, come_back_at: datetime | None = None
) -> Done:
    return Done(status="done", reason=reason, detail=detail, come_back_at=come_back_at)
