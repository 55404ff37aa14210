import pytest

from tests.support.api import ok, refused
from tests.support.questions import BETTER


def pairs(count, first="new", second="old", start=0, **more):
    candidates = [{"system": name, "text": f"by {name}"} for name in (first, second)]
    return [{"id": str(n), "candidates": candidates} | more for n in range(start, start + count)]


@pytest.fixture
def comparing(new_project):
    def make(items, questions=(BETTER,), **settings):
        return new_project(items, classes=None, questions=list(questions), **settings)

    return make


def prefer(annotator, system, most=1000):
    """Gives the items that they were asked about."""
    asked = []
    while len(asked) < most and (task := annotator.next().get("task")):
        side = "a" if task["item"]["candidates"][0]["text"] == f"by {system}" else "b"
        asked.append(ok(annotator.answer(task, side))["item_id"])
    return asked


def rates(ranking):
    return {each["system"]: each["win_rate"]["value"] for each in ranking["results"]}


def test_systems_are_ranked_with_intervals_and_head_to_head(comparing):
    items = pairs(4) + pairs(2, "old", "worst", 4) + pairs(1, "x", "y", 6)
    project = comparing(items + pairs(1, "new", "new", 7) + pairs(1, "new", "unseen", 8))
    said = ["a", "a", "a", "tie", "a", "a", "tie", "a"]
    ok(project.bring(*[(str(n), "Ann", side) for n, side in enumerate(said)]), 201)

    ranking = ok(project.get("ranking", question="better", system="old"))

    assert [(each["system"], each["group"]) for each in ranking["results"]] == [
        *[("new", 1), ("old", 1), ("x", 2), ("y", 2), ("worst", 1)]
    ]
    assert all(each["low"] < each["score"] < each["high"] for each in ranking["results"])
    duels = [(each["opponent"], each["win_rate"]["value"]) for each in ranking["head_to_head"]]
    assert duels == [("new", 0.125), ("worst", 1)]
    assert (ranking["basis"], ranking["unranked"]) == ("people", ["unseen"])
    assert (ranking["item_count"], ranking["answered_items"]) == (8, 7)
    assert "2 groups" in ranking["explanation"]


def test_what_cannot_be_ranked_says_why(comparing, new_project):
    project = comparing([], [{"name": "tone", "kind": "choice", "classes": ["x", "y"]}, BETTER])
    assert ok(project.get("ranking"))["basis"] == "none"
    assert refused(project.get("ranking", question="tone"), 422, "not of the kind pair")
    assert refused(project.get("ranking", system="m"), 422, "no item compares 'm'")
    plain = new_project()
    assert refused(plain.get("ranking"), 409, "no question of the kind pair")
    assert refused(plain.patch(goal="ranking"), 422, "needs a question of the kind pair")


def test_a_judge_alone_is_an_opinion_which_people_correct(comparing):
    """People prefer the new system on half of the items, and the judge on three quarters."""
    project = comparing(pairs(200))
    project.predict("judge", *[(str(n), "a" if n % 4 else "b") for n in range(200)])
    alone = ok(project.get("ranking"))
    assert (alone["basis"], rates(alone)["new"]) == ("judge", 0.75)
    assert "alone" in alone["explanation"]

    ok(project.bring(*[(str(n), "Ann", "a" if n % 4 > 1 else "b") for n in range(60)]), 201)
    corrected = ok(project.get("ranking"))
    assert (corrected["basis"], corrected["judge"]) == ("people_and_judge", "judge")
    assert rates(corrected) == {"new": 0.5, "old": 0.5}
    assert {each["judge_win_rate"] for each in corrected["results"]} == {0.75, 0.25}


@pytest.mark.parametrize("goal", ["best_value", "ranking"])
def test_who_is_asked_first_does_not_hang_on_the_judge(comparing, goal):
    orders = []
    for sure_of in (0, 1):
        project = comparing(pairs(30), goal=goal, target_confidence=0.6, routing="best")
        people = [project.hire(), project.hire()]
        sure = [(str(n), "a", 0.999 if n % 2 == sure_of else 0.4) for n in range(30)]
        project.predict("judge", *sure)
        project.retrain()
        asked = [item for each in people for item in prefer(each, "new", 19)]
        orders.append(list(dict.fromkeys(asked)))
    assert orders[0] == orders[1]
    assert len(orders[0]) > 20


def test_only_answers_that_no_outcome_caused_count(comparing):
    project = comparing(pairs(6))
    prefer(project.hire(), "new")
    prefer(project.hire(), "old")
    ok(project.post("review", item_id="0", label="b"))
    ranking = ok(project.get("ranking"))
    assert (rates(ranking)["new"], ranking["answers_left_out"]) == (1, 6)

    ok(project.patch(goal="ranking"))
    prefer(project.hire(), "old", 5)
    ranking = ok(project.get("ranking"))
    assert rates(ranking)["new"] == pytest.approx((1 + 5 / 2) / 6, abs=1e-4)


def test_gold_stands_in_only_as_often_as_other_items_are_asked(comparing):
    project = comparing(pairs(40) + pairs(40, start=40, gold="b"), strategy="majority-1")
    assert ok(project.get("ranking"))["basis"] == "none"
    prefer(project.hire(), "new", 10)
    assert 0.3 < rates(ok(project.get("ranking")))["new"] < 0.7


def test_a_ranking_spends_more_on_the_items_of_rare_systems(comparing):
    items = pairs(64) + pairs(2, "rare", "old", 64)
    project = comparing(items, goal="ranking", strategy="majority-9")
    people = [project.hire() for _ in range(3)]
    project.retrain()
    asked = [item for each in people for item in prefer(each, "new", 20)]
    assert min(asked.count("64"), asked.count("65")) == 3
    assert len(set(asked)) == len(asked) - 4
