from sqlalchemy import func, select

from crowdwise.db.tables import Base
from crowdwise.jobs import runner
from crowdwise.learning import bayesian_training
from tests.services.transfer.test_archives import full_project
from tests.support.api import ok, refused
from tests.support.books import check_books


def row_counts(server):
    with server.database.read() as db:
        tables = Base.metadata.tables.items()
        return {name: db.scalar(select(func.count()).select_from(table)) for name, table in tables}


def test_deleting_leaves_nothing_of_the_project_and_all_of_the_others(project, new_project):
    project.hire().label()
    project.run_jobs()
    before = row_counts(project.server)
    doomed = full_project(project.http, project.server)
    ok(doomed.post("webhooks", url="http://127.0.0.1:9/hook"), 201)

    job = ok(doomed.send("DELETE"), 202)

    for path in ("", "items", "ledger", "archive", "annotators", "export/labels"):
        assert refused(doomed.get(path), 404)
    assert doomed.id not in [each["id"] for each in project.listed("/projects")]
    project.run_jobs()
    assert ok(project.get(f"/jobs/{job['id']}"))["state"] == "succeeded"
    after = row_counts(project.server)
    grown = {name: after[name] - before[name] for name in after if after[name] != before[name]}
    grown.pop("worker_pulses", None)
    assert grown.pop("log")
    assert grown == {"projects": 1, "jobs": 1}
    assert new_project().id > doomed.id
    check_books(project)


def test_a_deleted_projects_token_does_not_become_someone_elses(new_project):
    doomed = new_project(items=1)
    former = doomed.hire()
    former.take()
    ok(doomed.send("DELETE"), 202)
    doomed.run_jobs()

    # On SQLite these get the ids of the deleted annotator, token and task.
    task = new_project(items=1).hire().take()

    assert refused(former.answer(task), 401)


def test_deleting_can_be_held_to_what_was_known_to_be_owed(project):
    project.hire("2").label()
    assert refused(project.send("DELETE", params={"most_owed": "1"}), 409, "owed 2.00")
    ok(project.send("DELETE", params={"most_owed": "2"}), 202)
    assert refused(project.send("DELETE"), 404)


def test_the_rows_stay_until_a_running_job_has_ended(project, monkeypatch):
    project.hire().label()
    train, seen = bayesian_training.train, {}

    def delete_meanwhile(data):
        seen["job"] = ok(project.send("DELETE"), 202)["id"]
        seen["ran beside"] = runner.run_next(project.server.database)
        return train(data)

    monkeypatch.setattr(bayesian_training, "train", delete_meanwhile)
    ok(project.post("retrain"), 202)
    project.run_jobs()

    assert not seen["ran beside"]
    assert ok(project.get(f"/jobs/{seen['job']}"))["state"] == "succeeded"


def test_an_archived_project_is_paused_until_it_is_resumed(project):
    annotator = project.hire()
    ok(project.patch(archived=True))
    assert project.state("archived", "paused") == (True, True)
    assert annotator.hears() == "done nothing_left"
    ok(project.patch(paused=False))
    assert (project.state("archived"), annotator.hears()) == ((False,), "task")
