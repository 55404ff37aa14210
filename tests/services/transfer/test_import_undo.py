import pytest
from sqlalchemy import delete, func, select

from crowdwise.api import guard
from crowdwise.db import rows
from crowdwise.db.tables import Import, Picture
from crowdwise.services.transfer import import_obstacles, import_undo, undone_rows
from tests.support.api import ok, refused
from tests.support.books import check_books
from tests.support.effort import effort
from tests.support.files import import_file, picture, zipped

WRONG = "id,text,gold,sender\n1,Wrong,spam,x\n2,Also wrong,,y\n"
VOTES = "item,annotator,label\n1,a,spam\n2,a,ham\n2,b,ham\n"


@pytest.fixture
def project(new_project):
    return new_project()


def added(project, *file, **options):
    job = import_file(project, *file, **options)
    assert job["state"] == "succeeded", job["error"]
    return job["id"]


def ask_to_undo(project, job_id):
    return project.send("DELETE", f"imports/{job_id}")


def undo(project, job_id):
    job = ok(ask_to_undo(project, job_id), 202)
    project.run_jobs()
    job = ok(project.get(f"/jobs/{job['id']}"))
    assert job["state"] == "succeeded", job["error"]
    check_books(project)
    return job["result"]


def everything(project):
    exports = [project.get(f"export/{table}").text for table in ("labels", "answers")]
    return (
        exports,
        project.listed("annotators"),
        ok(project.get("predictions")),
        project.state("item_count"),
    )


def test_the_right_file_goes_in_once_the_wrong_one_is_undone(project):
    project.add({"id": "kept", "text": "Lunch?"})
    annotator = project.hire()
    before = everything(project)[0]
    wrong = added(project, WRONG, "wrong.csv")
    ok(project.limit(annotator, ["1", "2"]))
    ok(annotator.post(f"/tasks/{annotator.take()['id']}/flag", comment="Nonsense"))
    held = annotator.take()
    ok(project.act("withdraw", where={"import_id": wrong}))

    undone = undo(project, wrong)

    assert (undone["name"], undone["items"], undone["gold"]) == ("wrong.csv", 2, 1)
    assert everything(project)[0] == before
    assert project.state("item_count", "reserved") == (1, "0.00")
    assert refused(annotator.answer(held), 404)
    assert undo(project, wrong) == undone
    added(project, "id,text\n1,Right\n")
    assert project.item("1")["text"] == "Right"
    assert [bool(each["undone_at"]) for each in project.listed("imports")] == [True, False]


@pytest.mark.parametrize(
    ("file", "options"),
    [
        (VOTES, {}),
        ("id,gold\n2,ham\n1,spam\n", {}),
        ("id,predicted\n1,ham\n2,ham\n", {"model": "m"}),
        ("id,text,note\nempty,Filled in,x\n", {}),
    ],
)
def test_what_a_file_added_to_known_items_goes_and_they_stay(project, file, options):
    added(project, WRONG)
    project.add({"id": "empty"})
    before = everything(project)
    later = added(project, file, **options)
    assert everything(project) != before

    undo(project, later)

    assert everything(project) == before


def test_corrections_copies_and_what_was_learned_go_too(new_project):
    twins = [{"id": name, "text": "win a cruise"} for name in "13"] + [{"id": "2", "text": "lunch"}]
    project = new_project(items=twins, strategy_parts={"knowledge_base": "audited"})
    before = everything(project)
    votes = added(project, VOTES)
    ok(project.post(f"/answers/{project.item('2')['answers'][0]['id']}/correction", label="spam"))
    project.retrain()
    assert project.item("3")["source"] == "knowledge_base"

    undo(project, votes)

    assert (everything(project), project.listed("answers")) == (before, [])


def test_an_update_is_undone_as_far_as_it_can_be_and_says_how_far(project):
    added(project, WRONG)
    votes = added(project, VOTES)
    before = project.export("answers")
    later = "item,text,annotator,label\n1,Edited,a,ham\n2,Also wrong,a,ham\n"
    update = added(project, later, "later.csv", on_change="update")
    assert project.export("answers") != before
    assert refused(ask_to_undo(project, votes), 409, "'later.csv'")

    undone = undo(project, update)

    assert project.export("answers") == before
    assert (undone["overwritten"], project.item("1")["text"]) == (1, "Edited")


def test_an_update_brings_the_right_answer_in_place_of_a_rejected_one(project):
    added(project, VOTES)
    ok(project.reject(f"answers/{project.item('1')['answers'][0]['id']}", pay=True))

    added(project, VOTES, on_change="update")
    assert project.item("1")["label"] is None
    added(project, VOTES.replace("spam", "ham"), on_change="update")
    assert project.item("1")["label"] == "ham"


def test_pictures_and_annotators_stay_while_something_else_needs_them(project):
    def picture_count():
        with project.server.database.read() as db:
            return db.scalar(select(func.count()).where(Picture.project_id == project.id))

    first = added(project, zipped({"a.png": picture(), "b.png": picture("blue")}), "one.zip")
    project.add({"id": "1", "picture": project.item("a.png")["picture"]}, {"id": "2", "text": "x"})
    votes, more = added(project, VOTES), added(project, "item,annotator,label\n1,b,ham\n")

    undo(project, first)
    undo(project, votes)

    assert (picture_count(), [each["name"] for each in project.listed("annotators")]) == (1, ["b"])
    undo(project, more)
    assert project.listed("annotators") == []


def test_a_refusal_names_what_stands_in_the_way(project):
    items, votes = added(project, WRONG), added(project, VOTES, "votes.csv")
    assert refused(ask_to_undo(project, items), 409, f"'votes.csv' (job {votes}) builds on it")
    undo(project, votes)
    ok(project.bring(("1", "vendor", "ham")), 201)
    assert refused(ask_to_undo(project, items), 409, "answers were sent for 1 of its items ('1')")
    ok(project.reject(f"answers/{project.listed('answers')[0]['id']}", pay=True))
    project.predict("m", ("2", "ham"))
    assert refused(ask_to_undo(project, items), 409, "predictions were sent")
    project.send("DELETE", "predictions", params={"model": "m"})
    ok(project.post("review", item_id="2", label="ham"))
    assert refused(ask_to_undo(project, items), 409, "a review decided")
    ok(project.patch("items/2", gold=None))

    undo(project, items)

    assert project.listed("items") == []


def test_an_answer_bought_as_the_undo_is_asked_for_stops_it_and_work_goes_on(project, monkeypatch):
    items, annotator, check = added(project, WRONG), project.hire(), import_undo.check
    held = annotator.take()
    with monkeypatch.context() as patch:
        patch.setattr(import_undo, "check", lambda *to: (check(*to), ok(annotator.answer(held))))
        job = ok(ask_to_undo(project, items), 202)
    newcomer = project.hire()
    assert newcomer.hears() == "wait paused"
    project.run_jobs()

    assert "answers were bought for 1" in ok(project.get(f"/jobs/{job['id']}"))["error"]
    assert refused(ask_to_undo(project, items), 409, "withdraw them instead")
    assert project.state("item_count", "spent", "file_jobs") == (2, "1.00", [])
    assert newcomer.hears() == "task"


def test_only_a_recorded_import_of_this_project_can_be_undone(project, new_project):
    old, failed = added(project, WRONG), import_file(project, "id,text,gold\n9,x,unknown\n")["id"]
    assert refused(ask_to_undo(new_project(), old), 404, "no import")
    assert refused(ask_to_undo(project, failed), 409, "added nothing")
    with project.server.database.write() as db:
        db.execute(delete(Import).where(Import.id == old))
    assert refused(ask_to_undo(project, old), 409, "did not record")


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("review", {"item_id": "2", "label": "ham"}),
        ("answers", {"answers": [{"item_id": "2", "annotator": "a", "label": "ham"}]}),
        ("predictions", {"model": "m", "predictions": [{"item_id": "2", "label": "ham"}]}),
        ("audits", {"size": 2}),
        ("certificates", {"target": 0.9}),
        ("items", {"items": [{"id": "3", "extra": {"sender": "z"}}]}),
    ],
)
def test_what_would_stand_in_the_way_waits_once_the_undo_checks(project, monkeypatch, path, body):
    ok(ask_to_undo(project, added(project, WRONG)), 202)
    replies = []
    monkeypatch.setattr(guard, "PAUSES", ())
    monkeypatch.setattr(
        import_obstacles, "check", lambda *_: replies.append(project.post(path, **body))
    )
    project.run_jobs()

    assert refused(*replies, 503, "undo_import")


@pytest.mark.parametrize("moment", ["queued", "checking", "removing", "queued by an old release"])
def test_once_it_is_asked_for_nobody_gets_its_items_or_pay_for_them(project, monkeypatch, moment):
    project.add({"id": "kept", "text": "Lunch?"})
    wrong = added(project, "id,text\n1,Wrong\n2,Also wrong\n3,And this\n")
    holder, late, newcomer, other = team = [project.hire() for _ in range(4)]
    for annotator, item_id in zip(team, ["1", "2", "3", "kept"], strict=True):
        ok(project.limit(annotator, [item_id]))
    held, lapsed, seen = holder.take(), late.take(), []
    project.lapse(lapsed)

    def meanwhile():
        seen.extend([holder.answer(held).status_code, late.answer(lapsed).status_code])
        seen.extend([newcomer.hears(), newcomer.next()["detail"], other.label()["item_id"]])
        seen.extend((each["name"], each["undoes"]) for each in project.state("file_jobs")[0])

    def after(module, name):
        usual = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: (usual(*given), meanwhile())[0])

    with monkeypatch.context() as patch:
        if moment == "queued by an old release":
            patch.setattr(import_undo, "stop_buying", lambda *_: None)
        ok(ask_to_undo(project, wrong), 202)
    if moment == "queued":
        meanwhile()
    elif moment == "removing":
        after(import_undo, "items_after")
    else:
        after(import_obstacles, "check")
    project.run_jobs()

    assert seen == [409, 409, "wait paused", "items_changing", "kept", ("mail.csv", wrong)]
    assert project.state("item_count", "spent", "reserved") == (1, "1.00", "0.00")
    check_books(project)


def test_the_work_of_a_step_does_not_grow_with_the_project(new_project):
    def work_for(count):
        project = new_project()
        lines = "".join(f"{n},Text {n},{who},ham\n" for n in range(count) for who in "ab")
        job_id = added(project, f"item,text,annotator,label\n{lines}")
        with project.server.database.write() as db:
            some = db.scalars(import_undo.items_after(project.id, 0).limit(10)).all()
            return effort(db, undone_rows.remove_from, rows.load(db, Import, job_id), some)[1]

    assert work_for(1200) < 1.5 * work_for(100)
