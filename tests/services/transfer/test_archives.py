import hashlib
import io
import json
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from sqlalchemy import func, select

from crowdwise.db import tables
from crowdwise.errors import ConflictError
from crowdwise.formats.archive import layout, reader, writer
from crowdwise.jobs.restore import restore_file
from crowdwise.jobs.runner import run_pending
from crowdwise.services.common import jobs
from crowdwise.services.transfer import archives
from tests.support.api import Annotator, Project, ok, refused, secret_of
from tests.support.audits import draw, judge
from tests.support.books import check_books
from tests.support.files import import_file, picture, restore, restored, upload
from tests.support.servers import serve_in_thread

# Never make these files again: every release must restore them as they are.
VERSION_1 = Path(__file__).with_name("archive-version-1.zip")
VERSION_2 = Path(__file__).with_name("archive-version-2.zip")
VERSION_3 = Path(__file__).with_name("archive-version-3.zip")
VERSION_4 = Path(__file__).with_name("archive-version-4.zip")
WITH_QUESTIONS = Path(__file__).with_name("archive-version-5-questions.zip")

# A new table or column must be listed here, or go into a new version of the layout.
LEFT_OUT = {
    "staged_imports",
    "import_steps",
    "tokens",
    "jobs",
    "upload_chunks",
    "plans",
    "plan_pieces",
    "embeddings",
    "worker_pulses",
    "site_addresses",
    "feed_entries",
    "feed_rounds",
}
LEFT_OUT |= {"managers", "invitations", "sessions", "password_attempts", "webhooks"}
LEFT_OUT |= {"members", "log", "persons", "seats", "personal_sessions"}
REBUILT = {
    "projects": """id spent reserved trial_reserved
        item_count gold_count answer_count expected_correct
        lowest_priority revision trained_revision requested_revision requested_answer_count
        trained_at items_stamp roster_stamp plan_stamp done_at_task idempotency_key deleted
        calibration sent_home_at proof_outlook""",
    "item_states": """id is_gold withdrawn places_taken place_limit open_tasks human_answers
        copied_answers revision plan_stamp prior profile predicted posterior confidence stage rank
        need score codes confidences disputed model_answers imported_predictions overruled
        emphasis""",
    "annotators": """earned paid answer_count imported_count boot_exhausted waiting_since failures
        fault retry_at paused_by_faults adjustments""",
    "tasks": "slot",
    "join_links": "digest closed",
    "audits": "finished",
    "certificates": "last_item_id reserved waiting",
    "certificate_judges": "holding held_until",
    "certificate_items": "id turn",
    "pictures": "id",
    "imported_predictions": "id",
    "past_instructions": "id",
    "ledger": "id",
    "flags": "id",
    "checkpoints": "id",
}
STORED_ELSEWHERE = {
    "item_states": {"priority", "shuffle_key", "least_places"},
    "pictures": {"content"},
    "answers": {"codes"},
}


def full_project(http, server):
    """Has something in every file of the archive."""
    settings = {"classes": ["junk", "spam", "ham"], "seed": 2**62, "target_confidence": 0.9999}
    project = Project(http, server, strategy_parts={"knowledge_base": "audited"}, **settings)
    ok(project.patch(instructions="Read it", class_descriptions={"ham": "Wanted"}, currency="€"))
    digest = ok(upload(project, "pictures", picture(size=(2, 2))), 201)["digest"]
    project.add(
        {"id": "007", "text": "win a cruise", "extra": {"big": 10**30, "note": "=1\u2028🙂"}},
        {"id": "7", "text": "win a cruise", "tags": ["a", "b"], "priority": -2},
        {"id": "known", "text": "lunch at noon", "gold": "ham", "features": {"x": 0.1 + 0.2}},
        {"id": "photo", "picture": digest, "vector": [0.5, -1e9]},
        {"id": "linked", "image_url": "https://example.com/a.png", "text": "minutes"},
        {"id": "gone", "text": "agenda", "gold": "junk"},
    )
    first = project.hire("0.05", name="a", max_tasks_per_day=9, expected_accuracy=0.9)
    ok(project.limit(first, ["007"]))
    ok(first.post(f"/answers/{first.label('ham')['id']}/correction", label="junk"))
    ok(project.limit(first, ["7", "photo"]))
    leaver = project.hire("2", name="b", excluded_tags=["a"], reviewer=True)
    ok(project.limit(leaver, ["linked"]))
    ok(leaver.post(f"/tasks/{leaver.take()['id']}/flag", comment="No picture"))
    ok(project.limit(leaver, ["known", "gone"]))
    leaver.label("ham")
    ok(leaver.post("review", item_id=project.listed("flags")[0]["item_id"], label="ham"))
    ok(project.send("DELETE", leaver.path))
    ok(project.bring(("gone", "c", "ham")), 201)
    import_file(project, "item,annotator,label\nphoto,c,ham\n")
    project.predict("filter", ("7", "junk", 0.25), ("gone", "ham"))
    chances = [{"item_id": "7", "probabilities": {"junk": 0.25, "spam": 0.25, "ham": 0.5}}]
    ok(project.post("predictions", model="other", predictions=chances), 201)
    ok(project.post("review", item_id="linked", label="ham"))
    ok(project.patch("items/gone", withdrawn=True))
    ok(project.post("class-merges", name="junk", into="spam"))
    ok(project.post("payouts", reference="one", annotators=["b"]), 201)
    link = {"name": "Study", "price": "0.1", "places": 2, "max_tasks": 5, "completion_code": "C1"}
    secret = secret_of(ok(project.post("join-links", **link), 201))
    joined = ok(project.post("/enrolments", link=secret, participant_id="p1", study_id="s1"), 201)
    ok(project.patch(f"annotators/{joined['annotator_id']}", paused=True))
    model = project.hire(name="m", llm={"base_url": "http://127.0.0.1:9/v1", "model": "tiny"})
    ok(project.patch(model.path, paused=True))
    audit = ok(project.post("audits", size=2, annotator_id=first.id, price="0"), 201)
    drawn = ok(first.get(f"audits/{audit['id']}/next"))["item"]
    ok(first.post(f"audits/{audit['id']}/answers", item_id=drawn["id"], label="ham"))
    ok(project.post(f"audits/{audit['id']}/close"))
    spammer = project.hire("0.5", name="d")
    ok(project.limit(spammer, ["photo"]))
    spammer.label()
    ok(project.reject(spammer.path, pay=False))
    ok(project.act("reopen", "photo"))
    certificate = ok(project.post("certificates", target=0.5, annotator_id=first.id), 201)
    ok(project.post(f"certificates/{certificate['id']}/close"))
    project.retrain()
    return project


def stored(project):
    """Every row of the project, with each id replaced by its position among its kind."""
    found = {}
    with project.server.database.read() as db:
        for kind, table in archives.TABLES.items():
            query = archives.in_order(kind, project.id, table)
            found[kind] = [row._asdict() for row in db.execute(query)]
        query = select(tables.ItemState).where(tables.ItemState.project_id == project.id)
        found["states"] = [row._asdict() for row in db.execute(query.order_by("id"))]
    # The retrain after a restore adds one.
    del found[layout.Checkpoint][1:]
    ids = {kind: [row.get("id") for row in rows] for kind, rows in found.items()}
    passing = {"project_id", "trained_at", "waiting_since", "boot_exhausted", "place_limit"}
    passing |= {"requested_answer_count", "need", "score", "digest", "closed"}
    passing |= {"last_item_id", "waiting", "turn", "stop_reason"}

    def plain(kind, value):
        if isinstance(value, list):
            return [plain(kind, entry) for entry in value]
        if not isinstance(value, dict):
            return value
        links = layout.REFERENCES | {"id": kind}
        return {
            key: each and ids[links[key]].index(each) if key in links else plain(kind, each)
            for key, each in value.items()
            if key not in passing and not key.endswith(("stamp", "revision"))
        }

    return {kind: sorted(plain(kind, rows), key=repr) for kind, rows in found.items()}


def row_counts(server):
    with server.database.read() as db:
        counts = {t: select(func.count()).select_from(t) for t in archives.TABLES.values()}
        counts[tables.Project] = counts[tables.Project].where(~tables.Project.deleted)
        return [db.scalar(query) for query in counts.values()]


def edited(name, old, new, archive=VERSION_1):
    """The archive with `old` replaced in one file, or with that file left out."""
    result = io.BytesIO()
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(result, "w") as target:
        for member in source.namelist():
            content = source.read(member)
            if member.startswith(name):
                if old is None:
                    continue
                assert old.encode() in content
                content = content.replace(old.encode(), new.encode(), 1)
            target.writestr(member, content)
    return result.getvalue()


def test_a_project_goes_from_sqlite_to_postgresql_and_back_unchanged(
    http, tmp_path, new_postgres_url
):
    with ExitStack() as stack:
        sqlite = stack.enter_context(serve_in_thread(f"sqlite:///{tmp_path / 'one.sqlite3'}"))
        postgres = stack.enter_context(serve_in_thread(new_postgres_url()))
        restore(Project(http, postgres), VERSION_1.read_bytes())
        original = full_project(http, sqlite)

        there = restore(Project(http, postgres), original.get("archive").content)
        back = restore(Project(http, sqlite), there.get("archive").content)

        assert all(stored(original).values())
        assert original.item("7")["source"] == "knowledge_base"
        assert stored(there) == stored(original)
        assert stored(back) == stored(original)
        assert there.export("answers") == original.export("answers")


@pytest.mark.neural
def test_the_fourth_version_still_restores(http, server):
    project = restore(Project(http, server), VERSION_4.read_bytes())

    assert project.item("7")["predictions"] == [
        {"model": "filter", "label": "spam", "confidence": 0.25},
        {"model": "other", "label": "ham", "confidence": 0.5},
    ]
    assert project.listed("annotators")[0]["expected_accuracy"] == 0.9
    check_books(project)


def test_the_fifth_version_still_restores_with_its_questions(http, server):
    project = restore(Project(http, server), WITH_QUESTIONS.read_bytes())

    item = project.item()
    assert (item["gold_values"], item["candidates"][1]["system"]) == ({"severity": "2"}, "m2")
    assert [each["values"] for each in item["answers"]] == [
        {"topics": ["bug", "login"], "severity": "4", "better": "b", "why": "Clearer."}
    ]
    assert item["predictions"][0]["label"] == ["login"]
    for cause, content in {
        "label is not one of the classes": edited("answers", "[6,", "[8,", WITH_QUESTIONS),
        "gold does not fit the questions": edited("items", "[null,1,", "[1,", WITH_QUESTIONS),
        "its question is missing": edited("predictions", 'ion":0', 'ion":3', WITH_QUESTIONS),
    }.items():
        with pytest.raises(AssertionError, match=cause):
            restore(Project(http, server), content)


@pytest.mark.neural
def test_a_certificate_is_restored_only_with_the_labels_that_it_proved(http, server):
    project = restore(Project(http, server), VERSION_4.read_bytes())
    [proved] = project.listed("certificates")
    labels = project.get("export/labels", certificate=proved["id"]).content
    assert hashlib.sha256(labels).hexdigest() == proved["digest"]

    changed = edited("certificate_items", '_label":"ham', '_label":"spam', VERSION_4)
    with pytest.raises(AssertionError, match="do not match its digest"):
        restore(Project(http, server), changed)


def test_an_open_certificate_is_restored_as_stopped_for_good(project):
    ok(project.post("certificates", target=0.9, annotator_id=project.hire().id), 201)
    ok(project.patch(goal="prove", goal_accuracy=0.9, judge_price="0.25"))

    copy = restored(project)

    [stopped] = copy.listed("certificates")
    assert refused(copy.post(f"certificates/{stopped['id']}/resume"), 409, "came from an archive")
    assert copy.state("goal", "goal_accuracy", "judge_price") == ("prove", 0.9, "0.25")
    check_books(copy)


@pytest.mark.neural
def test_the_third_version_still_restores(http, server):
    project = restore(Project(http, server), VERSION_3.read_bytes())

    team = {each["name"]: each for each in project.listed("annotators")}
    assert (team["m"]["llm"]["model"], team["p1"]["study_id"]) == ("tiny", "s1")
    assert [(link["places_taken"], link["closed"]) for link in project.listed("join-links")] == [
        (1, True)
    ]
    assert [(audit["size"], audit["answered"]) for audit in project.listed("audits")] == [(2, 1)]
    check_books(project)


def test_the_first_version_still_restores(http, server, monkeypatch):
    monkeypatch.delenv("CROWDWISE_TEXT_ENCODER")
    project = restore(Project(http, server), VERSION_1.read_bytes(), name="Again")

    assert project.state("text_encoder", "text_encoder_in_use") == ("tfidf", "TF-IDF")
    assert project.state("name", "classes", "spent") == ("Again", ["spam", "ham"], "2.05")
    assert [(row["id"], row["gold"], row["source"]) for row in project.export("labels")] == [
        ("007", None, "crowd"),
        ("7", None, "knowledge_base"),
        ("known", "ham", "gold"),
        ("photo", None, "crowd"),
        ("linked", "ham", "review"),
    ]
    assert [row["label"] for row in project.export("answers")] == ["spam", *["ham"] * 3, "spam"]
    photo = project.item("photo")
    assert photo["vector"] == [0.5, -1e9]
    assert project.get(f"pictures/{photo['picture']}").content.startswith(b"\x89PNG")
    assert project.item("007")["answers"][0]["merged_from"] == "junk"
    assert ok(project.get("owed"))["total"] == "0.05"
    assert ok(project.post("payouts", reference="one"))["repeated"]
    check_books(project)


@pytest.mark.neural
def test_the_second_version_still_restores(http, server):
    project = restore(Project(http, server), VERSION_2.read_bytes())

    guide = project.state("instructions", "class_descriptions", "currency")
    assert guide == ("Read it", {"ham": "Wanted"}, "€")
    assert [(flag["annotator"], flag["comment"]) for flag in project.listed("flags")] == [
        ("b", "No picture")
    ]
    assert ok(project.get("overview"))["history"][0]["spent"] == "2.05"
    check_books(project)


def test_tokens_and_leases_stay_behind_and_work_goes_on_after_a_new_invitation(new_project):
    original = new_project(items=2, max_answers_per_item=1)
    annotator = original.hire()
    annotator.label()
    held = annotator.take()

    project = restored(original)

    assert project.state("reserved", "trained_at") == ("0.00", None)
    assert project.export("labels") == original.export("labels")
    assert [task["state"] for task in project.listed("tasks")] == ["answered", "cancelled"]
    assert refused(annotator.post(f"{project.home}/next-task"), 403)
    [known] = project.listed("annotators")
    invited = Annotator(project, ok(project.post(f"annotators/{known['id']}/token"), 201))
    assert invited.work() == [held["item"]["id"]]
    check_books(project)


def test_a_restored_project_can_still_take_things_back(new_project):
    original = new_project(items=1, max_answers_per_item=1)
    spammer = original.hire()
    spammer.label()
    ok(original.reject(spammer.path, pay=False))
    import_file(original, "id,text\nwrong,x\n")

    project = restored(original)

    check_books(project)
    [past], [known] = project.listed("imports"), project.listed("annotators")
    ok(project.send("DELETE", f"imports/{past['id']}"), 202)
    project.run_jobs()
    assert ok(project.reinstate(f"annotators/{known['id']}")) == {"changed": 1, "repaid": "1.00"}
    assert [(row["id"], row["label"]) for row in project.export("labels")] == [("0", "spam")]
    check_books(project)


def test_a_restored_project_is_calibrated_by_its_audits(new_project):
    project = new_project(items=20)
    ok(project.bring(*((str(n), "vendor", "spam") for n in range(20))), 201)
    judge(project, draw(project))
    copy = restored(project)
    assert ok(copy.get("accuracy"))["calibrated"]


def test_an_empty_project_restores(new_project):
    original = new_project()
    project = restored(original)
    assert stored(project) == stored(original)


def test_an_archive_is_of_one_moment(project, monkeypatch):
    annotator, before = project.hire(), project.export("labels")
    pack = writer.pack

    def pack_while_someone_works(records, pictures):
        def late_records(kind):
            if kind is layout.Answer:
                annotator.label()
            return records(kind)

        return pack(late_records, pictures)

    monkeypatch.setattr(writer, "pack", pack_while_someone_works)
    again = restored(project)

    assert (again.export("labels"), again.listed("ledger")) == (before, [])
    assert project.state("spent") == ("1.00",)


def test_a_job_that_is_run_twice_restores_once(project):
    database = project.server.database
    ok(upload(project, "/restores", VERSION_1.read_bytes()), 202)
    with database.write() as db:
        job = jobs.claim(db, jobs.next_claimable(db))
    restore_file(database, VERSION_1, None, lambda _: None, job)
    once = row_counts(project.server)

    with pytest.raises(ConflictError):
        restore_file(database, VERSION_1, None, lambda _: None, job)
    assert row_counts(project.server) == once


def test_a_foreign_newer_or_oversized_file_is_refused_at_once(project, monkeypatch):
    whole = VERSION_1.read_bytes()
    for content, cause in [
        (b"id,text\n", "not a crowdwise archive"),
        (whole[: len(whole) // 2], "cut short"),
        (edited("manifest.json", None, None), "no manifest.json"),
        (edited("manifest.json", "crowdwise-archive", "other"), "of another kind"),
        (edited("manifest.json", '"version": 1', '"version": 99'), "upgrade crowdwise"),
    ]:
        assert refused(upload(project, "/restores", content), 422, cause)
    monkeypatch.setattr(reader, "MAX_UNPACKED_BYTES", 1000)
    assert refused(upload(project, "/restores", whole), 413, "restore --direct")
    assert restore_file(project.server.database, VERSION_1, None, lambda _: None).project_id


def test_a_damaged_archive_names_its_fault_and_adds_nothing(project):
    before = row_counts(project.server)
    faults = {
        "items.jsonl cannot be unpacked": edited("items", "007", "008").replace(b"008", b"009"),
        "ledger.jsonl is missing": edited("ledger", None, None),
        "the manifest says 9": edited("manifest", '"tags.jsonl": 2', '"tags.jsonl": 9'),
        "items.jsonl, line 1: Invalid JSON": edited("items", "{", "["),
        "line 1: text: text may not contain the NUL": edited("items", "win", "\\u0000"),
        "gold is not one of the classes": edited("items", '"gold":1', '"gold":2'),
        "label is not one of the classes": edited("answers", '"label":1', '"label":2'),
        "predictions.jsonl, line 1: label": edited(
            "predictions", '"label":0', '"label":2', VERSION_4
        ),
        "a probability for each class": edited("predictions", 'ties":"', 'ties":"AAAA', VERSION_4),
        "ids must ascend": edited("items", '"id":1', '"id":91'),
        "item 92, which is missing": edited("tags", '"item_id":2', '"item_id":92'),
        "the picture has changed": edited("pictures/", "PNG", "GIF"),
        "the media type is wrong": edited("pictures.jsonl", "image/png", "text/html"),
        "the vector's size is off": edited("project", '"vector_width":2', '"vector_width":3'),
        "ledger.jsonl, line 1: its task differs": edited("ledger", "50000", "40000"),
        "more than the budget": edited("project", '"budget":100000000', '"budget":1'),
        "paid more than they earned": edited("payout_lines", "2000000", "2000001"),
        "settings are invalid: strategy": edited("project", '"auto"', '"magic"'),
        "annotators.jsonl repeats": edited("annotators", '"name":"b"', '"name":"a"'),
    }
    for cause, content in faults.items():
        job = ok(upload(project, "/restores", content), 202)
        run_pending(project.server.database)
        assert cause in str(ok(project.get(f"/jobs/{job['id']}"))["error"])
    assert row_counts(project.server) == before


def test_every_table_and_column_has_a_decided_place():
    fields = {table.__tablename__: set(k.model_fields) for k, table in archives.TABLES.items()}
    undecided = [
        f"{name}.{column}"
        for name, table in tables.Base.metadata.tables.items()
        for column in (each.name for each in table.columns)
        if name not in LEFT_OUT
        and column not in ("project_id", *REBUILT.get(name, "").split())
        and column not in fields.get(name, set()) | STORED_ELSEWHERE.get(name, set())
    ]
    assert undecided == []


def test_the_layout_changes_only_with_its_version_and_is_documented(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/reference/archives.md").read_text().splitlines()
    newest = Path(__file__).with_name(f"archive-version-{layout.VERSION}.zip")
    with zipfile.ZipFile(newest) as sample:
        for kind, name in layout.FILES.items():
            [described] = [line for line in manual if line.startswith(f"| `{name}`")]
            assert [field for field in kind.model_fields if f"`{field}`" not in described] == []
            original = json.loads(sample.read(name).splitlines()[0])
            assert list(kind.model_fields) == list(original)
