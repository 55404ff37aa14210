import random

import pytest
from sqlalchemy import delete, insert, select, update

from crowdwise.db.tables import FeedEntry, FeedRound, Item, ItemState
from crowdwise.services.common import lookup
from crowdwise.services.feed import changes
from tests.support.api import at_once, await_footprints, ok, refused
from tests.support.files import import_file, restored
from tests.support.questions import SEVERITY, TOPICS, WHY
from tests.support.teams import program


class Consumer:
    """Keeps a copy of the labels from the changes alone."""

    def __init__(self, project, limit=1000):
        self.project, self.limit, self.place, self.copy = project, limit, {}, {}

    def page(self):
        reply = ok(self.project.get("label-changes", limit=self.limit, **self.place))
        self.place = {"cursor": reply["cursor"]}
        for row in reply["results"]:
            self.copy[row["id"]] = label_in(row)
        self.copy = {name: label for name, label in self.copy.items() if label}
        return reply

    def fetch(self):
        """By id, the label or else the status."""
        rows = (reply := self.page())["results"]
        while reply["has_more"]:
            rows += (reply := self.page())["results"]
        return {row["id"]: label_in(row) or row["status"] for row in rows}

    def is_up_to_date(self):
        self.fetch()
        present = [item for item in self.project.listed("items") if not item["withdrawn"]]
        return self.copy == {item["id"]: label_in(item) for item in present if label_in(item)}


def label_in(row):
    said = {name: each["label"] for name, each in row.get("labels", {}).items()}
    return row["label"] or {name: value for name, value in said.items() if value is not None}


def test_each_kind_of_change_comes_once_and_nothing_else_does(new_project):
    project = new_project(items=4, classes=["spam", "ham", "eggs"])
    consumer = Consumer(project)
    assert consumer.fetch() == {}

    project.bring(("0", "a", "spam"), ("1", "a", "ham"), ("2", "a", "eggs"))
    assert consumer.fetch() == {"0": "spam", "1": "ham", "2": "eggs"}
    before = project.item()["confidence"]
    project.bring(("0", "b", "spam"))
    project.retrain()
    assert (project.item()["confidence"] != before, consumer.fetch()) == (True, {})

    ok(project.patch("items/0", gold="spam"))
    ok(project.post("review", item_id="1", label="ham"))
    assert [row["source"] for row in consumer.page()["results"]] == ["gold", "review"]
    project.predict("vendor", ("3", "eggs"))
    project.retrain()
    assert [(row["id"], row["source"]) for row in consumer.page()["results"]] == [("3", "model")]
    project.bring(("3", "a", "eggs"))
    assert [(row["id"], row["source"]) for row in consumer.page()["results"]] == [("3", "crowd")]
    ok(project.patch("classes/ham", name="mail"))
    assert consumer.fetch() == {"1": "mail"}
    ok(project.post("class-merges", name="spam", into="mail"))
    assert consumer.fetch() == {"0": "mail"}
    ok(project.post("withdrawals", item_ids=["0"]))
    ok(project.act("reopen", "2"))
    assert consumer.fetch() == {"0": "withdrawn", "2": "unlabelled"}
    ok(project.post("withdrawals", item_ids=["0"], withdrawn=False))
    assert (consumer.fetch(), consumer.fetch()) == ({"0": "mail"}, {})


def test_an_undone_imports_items_are_removed_though_their_rows_are_used_again(new_project):
    project = new_project()
    consumer, job = Consumer(project), import_file(project, "id,text,gold\na,x,spam\nb,y,ham\n")
    assert consumer.fetch() == {"a": "spam", "b": "ham"}

    ok(project.send("DELETE", f"imports/{job['id']}"), 202)
    project.run_jobs()
    project.add({"id": "c", "gold": "spam"}, {"id": "b", "gold": "ham"})

    assert consumer.fetch() == {"a": "removed", "c": "spam"}


def test_two_items_that_swap_labels_have_changed(new_project):
    project = new_project(items=[{"id": "a", "gold": "spam"}, {"id": "b", "gold": "ham"}])
    (consumer := Consumer(project)).fetch()
    ok(project.patch("items/a", gold="ham"))
    ok(project.patch("items/b", gold="spam"))
    assert consumer.fetch() == {"a": "ham", "b": "spam"}


def test_a_label_that_changes_between_pages_and_back_is_not_left_wrong(new_project):
    project = new_project(items=[{"id": name, "gold": "spam"} for name in "abc"])
    consumer = Consumer(project, limit=1)
    consumer.page()
    ok(project.patch("items/b", gold="ham"))
    assert consumer.page()["results"][0]["label"] == "ham"
    ok(project.patch("items/b", gold="spam"))
    assert consumer.is_up_to_date()


def test_consumers_at_their_own_pace_end_with_the_labels_of_every_question(new_project):
    project, rng = new_project(items=6, questions=[TOPICS, SEVERITY, WHY]), random.Random(0)
    consumers = [Consumer(project, limit) for limit in (1, 2, 1000)]
    for step in range(40):
        name, topics = str(rng.randrange(6)), rng.sample(TOPICS["classes"], rng.randrange(3))
        values = {"topics": topics, "severity": rng.choice("12345")}
        match rng.randrange(6):
            case 0:
                gold = dict(rng.sample(sorted(values.items()), rng.randrange(3))) or None
                ok(project.patch(f"items/{name}", gold=gold))
            case 1:
                ok(project.act(rng.choice(["withdraw", "put_back", "reopen"]), name))
            case _:
                ok(project.bring((name, f"vendor {step}", values)), 201)
        rng.choice(consumers).page()
    project.retrain()
    ok(project.post("class-merges", name="billing", into="login"))
    assert [each.is_up_to_date() and len(each.copy) > 2 for each in consumers] == [True] * 3


def test_gold_for_one_question_comes_and_goes_while_nothing_is_learned(new_project):
    items = [{"id": "a", "gold": {"severity": "2"}}]
    project = new_project(items=items, questions=[TOPICS, SEVERITY])
    ok(project.post("classes", name="other"), 201)
    assert (consumer := Consumer(project)).fetch() == {"a": {"severity": "2"}}
    ok(project.patch("items/a", gold=None))
    assert consumer.fetch() == {"a": "unlabelled"}


def test_a_viewer_may_ask_and_what_they_get_is_logged(project):
    project.bring(("0", "a", "spam"))
    consumer = Consumer(program(project, role="viewer", project_ids=[project.id]))
    assert (consumer.fetch(), consumer.fetch()) == ({"0": "spam"}, {})
    await_footprints()
    [entry] = [each for each in project.listed("log") if each["action"] == "data.exported"]
    assert ("nightly" in entry["actor"], entry["detail"]) == (True, {"what": "label_changes"})


def test_consumers_that_ask_at_once_each_get_everything(new_project, monkeypatch):
    monkeypatch.setattr(changes, "_WRITTEN_AT_ONCE", 3)
    project = new_project(items=[{"id": str(n), "gold": "spam"} for n in range(20)])
    consumers = [Consumer(project, limit=7) for _ in range(4)]
    assert [len(got) for got in at_once(each.fetch for each in consumers)] == [20] * 4
    assert [each.fetch() for each in consumers] == [{}] * 4


def relabel(db, project, name, code):
    """As a writer would that took no lock on the project, and counted nothing on its row."""
    item = select(Item.id).where(Item.project_id == project.id, Item.name == name)
    certain = {"posterior": bytes(4 * code) + b"\0\0\x80?" + bytes(4 - 4 * code), "codes": (code,)}
    db.execute(update(ItemState).where(ItemState.id == item.scalar_subquery()).values(certain))


def test_a_writer_that_began_first_and_commits_last_is_not_missed(new_project):
    project = new_project(items=2)
    consumer, database = Consumer(project), project.server.database
    if database.is_sqlite:
        pytest.skip("SQLite has one writer at a time")

    with database.write() as slow:
        lookup.project(slow, project.id, lock=True)
        relabel(slow, project, "0", 0)
        with database.write() as quick:
            relabel(quick, project, "1", 1)
        assert consumer.fetch() == {"1": "ham"}

    assert consumer.fetch() == {"0": "spam"}


def test_what_commits_during_a_comparison_is_not_missed(new_project, monkeypatch):
    project = new_project(items=2)
    slow, quick, compare = Consumer(project), Consumer(project), changes._differences
    project.bring(("0", "a", "spam"))

    def overtaken(db, stored):
        monkeypatch.undo()
        with project.server.database.write() as writer:
            relabel(writer, project, "0", 1)
            relabel(writer, project, "1", 1)
        assert quick.fetch() == {"0": "ham", "1": "ham"}
        return compare(db, stored)

    monkeypatch.setattr(changes, "_differences", overtaken)
    slow.fetch()
    with project.server.database.write() as writer:
        relabel(writer, project, "0", 0)
        relabel(writer, project, "1", 0)

    assert slow.fetch() == quick.fetch() == {"0": "spam", "1": "spam"}


def test_an_unchanged_project_is_not_compared_item_by_item(project, monkeypatch):
    project.bring(("0", "a", "spam"))
    (consumer := Consumer(project)).fetch()
    project.bring(("0", "b", "spam"))
    monkeypatch.delattr(changes, "_differences")
    assert consumer.fetch() == {}


def test_a_cursor_from_elsewhere_is_refused(project):
    (consumer := Consumer(project)).fetch()
    assert refused(restored(project).get("label-changes", **consumer.place), 409, "another project")
    for cursor in ("", "7", consumer.place["cursor"].replace("-0-", "-9-", 1)):
        assert refused(project.get("label-changes", cursor=cursor), 422, "leave it out")


def test_a_cursor_that_is_newer_than_a_restored_backup_is_refused(project):
    early, late, database = Consumer(project), Consumer(project), project.server.database
    early.fetch()
    with database.read() as db:
        backup = db.execute(select(FeedRound).filter_by(project_id=project.id)).mappings().all()
    ok(project.patch("items/0", gold="spam"))
    late.fetch()

    with database.write() as db:
        for table in (FeedEntry, FeedRound):
            db.execute(delete(table).filter_by(project_id=project.id))
        db.execute(insert(FeedRound), backup)
    ok(project.patch("items/0", gold="ham"))

    assert early.fetch() == {"0": "ham"}
    assert refused(project.get("label-changes", **late.place), 409, "backup was restored")
