"""Which jobs run beside each other, and which rows are kept."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

import psutil
import psycopg
import pytest
from sqlalchemy import select, update

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.jobs.runner import claim_next, run_pending
from crowdwise.services.common import job_pruning, jobs, lanes
from tests.support.api import Project, ago, at_once, ok, refused
from tests.support.books import check_books
from tests.support.endpoints import completion
from tests.support.files import import_file, upload
from tests.support.processes import free_port, wait_until
from tests.support.redis import private_redis
from tests.support.servers import celery_worker, serve, serve_in_thread

FILE = "id,text\n1,Win a prize\n"


def ping(project, receiver, times=1):
    webhook = ok(project.post("webhooks", url=receiver.url), 201)
    return [ok(project.post(f"webhooks/{webhook['id']}/ping"), 202)["id"] for _ in range(times)]


def state(project, job_id):
    return ok(project.get(f"/jobs/{job_id}"))["state"]


@pytest.fixture
def silent(new_endpoint):
    """It answers once `speak` is set."""
    endpoint, speak = new_endpoint(), threading.Event()
    endpoint.reply, endpoint.speak = lambda _: speak.wait() and completion("spam"), speak
    yield endpoint
    speak.set()


def test_each_lane_runs_one_job_at_a_time(project, server, new_endpoint):
    endpoint = new_endpoint()
    first, _ = ping(project, endpoint, 2)
    [other_webhook] = ping(project, endpoint)
    project.hire_model(endpoint)
    ok(project.post("retrain"), 202)
    ok(upload(project, "imports", FILE), 202)

    wanted = [lanes.NETWORK, lanes.COMPUTING] * 4
    claims = at_once(partial(claim_next, server.database, each) for each in wanted)

    claimed = {job.id: job.kind for job in claims if job}
    assert sorted(claimed.values()) == ["ask-models", "retrain", "webhook", "webhook"]
    assert claimed.keys() > {first, other_webhook}


def test_a_job_is_not_claimed_before_those_who_share_it_have_committed(new_postgres_url, http):
    with serve_in_thread(new_postgres_url()) as server:
        project, other = Project(http, server), Project(http, server)
        shared, free = (ok(each.post("retrain"), 202)["id"] for each in (project, other))
        with server.database.write() as db:
            assert jobs.enqueue(db, project.id, "retrain") == shared
            assert claim_next(server.database, lanes.COMPUTING).id == free
        assert claim_next(server.database, lanes.COMPUTING).id == shared


def test_a_spare_leaves_large_projects_and_all_that_follows_a_large_file(new_project, monkeypatch):
    monkeypatch.setattr(lanes, "_MOST_ROWS", 2)
    monkeypatch.setattr(lanes, "_MOST_BYTES", 100)
    large, growing, small = new_project(items=2), new_project(), new_project(items=2)
    ok(large.bring(("0", "vendor", "spam")), 201)
    ok(large.post("retrain"), 202)
    for sender, path in ((growing, "imports"), (small, "/previews")):
        ok(upload(sender, path, FILE * 10), 202)
    ok(upload(growing, "imports", FILE), 202)
    wanted = [ok(upload(small, path, FILE), 202)["id"] for path in ("imports", "/previews")]

    claims = iter(partial(claim_next, small.server.database, lanes._small()), None)

    assert [job.id for job in claims] == wanted


def test_a_silent_model_holds_up_no_other(new_project, server, silent, new_endpoint):
    project = new_project(items=3, strategy="majority-3")
    project.hire_model(silent)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(run_pending, server.database)
        try:
            wait_until(lambda: silent.received, "the first call")
            project.hire_model(new_endpoint())
            wait_until(lambda: project.state("answer_count") == (3,), "the other model's answers")
        finally:
            silent.speak.set()


def test_a_call_whose_import_is_undone_meanwhile_is_charged_and_answers_nothing(
    new_project, server, new_endpoint
):
    project, endpoint = new_project(strategy="majority-1"), new_endpoint()
    wrong, person, taken = import_file(project, FILE)["id"], project.hire(), []

    def undo_and_reuse_the_ids(_):
        ok(project.send("DELETE", f"imports/{wrong}"), 202)
        run_pending(server.database, lanes.COMPUTING)
        project.add({"id": "right"})
        taken.append(person.take())
        return completion("spam")

    endpoint.reply = undo_and_reuse_the_ids
    project.hire_model(endpoint, "2")
    project.run_jobs()

    assert project.state("answer_count", "spent", "warnings") == (0, "2.00", [])
    assert ok(person.answer(taken[0]))["item_id"] == "right"
    check_books(project)


@pytest.mark.parametrize("kind", lanes.NETWORK_KINDS)
def test_a_project_may_be_deleted_in_mid_call(project, server, new_endpoint, kind, caplog):
    endpoint = new_endpoint()

    def delete(_):
        ok(project.send("DELETE"), 202)
        run_pending(server.database, lanes.COMPUTING)
        return completion("spam")

    endpoint.reply = delete
    if kind == lanes.WEBHOOK:
        ping(project, endpoint)
    elif kind == lanes.MODEL_CALLS:
        project.hire_model(endpoint)
    else:
        llm = {"base_url": endpoint.url, "model": "tiny"}
        ok(project.post("model-trials", llm=llm, price="1"), 202)
    run_pending(server.database)

    with server.database.read() as db:
        left = db.execute(select(Job.kind, Job.state).filter_by(project_id=project.id)).all()
    assert (len(endpoint.received), left) == (1, [("delete", "succeeded")])
    assert "Traceback" not in caplog.text


def test_old_jobs_go_but_for_imports_and_the_latest_of_each_outcome(project, server):
    imports = [import_file(project, f"id,text\n{n},Hello\n")["id"] for n in (1, 2)]
    retrains = []
    for _ in range(4):
        retrains.append(ok(project.post("retrain"), 202)["id"])
        project.run_jobs()
    project.rewrite(Job, retrains[3], state="failed", error="no luck")
    with server.database.write() as db:
        long_ago = ago(job_pruning.KEPT.total_seconds() + 1)
        db.execute(update(Job).where(Job.id != retrains[1]).values(finished_at=long_ago))

    job_pruning.prune(server.database)

    assert refused(project.get(f"/jobs/{retrains[0]}"), 404, "no job")
    assert [state(project, each) for each in retrains[1:]] == ["succeeded"] * 2 + ["failed"]
    assert [each["id"] for each in project.listed("imports")] == imports
    assert "no luck" in project.state("warnings")[0][0]
    assert ok(project.post("retrain"), 202)["id"] > retrains[3]


@pytest.mark.parametrize("runs_on", ["embedded", "celery"])
def test_nothing_waits_for_a_silent_endpoint_or_a_long_retrain(
    runs_on, new_postgres_url, http, silent, new_endpoint, tmp_path
):
    url, receiver = new_postgres_url(), new_endpoint()
    settings = {"CROWDWISE_DATABASE_URL": url}
    with ExitStack() as stack:
        if runs_on == "celery":
            stack.enter_context(private_redis(tmp_path, port := free_port()))
            settings["CROWDWISE_BROKER_URL"] = f"redis://127.0.0.1:{port}/0"
            worker = stack.enter_context(celery_worker(tmp_path / "worker.log", **settings))
        server = stack.enter_context(serve(tmp_path, **settings))
        database = stack.enter_context(closing(Database(url)))
        unheard, slow, other = (Project(http, server, items=1) for _ in range(3))

        def retrained(project):
            job_id = ok(project.post("retrain"), 202)["id"]
            wait_until(lambda: state(project, job_id) == "succeeded", "a retrain")

        unheard.hire_model(silent)
        wait_until(lambda: silent.received, "the silent model's call")
        retrained(unheard)

        with psycopg.connect(url) as holder:
            holder.execute("SELECT FROM projects WHERE id = %s FOR NO KEY UPDATE", [slow.id])
            with database.write() as db:
                held = rows.create(db, Job, project_id=slow.id, kind="retrain", state="queued")
            wait_until(lambda: state(slow, held) == "running", "the long retrain")
            other.hire_model(receiver)
            [message] = ping(other, receiver)
            wait_until(lambda: state(other, message) == "succeeded", "the webhook")
            wait_until(lambda: other.state("answer_count") == (1,), "the other model's answer")
            if runs_on == "embedded":
                retrained(other)
            assert state(slow, held) == "running"

        parent = psutil.Process((worker if runs_on == "celery" else server.process).pid)
        computing = [each for each in parent.children() if "messenger" not in each.cmdline()]
        assert min(each.nice() for each in computing) > parent.nice()
        if runs_on == "celery":
            worker.terminate()
            wait_until(lambda: "Stopping once" in (tmp_path / "worker.log").read_text(), "a stop")
        silent.speak.set()
        wait_until(lambda: unheard.state("answer_count") == (1,), "the call to be recorded")
