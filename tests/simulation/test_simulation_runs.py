from dataclasses import replace
from decimal import Decimal

import pytest

from crowdwise.client import Client
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.projects import ProjectCreate, ProjectUpdate
from crowdwise.simulation import loop
from crowdwise.simulation.crowd import Crowd
from crowdwise.simulation.dataset import Dataset
from crowdwise.simulation.project import set_up
from crowdwise.simulation.scoring import Curve, label_accuracy
from crowdwise.simulation.skills import Skills

TRUTH = {str(number): "low" if number < 20 else "high" for number in range(40)}
ITEMS = [ItemCreate(id=item_id, features={"x": int(item_id)}) for item_id in TRUTH]
DATA = Dataset("numbers", ["low", "high"], ITEMS, TRUTH)
CROWD = Crowd([Skills(DATA, 0).uniform(f"simulated-{n}", "0.05", 0.9) for n in range(3)])


@pytest.fixture
def client(embedded_server):
    with Client(embedded_server.url, embedded_server.token) as client:
        yield client


def settings(**changes):
    usual = {"name": "Numbers", "classes": DATA.classes, "budget": "1.50", "retrain_every": 12}
    return ProjectCreate(**usual | changes)


@pytest.mark.parametrize(("arrivals", "routing"), [("manager", "best"), ("random", "open")])
def test_a_run_spends_the_budget_and_repeats_exactly(client, arrivals, routing):
    projects = [set_up(client, settings(routing=routing), DATA, CROWD) for _ in range(2)]

    first, second = (loop.run(project, arrivals=arrivals) for project in projects)

    assert first.spent == client.get_project(projects[0].id).spent == Decimal("1.50")
    assert first.reasons == {"budget_spent"}
    assert first.purchases == second.purchases
    assert list(client.label_rows(projects[0].id)) == list(client.label_rows(projects[1].id))


def test_the_curve_has_a_point_at_retrains_and_at_the_end(client):
    project = set_up(client, settings(), DATA, CROWD)
    curve = Curve(project, step=Decimal("0.50"))

    curve.finish(loop.run(project, on_retrain=curve.observe))

    assert [point.answers for point in curve.points] == [12, 24, 30]
    assert curve.points[-1].accuracy > 0.7


def test_a_limited_crowd_is_asked_only_what_it_can_answer(client):
    lists = [["1", "2"], ["2", "30"], ["31"]]
    members = [replace(m, eligible=ids) for m, ids in zip(CROWD.members, lists, strict=True)]
    project = set_up(client, settings(), DATA, Crowd(members))

    outcome = loop.run(project, arrivals="random")

    bought = sorted((purchase.annotator, purchase.item_id) for purchase in outcome.purchases)
    assert bought == [(member.name, item_id) for member in members for item_id in member.eligible]
    assert outcome.reasons == {"nothing_left"}


def test_the_service_learns_only_the_gold_share_of_the_truth(client):
    gold = DATA.choose_gold(0.25, seed=0)
    project = set_up(client, settings(), DATA, CROWD, gold=gold, imported=CROWD.answers_to(gold))

    known = {item.id: item.gold for item in client.list_items(project.id) if item.gold}

    assert len(known) == 10
    assert known == {item_id: TRUTH[item_id] for item_id in gold}
    assert len(list(client.list_answers(project.id))) == 30


def test_gold_earns_no_credit_and_a_missing_label_is_wrong(client):
    bare = replace(DATA, items=[ItemCreate(id=item_id) for item_id in TRUTH])
    assert label_accuracy(set_up(client, settings(), bare, CROWD, gold=["1", "30"])) == 0


def test_a_project_that_stays_paused_ends_the_run_with_that_cause(client, monkeypatch):
    project = set_up(client, settings(lease_seconds=1, max_wait_seconds=1), DATA, CROWD)
    client.update_project(project.id, ProjectUpdate(paused=True))
    monkeypatch.setattr(loop, "sleep", lambda _: None)

    with pytest.raises(loop.StalledError, match="the reason given is paused"):
        loop.run(project)
