"""What is erased is looked for in every table, and in all that can be downloaded."""

import io
import zipfile

import pytest
from sqlalchemy import select

from crowdwise.db.tables import Base
from tests.support import certificates
from tests.support.api import Annotator, ok, refused, secret_of
from tests.support.books import check_books
from tests.support.files import import_file, picture, restored, zipped
from tests.support.questions import TEAM, WHY


def unpacked(content):
    # The last piece of a large plan ends like a zip, and is not compressed.
    if not (content.startswith(b"PK") and zipfile.is_zipfile(io.BytesIO(content))):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def holders(project, word):
    """The tables and downloads that hold the word."""
    with project.server.database.read() as db:
        stored = {
            table.name: [value for row in db.execute(select(table)) for value in row]
            for table in Base.metadata.sorted_tables
        }
    for path in ("archive", "classifier", "export/labels", "export/answers", "export/label-studio"):
        stored[path] = [project.get(path).content]

    def holds(value):
        content = unpacked(value) if isinstance(value, bytes) else str(value).encode()
        return word.encode() in content

    return {name for name, values in stored.items() if any(map(holds, values))}


@pytest.fixture
def project(new_project):
    texts = ["buy zanzibar now zanzibar", "cannot log in", "buy now", "log in fails", "zanzibar"]
    items = [{"id": str(n), "text": text} for n, text in enumerate(texts)]
    return new_project(items, questions=[TEAM, WHY])


def test_a_person_is_erased_everywhere_and_the_books_still_add_up(project, new_endpoint):
    receiver = new_endpoint()
    ok(project.post("webhooks", url=receiver.url, events=["annotator.paused"]), 201)
    link = {"name": "Study", "price": "1", "places": 1, "max_tasks": 9, "completion_code": "C1"}
    secret = secret_of(ok(project.post("join-links", **link), 201))
    ids = {"participant_id": "quixote1", "session_id": "quixote2", "study_id": "s"}
    joined = ok(project.post("/enrolments", link=secret, **ids), 201)
    person = Annotator(project, joined | {"id": joined["annotator_id"]})
    ok(project.patch(person.path, name="quixote", reviewer=True))
    answer = person.label({"team": "sales", "why": "quixote was here"})
    ok(person.post(f"/answers/{answer['id']}/correction", values={"team": "support"}))
    flag = ok(person.post(f"/tasks/{person.take()['id']}/flag", comment="ask quixote"))
    ok(person.post("review", item_id=flag["item_id"], values={"team": "sales"}))
    path = certificates.start(project, 0.5, annotator_id=person.id)
    certificates.judge(project, path, person, lambda _: "sales")
    ok(project.patch(person.path, paused=True))
    everywhere = {"annotators", "answers", "flags", "items", "certificate_judges", "jobs"}
    assert holders(project, "quixote") >= everywhere
    assert refused(project.post(f"{person.path}/erasure"), 409, "is owed")
    ok(project.post("payouts", reference="last"), 201)
    spent, labels = project.state("spent"), [each["label"] for each in project.listed("items")]

    erased = ok(project.post(f"{person.path}/erasure"))

    assert holders(project, "quixote") == set()
    assert project.state("spent") == spent
    assert [each["label"] for each in project.listed("items")] == labels
    assert (erased["removed"], person.get("/me").status_code) == (True, 401)
    project.run_jobs()
    assert [sent.json["data"]["annotator"] for sent in receiver.received] == [erased["name"]]
    assert ok(project.patch(person.path, name="a leaver"))["name"] == "a leaver"
    check_books(project)
    check_books(restored(project))


def test_someone_known_from_a_file_leaves_its_preview_and_its_notes(project):
    answers = "item,annotator,team\n0,dulcinea,sales\n1,dulcinea,support\n"
    for path in ("/previews", "previews", "imports"):
        assert import_file(project, answers, path=path)["state"] == "succeeded"
    assert "jobs" in holders(project, "dulcinea")

    ok(project.post(f"annotators/{project.listed('annotators')[0]['id']}/erasure"))

    assert holders(project, "dulcinea") == set()


def test_an_items_content_is_erased_from_the_models_too_and_stays_erased(project):
    secret = {"id": "x", "text": "buy xanadu xanadu", "extra": {"by": "xanadu"}, "tags": ["xanadu"]}
    twin = {"id": "y", "text": "xanadu", "fields": [{"name": "a", "text": "xanadu"}]}
    project.add(secret, twin | {"priority": 1})
    paid, holder = project.hire(), project.hire()
    ok(project.limit(holder, ["x"]))
    assert paid.label({"team": "sales", "why": "it says xanadu"})["item_id"] == "y"
    task = holder.take()
    ok(project.bring(("0", "a", "sales"), ("1", "a", "support"), ("3", "a", "support")), 201)
    project.retrain()
    assert holders(project, "xanadu") >= {"items", "item_tags", "answers", "plans", "classifier"}
    assert (unasked := project.item("2"))["source"] == "model"

    assert ok(project.post("erasures", item_ids=["x", "y"])) == {"changed": 2}
    assert project.item("2")["label"] == unasked["label"]

    assert holders(project, "xanadu") == set()
    assert refused(holder.answer(task, "sales"), 409, "cancelled")
    assert project.add(secret) == {"added": 0, "duplicates": 1}
    again = import_file(project, "id,text\nx,xanadu\n", on_change="update")
    assert again["state"] == "succeeded"
    assert ok(project.post("withdrawals", item_ids=["x"], withdrawn=False)) == {"changed": 0}
    project.retrain()
    assert holders(project, "xanadu") == {"jobs"}
    assert ok(project.post("erasures", item_ids=["x"])) == {"changed": 0}
    assert holders(project, "xanadu") == set()
    assert ok(project.post("predict", items=[{"text": "buy"}]))["predictions"]
    assert (project.state("spent", "reserved"), project.item("x")["erased"]) == (
        ("1.00", "0.00"),
        True,
    )
    check_books(project)


def test_a_picture_goes_with_the_last_item_that_shows_it(new_project):
    project = new_project(image_encoder="pixels")
    files = zipped({"a.png": picture(), "b.png": picture()})
    import_file(project, files, "pictures.zip")
    first, second = project.listed("items")
    path = first["image_url"].removeprefix("/api/v1")

    for item, status in ((first, 200), (second, 404)):
        ok(project.post("erasures", item_ids=[item["id"]]))
        assert project.get(path).status_code == status

    assert import_file(project, files, "pictures.zip")["state"] == "succeeded"
    assert project.get(path).status_code == 404
