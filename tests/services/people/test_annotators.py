from datetime import timedelta

from crowdwise.db import tables
from tests.support.api import ok, refused
from tests.support.books import check_books

FIELDS = {
    "name": "night shift",
    "price": "0.05",
    "max_tasks": 9,
    "max_tasks_per_day": 3,
    "excluded_tags": ["medical"],
    "reviewer": True,
}


def test_an_invitation_has_a_token_that_is_shown_once(project):
    invited = ok(project.post("annotators", **FIELDS), 201)
    token, invite_url = invited.pop("token"), invited.pop("invite_url")

    assert invite_url == f"{project.url}/invite#{token}"
    assert invited.items() >= FIELDS.items()
    assert project.listed("annotators") == [ok(project.get(f"annotators/{invited['id']}"))]
    assert project.listed("annotators") == [invited]


def test_every_field_can_be_changed(project):
    path = project.hire().path
    assert ok(project.patch(path, **FIELDS)).items() >= FIELDS.items()
    assert ok(project.patch(path, max_tasks=None)).items() >= (FIELDS | {"max_tasks": None}).items()


def test_names_are_unique_within_a_project(project, new_project):
    first, second = project.hire(name="a"), project.hire(name="b")
    assert refused(project.post("annotators", name="a", price=1), 409, "'a'")
    assert refused(project.patch(second.path, name="a"), 409, "'a'")
    ok(project.patch(first.path, name="a"))
    ok(new_project().post("annotators", name="a", price=1), 201)


def test_an_annotator_is_not_found_through_another_project(project, new_project):
    annotator, other = project.hire(), new_project()
    for method in ("GET", "PATCH", "DELETE"):
        assert refused(other.send(method, annotator.path, json={}), 404, "no annotator")
    assert refused(other.post(f"{annotator.path}/token"), 404)
    assert refused(other.limit(annotator, None), 404)


def test_a_new_price_holds_for_new_leases_only(new_project):
    project = new_project(items=2)
    annotator = project.hire("1")
    task = annotator.take()
    ok(project.patch(annotator.path, price="3"))

    assert annotator.take() == task
    assert ok(annotator.answer(task))["price"] == "1.00"
    assert annotator.label()["price"] == "3.00"
    assert ok(annotator.get("/me"))["earned"] == "4.00"
    check_books(project)


def test_removal_ends_access_and_leases_but_keeps_answers_and_earnings(new_project):
    project = new_project(items=2, max_answers_per_item=1)
    leaver = project.hire(name="leaver")
    leaver.label()
    task = leaver.take()

    removed = ok(project.send("DELETE", leaver.path))

    assert (removed["removed"], removed["earned"]) == (True, "1.00")
    assert refused(leaver.answer(task), 401)
    assert refused(leaver.post("next-task"), 401)
    assert project.state("spent", "reserved") == ("1.00", "0.00")
    assert [row["annotator"] for row in project.export("answers")] == ["leaver"]
    assert project.hears() == "done nothing_left"
    assert project.hire().take()["item"] == task["item"]
    check_books(project)


def test_removal_is_final_and_can_be_repeated(project):
    leaver = project.hire(name="leaver")
    assert ok(project.send("DELETE", leaver.path)) == ok(project.send("DELETE", leaver.path))
    assert refused(project.patch(leaver.path, paused=False), 409, "removed")
    assert refused(project.post(f"{leaver.path}/token"), 409, "removed")
    assert refused(project.post("annotators", name="leaver", price=1), 409, "removed")


def test_a_quota_ends_the_work_until_it_is_raised(new_project):
    project = new_project(items=5)
    annotator = project.hire(max_tasks=2)
    ok(annotator.skip(annotator.take()))

    assert len(annotator.work()) == 2
    assert annotator.hears() == project.hears() == "done quota_reached"
    ok(project.patch(annotator.path, max_tasks=3))
    assert len(annotator.work()) == 1


def test_a_daily_quota_starts_again_the_next_day(new_project, clock):
    project = new_project(items=5)
    annotator = project.hire(max_tasks_per_day=2)
    assert len(annotator.work()) == 2
    assert annotator.hears() == "done quota_reached"

    yesterday = tables.now().date() - timedelta(days=1)
    project.rewrite(tables.Annotator, annotator.id, last_answer_day=yesterday)
    assert len(annotator.work()) == 2


def test_a_quota_larger_than_the_work_ends_with_the_work(new_project):
    annotator = new_project(items=3).hire(max_tasks=20)
    assert sorted(annotator.work()) == ["0", "1", "2"]
    assert annotator.hears() == "done nothing_left"


def test_excluded_tags_are_never_offered(new_project):
    tags = {"a": [], "b": ["gore"], "c": ["gore", "short"], "d": ["short"]}
    project = new_project(items=[{"id": key, "tags": value} for key, value in tags.items()])
    project.add({"id": "gold", "gold": "ham", "tags": ["gore"]})
    annotator = project.hire(excluded_tags=["gore"])

    assert sorted(annotator.work()) == ["a", "d"]
    assert project.hears() == "done nothing_left"
    ok(project.patch("items/b", tags=[]))
    assert annotator.work() == ["b"]


def test_an_eligibility_list_limits_the_work_until_it_is_lifted(new_project):
    project = new_project(items=4)
    annotator = project.hire()

    assert ok(project.limit(annotator, []))["has_eligible_items"]
    assert annotator.hears() == "done nothing_left"
    ok(project.limit(annotator, ["1", "3", "3"]))
    assert refused(project.limit(annotator, ["0", "9"]), 422, "no item '9'")
    assert sorted(annotator.work()) == ["1", "3"]
    ok(project.limit(annotator, None))
    assert sorted(annotator.work()) == ["0", "2"]


def test_the_manager_finds_the_one_eligible_item_at_the_back_of_the_queue(new_project):
    project = new_project(items=[{"id": str(n), "priority": n} for n in range(60)])
    ok(project.patch(strategy="majority-3"))
    ok(project.limit(project.hire(), ["0"]))
    assert project.take()["item"]["id"] == "0"
