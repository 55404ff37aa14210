import hashlib
import json
from decimal import Decimal

import pytest
from sqlalchemy import select

from crowdwise.db import tables
from crowdwise.services.accounts.tokens import OPERATOR
from crowdwise.services.proof import desk
from tests.support.api import ago, at_once, ok, refused
from tests.support.books import check_books
from tests.support.certificates import certified, judge, predicted, start, truth, until_drawn
from tests.support.effort import effort
from tests.support.files import import_file

# The draw is not seeded, so a test of the outcome asks for a confidence that luck will not beat.
SURE = {"confidence": 0.9999}


def certified_labels(project, path):
    rows = map(json.loads, certified(project, path, "jsonl").text.splitlines())
    return {row["id"]: row["label"] for row in rows}


def rows_of(project, path):
    query = select(tables.CertificateItem).filter_by(certificate_id=int(path.split("/")[1]))
    with project.server.database.read() as db:
        return db.execute(query.order_by(tables.CertificateItem.id)).all()


@pytest.mark.slow
def test_a_judge_mends_and_proves_the_labels_and_is_paid(new_project):
    wrong = set(range(0, 200, 3))
    project = predicted(new_project, 200, wrong)
    expert = project.hire("0.25")
    path = start(project, 0.8, annotator_id=expert.id, **SURE)
    assert ok(expert.get("/me"))["certificate_id"] == int(path.split("/")[1])
    assert refused(certified(project, path), 409, "is open, and has certified no labels")

    seen = judge(project, path, expert)

    shown, labels = ok(project.get(path)), certified_labels(project, path)
    assert shown["claim"] == "At least 80% of these 200 labels are right, at 99.99% confidence."
    assert shown["judged"] == len(seen) == len(set(seen)) == sum(shown["picked"].values()) < 190
    assert shown["corrected"] > 0
    assert len(labels) == 200
    assert sum(label != truth(item) for item, label in labels.items()) <= 40
    assert shown["digest"] == hashlib.sha256(certified(project, path).content).hexdigest()
    assert all(
        row["label"] == truth(row["id"]) for row in project.export("labels") if row["id"] in seen
    )
    assert Decimal(shown["cost"]) == Decimal(project.state("spent")[0]) == Decimal(len(seen)) / 4
    assert project.state("reserved") == ("0.00",)
    assert ok(expert.get("/me"))["certificate_id"] is None
    check_books(project)


def test_certified_labels_outlive_every_change(new_project):
    project = new_project(
        items=[{"id": "1"}, {"id": "2"}, {"id": "=3"}], classes=["junk", "spam", "ham"]
    )
    path = start(project)
    judge(project, path, verdict={"1": "junk", "2": "ham", "=3": "spam"}.get)
    file = b"id,label,judged\r\n1,junk,true\r\n2,ham,true\r\n'=3,spam,true\r\n"

    ok(project.post("class-merges", name="junk", into="spam"))
    ok(project.patch("items/2", withdrawn=True))
    project.add({"id": "4"}, {"id": "5"})

    shown = ok(project.get(path))
    assert certified(project, path).content == file
    assert shown["digest"] == hashlib.sha256(file).hexdigest()
    assert shown["since"] == {"added": 2, "withdrawn": 1, "relabelled": 1}


def test_items_added_or_withdrawn_meanwhile_are_outside_it(new_project):
    project = new_project(items=8)
    path = start(project)
    on_desk = ok(project.get(f"{path}/next"))["item"]["id"]
    project.add({"id": "8"})
    ok(project.patch(f"items/{on_desk}", withdrawn=True))

    seen = judge(project, path)

    assert set(seen) == set(certified_labels(project, path)) == set("01234567") - {on_desk}
    assert ok(project.get(path))["item_count"] == 7


def test_a_merge_of_classes_carries_an_open_certificate_along(new_project):
    project = predicted(new_project, 40, classes=["junk", "spam", "ham"])
    path = start(project, 0.5)
    until_drawn(project, path)

    assert refused(project.send("DELETE", "classes/ham"), 409, "merge it")
    ok(project.post("class-merges", name="junk", into="spam"))
    judge(project, path)

    assert certified_labels(project, path) == {str(n): truth(n) for n in range(40)}


def test_a_stopped_certificate_claims_nothing_and_resumes_with_the_same_draw(new_project):
    project = predicted(new_project, 100)
    expert = project.hire("0.1")
    path = start(project, annotator_id=expert.id)
    until_drawn(project, path, who=expert)
    drawn = rows_of(project, path)

    stopped = ok(project.post(f"{path}/close"))

    assert (stopped["state"], stopped["claim"], stopped["digest"]) == ("stopped", None, None)
    assert project.state("reserved") == ("0.00",)
    assert ok(expert.get(f"{path}/next"))["item"] is None
    assert refused(certified(project, path), 409, "is stopped")
    assert ok(project.post(f"{path}/resume"))["state"] == "open"
    project.run_jobs()
    assert rows_of(project, path) == drawn
    check_books(project)


@pytest.mark.slow
def test_another_attempt_draws_afresh_reuses_verdicts_and_lists_both(new_project):
    project = predicted(new_project, 300)
    first = start(project)
    seen = until_drawn(project, first)
    assert refused(project.post("certificates", target=0.9), 409, "is open")
    ok(project.post(f"{first}/close"))

    second = start(project)
    again = judge(project, second)

    shown = ok(project.get(second))
    assert (shown["attempt"], shown["carried_over"]) == (2, len(seen))
    assert not set(seen) & set(again)
    assert [each["state"] for each in shown["attempts"]] == ["stopped", "proved"]
    assert "has had 2 random checks" in shown["notes"][0]


def test_the_seed_does_not_decide_the_draw(new_project):
    picks = []
    for _ in range(2):
        project = new_project(items=200, seed=1)
        rows = rows_of(project, start(project))
        picks.append(positions(row.item_id for row in rows))

    assert picks[0] != picks[1]


def positions(ids):
    """From the lowest, since each project's ids begin elsewhere."""
    ids = sorted(ids)
    return [each - ids[0] for each in ids]


def test_it_stops_when_the_money_ends_and_goes_on_with_more(new_project):
    project = new_project(items=8, budget="3.5")
    expert = project.hire("1")
    path = start(project, annotator_id=expert.id)

    assert len(judge(project, path, expert)) == 3

    shown = ok(project.get(path))
    assert (shown["state"], shown["stop_reason"], shown["claim"]) == ("stopped", "budget", None)
    assert refused(project.post(f"{path}/resume"), 409, "cannot pay for one verdict")
    ok(project.patch(budget="8"))
    ok(project.post(f"{path}/resume"))
    assert len(judge(project, path, expert)) == 5
    assert ok(project.get(path))["state"] == "proved"
    check_books(project)


def test_undecided_items_count_as_wrong(new_project):
    for undecided, state in (({"0"}, "proved"), ({"0", "1"}, "stopped")):
        project = new_project(items=10)
        path = start(project)

        judge(project, path, verdict=lambda item, no=undecided: None if item in no else truth(item))

        shown = ok(project.get(path))
        assert (shown["state"], shown["undecided"]) == (state, len(undecided))
    assert refused(project.post(f"{path}/resume"), 409, "too many items were undecided")


def test_judges_get_different_items_and_take_over_a_lapsed_one(new_project):
    project = new_project(items=2)
    first, second = project.hire("1"), project.hire("2")
    path = start(project, annotator_ids=[first.id, second.id])
    replies = at_once([lambda: first.get(f"{path}/next"), lambda: second.get(f"{path}/next")])
    left, done = (ok(reply)["item"]["id"] for reply in replies)
    assert left != done
    assert refused(second.post(f"{path}/answers", item_id=left, label="ham"), 409, "not your next")
    waiting = ok(second.post(f"{path}/answers", item_id=done, label="ham"))
    assert (waiting["item"], waiting["retry_after"]) == (None, 1)

    with project.server.database.write() as db:
        db.execute(tables.CertificateJudge.__table__.update().values(held_until=ago(1)))

    assert judge(project, path, second) == [left]
    assert refused(first.post(f"{path}/answers", item_id=left, label="ham"), 409, "has ended")
    assert [each["judged"] for each in ok(project.get(path))["judges"]] == [0, 2]
    assert project.state("spent") == ("4.00",)
    check_books(project)


def test_a_verdict_is_paid_once_however_often_it_is_sent_or_changed(new_project):
    project = new_project(items=[{"id": str(n), "text": "Hello"} for n in range(4)])
    expert, hidden = project.hire("1"), {"X-Hide-Item-Ids": "true"}
    path = start(project, annotator_id=expert.id)
    name = ok(expert.get(f"{path}/next"))["item"]["id"]
    alias = ok(expert.send("GET", f"{path}/next", headers=hidden))["item"]["id"]

    def send(label):
        body = {"item_id": alias, "label": label}
        return ok(expert.send("POST", f"{path}/answers", json=body, headers=hidden))

    at_once([lambda: send(truth(int(name) + 1))] * 4)
    assert alias != name
    assert (ok(project.get(path))["corrected"], project.item(name)["source"]) == (1, "review")
    send(None)
    shown = ok(project.get(path))
    assert (shown["judged"], shown["corrected"], shown["undecided"]) == (1, 0, 1)
    assert (project.item(name)["gold"], project.state("spent")) == (None, ("1.00",))


def test_a_removed_judge_can_be_replaced(new_project):
    project = new_project(items=3)
    leaver, heir = project.hire("1"), project.hire("2")
    path = start(project, annotator_id=leaver.id)
    assert refused(heir.get(f"{path}/next"), 404, "not a judge")
    assert refused(project.get(f"{path}/next"), 404, "not a judge")
    judge(project, path, leaver, most=1)

    ok(project.send("DELETE", leaver.path))

    assert ok(project.get(path))["stop_reason"] == "no_judge"
    assert refused(project.post(f"{path}/resume"), 409, "name another")
    ok(project.post(f"{path}/resume", annotator_id=heir.id))
    judge(project, path, heir)
    assert ok(project.get(path))["cost"] == "5.00"
    check_books(project)


def test_supplied_gold_is_checked_and_kept(new_project):
    project = new_project(items=[{"id": "1", "gold": "ham"}])
    path = start(project)

    judge(project, path)

    assert (certified_labels(project, path), project.item("1")["gold"]) == ({"1": "spam"}, "ham")
    assert "disagreed with the gold" in ok(project.get(path))["notes"][0]


def test_it_blocks_the_undo_of_its_items_and_goes_with_its_project(new_project):
    project = new_project()
    assert refused(project.post("certificates", target=0.9), 409, "no items")
    import_file(project, "id,text\n1,a\n2,b\n")
    path = start(project)
    judge(project, path)

    [past] = project.listed("imports")
    assert refused(project.send("DELETE", f"imports/{past['id']}"), 409, "a certificate rests on")
    ok(project.send("DELETE"), 202)
    project.run_jobs()
    assert rows_of(project, path) == []


def test_the_estimate_has_lower_targets_and_says_when_answers_come_first(new_project):
    project = predicted(new_project, 1000, set(range(0, 1000, 2)))
    expert = project.hire("1")
    alone = ok(project.get("certificate-estimate", annotator_id=expert.id))
    project.hire("0.02", expected_accuracy=0.9)
    project.retrain()

    helped = ok(project.get("certificate-estimate", annotator_id=expert.id))

    assert [each["target"] for each in alone["targets"]] == [0.95, 0.9, 0.85, 0.8]
    work = [each["verdicts"] for each in alone["targets"]]
    assert work == sorted(work, reverse=True)
    assert Decimal(alone["targets"][0]["cost"]) == work[0] < 1000
    assert alone["answers_first"] is None
    assert Decimal(helped["answers_first"]["saving"]) > work[0] / 4
    assert project.listed("certificates") == []


def test_the_next_item_takes_no_more_effort_in_a_long_queue(new_project):
    def next_item(count):
        project = new_project(items=count)
        path = start(project)
        with project.server.database.write() as db:
            certificate_id = int(path.split("/")[1])
            db.execute(
                tables.CertificateItem.__table__.delete().filter_by(certificate_id=certificate_id)
            )
            ids = db.scalars(select(tables.Item.id).filter_by(project_id=project.id))
            entry = {"certificate_id": certificate_id, "confidence": 0, "corrected": False}
            queue = [entry | {"item_id": each, "turn": 1 / each} for each in ids]
            db.execute(tables.CertificateItem.__table__.insert(), queue)
        with project.server.database.write() as db:
            progress, cost = effort(db, desk.progress, project.id, certificate_id, OPERATOR)
        assert progress.item
        return cost

    assert next_item(1500) < next_item(15) + 100
