"""A deletion, a restore and an undo are all or nothing, wherever their worker is killed."""

from itertools import count

import pytest

from crowdwise.db.tables import Job
from crowdwise.errors import ConflictError
from crowdwise.jobs import restore, runner
from crowdwise.services.common import jobs
from crowdwise.services.proof import certified_labels
from tests.services.projects.test_deletion import row_counts
from tests.services.transfer.test_archives import VERSION_1, full_project
from tests.services.transfer.test_import_undo import added, ask_to_undo, everything
from tests.support.api import ok, refused
from tests.support.books import check_books
from tests.support.files import upload
from tests.support.kills import killed_before_commit, skip_the_silence

pytestmark = pytest.mark.slow
# A worker's first commits may be its pulse and its claim, so this lets a step or two through.
SOON = 4


def contents(server):
    """A deleted project leaves its row, its job and its log."""
    counts = row_counts(server)
    return {
        name: counts[name] for name in counts.keys() - {"projects", "jobs", "log", "worker_pulses"}
    }


def job_of(project, job):
    return ok(project.get(f"/jobs/{job['id']}"))


def names(project):
    return [each["name"] for each in project.listed("/projects")]


def test_a_deletion_goes_on_after_every_kill(project, server):
    before = contents(server)
    doomed = full_project(project.http, server)
    job, kills = ok(doomed.send("DELETE"), 202), 0

    while killed_before_commit(server.database, SOON + 3):
        kills += 1
        assert refused(doomed.get(), 404)

    assert (job_of(project, job)["state"], kills > jobs.MAX_ATTEMPTS) == ("succeeded", True)
    assert contents(server) == before


def test_a_restore_that_is_killed_and_given_up_leaves_nothing(project, server):
    before, listed, seen_filling = contents(server), names(project), False
    for commit in count(SOON, 2):
        job = ok(upload(project, "/restores", VERSION_1.read_bytes(), "a.zip"), 202)
        killed_before_commit(server.database, commit)
        if job_of(project, job)["state"] == "succeeded":
            break
        assert names(project) == listed
        seen_filling |= contents(server)["answers"] > before["answers"]
        project.rewrite(Job, job["id"], attempts=jobs.MAX_ATTEMPTS)
        project.run_jobs(later=True)
        assert (job_of(project, job)["state"], contents(server)) == ("failed", before)

    assert seen_filling
    assert len(names(project)) == len(listed) + 1


def test_a_restore_that_is_taken_over_makes_one_project(project, server, monkeypatch):
    before, listed, match = contents(server), names(project), certified_labels.match_digests
    job = ok(upload(project, "/restores", VERSION_1.read_bytes(), "a.zip"), 202)

    def stall(*given):
        monkeypatch.undo()
        skip_the_silence(server.database)
        assert runner.run_next(server.database)
        return match(*given)

    monkeypatch.setattr(certified_labels, "match_digests", stall)
    project.run_jobs()

    assert len(names(project)) == len(listed) + 1
    ok(project.send("DELETE", f"/projects/{job_of(project, job)['result']['project_id']}"), 202)
    project.run_jobs()
    assert contents(server) == before


def test_a_restore_with_no_job_stops_once_its_rows_have_been_cleared(project, server):
    before = contents(server)

    def stall(_):
        if contents(server)["items"] > before["items"]:
            project.run_jobs(later=True)

    with pytest.raises(ConflictError, match="stood still"):
        restore.restore_file(server.database, VERSION_1, None, stall)
    assert contents(server) == before


def test_an_undo_goes_on_after_every_kill(new_project, server):
    project = new_project(items=[{"id": "0", "text": "Text 0"}])
    before, stored, kills = everything(project), contents(server), 0
    lines = "".join(f"{n},Text {n},{who},ham\n" for n in range(12) for who in "ab")
    job = ok(ask_to_undo(project, added(project, f"item,text,annotator,label\n{lines}")), 202)

    while killed_before_commit(server.database, SOON + (kills > 6)):
        kills += 1
        check_books(project)

    assert (job_of(project, job)["state"], kills > jobs.MAX_ATTEMPTS) == ("succeeded", True)
    assert everything(project) == before
    assert contents(server) == stored | {"imports": stored["imports"] + 1}
