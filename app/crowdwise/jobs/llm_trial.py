"""The job that tries a language model on a few items."""

from statistics import mean
from typing import Any

from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.errors import ConflictError
from crowdwise.jobs import chat
from crowdwise.progress import Report
from crowdwise.questions.form import Filled
from crowdwise.schemas.common import from_millionths, to_millionths
from crowdwise.schemas.language_models import Trial, TrialCall, TrialCreate
from crowdwise.services.common import jobs, lookup
from crowdwise.services.work import llm_requests, llm_trials
from crowdwise.services.work.llm_requests import CallResult, Failure, Question, Usage

_SHOWN_LENGTH = 200
_ENDS_THE_TRIAL = ("misconfigured", "unavailable", "rate_limited")


def try_model(database: Database, job: Job, report: Report) -> None:
    assert job.project_id is not None
    body = TrialCreate.model_validate(job.arguments)
    with database.write() as db:
        # A project runs one trial at a time, so a reservation that is left is a dead process's.
        llm_trials.settle(db, job.project_id, 0)
        project = lookup.project(db, job.project_id)
        items = llm_trials.items_for(db, job.project_id, body)
    price = to_millionths(body.price) if body.price else 0
    calls: list[TrialCall] = []
    adjustments: dict[str, Any] = {}
    while len(calls) < len(items):
        question = Question(body.llm, adjustments, project, items[len(calls)])
        outcome, cost = _ask_until_suited(database, question, price)
        adjustments = outcome.adjustments or {}
        calls.append(_show(question, outcome, cost))
        report(len(calls) / len(items))
        if isinstance(outcome.result, Failure) and outcome.result.kind in _ENDS_THE_TRIAL:
            break
    answered = [call.cost for call in calls if not call.fault]
    trial = Trial(
        calls=calls,
        cost=sum(call.cost for call in calls),
        cost_of_all_items=round(mean(answered) * project.item_count, 6) if answered else None,
        adjustments=adjustments,
    )
    with database.write() as db:
        jobs.succeed(db, job, trial.model_dump(mode="json"))


def _ask_until_suited(database: Database, question: Question, price: int) -> tuple[CallResult, int]:
    """The last outcome, with all adjustments so far, and the tokens and cost of all its calls."""
    total, used = 0, Usage()
    while True:
        outcome, cost = _ask_and_pay(database, question, price)
        total += cost
        used = Usage(*map(sum, zip(used, outcome.usage or Usage(), strict=True)))
        question = question._replace(adjustments=question.adjustments | (outcome.adjustments or {}))
        if not (isinstance(outcome.result, Failure) and outcome.result.kind == "adjusted"):
            return outcome._replace(usage=used, adjustments=question.adjustments), total


def _ask_and_pay(database: Database, question: Question, price: int) -> tuple[CallResult, int]:
    project_id, most, cost = question.project.id, question.highest_cost(), 0
    reserved = price if most is None else most
    try:
        with database.write() as db:
            llm_trials.reserve(db, project_id, reserved)
    except ConflictError as error:
        return CallResult(Failure("misconfigured", str(error))), 0
    try:
        outcome = chat.ask(database, question)
        if outcome.usage is not None:
            cost = llm_requests.cost(question.model, outcome.usage, reserved)
    finally:
        with database.write() as db:
            cost = llm_trials.settle(db, project_id, cost)
    return outcome, cost


def _show(question: Question, outcome: CallResult, cost: int) -> TrialCall:
    item, result, form = question.item, outcome.result, question.form
    said = form.reply(result) if isinstance(result, Filled) else {"label": None}
    return TrialCall(
        item_id=item.name,
        text=item.text and item.text[:_SHOWN_LENGTH],
        gold=form.label(item.gold),
        gold_values=form.reply(Filled(item.gold))["values"] or None,
        reply=outcome.said,
        probability=outcome.probability,
        fault=result.cause if isinstance(result, Failure) else None,
        cost=from_millionths(cost),
        **said,
        **(outcome.usage or Usage())._asdict(),
    )
