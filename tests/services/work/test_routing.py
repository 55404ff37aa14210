import pytest

from crowdwise.db import tables
from crowdwise.jobs.runner import run_pending
from tests.support.api import ago, ok


def test_the_manager_leases_to_an_annotator_and_is_told_why(project):
    annotator = project.hire()
    reply = project.next()

    assert annotator.next() == {"status": "task", "task": reply["task"]}
    assert reply["why"]["mode"] == "explore"
    assert reply["why"]["item_score"] > 0
    [contender] = reply["why"]["annotators"]
    assert contender.keys() == {"annotator_id", "estimated_accuracy", "agb_score"}
    assert contender["annotator_id"] == annotator.id

    ok(annotator.answer(reply["task"]))
    project.hire()
    assert project.next()["why"]["mode"] == "relabel"


def test_the_manager_gives_each_annotator_one_task_and_then_waits(new_project):
    project = new_project(items=5)
    crowd = {project.hire().id for _ in range(3)}
    assert {project.take()["annotator_id"] for _ in crowd} == crowd
    assert project.next() == {"status": "wait", "reason": "tasks_outstanding", "retry_after": 5}


def test_spent_money_ends_the_work_and_more_reopens_it(new_project):
    project = new_project(items=5, budget="2.5")
    annotator = project.hire("1")

    assert len(annotator.work()) == 2
    assert annotator.next() == project.next() == {"status": "done", "reason": "budget_spent"}
    ok(project.patch(budget="3"))
    assert len(annotator.work()) == 1


def test_what_is_too_little_for_one_annotator_still_pays_another(new_project):
    project = new_project(items=5, budget="1")
    dear, cheap = project.hire("2"), project.hire("1")
    assert dear.hears() == "done budget_spent"
    assert project.take()["annotator_id"] == cheap.id


def test_free_annotators_work_with_no_budget(new_project):
    assert len(new_project(items=3, budget="0").hire("0").work()) == 3


def test_reserved_money_is_worth_waiting_for(new_project):
    project = new_project(items=5, budget="1")
    holder, other = project.hire(), project.hire()
    task = holder.take()

    assert other.hears() == project.hears() == "wait budget_reserved"
    ok(holder.skip(task))
    assert other.hears() == "task"


def test_a_held_last_place_is_worth_waiting_for(new_project):
    project = new_project(items=1, max_answers_per_item=1)
    holder, other = project.hire(), project.hire()
    task = holder.take()

    assert other.hears() == project.hears() == "wait tasks_outstanding"
    ok(holder.answer(task))
    assert other.hears() == project.hears() == "done nothing_left"


def test_more_items_or_a_higher_cap_reopen_the_work(new_project):
    project = new_project(max_answers_per_item=1)
    first, second = project.hire(), project.hire()
    assert first.hears() == project.hears() == "done nothing_left"

    project.add({"id": "a"})
    assert (first.work(), second.work()) == (["a"], [])
    ok(project.patch(max_answers_per_item=2))
    assert second.work() == ["a"]


def test_a_paused_project_gives_no_tasks_but_takes_open_ones(new_project):
    project = new_project(items=2)
    annotator = project.hire()
    task = annotator.take()
    ok(project.patch(paused=True))

    assert annotator.hears() == project.hears() == "wait paused"
    ok(annotator.answer(task))
    ok(project.patch(paused=False))
    assert annotator.hears() == "task"


def test_a_paused_annotator_is_passed_over(project):
    resting = project.hire()
    ok(project.patch(resting.path, paused=True))
    assert resting.hears() == project.hears() == "wait paused"

    other = project.hire()
    assert project.take()["annotator_id"] == other.id
    ok(project.patch(resting.path, paused=False))
    assert resting.hears() == "task"


def test_a_target_ends_the_buying_until_it_is_lifted(new_project):
    project = new_project(items=1, target_confidence=0.55)
    project.hire().label()
    other = project.hire()

    assert other.hears() == project.hears() == "done target_reached"
    ok(project.patch(target_confidence=None))
    assert other.hears() == "task"


@pytest.mark.parametrize(("answers", "heard"), [(48, "task"), (50, "done target_reached")])
def test_the_classifier_alone_meets_a_target_only_after_fifty_answers(new_project, answers, heard):
    items = [{"id": str(n), "features": {"x": n % 2}} for n in range(60)]
    project = new_project(items, target_confidence=0.7, strategy_parts={"knowledge_base": "off"})
    given = [(str(n), who, ("spam", "ham")[n % 2]) for n in range(25) for who in ("one", "two")]
    project.bring(*given[:answers])
    project.retrain()

    assert min(item["confidence"] for item in project.listed("items")) > 0.7
    assert project.hire().hears() == heard


def test_the_target_waits_for_the_retrain_on_the_last_answers(new_project, server):
    project = new_project(items=1, strategy="majority-3", target_confidence=0.55, retrain_every=9)
    run_pending(server.database)
    annotator = project.hire()
    annotator.label()

    assert annotator.hears() == project.hears() == "wait tasks_outstanding"
    run_pending(server.database)
    assert annotator.hears() == project.hears() == "done target_reached"


def test_min_human_answers_outweighs_the_target(new_project):
    project = new_project(items=1, target_confidence=0.55, min_human_answers=3)
    assert [project.hire().work() for _ in range(4)] == [["0"], ["0"], ["0"], []]


def test_majority_of_three_buys_three_answers_an_item(new_project):
    project = new_project(items=2, strategy="majority-3")
    assert [len(project.hire().work()) for _ in range(4)] == [2, 2, 2, 0]


@pytest.mark.parametrize("strategy", ["auto", "majority-3"])
@pytest.mark.parametrize("who_asks", ["annotator", "manager"])
def test_higher_priority_goes_first(new_project, strategy, who_asks):
    items = [{"id": str(n), "priority": n} for n in (0, 7, -3, 2, 5)]
    project = new_project(items=items, strategy=strategy)
    ok(project.patch("items/2", priority=9))
    annotator = project.hire()
    asker = project if who_asks == "manager" else annotator

    order = [ok(annotator.answer(asker.take()))["item_id"] for _ in items]
    assert order == ["2", "7", "5", "0", "-3"]


def test_the_same_seed_gives_the_same_tasks(new_project):
    def order(seed):
        return new_project(items=8, seed=seed).hire().work()

    assert order(1) == order(1) != order(2)


@pytest.fixture
def rivals(new_project):
    """A favourite who has just been seen, and an equal who costs fifty times as much."""
    project = new_project(items=9, strategy="ceal", routing="best")
    favourite, dear = project.hire("0.1"), project.hire("5")
    favourite.label()
    return project, favourite, dear


def test_best_routing_keeps_work_for_a_favourite_who_is_present(rivals):
    _, favourite, dear = rivals
    assert dear.hears() == "wait others_are_better_placed"
    assert favourite.hears() == "task"


def test_open_routing_serves_whoever_asks(rivals):
    project, _, dear = rivals
    ok(project.patch(routing="open"))
    assert dear.hears() == "task"


def test_near_equals_share_the_work(rivals):
    project, _, dear = rivals
    ok(project.patch(dear.path, price="0.105"))
    assert dear.hears() == "task"


def test_an_absent_favourite_holds_nobody_up(rivals):
    project, favourite, dear = rivals
    project.rewrite(tables.Annotator, favourite.id, last_seen_at=ago(61))
    assert len(dear.work()) == 8


@pytest.mark.parametrize("change", [{"paused": True}, {"max_tasks": 1}, {"excluded_tags": ["x"]}])
def test_a_favourite_who_cannot_take_the_work_holds_nobody_up(rivals, change):
    project, favourite, dear = rivals
    project.add({"id": "urgent", "tags": ["x"], "priority": 1})
    ok(project.patch(favourite.path, **change))
    assert dear.take()["item"]["id"] == "urgent"


def test_the_wait_for_a_favourite_is_bounded(rivals):
    project, _, dear = rivals
    assert dear.hears() == "wait others_are_better_placed"
    project.rewrite(tables.Annotator, dear.id, waiting_since=ago(30))
    assert dear.hears() == "wait others_are_better_placed"

    # Asking again must not have started the wait again.
    ok(project.patch(max_wait_seconds=29))
    assert dear.hears() == "task"


def test_someone_at_chance_is_paused_until_a_manager_gives_them_a_trial(new_project):
    truth = {str(n): ["spam", "ham"][n % 2] for n in range(200)}
    project = new_project(items=[{"id": key, "gold": value} for key, value in truth.items()])
    project.add({"id": "open"})
    ok(project.bring(*((key, "idler", "spam") for key in truth)), 201)
    ok(project.bring(*((key, "expert", label) for key, label in truth.items())), 201)
    idler = project.hire(name="idler")
    project.retrain()

    assert ok(project.get(idler.path))["at_chance"]
    assert idler.hears() == project.hears() == "done nothing_left"
    assert ok(project.get(idler.path))["pause_reason"] == "at_chance"

    project.add(*({"id": f"new-{n}"} for n in range(40)))
    assert ok(project.patch(idler.path, paused=False))["pause_reason"] is None
    assert ok(project.get(f"{idler.path}/report"))["workload"] == "on_trial"

    assert len(idler.work()) == 30
    assert ok(project.get(idler.path))["pause_reason"] == "at_chance"


def test_a_late_arrival_completes_the_items_that_the_first_annotator_began(new_project):
    project = new_project(items=10, strategy="majority-2")
    begun = project.hire(max_tasks=3).work()

    assert sorted(project.hire(max_tasks=3).work()) == sorted(begun)
