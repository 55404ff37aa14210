from contextlib import contextmanager
from functools import partial

import pytest

from crowdwise.db import tables
from crowdwise.jobs import publish, snapshot
from crowdwise.jobs.runner import run_pending
from crowdwise.learning import training
from crowdwise.services.common import jobs
from tests.support.api import ago, at_once, ok, refused
from tests.support.books import check_books


def claim(database, seen=None):
    with database.write() as db:
        waiting = seen or jobs.next_claimable(db)
        return waiting and jobs.claim(db, waiting)


def abandon(project, job):
    project.rewrite(tables.Job, job.id, heartbeat_at=ago(jobs.SILENCE.total_seconds() + 1))


def train(project):
    """Trains on the project as it is now, and gives the function that publishes the outcome."""
    database = project.server.database
    taken = snapshot.take(database, project.id)
    return partial(publish.publish, database, taken, [training.train(*taken.data)], lambda _: None)


def test_a_retrain_is_queued_once_and_then_succeeds(project, server):
    job = ok(project.post("retrain"), 202)
    assert (job["state"], job["progress"], job["error"]) == ("queued", 0, None)
    assert ok(project.post("retrain"), 202) == job
    assert project.state("retrain_job_id", "trained_at") == (job["id"], None)

    run_pending(server.database)

    job = ok(project.get(f"/jobs/{job['id']}"))
    assert (job["state"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert project.state("retrain_job_id") == (None,) != project.state("trained_at")


def test_retrains_follow_bought_answers_unless_turned_off(new_project, server):
    project = new_project(items=6, strategy="majority-1", retrain_every=2)
    run_pending(server.database)
    annotator = project.hire()

    annotator.label()
    assert project.state("retrain_job_id", "next_retrain_at") == (None, 2)
    annotator.label()
    assert project.state("retrain_job_id") != (None,)

    run_pending(server.database)
    ok(project.patch(retrain_every=0))
    assert len(annotator.work()) == 4
    assert project.state("retrain_job_id", "next_retrain_at") == (None, None)


def test_a_correction_after_the_last_retrain_gets_one_of_its_own(new_project, server):
    project = new_project(items=1, strategy="majority-1", retrain_every=None)
    annotator = project.hire()
    answer = annotator.label("spam")
    assert annotator.hears() == "done nothing_left"
    run_pending(server.database)

    ok(annotator.post(f"/answers/{answer['id']}/correction", label="ham"))
    assert project.state("retrain_job_id") != (None,)


def test_a_job_that_many_have_seen_is_claimed_by_one(project, server):
    ok(project.post("retrain"), 202)
    with server.database.read() as db:
        seen = jobs.next_claimable(db)
    claims = at_once([partial(claim, server.database, seen)] * 6)
    assert [job.attempts for job in claims if job] == [1]


def test_a_running_job_is_not_shared_and_holds_back_only_its_own_project(new_project, server):
    busy, other = new_project(), new_project()
    ok(busy.post("retrain"), 202)
    running = claim(server.database)

    assert ok(busy.post("retrain"), 202)["id"] != running.id
    ok(other.post("retrain"), 202)
    assert claim(server.database).project_id == other.id
    assert claim(server.database) is None


def test_an_abandoned_job_is_taken_over_and_its_old_owner_ignored(project, server):
    ok(project.post("retrain"), 202)
    abandon(project, lost := claim(server.database))

    run_pending(server.database)
    with server.database.write() as db:
        jobs.report(db, lost, 0.5)
        jobs.fail(db, lost, "too late")

    job = ok(project.get(f"/jobs/{lost.id}"))
    assert (job["state"], job["progress"], job["error"]) == ("succeeded", 1, None)


def test_a_job_that_keeps_killing_its_process_is_given_up(project, server):
    path = f"/jobs/{ok(project.post('retrain'), 202)['id']}"
    for _ in range(jobs.MAX_ATTEMPTS):
        abandon(project, claim(server.database))

    run_pending(server.database)

    assert ok(project.get(path))["state"] == "failed"
    assert "3 times" in ok(project.get())["warnings"][0]
    project.retrain()
    assert project.state("warnings") == ([],)


def test_a_job_that_raises_fails_with_the_cause_and_the_next_one_runs(new_project, server):
    projects = [new_project(), new_project()]
    broken, sound = (ok(project.post("retrain"), 202)["id"] for project in projects)
    projects[0].rewrite(tables.Job, broken, kind="unheard-of")

    run_pending(server.database)

    assert "unheard-of" in ok(projects[0].get(f"/jobs/{broken}"))["error"]
    assert ok(projects[1].get(f"/jobs/{sound}"))["state"] == "succeeded"


def test_any_error_text_can_be_recorded(project, server):
    ok(project.post("retrain"), 202)
    job = claim(server.database)
    with server.database.write() as db:
        jobs.fail(db, job, "a\0b\ud800")
    assert ok(project.get(f"/jobs/{job.id}"))["error"] == r"a\x00b\ud800"


def test_a_job_that_nobody_takes_is_warned_of(project):
    project.rewrite(tables.Job, ok(project.post("retrain"), 202)["id"], created_at=ago(60))
    assert "worker" in ok(project.get())["warnings"][0]


def test_an_old_retrain_that_finishes_last_changes_nothing(project):
    finish_old = train(project)
    annotator = project.hire()
    annotator.label("ham")
    project.retrain()
    before = (project.item(), project.state("trained_at"), ok(project.get(annotator.path)))

    finish_old()

    assert (project.item(), project.state("trained_at"), ok(project.get(annotator.path))) == before


@pytest.mark.parametrize("strategy", ["auto", "majority-3"])
def test_what_arrives_during_training_is_applied_on_top(new_project, strategy):
    project = new_project(items=4, strategy=strategy)
    annotator = project.hire()
    ok(project.limit(annotator, ["0"]))
    ok(project.bring(("1", "vendor", "spam")), 201)
    finish = train(project)

    annotator.label("ham")
    ok(project.post(f"/answers/{project.listed('answers')[0]['id']}/correction", label="ham"))
    ok(project.bring(("2", "vendor", "ham")), 201)
    ok(project.patch("items/3", gold="ham"))
    project.add({"id": "new"})
    finish()

    assert [item["label"] for item in project.listed("items")] == ["ham"] * 4 + [None]
    ok(project.limit(annotator, ["new"]))
    assert annotator.work() == ["new"]


def test_what_arrives_between_a_chunks_assessment_and_its_writing_is_kept(new_project, monkeypatch):
    project = new_project(items=4, strategy="majority-1")
    annotator, database = project.hire(), project.server.database
    finish, plain_snapshot, held = train(project), database.snapshot, []

    @contextmanager
    def snapshot_and_then_work():
        with plain_snapshot() as db:
            yield db
        held.extend([annotator.label("ham")["item_id"], annotator.take()["item"]["id"]])

    with monkeypatch.context() as patch:
        patch.setattr(database, "snapshot", snapshot_and_then_work)
        finish()

    answered, leased = map(project.item, held)
    assert (answered["label"], answered["answer_count"]) == ("ham", 1)
    assert leased["state"] == "with_annotator"
    check_books(project)


@pytest.fixture
def twins(new_project):
    """Item "a" is answered, and "b" is its double."""
    texts = {"a": "win a cruise", "b": "win a cruise", "c": "lunch at noon", "d": "minutes"}
    parts = {"knowledge_base": "audited"}
    items = [{"id": key, "text": text} for key, text in texts.items()]
    project = new_project(items=items, strategy_parts=parts)
    annotator = project.hire()
    ok(project.limit(annotator, ["a"]))
    answer = annotator.label("spam")
    ok(project.limit(annotator, ["b"]))
    return project, annotator, answer


def test_a_knowledge_base_answer_is_marked_and_owed_to_nobody(twins):
    project, annotator, _ = twins
    project.retrain()
    project.retrain()

    item = project.item("b")
    assert (item["label"], item["source"], item["answer_count"]) == ("spam", "knowledge_base", 0)
    assert [(row["source"], row["price"]) for row in project.export("answers")] == [
        ("annotator", "1.00"),
        ("knowledge_base", "0.00"),
    ]
    assert project.state("spent", "answer_count") == ("1.00", 1)
    path = f"/answers/{item['answers'][0]['id']}/correction"
    assert refused(annotator.post(path, label="ham"), 404)


def test_a_knowledge_base_answer_follows_a_correction_of_its_original(twins):
    project, annotator, original = twins
    project.retrain()
    ok(annotator.post(f"/answers/{original['id']}/correction", label="ham"))
    project.retrain()
    assert [answer["label"] for answer in project.item("b")["answers"]] == ["ham"]


def test_an_answer_corrected_during_training_is_not_copied(twins):
    project, annotator, original = twins
    finish = train(project)
    ok(annotator.post(f"/answers/{original['id']}/correction", label="ham"))
    finish()
    assert project.item("b")["answers"] == []


def test_a_knowledge_base_answer_gives_way_to_a_lease_taken_during_training(twins):
    project, annotator, _ = twins
    finish = train(project)
    task = annotator.take()
    finish()

    answer = ok(annotator.answer(task, "ham"))
    assert project.item("b")["answers"] == [answer]


def test_a_knowledge_base_answer_gives_way_to_a_late_answer(twins):
    project, annotator, _ = twins
    project.lapse(task := annotator.take())
    assert project.state("reserved") == ("0.00",)
    project.retrain()
    assert project.item("b")["source"] == "knowledge_base"

    answer = ok(annotator.answer(task, "ham"))
    assert project.item("b")["answers"] == [answer]


def test_someone_who_has_finished_does_not_start_retrains_by_asking_again(new_project):
    project = new_project(items=20, strategy="majority-1", retrain_every=1000)
    finished, working = project.hire(max_tasks=1), project.hire()
    finished.work()
    project.retrain()

    working.label()
    assert finished.hears() == "done quota_reached"
    assert project.state("retrain_job_id") == (None,)

    working.work()
    assert project.state("retrain_job_id") != (None,)
