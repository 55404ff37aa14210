"""An import takes many transactions, and is all or nothing whatever happens between two of them."""

import hashlib
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest
from sqlalchemy import func, select

from crowdwise.db.tables import Job, UploadChunk
from crowdwise.jobs.runner import run_pending
from crowdwise.services.common import jobs, lookup, uploads
from tests.support.api import ago, ok, refused
from tests.support.books import check_books
from tests.support.files import import_file, picture, upload, zipped
from tests.support.imports import is_halfway, run_watched, start, stored

# With `on_change: update`, it has a step of every kind.
EVERYTHING = zipped(
    {
        "red.png": picture(),
        "table.csv": """id,text,image,gold,tags,annotator,label,guess
old,Edited,,spam,,vendor,spam,ham
a,One,red.png,,x,vendor,ham,ham
b,Two,,ham,,other,ham,spam
c,Three,,,,other,spam,spam
""",
    }
)
OPTIONS = {"name": "all.zip", "on_change": "update", "roles": {"guess": "prediction"}}
RED = f"pictures/{hashlib.sha256(picture()).hexdigest()}"
MAIL = "id,text,gold\na,One,\nb,Two,\nc,Three,ham\nd,Four,\ne,Five,spam\n"


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr("crowdwise.jobs.steps._SECONDS", 0)
    monkeypatch.setattr("crowdwise.jobs.import_staging.PIECE_ROWS", 2)
    monkeypatch.setattr("crowdwise.api.guard.PAUSES", ())


@pytest.fixture
def in_use(new_project):
    def make():
        project = new_project(items=[{"id": "old", "text": "Hello"}])
        ok(project.bring(("old", "vendor", "ham")), 201)
        return project

    return make


def counts(project):
    with project.server.database.read() as db:
        row = lookup.project(db, project.id)
    return row.item_count, row.gold_count


def contents(project):
    fields = ("id", "text", "gold", "tags", "label")
    return {
        "counts": counts(project),
        "items": [[item[name] for name in fields] for item in project.listed("items")],
        "answers": sorted(
            (a["item_id"], a["annotator"], a["label"], a["live"]) for a in project.listed("answers")
        ),
        "annotators": [each["name"] for each in project.listed("annotators")],
        "models": ok(project.get("predictions")),
        "found": [project.get(path).status_code for path in ("items/a", RED)],
        "imports": [(p["items"], p["answers"], p["gold"]) for p in project.listed("imports")],
    }


def archived(project):
    with zipfile.ZipFile(io.BytesIO(project.get("archive").content)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "manifest" not in name}


def ended(project, job_id):
    return ok(project.get(f"/jobs/{job_id}"))


def once(condition, action):
    results = []

    def between():
        if not results and condition():
            results.append(action())

    return between, results


@pytest.mark.slow
def test_nothing_shows_before_the_point_of_no_return_and_claims_wait_after_it(in_use):
    project = in_use()
    database = project.server.database

    def seen():
        feed = [each["id"] for each in ok(project.get("label-changes"))["results"]]
        return contents(project), archived(project), project.export("labels"), feed

    before, job_id, phases = seen(), start(project, EVERYTHING, **OPTIONS), []

    def look():
        if is_halfway(database, job_id):
            phases.append("halfway")
            assert contents(project)["counts"] == (4, 2)
            for path in ("archive", "export/labels", "export/answers", "export/label-studio"):
                assert refused(project.get(path), 503, f"job {job_id} (import)")
            assert refused(project.post("audits", size=1), 503)
            assert refused(project.post("certificates", target=0.9), 503)
            for path in ("overview", "accuracy", "agreement", "review", "label-changes"):
                ok(project.get(path))
        elif ended(project, job_id)["state"] == "running":
            phases.append(stored(database, project.id)["items"])
            assert seen() == before
        check_books(project)

    run_watched(database, look)

    assert {4, "halfway"} <= set(phases)
    assert contents(project)["items"] == [
        ["old", "Edited", "spam", [], "spam"],
        ["a", "One", None, ["x"], "ham"],
        ["b", "Two", "ham", [], "ham"],
        ["c", "Three", None, [], "spam"],
    ]


@pytest.mark.slow
@pytest.mark.parametrize("last_attempt", [False, True])
def test_it_is_all_or_nothing_after_a_death_between_any_two_transactions(in_use, last_attempt):
    whole = in_use()
    database = whole.server.database
    nothing = contents(whole), stored(database, whole.id)
    result = import_file(whole, EVERYTHING, **OPTIONS)["result"]
    everything, outcomes = (contents(whole), stored(database, whole.id)), []

    for commits in count(2):
        project, left = in_use(), iter(range(commits, 0, -1))
        job_id = start(project, EVERYTHING, **OPTIONS)

        def die(left=left):
            if next(left) == 1:
                raise Killed

        with pytest.raises(Killed):
            run_watched(database, die)
        if ended(project, job_id)["state"] != "running":
            break
        goes_on = is_halfway(database, job_id) or not last_attempt
        attempts = jobs.MAX_ATTEMPTS if last_attempt else 1
        project.rewrite(Job, job_id, heartbeat_at=ago(600), attempts=attempts)
        run_pending(database)

        assert ended(project, job_id)["result"] == (result if goes_on else None)
        now = contents(project), stored(database, project.id)
        assert now == (everything if goes_on else nothing)
        outcomes.append(goes_on)

    assert len(outcomes) > 15
    assert set(outcomes) == {True, not last_attempt}


def test_a_refusal_on_the_last_row_leaves_no_row_behind(in_use):
    project = in_use()
    before = stored(project.server.database, project.id)

    job = import_file(project, MAIL + "old,Another text,\n")

    assert "line 7: the id 'old' is already used" in job["error"]
    assert stored(project.server.database, project.id) == before


@pytest.mark.parametrize("halfway", [False, True])
def test_a_worker_that_was_taken_over_writes_no_more(new_project, halfway):
    project = new_project()
    database, job_id = project.server.database, start(project, MAIL)

    def take_over():
        project.rewrite(Job, job_id, attempts=2)
        return stored(database, project.id)

    between, then = once(moment(project, job_id, halfway), take_over)
    run_watched(database, between)

    assert [stored(database, project.id)] == then
    project.rewrite(Job, job_id, heartbeat_at=ago(600))
    run_pending(database)
    assert counts(project) == (5, 2)
    assert [item["id"] for item in project.listed("items")] == [*"abcde"]


def moment(project, job_id, halfway):
    """The point of no return has just passed, or else the first items have been staged."""
    database = project.server.database
    if halfway:
        return lambda: is_halfway(database, job_id)
    return lambda: stored(database, project.id)["import_steps"]


@pytest.mark.parametrize(("text", "items"), [("One", [*"abcde"]), ("Other", ["a"])])
def test_a_request_that_takes_a_staged_id_counts_as_having_come_first(new_project, text, items):
    project = new_project()
    job_id = start(project, MAIL)
    between, _ = once(
        moment(project, job_id, False), lambda: project.add({"id": "a", "text": text})
    )

    run_watched(project.server.database, between)

    assert [item["id"] for item in project.listed("items")] == items
    assert (project.item("a")["text"], *project.state("item_count")) == (text, len(items))
    assert stored(project.server.database, project.id)["items"] == len(items)


def test_a_picture_that_is_uploaded_meanwhile_outlasts_the_import_that_failed(new_project):
    project = new_project(items=[{"id": "old", "text": "Hello"}])
    table = "id,text,image\na,One,red.png\nb,Two,\nold,Other,\n"
    job_id = start(project, zipped({"red.png": picture(), "table.csv": table}), "all.zip")
    between, _ = once(
        moment(project, job_id, False),
        lambda: ok(upload(project, "pictures", picture()), 201),
    )

    run_watched(project.server.database, between)

    assert ended(project, job_id)["state"] == "failed"
    assert project.get(RED).content == picture()


def test_classes_that_are_merged_meanwhile_make_it_read_the_file_again(new_project):
    project = new_project(classes=["junk", "spam", "ham"])
    job_id = start(project, MAIL)
    between, _ = once(
        lambda: stored(project.server.database, project.id)["items"] == 5,
        lambda: ok(project.post("class-merges", name="junk", into="spam")),
    )

    run_watched(project.server.database, between)

    assert ended(project, job_id)["state"] == "succeeded"
    assert [item["gold"] for item in project.listed("items")] == [None, None, "ham", None, "spam"]


def test_a_certificate_that_starts_meanwhile_is_not_of_the_files_items(new_project):
    project = new_project()
    database, job_id = project.server.database, start(project, MAIL)

    def certify():
        project.add({"id": "own", "text": "Hello"})
        return ok(project.post("certificates", target=0.9), 201)

    run_watched(database, once(moment(project, job_id, False), certify)[0])

    assert [item["id"] for item in project.listed("items")] == ["own", *"abcde"]
    assert [each["item_count"] for each in project.listed("certificates")] == [1]


def test_past_the_point_of_no_return_what_would_clash_waits_for_the_end(new_project, monkeypatch):
    project = new_project(classes=["junk", "spam", "ham"])
    job_id, is_waiting = start(project, MAIL), Event()

    class Pauses:
        def __iter__(self):
            while True:
                yield 0.01
                is_waiting.set()

    def clash():
        assert refused(project.post("items", items=[{"id": "e", "text": "Five"}]), 503)
        project.add({"id": "f", "text": "Six"})
        monkeypatch.setattr("crowdwise.api.guard.PAUSES", Pauses())
        merging = thread.submit(project.post, "class-merges", name="junk", into="spam")
        assert is_waiting.wait(60)
        return merging

    with ThreadPoolExecutor(1) as thread:
        between, merges = once(moment(project, job_id, True), clash)
        run_watched(project.server.database, between)

    ok(merges[0].result())
    golds = [(item["id"], item["gold"]) for item in project.listed("items")]
    assert golds == list(zip("abcdef", [None, None, "ham", None, "spam", None], strict=True))
    assert project.state("item_count") == (6,)


def test_an_answer_given_meanwhile_stands_and_the_files_is_left_out(new_project):
    project = new_project(items=1)
    ann = project.hire(name="ann")
    job_id = start(project, "item,annotator,label\n0,ann,ham\n0,bob,ham\n")

    run_watched(project.server.database, once(moment(project, job_id, True), ann.label)[0])

    result = ended(project, job_id)["result"]
    assert result["answers"]["added"] == 1
    assert "1 answer(s) or change(s) are left out" in result["notes"][-1]
    said = [(each["annotator"], each["label"]) for each in project.listed("answers")]
    assert said == [("ann", "spam"), ("bob", "ham")]
    check_books(project)


def test_nobody_takes_a_project_that_is_halfway_for_empty_or_finished(new_project):
    project = new_project()
    ann, job_id = project.hire(), start(project, MAIL)

    def told():
        return (
            [(each["id"], each["name"]) for each in project.state("file_jobs")[0]],
            "far off" in ok(project.get("accuracy"))["explanation"],
        )

    def ask():
        return told(), ann.hears(), ann.next()["detail"], project.hears()

    assert told() == ([(job_id, "mail.csv")], False)
    between, heard = once(moment(project, job_id, True), ask)
    run_watched(project.server.database, between)

    halfway = [(job_id, "mail.csv")], True
    assert heard == [(halfway, "wait paused", "items_changing", "wait paused")]
    assert (told(), ann.hears()) == (([], False), "task")


def test_no_webhook_hears_that_a_project_is_done_while_its_items_land(new_project, new_endpoint):
    project, receiver = new_project(items=1), new_endpoint()
    ok(project.post("webhooks", url=receiver.url, events=["project.done"]), 201)
    ann, too_dear = project.hire(), project.hire("1000000")
    ann.label()
    between, heard = once(moment(project, start(project, MAIL), True), too_dear.hears)

    run_watched(project.server.database, between)

    assert (heard, project.listed("deliveries")) == (["done budget_spent"], [])
    assert ann.hears() == "task"


def test_a_project_that_is_deleted_halfway_is_emptied(new_project):
    project = new_project()
    job_id = start(project, MAIL)
    between, _ = once(moment(project, job_id, True), lambda: ok(project.send("DELETE"), 202))

    run_watched(project.server.database, between)

    assert not any(stored(project.server.database, project.id).values())


def test_an_upload_in_pieces_is_swept_when_its_job_ends_or_never_begins(project, monkeypatch):
    monkeypatch.setattr(uploads, "_CHUNK_BYTES", 10)
    database = project.server.database
    with uploads.stored(database, io.BytesIO(MAIL.encode())):
        pass

    def chunks():
        with database.read() as db:
            return db.scalar(select(func.count(UploadChunk.job_id)))

    assert import_file(project, MAIL, path="previews")["result"]["item_count"] == 5
    assert chunks() == 6
    project.run_jobs(later=True)
    assert chunks() == 0
