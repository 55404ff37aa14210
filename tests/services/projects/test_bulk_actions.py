from tests.support.api import ok, refused
from tests.support.books import check_books
from tests.support.contents import content, teach


def ids(project, **query):
    return [item["id"] for item in ok(project.get("items", **query))["results"]]


def test_an_action_reaches_the_filtered_items_and_no_others(new_project):
    project = new_project(items=[{"id": name, "text": name} for name in ("ad 1", "ad 2", "mail")])
    ads = {"where": {"search": "ad"}}

    assert refused(project.act("withdraw", **ads, expected_count=3), 409, "now has 2 items")
    assert ok(project.act("tag", "ad 1", tag="junk")) == {"matched": 1, "changed": 1}
    assert ok(project.act("tag", **ads, tag="junk")) == {"matched": 2, "changed": 1}
    ok(project.act("withdraw", where={"tag": "junk"}, expected_count=2))
    assert ids(project, state="withdrawn") == ["ad 1", "ad 2"]
    assert ok(project.act("put_back"))["changed"] == 2
    ok(project.act("untag", "ad 1", tag="junk"))
    ok(project.act("prioritise", where={"tag": "junk"}, priority=5))

    assert project.hire().take()["item"]["id"] == "ad 2"
    assert refused(project.post("item-actions", action="withdraw"), 422, "choose the items")
    assert refused(project.act("tag"), 422, "needs a tag")
    check_books(project)


def test_items_are_counted_and_sorted_by_confidence(new_project):
    project = new_project(
        items=[{"id": "none"}, {"id": "gold", "gold": "ham"}, {"id": "one"}, {"id": "tie"}]
    )
    ok(project.bring(("one", "a", "ham"), ("tie", "a", "ham"), ("tie", "b", "spam")), 201)

    assert ids(project, sort="-confidence") == ["gold", "one", "tie", "none"]
    first = ok(project.get("items", sort="confidence", limit=3))
    assert [item["id"] for item in first["results"]] == ["tie", "one", "gold"]
    assert ids(project, sort="confidence", cursor=first["next_cursor"]) == ["none"]
    assert [ok(project.get("item-count", **q))["count"] for q in ({}, {"disputed": True})] == [4, 1]


def test_answers_under_earlier_instructions_are_asked_for_again(new_project):
    project = new_project(items=2, instructions="Old", max_answers_per_item=1)
    annotator = project.hire()
    held = annotator.take()
    ok(project.patch(instructions="New"))
    ok(project.patch(instructions="New", name="Renamed"))
    old, new = ok(annotator.answer(held)), annotator.label()
    assert (old["instructions_version"], new["instructions_version"]) == (1, 2)
    versions = ok(project.get("instructions"))["results"]
    assert [(each["version"], each["instructions"]) for each in versions] == [
        (2, "New"),
        (1, "Old"),
    ]
    assert ids(project, outdated=True) == [old["item_id"]]

    assert ok(project.act("reopen_outdated")) == {"matched": 2, "changed": 1}

    assert annotator.work("ham") == ids(project, reopened=True) == [old["item_id"]]
    assert (project.item(old["item_id"])["label"], project.state("spent")) == ("ham", ("3.00",))
    assert ok(project.act("undo_reopen"))["changed"] == 0
    check_books(project)


def test_reopening_is_undone_and_passes_over_gold(new_project):
    project = new_project(items=[{"id": "0"}, {"id": "known", "gold": "ham"}])
    ok(project.bring(("0", "a", "spam"), ("known", "a", "ham")), 201)
    before = project.export("labels")

    assert ok(project.act("reopen"))["changed"] == 1
    assert [row["item_id"] for row in project.export("answers")] == ["known"]
    assert ok(project.act("undo_reopen"))["changed"] == 1

    assert project.export("labels") == before
    check_books(project)


def test_a_sure_classifier_does_not_settle_a_reopened_item(new_project):
    project = new_project(target_confidence=0.6)
    teach(project, "text", 50)
    project.add({"id": "new"} | content("text", 0))
    project.retrain()
    assert project.item("new")["state"] == "settled"

    ok(project.act("reopen", "new"))
    project.retrain()

    assert "new" in project.hire().work()
    assert project.item("new")["state"] == "settled"
    check_books(project)


def test_a_spammers_reopened_answers_lose_their_pay_too(project):
    annotator = project.hire()
    annotator.label()
    ok(project.act("reopen"))

    assert ok(project.reject(annotator.path, pay=False))["withheld"] == "1.00"
    ok(project.act("undo_reopen"))

    assert project.export("answers") == []
    check_books(project)
