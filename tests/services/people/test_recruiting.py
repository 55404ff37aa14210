from functools import partial

import pytest

from tests.support.api import at_once, ok, refused, secret_of
from tests.support.books import check_books
from tests.support.recruiting import add_link, enrol, join

GOLD = [{"id": f"gold-{n}", "gold": "spam"} for n in range(4)]


@pytest.fixture
def project(new_project):
    return new_project(GOLD + [{"id": str(n)} for n in range(9)], routing="best")


def test_a_participant_works_to_their_cap_and_is_sent_back_and_paid(project):
    link = add_link(project, completion_code="C0DE")
    assert "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}" in link["url"]
    project.hire("0.001").label()
    participant = join(project, link, participant_id="p1", study_id="s1", session_id="x")

    assert "completion_code" not in participant.next()
    assert len(participant.work()) == 5
    assert participant.next() == {
        "status": "done",
        "reason": "quota_reached",
        "completion_code": "C0DE",
        "completion_url": "https://app.prolific.com/submissions/complete?cc=C0DE",
    }
    ok(project.patch(participant.path, name="renamed"))
    payout = ok(project.post("payouts", reference="one"), 201)["id"]
    assert project.get(f"payouts/{payout}/prolific").text == "p1,0.53\n"
    assert refused(project.get(f"payouts/{payout}/prolific", study_id="s2"), 409)
    check_books(project)


def test_an_id_or_a_name_alone_opens_nobodys_account(project):
    link, token = add_link(project), "cw_" + "a" * 40
    first = join(project, link, participant_id="p1", token=token)
    ok(project.patch(first.path, name="renamed"))
    project.hire(name="expert")
    ok(project.bring(("0", "vendor", "ham")), 201)

    for fields in ({"participant_id": "p1"}, {"name": "expert"}, {"name": "vendor"}):
        assert refused(enrol(project, link, **fields), 409, "already joined")
    assert refused(enrol(project, link, name="x", token=project.hire().token), 401)
    assert join(project, link, participant_id="p1", token=token).id == first.id

    ok(project.post(f"{first.path}/token"), 201)
    assert refused(enrol(project, link, participant_id="p1", token=token), 401)


def test_many_at_once_take_no_more_than_the_places(project):
    link = add_link(project)

    replies = at_once(partial(enrol, project, link, name=str(n)) for n in range(12))

    assert sorted(reply.status_code for reply in replies) == [201] * 3 + [409] * 9
    assert "every place" in ok(project.post("/offers", link=secret_of(link)))["refusal"]
    ok(project.patch(f"join-links/{link['id']}", places=5))
    join(project, link, name="late")
    ok(project.patch(f"join-links/{link['id']}", closed=True))
    assert refused(enrol(project, link, name="later"), 409, "no more")


@pytest.mark.parametrize(
    ("answers", "verdict"),
    [
        (["spam", "ham", "spam"], "passed"),
        (["ham", "ham", "spam"], "failed"),
        ([None] * 3, "failed"),
    ],
)
def test_the_entry_test_comes_first_and_is_marked_at_its_end(project, answers, verdict):
    link = add_link(project, test_size=3, pass_mark=0.6, completion_code="OK", failure_code="NO")
    recruit = join(project, link, participant_id="p1")
    assert project.hears() == "done nothing_left"

    for label in answers:
        task = recruit.take()
        assert task["item"]["id"].startswith("gold")
        ok(recruit.answer(task, label) if label else recruit.skip(task))

    assert len(recruit.work()) == (2 if verdict == "passed" else 0)
    assert recruit.next()["completion_code"] == ("OK" if verdict == "passed" else "NO")
    assert ok(project.get(recruit.path))["entry_test"] == verdict
    check_books(project)


def test_each_recruit_has_their_own_test_and_cannot_wait_for_another_question(project):
    link, orders = add_link(project, test_size=4, places=6), set()

    for name in "abcdef":
        recruit = join(project, link, name=name)
        project.lapse(lapsed := recruit.take())
        order = tuple(recruit.label("ham")["item_id"] for _ in range(4))
        assert order[0] == lapsed["item"]["id"]
        orders.add(order)

    assert len(orders) >= 4


def sit_test(project, **link):
    codes = {"completion_code": "OK", "failure_code": "NO"}
    return join(project, add_link(project, price="1", **codes | link), participant_id="p1")


@pytest.mark.parametrize(
    ("answers", "code"),
    [("spam ham ham", "NO"), ("spam spam ham", "OK"), ("ham ham", "NO"), ("spam ham", "OK")],
)
def test_the_verdict_is_right_when_the_budget_ends_with_or_in_the_test(project, answers, code):
    recruit = sit_test(project, test_size=3, pass_mark=0.6)
    ok(project.patch(budget=str(len(answers.split()))))

    for label in answers.split():
        recruit.label(label)

    reply = recruit.next()
    assert reply["completion_code"] == code
    assert reply.get("detail") == ("failed_test" if code == "NO" else None)


@pytest.mark.parametrize(
    ("corrections", "heard"),
    [
        ([(1, "spam")], "task"),
        ([(0, "spam")], "done nothing_left"),
        ([(1, "eggs"), (1, "spam")], "done nothing_left"),
    ],
)
def test_only_the_first_correction_of_the_last_answer_can_undo_a_failure(
    project, corrections, heard
):
    ok(project.post("classes", name="eggs"), 201)
    recruit = sit_test(project, test_size=2, pass_mark=0.5)
    given = [recruit.label("ham"), recruit.label("ham")]
    assert recruit.next()["completion_code"] == "NO"

    for which, label in corrections:
        given[which] = ok(recruit.post(f"/answers/{given[which]['id']}/correction", label=label))

    assert recruit.hears() == heard


@pytest.mark.parametrize(
    ("link", "budget", "answers", "code"),
    [
        ({"max_tasks": 2}, "99", ["spam"] * 2, "OK"),
        ({}, "2", ["spam"] * 2, "OK"),
        ({"test_size": 2}, "99", ["ham"] * 2, "NO"),
        ({"test_size": 2}, "99", ["spam"] * 2, None),
        ({"test_size": 2}, "99", ["spam"], None),
    ],
)
def test_a_recruit_who_has_finished_gets_their_code_during_a_pause(
    project, link, budget, answers, code
):
    recruit = sit_test(project, **link)
    for label in answers:
        recruit.label(label)
    ok(project.patch(paused=True, budget=budget))

    reply = recruit.next()

    assert (reply["status"], reply.get("completion_code")) == ("done" if code else "wait", code)
    assert project.state("reserved") == ("0.00",)


def test_a_recruit_with_no_item_left_gets_their_code_during_a_pause(new_project):
    project = new_project(items=1)
    recruit = sit_test(project)
    recruit.label()
    ok(project.patch(paused=True))

    assert recruit.next()["completion_code"] == "OK"


def test_a_manager_can_let_in_someone_who_failed(project):
    recruit = join(project, add_link(project, test_size=1), name="x")
    assert len(recruit.work("ham")) == 1
    assert ok(project.get(recruit.path))["pause_reason"] == "entry_test"

    ok(project.patch(recruit.path, paused=False))

    assert recruit.hears() == "task"


def test_what_cannot_work_is_refused(project):
    usual = {"name": "Study", "price": "1", "places": 3, "max_tasks": 9}
    assert refused(project.post("join-links", **usual, test_size=5), 409, "has 4")
    assert refused(project.post("join-links", **usual, test_size=9), 422, "max_tasks")
    link = add_link(project, completion_code="OK")
    assert refused(enrol(project, link, name="x"), 422, "Prolific")
    assert refused(enrol(project, link, participant_id="p1,999\np2"), 422)
    assert refused(enrol(project, {"url": "#guess"}, name="x"), 401)
    ok(project.patch(budget="0"))
    assert refused(enrol(project, link, participant_id="p1"), 409, "no more")
