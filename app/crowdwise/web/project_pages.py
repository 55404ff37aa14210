"""A project's pages. Each shows what one or two routes of the API give."""

from functools import cached_property
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from crowdwise.db.rows import Window
from crowdwise.errors import ConflictError
from crowdwise.schemas.common import MAX_ID, ItemId, format_money
from crowdwise.schemas.forecasts import ForecastQuery
from crowdwise.schemas.items import ItemFilter, ItemOrder
from crowdwise.schemas.rankings import RankingQuery
from crowdwise.schemas.reports import Accuracy
from crowdwise.services.common import lookup, webhooks
from crowdwise.services.money import payouts
from crowdwise.services.people import annotators, bonuses, recruiting, seats, studies
from crowdwise.services.projects import imported_predictions, instructions, labels, projects
from crowdwise.services.proof import reports as certificate_reports
from crowdwise.services.quality import accuracy, audits, flags
from crowdwise.services.reports import agreement, forecasts, overview, rankings, standings
from crowdwise.services.transfer import import_history
from crowdwise.services.work import answers, tasks
from crowdwise.web.focus import Focus
from crowdwise.web.rendering import render
from crowdwise.web.visits import ALL, PageRoute, store_of

router = APIRouter(prefix="/projects/{project_id}", route_class=PageRoute)

Id = Annotated[int, Path(ge=0, le=MAX_ID)]
Cursor = Annotated[int, Query(ge=0, le=MAX_ID)]
_PAGE_SIZE = 50


class _Visit:
    def __init__(self, request: Request, project_id: Id, question: str = "") -> None:
        self.request, self.project_id, self.store = request, project_id, store_of(request)
        self.question = question or None

    @cached_property
    def focus(self) -> Focus:
        with self.store.read() as db:
            return Focus.of(lookup.form(lookup.project(db, self.project_id)), self.question)

    def show(self, template: str, **values: Any) -> Response:
        with self.store.snapshot() as db:
            project = projects.get(db, self.project_id)
        return render(self.request, template, project=project, focus=self.focus, **values)

    def account(self, question: str | None = None) -> Accuracy:
        with self.store.snapshot() as db:
            return accuracy.of(db, lookup.project(db, self.project_id), question or self.question)


Visit = Annotated[_Visit, Depends()]


@router.get("")
def overview_page(visit: Visit) -> Response:
    shown = overview.get(visit.store, visit.project_id, visit.question)
    accounts = [
        shown.accuracy if each == visit.focus.question else visit.account(each.name)
        for each in visit.focus.form.questions
    ]
    with visit.store.read() as db:
        listed: dict[str, Any] = {
            "team": annotators.page(db, visit.project_id, ALL).results,
            "models": imported_predictions.models(db, visit.project_id).results,
            "certificates": certificate_reports.page(db, visit.project_id, ALL).results,
        }
    listed |= {"accounts": accounts, "focus": visit.focus}
    return render(visit.request, "overview", project=shown.project, overview=shown, **listed)


@router.get("/annotators")
def annotator_list(visit: Visit, cursor: Cursor = 0) -> Response:
    with visit.store.snapshot() as db:
        listed = standings.page(db, visit.project_id, Window(cursor, _PAGE_SIZE), visit.question)
        known = seats.known(db, visit.project_id, visit.request.state.rights, ALL).results
    return visit.show("annotators", page=listed, cursor=cursor, known=known)


@router.get("/annotators/{annotator_id}")
def annotator_page(visit: Visit, annotator_id: Id) -> Response:
    with visit.store.snapshot() as db:
        report = standings.report(db, visit.project_id, annotator_id, visit.question)
        way_in = seats.way_in(db, visit.project_id, annotator_id)
        known = seats.known(db, visit.project_id, visit.request.state.rights, ALL).results
    return visit.show("annotator", report=report, way_in=way_in, known=known)


@router.get("/items")
def item_list(visit: Visit, cursor: Cursor = 0, sort: ItemOrder = "added") -> Response:
    # A form sends its empty fields too.
    query = visit.request.query_params
    given = {name: query[name] for name in ItemFilter.model_fields if query.get(name)}
    wanted = ItemFilter.model_validate(given)
    with visit.store.snapshot() as db:
        listed = labels.page(db, visit.project_id, Window(cursor, _PAGE_SIZE), wanted, sort)
        total = labels.count(db, visit.project_id, wanted)
        team = annotators.page(db, visit.project_id, ALL).results
    shown = {"total": total, "sort": sort, "where": wanted.model_dump(exclude_none=True)}
    return visit.show("items", page=listed, cursor=cursor, given=given, team=team, **shown)


@router.get("/item")
def item_page(visit: Visit, name: Annotated[ItemId, Query(alias="id")]) -> Response:
    project_id = visit.project_id
    with visit.store.snapshot() as db:
        shown = {
            "tasks": tasks.page(db, project_id, ALL, name).results,
            "item": labels.detail(db, project_id, name),
            "answers": answers.page(db, project_id, ALL, name).results,
            "flags": flags.page(db, project_id, ALL, name).results,
            "names": {each.id: each.name for each in annotators.page(db, project_id, ALL).results},
        }
    return visit.show("item", **shown)


@router.get("/import")
def import_page(visit: Visit) -> Response:
    with visit.store.read() as db:
        past = import_history.page(db, visit.project_id, ALL).results
    return visit.show("import", imports=past[::-1])


@router.get("/review")
def review_page(visit: Visit, quick: bool = False) -> Response:
    with visit.store.read() as db:
        team = annotators.page(db, visit.project_id, ALL).results
    any_quick = any(each.quick_count and not each.rejected for each in team)
    return visit.show("review", quick=quick, any_quick=any_quick)


@router.get("/forecast")
def forecast_page(visit: Visit, extra: str = "", percent: float = 95) -> Response:
    if not visit.focus.question:
        return visit.show("not_aggregated", tab="Forecast")
    query = ForecastQuery.model_validate(
        {"extra": extra or None, "target": percent / 100, "question": visit.question}
    )
    try:
        with visit.store.snapshot() as db:
            forecast = forecasts.get(db, visit.project_id, query)
    except ConflictError as refusal:
        return visit.show("forecast", forecast=None, cause=str(refusal))
    return visit.show("forecast", forecast=forecast, percent=percent, typed=bool(extra))


@router.get("/audit")
def audit_page(visit: Visit) -> Response:
    if not visit.focus.question:
        return visit.show("not_aggregated", tab="Audit")
    with visit.store.snapshot() as db:
        drawn = audits.page(db, visit.project_id, ALL).results
        team = annotators.page(db, visit.project_id, ALL).results
    names = {each.id: each.name for each in team}
    return visit.show("audit", audits=drawn[::-1], team=team, names=names, account=visit.account())


@router.get("/recruiting")
def recruiting_page(visit: Visit) -> Response:
    with visit.store.snapshot() as db:
        links = recruiting.page(db, visit.project_id, ALL).results
    return visit.show("recruiting", links=links, least_an_hour=studies.LEAST_AN_HOUR)


@router.get("/webhooks")
def webhook_page(visit: Visit) -> Response:
    with visit.store.snapshot() as db:
        listed = webhooks.page(db, visit.project_id, ALL).results
        sent = webhooks.latest_deliveries(db, visit.project_id, _PAGE_SIZE)
    return visit.show("webhooks", webhooks=listed, deliveries=sent)


@router.get("/agreement")
def agreement_page(visit: Visit) -> Response:
    if not visit.focus.question:
        return visit.show("not_aggregated", tab="Agreement")
    with visit.store.snapshot() as db:
        measured = agreement.get(db, visit.project_id, visit.question)
    return visit.show("agreement", agreement=measured)


@router.get("/ranking")
def ranking_page(visit: Visit, query: Annotated[RankingQuery, Depends()]) -> Response:
    with visit.store.snapshot() as db:
        ranking = rankings.get(db, visit.project_id, query)
    return visit.show("ranking", ranking=ranking)


@router.get("/exports")
def export_page(visit: Visit) -> Response:
    return visit.show("exports", account=visit.account())


@router.get("/payouts")
def payout_page(visit: Visit) -> Response:
    with visit.store.snapshot() as db:
        owed = payouts.owed(db, visit.project_id)
        batches = payouts.page(db, visit.project_id, ALL).results
        by_study = bonuses.of_payouts(db, visit.project_id)
    # What people earn while the page is open was not confirmed, and waits for the next payout.
    shown = {each.annotator_id: format_money(each.owed) for each in owed.annotators if each.owed}
    return visit.show("payouts", owed=owed, shown=shown, batches=batches[::-1], bonuses=by_study)


@router.get("/settings")
def settings_page(visit: Visit) -> Response:
    with visit.store.snapshot() as db:
        owed = payouts.owed(db, visit.project_id).total
        past = instructions.history(db, visit.project_id).results[1:]
    return visit.show("settings", owed=owed, past_instructions=past)
