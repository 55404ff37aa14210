from typing import Annotated

from fastapi import APIRouter, Depends

from crowdwise.api.access import Id, OneQuestion, Paging, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.common import Page
from crowdwise.schemas.forecasts import Forecast, ForecastQuery
from crowdwise.schemas.rankings import Ranking, RankingQuery
from crowdwise.schemas.reports import Accuracy, Agreement, AnnotatorReport, Overview, Standing
from crowdwise.services.common import lookup
from crowdwise.services.quality import accuracy
from crowdwise.services.reports import agreement, forecasts, overview, rankings, standings

router = APIRouter(prefix="/projects/{project_id}", tags=["reports"], route_class=GuardedRoute)


@router.get("/overview")
def get_overview(project_id: Id, store: Store, question: OneQuestion = None) -> Overview:
    """The money, the labels' estimated accuracy and its history, and items by state and class."""
    return overview.get(store, project_id, question)


@router.get("/accuracy")
def get_accuracy(project_id: Id, store: Store, question: OneQuestion = None) -> Accuracy:
    """How many of the labels are right, by the random verdicts that still apply, if any."""
    with store.snapshot() as db:
        return accuracy.of(db, lookup.project(db, project_id), question)


@router.get("/forecast", responses=documented(409))
def get_forecast(
    project_id: Id, store: Store, query: Annotated[ForecastQuery, Depends()]
) -> Forecast:
    """The label accuracy that more money is expected to buy, and whether to stop."""
    with store.snapshot() as db:
        return forecasts.get(db, project_id, query)


@router.get("/standings")
def list_standings(
    project_id: Id, window: Paging, store: Store, question: OneQuestion = None
) -> Page[Standing]:
    """Each annotator's accuracy, speed and amount owed, and why they get the work they do."""
    with store.snapshot() as db:
        return standings.page(db, project_id, window, question)


@router.get("/annotators/{annotator_id}/report")
def get_annotator_report(
    project_id: Id, annotator_id: Id, store: Store, question: OneQuestion = None
) -> AnnotatorReport:
    """Their standing, their confusion matrix, and the classes and regions where they are strong."""
    with store.snapshot() as db:
        return standings.report(db, project_id, annotator_id, question)


@router.get("/agreement")
def get_agreement(project_id: Id, store: Store, question: OneQuestion = None) -> Agreement:
    """Krippendorff's alpha, and the pairs of classes that are most often confused."""
    with store.snapshot() as db:
        return agreement.get(db, project_id, question)


@router.get("/ranking", responses=documented(409))
def get_ranking(project_id: Id, store: Store, query: Annotated[RankingQuery, Depends()]) -> Ranking:
    """Bradley-Terry scores and win rates of the systems that a pair compares, best first."""
    with store.snapshot() as db:
        return rankings.get(db, project_id, query)
