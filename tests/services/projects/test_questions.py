"""Classes, predictions, checks and archives of a project with several questions."""

import pytest

from tests.support import audits, certificates
from tests.support.api import ok, refused
from tests.support.books import check_books
from tests.support.files import restored
from tests.support.questions import BETTER, EVERY_KIND, SEVERITY, TOPICS, USUAL, WHY, compared


@pytest.fixture
def project(new_project):
    project = new_project([compared(n) for n in range(30)], questions=EVERY_KIND)
    for who in ("a", "b"):
        ok(project.bring(*((str(n), who, USUAL | {"why": who}) for n in range(30))), 201)
    return project


def predict(project, **entry):
    return project.post("predictions", model="m", predictions=[{"item_id": "0"} | entry])


def test_merging_tags_changes_that_question_alone_wherever_it_is_stored(project):
    ok(project.bring(("0", "c", USUAL | {"topics": ["billing", "login"], "severity": "3"})), 201)
    ok(project.patch("items/1", gold={"topics": ["billing", "bug"], "severity": "1"}))
    ok(predict(project, question="topics", probabilities={"billing": 0.6, "login": 0.7}), 201)
    audit = audits.draw(project, 1, question="topics")
    audits.judge(project, audit, lambda _: ["billing"])
    assert refused(project.send("DELETE", "classes/login?question=topics"), 409, "merge it")

    ok(project.post("class-merges", question="topics", name="billing", into="login"))

    item = project.item()
    assert item["answers"][-1]["values"] == USUAL | {"topics": ["login"], "severity": "3"}
    assert [each["merged_from"] for each in item["answers"]] == [None, None, "billing"]
    assert (item["predictions"][0]["label"], item["predictions"][0]["confidence"]) == (["login"], 1)
    assert project.item("1")["gold_values"] == {"topics": ["bug", "login"], "severity": "1"}
    assert ok(project.get(audit))["result"]["disagreements"][0]["audited"] == ["login"]
    ok(project.patch("classes/4", question="severity", name="high"))
    ok(project.post("classes", question="topics", name="refund"), 201)
    project.retrain()
    assert project.item("2")["labels"]["severity"]["label"] == "high"
    assert refused(project.post("classes", question="better", name="both"), 409, "are fixed")
    assert refused(project.post("classes", question="topics", name="a;b"), 422, "'a;b'")


def test_a_model_predicts_one_question_and_the_others_stay_without_a_label(new_project):
    project = new_project(2, questions=[SEVERITY, TOPICS])
    assert refused(predict(project, label="3"), 422, "name its question")
    ok(predict(project, question="topics", label=["bug", "login"], confidence=0.9), 201)
    project.retrain()

    for _ in ("as retrained", "and as assessed again"):
        labels = project.item()["labels"]
        assert (labels["severity"]["label"], labels["topics"]["label"]) == (None, ["bug", "login"])
        ok(project.patch("items/0", priority=1))

    ok(predict(project, question="severity", label="3"), 201)
    ok(project.bring(("0", "a", {"severity": "3", "topics": []})), 201)
    [model] = ok(project.get("predictions"))["results"]
    assert (model["prediction_count"], model["checked"], model["agreed"]) == (2, 2, 1)
    assert ok(project.send("DELETE", "predictions?model=m")) == {"results": []}


def test_an_audit_speaks_of_its_own_question_alone(project):
    before = project.item()["labels"]
    audit = audits.draw(project, 30, question="topics")
    assert ok(project.get(f"{audit}/next"))["question"] == "topics"

    audits.judge(project, audit, lambda item: ["bug"] if int(item) % 2 else ["bug", "login"])

    topics, severity = (ok(project.get("accuracy", question=q)) for q in ("topics", "severity"))
    assert (topics["counted"]["value"], topics["calibrated"]) == (0.5, True)
    assert (severity["judged"], severity["calibrated"]) == (0, False)
    after = project.item()["labels"]
    assert after["severity"] == before["severity"]
    assert after["topics"]["confidence"] != before["topics"]["confidence"]


def test_a_certificate_of_one_question_mends_only_that_and_is_archived_with_all_else(project):
    project.hire().label(USUAL | {"better": "a", "why": "=1"})
    path = certificates.start(project, 0.9, question="topics")

    judged = certificates.judge(project, path, verdict=lambda _: ["billing", "login"])

    certificate = ok(project.get(path))
    assert (certificate["state"], certificate["since"]["relabelled"]) == ("proved", 0)
    assert "labels for “topics” are right" in certificate["claim"]
    item = project.item(judged[0])
    assert (item["gold_values"], item["state"]) == ({"topics": ["billing", "login"]}, "answered")
    certified = project.get("export/labels", certificate=certificate["id"]).text
    assert f"{judged[0]},billing;login,true" in certified.lower()

    copy = restored(project)
    for each in (project, copy):
        each.retrain()
    assert copy.listed("items") == project.listed("items")
    assert [a["values"] for a in copy.listed("answers")] == [
        a["values"] for a in project.listed("answers")
    ]
    assert copy.listed("certificates")[0]["claim"] == certificate["claim"]
    check_books(copy)


def test_a_disputed_item_is_reviewed_with_every_questions_label_and_no_system(new_project):
    project = new_project([compared(0)], questions=EVERY_KIND)
    ok(project.bring(("0", "a", USUAL), ("0", "b", USUAL | {"severity": "1"})), 201)

    [queued] = project.listed("review")

    assert queued["labels"]["topics"]["label"] == ["bug"]
    assert [each["values"]["severity"] for each in queued["answers"]] == ["4", "1"]
    assert queued["candidates"] == [{"text": "first"}, {"text": "second"}]
    assert refused(project.post("review", item_id="0", values={"why": "x"}), 422, "at least one")
    ok(project.post("review", item_id="0", values=USUAL))
    assert (project.listed("review"), project.item()["source"]) == ([], "review")


def test_an_added_question_keeps_answers_and_gold_and_reopens_what_it_leaves_unknown(new_project):
    project = new_project([{"id": "0", "gold": "ham"}, {"id": "1"}])
    ok(project.bring(("1", "a", "spam")), 201)
    project.retrain()
    assert refused(project.post("questions", **BETTER), 409, "item '0' has none")

    ok(project.post("questions", **TOPICS), 201)

    assert refused(project.post("questions", **TOPICS), 409, "already")
    assert project.item("1")["answers"][0]["values"] == {"label": "spam"}
    assert (project.item()["gold_values"], project.item()["state"]) == ({"label": "ham"}, "unasked")
    assert sorted(project.hire().work({"label": "spam", "topics": ["bug"]})) == ["0", "1"]
    project.retrain()
    assert ok(project.get("item-count", question="topics", label="bug"))["count"] == 2
    ok(project.patch("questions/topics", required=False))
    assert project.item()["state"] == "gold"
    check_books(project)
    check_books(restored(project))


def test_another_prompt_is_a_version_of_the_instructions_and_the_old_one_is_kept(new_project):
    project = new_project(1, questions=[WHY | {"prompt": "Why?"}])
    project.hire().label({"why": "Because"})

    ok(project.patch("questions/why", prompt="Why not?"))
    ok(project.patch("questions/why", prompt="Why not?"))
    ok(project.post("questions", **SEVERITY), 201)

    assert refused(project.patch("questions/how", prompt=""), 404, "'how'")
    assert ok(project.get("item-count", outdated=True))["count"] == 1
    project.hire().label({"severity": "2"})
    copy = restored(project)
    prompts = [each["prompts"]["why"] for each in ok(copy.get("instructions"))["results"]]
    assert prompts == ["Why not?", "Why not?", "Why?"]


def test_gold_counts_as_right_only_in_the_questions_that_it_is_for(new_project):
    items = [{"id": "0", "gold": {"severity": "2"}}, {"id": "1", "gold": {"topics": []}}]
    questions = [SEVERITY, TOPICS | {"required": False}]
    project = new_project([*items, {"id": "2", "gold": {"severity": "1"}}], questions=questions)

    told = [ok(project.get("accuracy", question=q))["estimate"] for q in ("severity", "topics")]

    assert told == [dict.fromkeys(("value", "low", "high"), share) for share in (0.6667, 0.3333)]
