"""Each test breaks something while 32 clients work. `finish_and_check` says what must hold."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
import redis
from sqlalchemy import select

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Checkpoint, ItemState, Job
from crowdwise.jobs import broker, publish, snapshot
from crowdwise.learning import bayesian_training
from crowdwise.services.selection import retrains
from tests.faults.crowd import RETRAIN_EVERY, busy_project
from tests.faults.stack import APIS, WORKERS, whole_stack
from tests.support.api import Caller, Project, connect, ok, refused
from tests.support.files import upload
from tests.support.kills import skip_the_silence
from tests.support.processes import PATIENCE_SECONDS, free_port, kill_with_children, wait_until
from tests.support.servers import is_healthy, serve

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with whole_stack(tmp_path_factory.mktemp("stack")) as running:
        yield running


@pytest.fixture
def crowd(stack):
    with busy_project(stack, stack.urls, stack.database) as working:
        yield working


def running_retrains(database, project):
    theirs = select(Job).filter_by(project_id=project.id, kind=retrains.KIND)
    with database.read() as db:
        return rows.every(db, theirs.filter_by(state="running"))


def test_an_api_process_is_killed_in_mid_answer(stack, crowd):
    with stack.gate_closed("answers"):
        # By now it holds the project's lock, and has written the answer and its payment.
        victim = stack.process_at_gate()
        assert victim in APIS
        kill_with_children(stack.processes[victim])
    crowd.wait_for_answers()
    stack.start(victim)

    crowd.finish_and_check()
    assert crowd.setbacks["no reply"]


def test_a_worker_is_killed_in_mid_retrain(stack, crowd):
    with stack.gate_closed("checkpoints"):
        # By now it holds the project's lock, and has replaced the plan.
        victim = stack.process_at_gate()
        [job] = running_retrains(stack.database, crowd.project)
        kill_with_children(stack.processes[victim])

    crowd.finish_and_check()
    with stack.database.read() as db:
        job = rows.load(db, Job, job.id)
    assert (job.state, job.attempts) == ("succeeded", 2)
    assert not crowd.setbacks
    stack.start(victim)


def test_redis_is_flushed_and_then_stopped(stack, crowd):
    with redis.Redis.from_url(stack.broker_url) as queue:
        queue.flushall()
    crowd.wait_for_training()

    stack.stop("redis")
    crowd.wait_for_answers(2 * RETRAIN_EVERY)
    state = ok(crowd.project.http.get(f"{stack.url}/ready"))
    assert (state["database"], state["broker"]) == ("up", "down")
    stack.start("redis")

    crowd.finish_and_check()
    assert not crowd.setbacks


def test_postgresql_crashes_and_is_restarted(stack, crowd):
    wait_until(lambda: running_retrains(stack.database, crowd.project), "a retrain")
    stack.cluster.stop()
    stack.database.close()
    crowd.wait_until(lambda: crowd.setbacks["503"] > 32, "requests to be refused")
    assert refused(crowd.project.get(), 503, "the database is unavailable")
    assert crowd.project.http.get(f"{stack.url}/ready").json()["database"] == "down"
    stack.cluster.start()
    skip_the_silence(stack.database)

    crowd.finish_and_check()
    assert set(crowd.setbacks) == {"503"}


def test_a_job_is_delivered_many_times(stack, crowd):
    project, messenger = crowd.project, broker.celery_app(stack.broker_url)
    more = "id,text\nham-a,lunch at noon\nspam-b,win it all\n"
    job_id = ok(upload(project, "imports", more), 202)["id"]
    for _ in range(6):
        broker.announce(messenger)

    crowd.finish_and_check()
    with stack.database.read() as db:
        job = rows.load(db, Job, job_id)
    assert (job.attempts, job.result["items"]) == (1, {"added": 2, "duplicates": 0})


def test_an_old_retrain_finishes_after_a_newer_one(stack, crowd):
    old = snapshot.take(stack.database, crowd.project.id)
    outcome = [bayesian_training.train(*old.data)]
    crowd.wait_for_answers()
    crowd.wait_for_training()

    publish.publish(stack.database, old, outcome, lambda _: None)

    crowd.finish_and_check()
    with stack.database.read() as db:
        history = select(Checkpoint.answer_count).filter_by(project_id=crowd.project.id)
        seen = db.scalars(history.order_by(Checkpoint.id)).all()
        stamps = set(
            db.scalars(select(ItemState.plan_stamp).filter_by(project_id=crowd.project.id))
        )
    assert seen == sorted(seen)
    assert stamps == {crowd.stored().plan_stamp}


def test_a_server_that_is_told_to_stop_finishes_the_request_under_way(stack):
    with connect() as http, ThreadPoolExecutor(1) as thread:
        project = Project(http, stack, items=1)
        annotator = project.hire()
        task = annotator.take()
        with stack.gate_closed("answers"):
            answering = thread.submit(annotator.answer, task)
            server = stack.processes[stack.process_at_gate()]
            server.terminate()
            wait_until(lambda: not is_healthy(stack.url), "the server to stop listening")

        answer = ok(answering.result())
        # As long as Docker allows before it kills.
        server.wait(10)
        assert Caller(http, stack.urls[0], stack.token, project.home).listed("answers") == [answer]
    stack.start("api-2")


def test_a_request_that_outlasts_the_servers_patience_is_told_to_try_again(stack):
    server, port = stack.processes["api-2"], urlsplit(stack.url).port
    with closing(HTTPConnection("127.0.0.1", port)) as slow:
        headers = {"Authorization": f"Bearer {stack.token}", "Content-Length": "100"}
        slow.request("POST", "/api/v1/projects", "{", headers)
        assert is_healthy(stack.url)

        server.terminate()

        response = slow.getresponse()
        assert response.status == 503
        assert "stopping" in json.load(response)["detail"]
    stack.start("api-2")


def test_a_worker_that_is_told_to_stop_finishes_its_job_and_begins_no_other(stack):
    stack.stop("worker-2")
    worker, log = stack.processes["worker-1"], stack.folder / "worker-1.log"
    with connect() as http:
        first, second = Project(http, stack, items=1), Project(http, stack, items=1)
        with stack.gate_closed("checkpoints"):
            job_ids = [ok(each.post("retrain"), 202)["id"] for each in (first, second)]
            stack.process_at_gate()
            worker.terminate()
            wait_until(lambda: "Stopping once" in log.read_text(), "the worker to hear")
        worker.wait(PATIENCE_SECONDS)

        states = [ok(first.get(f"/jobs/{job_id}"))["state"] for job_id in job_ids]
    assert states == ["succeeded", "queued"]
    for name in WORKERS:
        stack.start(name)


def test_the_embedded_service_and_its_trainer_are_killed(tmp_path):
    port, settings = free_port(), {"CROWDWISE_ADMIN_TOKEN": "the-same-after-a-restart"}
    database = Database(f"sqlite:///{tmp_path / 'crowdwise.sqlite3'}")
    with (
        serve(tmp_path, port, **settings) as first,
        busy_project(first, [first.url], database) as crowd,
    ):
        wait_until(lambda: running_retrains(database, crowd.project), "a retrain")
        kill_with_children(first.process)
        skip_the_silence(database)

        with serve(tmp_path, port, **settings):
            crowd.finish_and_check()
    assert crowd.setbacks["no reply"]
    database.close()
