"""One task asks all of a project's questions."""

import pytest

from tests.support.api import ok, refused
from tests.support.books import check_books
from tests.support.questions import (
    BETTER,
    EVERY_KIND,
    SEVERITY,
    TEAM,
    TOPICS,
    USUAL,
    WHY,
    compared,
    side_of,
)


@pytest.fixture
def project(new_project):
    return new_project([compared(n) for n in range(12)], questions=EVERY_KIND)


def labels(item):
    return {name: each["label"] for name, each in item["labels"].items()}


def test_all_the_questions_cost_one_price_and_give_a_label_each(project):
    annotator = project.hire("2")
    task = annotator.take()
    values = {"topics": ["login", "billing"], "severity": 4, "better": "tie", "why": "<b>so</b>"}

    answer = ok(annotator.answer(task, values))

    stored = values | {"topics": ["billing", "login"], "severity": "4"}
    assert (answer["label"], answer["values"]) == (None, stored)
    assert ok(annotator.answer(task, stored)) == answer
    assert refused(annotator.answer(task, stored | {"why": "no"}), 409, "already answered")
    assert [entry["amount"] for entry in project.listed("ledger")] == ["2.00"]
    for _ in ("as answered", "and as retrained"):
        item = project.item(task["item"]["id"])
        assert labels(item) == {"topics": ["billing", "login"], "severity": "4", "better": "tie"}
        assert item["confidence"] == min(each["confidence"] for each in item["labels"].values())
        project.retrain()
    check_books(project)


def test_sides_are_shuffled_and_answers_stored_in_the_items_own_order(project):
    annotator, sides = project.hire(), set()
    for _ in range(12):
        task = annotator.take()
        assert annotator.take() == task
        assert "m1" not in str(task)
        sides.add(side := side_of(task, "second"))
        answer = ok(annotator.answer(task, USUAL | {"better": side}))
        assert (
            answer["values"]["better"] == labels(project.item(answer["item_id"]))["better"] == "b"
        )
        assert ok(annotator.answer(task, USUAL | {"better": side})) == answer
        other = USUAL | {"better": side_of(task, "first")}
        mended = ok(annotator.post(f"/answers/{answer['id']}/correction", values=other))
        assert mended["values"]["better"] == "a"
    assert sides == {"a", "b"}


def test_a_bad_answer_names_its_question_and_leaves_the_task_open(project):
    annotator = project.hire()
    task = annotator.take()
    for wrong, cause in [
        ({"severity": None}, "the question 'severity' needs an answer"),
        ({"severity": "6"}, "values.severity: '6' is not a class of the question 'severity'"),
        ({"severity": ["4"]}, "'severity' takes one class"),
        ({"topics": "bug"}, "'topics' takes a list of tags"),
        ({"topics": ["bugs"]}, "values.topics: 'bugs' is not a class"),
        ({"topics": {"bug": True}}, "topics"),
        ({"why": ["a"]}, "'why' takes a text"),
        ({"mood": "good"}, "'mood' is not a question of this project"),
    ]:
        assert refused(annotator.answer(task, USUAL | wrong), 422, cause)
    assert refused(annotator.answer(task, USUAL | {"why": "a" * 20_001}), 413, "values.why")
    assert refused(annotator.answer(task, "bug"), 422, "for each question by its name")

    assert ok(annotator.answer(task, USUAL | {"topics": []}))["values"]["topics"] == []


def test_impossible_questions_and_items_are_refused(project):
    for questions, cause in [
        ([TOPICS, TOPICS], "two questions are named 'topics'"),
        ([TEAM | {"classes": ["one"]}], "'team' needs at least two classes"),
        ([TOPICS | {"classes": ["a;b"]}], "'a;b'"),
        ([BETTER | {"classes": ["left", "right"]}], "'better' takes no classes"),
        ([WHY | {"classes": ["x"]}], "'why' takes no classes"),
    ]:
        assert refused(
            project.post("/projects", name="x", budget=1, questions=questions), 422, cause
        )
    both = project.post("/projects", name="x", budget=1, questions=[TEAM], classes=["a", "b"])
    assert refused(both, 422, "not both")
    assert refused(project.post("items", items=[{"id": "x", "text": "x"}]), 422, "two candidates")


def test_a_project_of_classes_takes_values_and_replies_as_ever(new_project):
    project = new_project(1)

    answer = project.hire().label({"label": "ham"})

    assert (answer["label"], "values" in answer, "labels" in project.item()) == (
        "ham",
        False,
        False,
    )
    assert [(q["name"], q["kind"]) for q in ok(project.get())["questions"]] == [("label", "choice")]


def test_an_item_is_settled_once_every_required_question_is(new_project):
    optional = TOPICS | {"required": False}
    project = new_project(2, questions=[TEAM, SEVERITY, optional], target_confidence=0.9)
    for who, severity in zip("abcd", "1524", strict=True):
        agreed, disputed = ({"team": "sales", "severity": each} for each in ("3", severity))
        ok(project.bring(("0", who, agreed), ("1", who, disputed)), 201)

    for target in (0.9, 0.91):
        ok(project.patch(target_confidence=target))
        assert [item["state"] for item in project.listed("items")] == ["settled", "answered"]
    assert labels(project.item()) == {"team": "sales", "severity": "3", "topics": None}


def test_the_item_with_more_in_doubt_is_asked_about_first(new_project):
    questions = [TEAM | {"name": name} for name in "xyz"]
    project = new_project(3, questions=questions, strategy_parts={"annotator_model": "none"})
    agreed = dict.fromkeys("xyz", "sales")
    for item, disputed in (("0", "z"), ("1", "xyz"), ("2", "x")):
        other = agreed | dict.fromkeys(disputed, "support")
        ok(project.bring((item, "a", agreed), (item, "b", other)), 201)

    assert project.hire().take()["item"]["id"] == "1"


def test_gold_for_some_questions_fixes_those_and_leaves_the_item_at_work(new_project):
    items = [{"id": "0", "gold": {"severity": "2"}}]
    project = new_project(items, questions=[TOPICS, SEVERITY])

    assert project.hire().work({"topics": ["bug"], "severity": "5"}) == ["0"]

    item = project.item()
    assert (labels(item), item["source"]) == ({"topics": ["bug"], "severity": "2"}, "crowd")
    assert ok(project.get("overview", question="severity"))["by_class"]["2"] == 1
    ok(project.post("review", item_id="0", values={"topics": []}))
    item = project.item()
    assert (item["state"], item["gold_values"]) == ("gold", {"topics": [], "severity": "2"})
    assert ok(project.get("accuracy"))["estimate"]["value"] == 1


def test_free_text_alone_is_bought_once_for_each_item(new_project):
    project = new_project(3, questions=[WHY | {"required": True}])
    first = project.hire()
    assert refused(first.answer(first.take(), {"why": " "}), 422, "'why' needs an answer")

    assert len(first.work({"why": "Because."})) == 3

    project.retrain()
    assert project.hire().hears() == "done nothing_left"
    assert [each["values"] for each in project.item()["answers"]] == [{"why": "Because."}]
    assert ok(project.get("overview"))["estimated_accuracy"] is None
    assert refused(project.post("audits", size=1), 409, "only for free text")
    check_books(project)


@pytest.mark.parametrize("strategy", ["auto", "majority-3"])
def test_a_budget_is_routed_and_every_report_is_given_for_each_question(new_project, strategy):
    items = [compared(n, gold=USUAL if n < 3 else None) for n in range(15)]
    settings = {"strategy": strategy, "routing": "best", "budget": "30"}
    project = new_project(items, questions=EVERY_KIND, **settings)
    team = {each.id: each for each in (project.hire() for _ in range(3))}
    ok(project.bring(("5", "odd", {"topics": ["login"], "severity": "1", "better": "a"})), 201)
    while (reply := project.next())["status"] == "task":
        ok(team[reply["task"]["annotator_id"]].answer(reply["task"], USUAL))
        if project.state("answer_count") == (20,):
            project.retrain()
            assert next(iter(team.values())).hears() == "task"
            next(iter(team.values())).label(USUAL)

    assert reply["reason"] == "budget_spent"
    for name, value in (("topics", "bug"), ("severity", "4"), ("better", "tie")):
        count = ok(project.get("overview", question=name))["by_class"][value]
        assert count == ok(project.get("item-count", question=name, label=value))["count"] >= 7
        report = ok(project.get(f"annotators/{min(team)}/report", question=name))
        assert [each["label"] for each in report["classes"]] == [value]
        assert ok(project.get("agreement", question=name))["all_items"]["item_count"]
        assert project.get("forecast", question=name).is_success == (strategy == "auto")
    assert refused(project.get("accuracy", question="why"), 422, "not aggregated")
    check_books(project)
