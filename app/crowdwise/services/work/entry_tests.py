"""What is different for someone who came through a join link: a test first, and a code last."""

import math

from sqlalchemy import Connection, exists, select

from crowdwise.db import rows
from crowdwise.db.tables import (
    ANSWERS_BY_AUTHOR,
    Annotator,
    Answer,
    Item,
    ItemState,
    JoinLink,
    Task,
)
from crowdwise.schemas.annotators import EntryTest
from crowdwise.schemas.tasks import Done
from crowdwise.services.common import events, lookup
from crowdwise.services.selection import routing_context
from crowdwise.services.selection.pair_scorer import Pick
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.work import checks

_COMPLETION_URL = "https://app.prolific.com/submissions/complete?cc="


def needed_to_pass(link: JoinLink, questions: int) -> int:
    return math.ceil(link.pass_mark * questions - 1e-9)


def next_question(db: Connection, context: RoutingContext, annotator: Annotator) -> Pick | None:
    """None once the test is over, and its verdict stored.

    It is marked only at its end, so nobody learns which answer was wrong.
    """
    link, marks = _link(db, annotator), _marks(db, annotator)
    if len(marks) < link.test_size and (question := checks.draw(db, context, annotator)):
        return question
    _store_verdict(db, annotator, marks, passed=sum(marks) >= needed_to_pass(link, len(marks)))
    return None


def mark_again(db: Connection, corrected: Answer) -> None:
    """The last answer is marked as soon as it is given, so its first correction still counts.

    No other does, or someone who failed could try answers until they passed.
    """
    annotator = rows.load(db, Annotator, corrected.annotator_id)
    if annotator.entry_test != "failed" or corrected.replaces_id or not corrected.task_id:
        return
    later = (Answer.id > corrected.id) & (Answer.task_id > corrected.task_id)
    if db.scalar(
        select(exists().where(Answer.annotator_id == annotator.id, ANSWERS_BY_AUTHOR, later))
    ):
        return
    link, marks = _link(db, annotator), _marks(db, annotator)
    if _can_pass(link, marks):
        # Their next request marks it, or goes on with a test that was cut short.
        _store(db, annotator, "pending")


def fail_if_lost(db: Connection, annotator: Annotator) -> bool:
    """When the work ends during the test, only someone who could no longer pass has failed."""
    marks = _marks(db, annotator)
    if lost := not _can_pass(_link(db, annotator), marks):
        _store_verdict(db, annotator, marks, passed=False)
    return lost


def _can_pass(link: JoinLink, marks: list[float]) -> bool:
    return link.test_size - len(marks) + sum(marks) >= needed_to_pass(link, link.test_size)


def _link(db: Connection, annotator: Annotator) -> JoinLink:
    return rows.load(db, JoinLink, annotator.join_link_id or 0)


def _marks(db: Connection, annotator: Annotator) -> list[float]:
    """How right each answer so far was, from 0 to 1. A skip counts as wrong."""
    form = lookup.form(lookup.project(db, annotator.project_id))
    taken = (
        select(Task.item_id, Answer.codes, Item.gold)
        .join_from(ItemState, Task, Task.item_id == ItemState.id)
        .join(Item, Item.id == ItemState.id)
        .outerjoin(
            Answer, (Answer.item_id == Task.item_id) & (Answer.task_id == Task.id) & Answer.live
        )
        .where(ItemState.project_id == annotator.project_id, ItemState.is_gold)
        .where(Task.annotator_id == annotator.id, Task.state.in_(["answered", "skipped"]))
    )
    return list({item_id: form.credit(*both) for item_id, *both in db.execute(taken)}.values())


def _store_verdict(
    db: Connection, annotator: Annotator, marks: list[float], *, passed: bool
) -> None:
    _store(db, annotator, "passed" if passed else "failed")
    if not passed:
        score = f"{round(sum(marks), 1):g} of {len(marks)} were right"
        events.annotator_paused(db, annotator, "entry_test", score)


def _store(db: Connection, annotator: Annotator, standing: EntryTest) -> None:
    rows.change(db, Annotator, annotator.id, entry_test=standing)
    routing_context.outdate_roster(db, annotator.project_id)


def with_code(db: Connection, annotator_id: int, reply: Done) -> Done:
    annotator = rows.load(db, Annotator, annotator_id)
    link = _link(db, annotator)
    code = (annotator.entry_test == "failed" and link.failure_code) or link.completion_code
    if code is None:
        return reply
    if not annotator.has_code:
        rows.change(db, Annotator, annotator_id, has_code=True)
    completion = {"completion_code": code, "completion_url": _COMPLETION_URL + code}
    return reply.model_copy(update=completion)
