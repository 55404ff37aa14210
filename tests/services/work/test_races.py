"""Real clients, let go together."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial

import pytest
from sqlalchemy import text

from crowdwise.jobs.runner import run_pending
from crowdwise.services.common import lookup
from crowdwise.services.projects import classes
from tests.support.api import Project, at_once, ok, refused
from tests.support.books import check_books
from tests.support.postgres import wait_for_a_waiter
from tests.support.servers import serve, serve_in_thread


def test_twenty_ask_for_the_last_place_and_one_gets_it(new_project):
    project = new_project(items=1, max_answers_per_item=2)
    project.hire().label()
    replies = at_once(project.hire().hears for _ in range(20))
    assert Counter(replies) == {"task": 1, "wait tasks_outstanding": 19}


def test_many_ask_for_the_last_cent_and_one_gets_it(new_project):
    project = new_project(items=20, budget="0.019999")
    replies = at_once([project.hire("0.01").hears for _ in range(8)] + [project.hears] * 4)
    assert "wait budget_reserved" in replies
    assert len(project.listed("tasks")) == 1


def test_one_annotator_asking_eight_times_gets_one_task(new_project):
    project = new_project(items=20)
    tasks = at_once([project.hire().take] * 8)
    assert tasks == tasks[:1] * 8
    assert project.state("reserved") == ("1.00",)


def test_an_answer_sent_eight_times_is_stored_and_charged_once(project):
    annotator = project.hire()
    replies = at_once([partial(annotator.answer, annotator.take())] * 8)
    assert [ok(reply) for reply in replies] == project.listed("answers") * 8
    assert project.state("spent") == ("1.00",)


def test_of_two_labels_and_a_skip_only_one_is_taken(project):
    annotator = project.hire()
    task = annotator.take()
    calls = [partial(annotator.answer, task, label) for label in ("spam", "ham")]
    replies = at_once([*calls, partial(annotator.skip, task)] * 3)
    assert Counter(reply.status_code for reply in replies) == {200: 3, 409: 6}
    check_books(project)


def test_late_answers_and_newcomers_race_for_the_last_cent(new_project):
    project = new_project(items=9, budget="0.01")
    calls = []
    for _ in range(4):
        slow = project.hire("0.01")
        project.lapse(task := slow.take())
        calls += [partial(slow.answer, task), partial(project.hire("0.01").post, "next-task")]

    assert {reply.status_code for reply in at_once(calls)} == {200, 409}
    assert sorted(project.state("spent", "reserved")) == ["0.00", "0.01"]
    check_books(project)


def test_a_correction_sent_eight_times_supersedes_once(project):
    annotator = project.hire()
    path = f"/answers/{annotator.label()['id']}/correction"
    replies = at_once([partial(annotator.post, path, label="ham")] * 8)
    assert [ok(reply) for reply in replies] == project.listed("answers")[1:] * 8


def test_the_same_items_and_the_same_name_sent_at_once_are_added_once(project):
    counts = at_once([partial(project.add, {"id": "a"}, {"id": "b"})] * 6)
    hires = at_once([partial(project.post, "annotators", name="a", price=1)] * 6)
    assert sum(count["added"] for count in counts) == 2
    assert Counter(reply.status_code for reply in hires) == {201: 1, 409: 5}


def test_the_books_balance_after_everything_at_once(new_project, server):
    items = [{"id": str(n), "features": {"x": n // 3, "y": n % 2}} for n in range(18)]
    project = new_project(items=items, budget="45", max_answers_per_item=3, retrain_every=6)
    project.add({"id": "known", "gold": "ham"})
    crowd = [project.hire(price) for price in ("0.5", "1", "1", "2", "2")]

    def annotate(annotator, rng):
        for _ in range(9):
            if task := annotator.next().get("task"):
                if rng.random() < 0.3:
                    project.lapse(task)
                label = rng.choice(["spam", "ham", "ham", None])
                reply = annotator.answer(task, label) if label else annotator.skip(task)
                assert reply.status_code in (200, 409), reply.text

    def manage():
        for budget in ("30", "12", "45"):
            project.next()
            assert project.patch(budget=budget).status_code in (200, 409)
            project.add({"id": f"late-{budget}"})
            run_pending(server.database)

    at_once([manage, *(partial(annotate, a, random.Random(n)) for n, a in enumerate(crowd))])

    project.retrain()
    assert project.state("warnings") == ([],)
    check_books(project)


@pytest.mark.slow
def test_two_server_processes_share_places_money_and_charges(new_database_url, http, tmp_path):
    url = new_database_url()
    with serve(tmp_path, CROWDWISE_DATABASE_URL=url) as there, serve_in_thread(url) as context:

        def on_both(annotator):
            twin = copy(annotator)
            twin.url = there.url
            return [annotator, twin]

        for limit in ({"max_answers_per_item": 3}, {"budget": "3"}):
            project = Project(http, context, items=1, **limit)
            crowd = [twin for _ in range(8) for twin in on_both(project.hire())]
            replies = at_once(annotator.next for annotator in crowd)
            held = [(a, r["task"]) for a, r in zip(crowd, replies, strict=True) if "task" in r]
            answers = at_once(partial(annotator.answer, task) for annotator, task in held * 2)

            assert len(held) == 6
            assert len({ok(answer)["id"] for answer in answers}) == 3
            assert project.state("spent", "reserved") == ("3.00", "0.00")
            check_books(project)


@pytest.mark.slow
def test_an_acknowledged_answer_survives_a_kill(new_database_url, http, tmp_path):
    url = new_database_url()
    with serve(tmp_path, CROWDWISE_DATABASE_URL=url) as doomed:
        project = Project(http, doomed, items=1)
        annotator = project.hire()
        answer = ok(annotator.answer(task := annotator.take()))
        doomed.process.kill()

    with serve_in_thread(url) as heir:
        annotator.url = project.url = heir.url
        project.token, project.server = heir.token, heir
        assert project.listed("answers") == [answer]
        assert ok(annotator.answer(task)) == answer
        check_books(project)


def test_a_correction_whose_answer_goes_while_it_waits_is_refused(http, new_postgres_url):
    with serve_in_thread(new_postgres_url()) as server, ThreadPoolExecutor(1) as thread:
        project = Project(http, server, items=1)
        ok(project.bring(("0", "Ada", "spam")), 201)
        path = f"/answers/{project.listed('answers')[0]['id']}/correction"

        with server.database.write() as db:
            lookup.project(db, project.id, lock=True)
            db.execute(text("DELETE FROM answers"))
            reply = thread.submit(project.post, path, label="ham")
            wait_for_a_waiter(db)

        assert refused(reply.result(), 404, "no answer")


def test_a_correction_that_waits_for_a_merge_of_classes_is_kept(http, new_postgres_url):
    with serve_in_thread(new_postgres_url()) as server, ThreadPoolExecutor(1) as thread:
        project = Project(http, server, items=1, classes=list("abcd"))
        annotator = project.hire()
        path = f"/answers/{annotator.label('c')['id']}/correction"

        with server.database.write() as db:
            classes.merge(db, project.id, "a", "b")
            reply = thread.submit(annotator.post, path, label="d")
            wait_for_a_waiter(db)

        assert ok(reply.result())["label"] == "d"
        assert [answer["label"] for answer in project.export("answers")] == ["d"]


def test_a_project_created_eight_times_with_one_key_is_one_project(manager):
    body, key = {"name": "Once", "classes": ["a", "b"], "budget": "1"}, {"Idempotency-Key": "k"}
    create = partial(manager.send, "POST", "/projects", json=body, headers=key)
    replies = at_once([create] * 8)
    assert {reply.status_code for reply in replies} <= {201, 409}
    made = {reply.json()["id"] for reply in replies if reply.is_success}
    assert made == {ok(create(), 201)["id"]}
