"""Leases tasks for language models, and records the result and cost of each call."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.tables import Annotator, Item, Project, Task, now
from crowdwise.errors import RefusalError
from crowdwise.questions.form import Filled, Given
from crowdwise.schemas.language_models import LanguageModel
from crowdwise.schemas.tasks import Done, TaskOffered, Wait
from crowdwise.services.common import lookup
from crowdwise.services.money import budget, ledger
from crowdwise.services.selection import routing_context
from crowdwise.services.work import leases, llm_faults, llm_requests, routing, tasks
from crowdwise.services.work.llm_requests import CALL_SECONDS, CallResult, Question, Usage

# How often a model with no work asks again. Most changes schedule it at once; this covers the rest,
# such as a new day's quota.
_IDLE_SECONDS = 60
# Each new price makes every process read the annotators again, so small drifts are let pass.
_DRIFT = 0.1


class Call(NamedTuple):
    task: Task
    question: Question
    failures_before: int


def _working(db: Connection, project_id: int) -> Sequence[Annotator]:
    query = select(Annotator).where(Annotator.project_id == project_id, Annotator.llm.is_not(None))
    return rows.every(db, query.where(~Annotator.paused, ~Annotator.removed).order_by(Annotator.id))


def _ready_at(annotator: Annotator, resting: dict[int, datetime]) -> datetime | None:
    moments = [each for each in (annotator.retry_at, resting.get(annotator.id)) if each]
    return max((each for each in moments if each > now()), default=None)


def next_due(db: Connection, project_id: int, resting: dict[int, datetime]) -> datetime | None:
    """When a model will next ask for work. None if the project has none at work."""
    working = _working(db, project_id)
    return min((_ready_at(each, resting) or now() for each in working), default=None)


def take(
    db: Connection, project_id: int, busy: Sequence[Call], room: int, resting: dict[int, datetime]
) -> list[Call]:
    """Leases up to `room` tasks. `resting` notes when a model that got none may ask again."""
    project = lookup.project(db, project_id, lock=True)
    ready = [each for each in _working(db, project_id) if not _ready_at(each, resting)]
    calls = (call for each in ready for call in _take_for(db, project, each, busy, resting))
    return list(islice(calls, room))


def _take_for(
    db: Connection,
    project: Project,
    annotator: Annotator,
    busy: Sequence[Call],
    resting: dict[int, datetime],
) -> Iterator[Call]:
    model = LanguageModel.model_validate(annotator.llm)
    in_use = {call.task.slot for call in busy if call.task.annotator_id == annotator.id}
    # An endpoint that is new or in trouble gets one call at a time.
    limit = model.concurrency if annotator.answer_count and not annotator.fault else 1
    while len(in_use) < limit:
        slot = min(set(range(limit)) - in_use)
        reply = routing.pull(db, project.id, annotator.id, slot)
        if not isinstance(reply, TaskOffered):
            seconds = reply.retry_after if isinstance(reply, Wait) else _IDLE_SECONDS
            # With calls in flight it does not pause, since their answers may free more work.
            if not in_use:
                resting[annotator.id] = now() + timedelta(seconds=seconds)
                if isinstance(reply, Done):
                    llm_faults.note_end_of_work(db, annotator)
            return
        task = rows.load(db, Task, reply.task.id)
        item = rows.load(db, Item, task.item_id)
        question = Question(model, annotator.adjustments or {}, project, item, task.swapped)
        if (most := question.highest_cost()) is not None and _reserve(db, task, most) < most:
            # At this price the router makes it wait for the money, or tells it that none is left.
            _set_price(db, annotator, most)
            _end_unanswered(db, task, "cancelled", None)
            continue
        # The money must stay reserved for as long as the call can last.
        expires_at = max(task.expires_at, now() + timedelta(seconds=3 * CALL_SECONDS))
        rows.change(db, Task, task.id, expires_at=expires_at)
        in_use.add(slot)
        yield Call(rows.load(db, Task, task.id), question, annotator.failures)


def _reserve(db: Connection, task: Task, wanted: int) -> int:
    """Makes an open task hold this much, or all that the budget has. Gives what it holds."""
    held = min(wanted, task.price + budget.free_for_answers(lookup.project(db, task.project_id)))
    budget.reserving(task.project_id, held - task.price).run(db)
    rows.change(db, Task, task.id, price=held)
    return held


def _set_price(db: Connection, annotator: Annotator, price: int) -> None:
    rows.change(db, Annotator, annotator.id, price=price)
    routing_context.outdate_roster(db, annotator.project_id)


def settle(db: Connection, call: Call, outcome: CallResult) -> None:
    result, model = outcome.result, call.question.model
    project = leases.lock_and_expire(db, call.task.project_id).project
    rows.change(db, Annotator, call.task.annotator_id, add=(outcome.usage or Usage())._asdict())
    task = _unless_undone(db, project, call.task)
    if task is None:
        if outcome.usage is not None:
            billed = llm_requests.cost(model, outcome.usage, call.task.price)
            ledger.pay_nobody_within_budget(db, call.task.project_id, billed)
        return
    cost = None if outcome.usage is None else llm_requests.cost(model, outcome.usage, task.price)
    if cost and cost > task.price and task.state == "open":
        # The endpoint ignored the limit on tokens. The books stay true while the budget lasts.
        _reserve(db, task, cost)
    annotator = rows.load(db, Annotator, task.annotator_id)
    # What went wrong with settings that have since been changed says nothing of the new ones.
    current = bool(annotator.llm) and LanguageModel.model_validate(annotator.llm) == model
    if current and outcome.adjustments:
        learned = (annotator.adjustments or {}) | outcome.adjustments
        rows.change(db, Annotator, annotator.id, adjustments=learned)
    if isinstance(result, Filled):
        values = call.question.form.values(result)
        if _answer(db, task, values, cost, outcome.probability) and current:
            _note_answer(db, annotator.id, model)
        return
    barred = current and llm_faults.bars_item(db, task, result, call.failures_before)
    _end_unanswered(db, task, "skipped" if barred else "cancelled", cost)
    if current:
        llm_faults.note(db, task, result, call.failures_before, barred)


def _unless_undone(db: Connection, project: Project, taken: Task) -> Task | None:
    """Undoing an import takes away its items' tasks, whose ids SQLite reuses."""
    task = rows.find(db, Task, taken.id)
    same = task and (task.annotator_id, task.created_at) == (taken.annotator_id, taken.created_at)
    if not same or leases.is_being_undone(db, project, rows.load(db, Item, taken.item_id)):
        return None
    return task


def _answer(
    db: Connection, task: Task, values: Given, cost: int | None, probability: float | None
) -> bool:
    try:
        with db.begin_nested():
            tasks.answer(db, task.id, task.annotator_id, values, cost, probability)
    except RefusalError:
        # The class or the model was removed meanwhile. The call was billed all the same.
        _end_unanswered(db, task, "cancelled", cost)
        return False
    return True


def _note_answer(db: Connection, annotator_id: int, model: LanguageModel) -> None:
    annotator = rows.load(db, Annotator, annotator_id)
    # Another call may have paused it while this one was under way, and that cause must stay.
    if annotator.fault and not annotator.paused_by_faults:
        rows.change(db, Annotator, annotator_id, failures=0, fault=None)
    if model.prompt_price is not None:
        used = Usage(annotator.prompt_tokens, annotator.completion_tokens)
        mean = llm_requests.cost(model, used, annotator.earned) // annotator.answer_count
        if abs(mean - annotator.price) > _DRIFT * annotator.price:
            _set_price(db, annotator, mean)


def _end_unanswered(
    db: Connection, task: Task, state: Literal["skipped", "cancelled"], cost: int | None
) -> None:
    """`cost` is None for a call that was not billed."""
    context = leases.lock_and_expire(db, task.project_id)
    task = rows.load(db, Task, task.id)
    if task.state == "open":
        leases.release(db, context, [task], state)
    elif task.state == "expired":
        rows.change(db, Task, task.id, state=state)
    if cost is not None and ledger.write_off(db, task, cost):
        rows.change(db, Annotator, task.annotator_id, add={"unusable_replies": 1})
