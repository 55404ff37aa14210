import pytest

from tests.support.api import ok, refused
from tests.support.books import check_books

OLD = {"id": "a", "text": "Old", "features": {"x": 1}, "tags": ["t"], "priority": 2}
LATER = [{"id": "a", "text": "New", "gold": "ham", "tags": []}, {"id": "b"}, {"id": "c"}]


@pytest.fixture
def project(new_project):
    return new_project(items=[OLD, {"id": "b", "text": "Same"}])


def test_an_update_takes_what_is_given_and_keeps_the_rest(project):
    project.bring(("a", "vendor", "spam"))
    assert refused(project.post("items", items=LATER), 409, "different text")

    first, again = (ok(project.post("items", items=LATER, on_change="update"), 201) for _ in "12")

    assert first == {"added": 1, "updated": 1, "duplicates": 1}
    assert again == {"added": 0, "updated": 0, "duplicates": 3}
    expected = OLD | LATER[0] | {"answer_count": 1}
    assert expected.items() <= project.item("a").items()
    check_books(project)


def test_skipping_adds_only_the_new(project):
    reply = ok(project.post("items", items=LATER, on_change="skip"), 201)
    assert reply == {"added": 1, "skipped": 1, "duplicates": 1}
    assert OLD.items() <= project.item("a").items()


def test_a_bad_entry_is_named_and_nothing_is_updated(project):
    for entry, status, cause in [
        ({"id": "a", "text": "Other"}, 409, "items.1: the id 'a' is also in items.0"),
        ({"id": "b", "picture": "0" * 64}, 422, "items.1: this project has no picture"),
        ({"id": "b", "gold": "eggs"}, 422, "items.1.gold"),
        ({"id": "new", "gold": "eggs"}, 422, "items.1.gold"),
    ]:
        reply = project.post("items", items=[LATER[0], entry], on_change="update")
        assert refused(reply, status, cause)
    assert project.item("a")["text"] == "Old"
