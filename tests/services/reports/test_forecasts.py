from decimal import Decimal

import pytest

from crowdwise.errors import ConflictError
from crowdwise.schemas.audits import AuditAnswer, AuditCreate
from crowdwise.schemas.forecasts import ForecastQuery
from crowdwise.schemas.projects import ProjectUpdate
from crowdwise.services.accounts import tokens
from crowdwise.services.projects import projects
from crowdwise.services.quality import audits
from crowdwise.services.reports import forecasts
from crowdwise.simulation.loop import run
from crowdwise.simulation.scoring import label_accuracy
from crowdwise.simulation.skills import Skills
from tests.support.api import ok
from tests.support.worlds import blobs, finish, start


def forecast(service, project, **query):
    with service.database.snapshot() as db:
        return forecasts.get(db, project.id, ForecastQuery(**query))


def crowd(dataset, accuracy, count):
    return [Skills(dataset, 0).uniform(f"simulated-{k}", 1, accuracy) for k in range(count)]


def test_it_foretells_what_more_money_buys(service):
    dataset = blobs({"a": 70, "b": 70, "c": 70}, features=False)
    project, _ = finish(service, dataset, crowd(dataset, 0.8, 6), 260, retrain_every=130)
    before, told = label_accuracy(project), forecast(service, project, extra=300, target=0.85)

    with service.database.write() as db:
        projects.update(db, project.id, ProjectUpdate(budget=560))
    run(project)

    values, last = [point.accuracy.value for point in told.curve], told.curve[-1].accuracy
    assert values == sorted(values) and told.advice == "continue"
    assert told.explanation.startswith("Raising the budget by 260.00")
    assert last.value - values[0] == pytest.approx(label_accuracy(project) - before, abs=0.07)
    assert last.low <= label_accuracy(project) <= last.high
    assert 0 < told.target.extra < 300
    assert told.majority_3.cost == 630 and 0 < told.majority_3.saving < 630 - 260


def test_it_says_stop_when_nothing_is_left_to_buy_and_starts_from_an_audit(service):
    dataset = blobs({"a": 20, "b": 20}, features=False)
    project, _ = finish(service, dataset, crowd(dataset, 0.8, 2), 999, retrain_every=0)
    told = forecast(service, project, target=0.999)
    assert (told.advice, told.basis, told.target.extra) == ("stop", "model", None)

    with service.database.write() as db:
        audit = audits.draw(db, project.id, AuditCreate())
        while item := audits.progress(db, project.id, audit.id, tokens.OPERATOR).item:
            said = AuditAnswer(item_id=item.id, label=dataset.truth[item.id])
            audits.answer(db, project.id, audit.id, said, tokens.OPERATOR)

    told = forecast(service, project, extra=Decimal(0))
    assert told.basis == "audit"
    assert told.at_budget.accuracy.value == pytest.approx(label_accuracy(project), abs=1e-4)


@pytest.mark.parametrize(("strategy", "cause"), [("auto", "some answers"), ("majority-3", "auto")])
def test_it_says_why_there_is_none(service, strategy, cause):
    dataset = blobs({"a": 5, "b": 5}, features=False)
    project = start(service, dataset, crowd(dataset, 0.8, 2), 9, strategy=strategy)
    with pytest.raises(ConflictError, match=cause):
        forecast(service, project)


@pytest.fixture
def imported(new_project):
    """Nothing is spent, and the mean price is a third of 3.10."""
    project = new_project(items=7)
    project.auditor = [project.hire(price) for price in ("1.1", "1", "1")][-1]
    names = [f"annotator-{n}" for n in (1, 2, 3)]
    ok(project.bring(*((str(n), name, "spam") for n in range(3) for name in names)), 201)
    project.retrain()
    return project


def test_what_is_left_is_the_overviews_figure_while_an_audit_holds_money(imported):
    ok(imported.post("audits", size=4, annotator_id=imported.auditor.id), 201)
    left = ok(imported.get("overview"))["left"]
    assert ok(imported.get("forecast"))["at_budget"]["extra"] == left == "96.00"


def test_an_estimated_amount_is_round(imported):
    ok(imported.patch(budget="0"))
    told = ok(imported.get("forecast"))
    assert told["explanation"].startswith("Raising the budget by 7.23 is")
    assert (told["curve"][-1]["extra"], told["majority_3"]["cost"]) == ("7.23", "21.70")
