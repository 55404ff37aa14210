"""Who is sent home, for whom the money is kept, and for how long."""

from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from crowdwise.db import tables
from crowdwise.services.selection import candidates, pacing
from tests.support.api import ago, ok, refused

DAY = 24 * 3600


@pytest.fixture
def hired(new_project):
    """A budget that the cheap annotator alone can use up, and an equal who is ten times dearer."""

    def hired(**settings):
        project = new_project(items=200, budget="15", routing="best", **settings)
        return project, project.hire("0.1"), project.hire("1")

    return hired


def until_turned_away(annotator):
    annotator.work()
    return annotator.next()


def seconds_until(reply):
    return (datetime.fromisoformat(reply["come_back_at"]) - tables.now()).total_seconds()


def test_a_worse_buy_is_told_plainly_and_when_to_come_back(hired):
    project, cheap, dear = hired()
    cheap.label()

    reply = until_turned_away(dear)

    assert (reply["reason"], reply["detail"]) == ("nothing_left", "left_to_others")
    assert 0 < seconds_until(reply) <= 60
    assert ok(project.get("overview"))["sent_home"] == 1
    assert ok(project.get(f"{dear.path}/report"))["workload"] == "outbid"
    cheap.work()
    assert Decimal(*project.state("spent")) == 15


@pytest.mark.parametrize(
    "gone",
    [{"last_seen_at": ago(61)}, {"failures": 1}, {"max_tasks": 1}],
    ids=["left", "failing", "at their cap"],
)
def test_nothing_is_kept_for_someone_who_has_left_or_cannot_work(hired, gone):
    project, cheap, dear = hired()
    cheap.label()
    assert until_turned_away(dear)["detail"] == "left_to_others"

    project.rewrite(tables.Annotator, cheap.id, **gone)

    assert dear.hears() == "task"
    assert ok(project.get("overview"))["sent_home"] == 0


def test_a_large_crowd_shares_a_sample_of_the_items_until_it_leaves(hired, monkeypatch):
    project, first, dear = hired()
    cheap = [first, *(project.hire("0.1") for _ in range(49))]
    for each in [*cheap, dear]:
        project.rewrite(tables.Annotator, each.id, last_seen_at=ago(1), boot_exhausted=True)
    samples, draw = [], candidates.sample
    monkeypatch.setattr(candidates, "sample", lambda *given: samples.append(1) or draw(*given))

    assert [dear.next()["status"] for _ in range(6)] == ["done"] * 6
    assert len(samples) in (3, 4)  # On PostgreSQL, the first refusal is worked out twice.

    for each in cheap:
        project.rewrite(tables.Annotator, each.id, last_seen_at=ago(61))
    assert dear.hears() == "task"


def test_a_sample_that_counted_on_those_to_come_does_not_outlast_the_wait_for_them(
    hired, monkeypatch
):
    monkeypatch.setattr(pacing, "_CROWD", 1)
    monkeypatch.setattr(pacing, "_THRONG", 4)
    project, _, dear = hired(goal="best_value")
    other = project.hire("2")
    for _ in range(20):
        project.hire("0.1")
    for each in (dear, other):
        project.rewrite(tables.Annotator, each.id, last_seen_at=ago(1), boot_exhausted=True)
    samples, draw = [], candidates.sample
    monkeypatch.setattr(candidates, "sample", lambda *given: samples.append(1) or draw(*given))

    assert [dear.next()["status"] for _ in range(4)] == ["done"] * 4
    assert len(samples) == 1

    project.rewrite(tables.Annotator, dear.id, arrived_at=ago(DAY + 1))
    assert dear.hears() == "task"


def test_money_that_the_better_buy_cannot_use_goes_to_the_next(hired):
    project, cheap, dear = hired()
    ok(project.patch(budget="60"))
    cheap.label()
    assert len(dear.work()) >= 35


def test_under_a_goal_money_is_kept_a_day_for_someone_invited(hired):
    project, _, dear = hired(goal="best_value")

    reply = until_turned_away(dear)
    assert reply["detail"] == "kept_for_others"
    assert seconds_until(reply) == pytest.approx(DAY, abs=600)

    project.rewrite(tables.Annotator, dear.id, arrived_at=ago(DAY + 1))
    assert until_turned_away(dear)["reason"] == "budget_spent"


def test_a_program_that_never_returns_finishes_though_others_never_come(hired):
    project, _, first = hired()
    second, third = project.hire("1"), project.hire("1")
    first.label()
    project.rewrite(tables.Annotator, first.id, last_seen_at=ago(61))

    assert until_turned_away(second)["detail"] == "kept_for_others"
    assert until_turned_away(third)["detail"] == "kept_for_others"
    assert until_turned_away(first)["reason"] == "budget_spent"


def test_the_first_to_come_is_served_where_no_goal_was_set(hired):
    _, _, dear = hired()
    assert len(dear.work()) == 15


def test_money_is_kept_for_a_join_links_empty_places(new_project):
    project = new_project(items=200, budget="15", routing="best", goal="best_value")
    link = ok(project.post("join-links", name="crowd", price="0.1", places=5, max_tasks=100), 201)
    dear = project.hire("1")
    assert until_turned_away(dear)["detail"] == "kept_for_others"

    ok(project.patch(f"join-links/{link['id']}", closed=True))
    assert dear.hears() == "task"


@pytest.mark.parametrize("change", [{"deadline": "now"}, {"routing": "open"}], ids=str)
def test_a_manager_can_have_whoever_asks_served(hired, change):
    project, cheap, dear = hired(goal="best_value")
    cheap.label()
    assert until_turned_away(dear)["come_back_at"]

    ok(project.patch(**change))

    assert ok(project.get("overview"))["sent_home"] == 0
    assert until_turned_away(dear)["reason"] == "budget_spent"


def test_a_deadline_keeps_money_only_while_spending_is_on_time(hired):
    project, _, dear = hired(deadline=(tables.now() + timedelta(hours=2)).isoformat())
    assert seconds_until(until_turned_away(dear)) == pytest.approx(7200, abs=600)

    project.rewrite(tables.Project, project.id, created_at=ago(DAY))
    assert dear.hears() == "task"


def test_a_deadline_needs_its_time_zone(project):
    assert refused(project.patch(deadline="2030-01-01T10:00"), 422, "timezone")


@pytest.mark.parametrize("hourly", [True, False])
def test_staff_are_never_sent_home(hired, hourly):
    project, cheap, _ = hired(goal="best_value")
    cheap.label()
    staff = project.hire_by_the_hour("100") if hourly else project.hire("0")
    assert all(staff.label() for _ in range(30))


def test_a_wait_for_open_tasks_says_when_they_end(new_project):
    project = new_project(items=1, max_answers_per_item=1)
    task = project.hire().take()
    reply = project.hire().next()
    assert (reply["reason"], reply["come_back_at"]) == ("tasks_outstanding", task["expires_at"])
