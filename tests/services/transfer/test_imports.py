import pytest
from sqlalchemy import func, select

from crowdwise.db import rows
from crowdwise.db.tables import Job, UploadChunk
from tests.support.api import ago, ok, refused
from tests.support.files import import_file, upload

MAIL = "id,text,gold,sender\n007,You won,spam,NA\n7,None,,null\n"
VOTES = "item,annotator,label\n007,vendor-1,spam\n7,vendor-1,ham\n7,vendor-2,ham\n"


@pytest.fixture
def project(new_project):
    return new_project()


def counts(job, kind="items"):
    assert job["state"] == "succeeded", job["error"]
    return job["result"][kind]["added"], job["result"][kind]["duplicates"]


def test_id_text_and_gold_need_no_mapping_and_stay_as_written(project):
    assert counts(import_file(project, MAIL)) == (2, 0)

    stored = [(i["id"], i["text"], i["gold"], i["extra"]) for i in project.listed("items")]
    assert stored == [
        ("007", "You won", "spam", {"sender": "NA"}),
        ("7", "None", None, {"sender": "null"}),
    ]


def test_other_columns_reach_annotators_only_when_chosen(new_project):
    hidden, shown = new_project(), new_project()
    import_file(hidden, "id,text,sender\na,Hello,x\n")
    import_file(shown, "id,text,sender\na,Hello,x\n", roles={"sender": "feature"})

    assert hidden.hire().take()["item"] == {"id": "a", "text": "Hello"}
    assert shown.hire().take()["item"]["features"] == {"sender": "x"}


def test_a_first_import_that_missed_the_text_is_repaired_by_a_second(project):
    mail = "id,Message,sender\na,You won,x\nb,Lunch?,y\n"
    import_file(project, mail)

    assert counts(import_file(project, mail, roles={"Message": "text"})) == (2, 0)

    assert [(i["text"], i["extra"]) for i in project.listed("items")] == [
        ("You won", {"sender": "x"}),
        ("Lunch?", {"sender": "y"}),
    ]
    assert project.state("item_count") == (2,)
    assert "different text" in import_file(project, mail, roles={"sender": "text"})["error"]


def test_the_same_file_twice_adds_nothing_and_counts_the_duplicates(project):
    import_file(project, MAIL)
    assert counts(import_file(project, MAIL)) == (0, 2)
    assert project.state("item_count") == (2,)


def test_a_failure_in_a_late_chunk_adds_nothing_and_names_its_line(project):
    project.add({"id": "taken", "text": "old"})
    many = "".join(f"{n},fine\n" for n in range(rows.IN_LIST_SIZE + 1))

    job = import_file(project, f"id,text\n{many}taken,new\n")

    assert job["state"] == "failed"
    assert job["error"].startswith(f"mail.csv, line {rows.IN_LIST_SIZE + 3}: the id 'taken'")
    assert project.state("item_count") == (1,)
    assert len(project.listed("items")) == 1


def test_answers_join_the_items_that_are_there_free_of_charge(project):
    import_file(project, MAIL)

    job = import_file(project, VOTES)

    assert (counts(job), counts(job, "answers")) == ((0, 2), (3, 0))
    assert (project.item("7")["label"], project.item("7")["answer_count"]) == ("ham", 2)
    assert project.state("spent", "answer_count") == ("0.00", 0)
    assert counts(import_file(project, VOTES), "answers") == (0, 3)


def test_an_item_counts_its_answers_from_every_chunk(project):
    project.add(*({"id": str(n)} for n in range(100)))
    many = "".join(f"{n % 99},vendor-{n // 99},ham\n" for n in range(rows.IN_LIST_SIZE))

    import_file(project, f"item,annotator,label\n99,early,spam\n{many}99,late,spam\n")

    assert (project.item("99")["label"], project.item("99")["answer_count"]) == ("spam", 2)
    assert (project.item("98")["label"], project.item("98")["answer_count"]) == ("ham", 50)


def test_answers_alone_make_their_items_but_not_among_items_with_content(new_project):
    empty, filled = new_project(), new_project(items=[{"id": "007", "text": "You won"}])

    assert counts(import_file(empty, VOTES)) == (2, 0)
    assert "line 3: the project has no item '7'" in import_file(filled, VOTES)["error"]
    assert filled.listed("answers") == []


def test_a_file_of_ids_and_gold_marks_the_items_that_are_there(project):
    import_file(project, MAIL)

    assert "already has other gold" in import_file(project, "id,gold\n7,ham\n007,ham\n")["error"]
    assert project.item("7")["gold"] is None
    import_file(project, "id,gold\n7,ham\n007,spam\n")
    assert project.item("7")["gold"] == "ham"


def test_a_preview_gives_roles_and_classes_and_adds_nothing(project):
    preview = import_file(project, MAIL, path="/previews")["result"]

    roles = {column["name"]: column["role"] for column in preview["columns"]}
    assert roles == {"id": "id", "text": "text", "gold": "gold", "sender": "extra"}
    assert (preview["item_count"], preview["classes"]) == (2, ["spam"])
    assert project.state("item_count") == (0,)


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"options": "{"}, "options: Invalid JSON"),
        ({"options": '{"roles": {"a": "boss"}}'}, "options.roles.a"),
        ({"sheet": "x"}, "sheet: unknown field"),
    ],
)
def test_bad_options_are_refused_at_the_door(project, form, cause):
    assert refused(upload(project, "imports", MAIL, **form), 422, cause)


def test_a_request_without_a_file_or_a_project_is_refused(project):
    assert refused(project.post("imports", file="id\n1\n"), 422, "file")
    assert refused(upload(project, "/projects/987654/imports", MAIL), 404)


def test_the_upload_goes_when_its_job_ends(project):
    ended = [import_file(project, content)["id"] for content in (MAIL, "")]
    with project.server.database.read() as db:
        assert not db.scalar(select(func.count()).where(UploadChunk.job_id.in_(ended)))


def test_a_job_that_no_worker_takes_says_so(project):
    job = ok(upload(project, "imports", MAIL), 202)
    assert job["warning"] is None

    project.rewrite(Job, job["id"], created_at=ago(60))

    assert "no worker is running" in ok(project.get(f"/jobs/{job['id']}"))["warning"]
