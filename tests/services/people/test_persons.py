"""One personal link for a person's projects, and what it must not open."""

from contextlib import ExitStack

import pytest
from sqlalchemy import delete, func, select

from crowdwise.db import tables
from crowdwise.services.accounts import persons
from tests.support.api import Annotator, ok, refused
from tests.support.teams import Account, program
from tests.support.visitors import Visitor


@pytest.fixture(autouse=True)
def new_visitor(server):
    def new_visitor(link=None):
        visitor = Visitor(server.url)
        stack.callback(visitor.http.close)
        if link:
            ok(visitor.open_link(link), 201)
        return visitor

    with ExitStack() as stack:
        yield new_visitor
    with server.database.write() as db:
        for table in (tables.Seat, tables.Person, tables.Session, tables.Manager):
            db.execute(delete(table))


def manager_of(*projects):
    account = Account(projects[0], "manager")
    for project in projects:
        account.join(project, "manager")
    return account


def personal_link(maker, project, annotator):
    return ok(maker.send("POST", f"{project.home}/{annotator.path}/personal-link"), 201)


def add(manager, project, same_as, name="known"):
    return manager.post(f"{project.home}/annotators", name=name, price="2", same_as=same_as)


def desk(person, project, annotator_id):
    return Annotator(project, ok(person.ask_for_desk(annotator_id), 201) | {"id": annotator_id})


def count_persons(server):
    with server.database.read() as db:
        return db.scalar(select(func.count()).select_from(tables.Person))


def test_a_known_person_is_added_without_a_new_link(new_project, new_visitor):
    first, second = new_project(items=2), new_project(items=2)
    lead, invited = manager_of(first, second), first.hire()
    person = new_visitor(personal_link(lead, first, invited))

    [known] = ok(lead.get(f"{second.home}/known-people"))["results"]
    added = ok(add(lead, second, known["annotator_id"]), 201)
    at_second = desk(person, second, added["id"])
    at_second.label()
    invited.label()

    owed = {each: shown["owed"] for each, shown in person.projects().items()}
    assert owed == {first.id: "1.00", second.id: "2.00"}
    assert refused(invited.post(f"{second.home}/next-task"), 403, "another project")
    assert refused(at_second.post(f"{first.home}/next-task"), 403, "another project")
    assert refused(invited.get("/personal-session"), 401, "personal link")
    assert ok(lead.get(f"{second.home}/known-people"))["results"] == []
    assert refused(add(lead, second, invited.id, "twice"), 409, "already, as 'known'")
    assert len(second.listed("annotators")) == 1


def test_a_link_opens_only_what_its_maker_manages(new_project, new_visitor):
    shared, private = new_project(), new_project()
    one, both = manager_of(shared), manager_of(shared, private)
    annotator = shared.hire()
    kept = personal_link(one, shared, annotator)
    assert refused(add(both, private, annotator.id), 409, "does not manage this project")

    wide = personal_link(both, shared, annotator)
    assert refused(new_visitor().open_link(kept), 401, "no longer works")
    hidden = ok(add(both, private, annotator.id), 201)["id"]
    person = new_visitor(wide)
    earlier_desk = desk(person, shared, annotator.id)

    posing = new_visitor(personal_link(one, shared, annotator))
    assert posing.projects().keys() == {shared.id}
    assert refused(posing.ask_for_desk(hidden), 404, "no desk")
    assert refused(earlier_desk.get("/me"), 401)
    assert person.projects().keys() == {private.id}

    ok(private.send("DELETE", f"members/{both.id}"))
    assert person.projects() == {}
    assert refused(person.ask_for_desk(hidden), 404, "no desk")
    assert ok(private.get(f"annotators/{hidden}/sign-in"))["lapsed"]


def test_a_link_made_with_a_limited_token_is_as_limited(new_project, new_visitor):
    ours, theirs = new_project(), new_project()
    annotator = ours.hire()
    limited = program(ours, project_ids=[ours.id])
    link = personal_link(limited, ours, annotator)

    assert refused(theirs.post("annotators", name="a", price="1", same_as=annotator.id), 409)
    ok(theirs.send("DELETE", f"/tokens/{limited.id}"))
    assert refused(new_visitor().open_link(link), 401, "no longer works")


def test_another_teams_people_are_neither_listed_nor_found(new_project):
    ours, theirs = new_project(), new_project()
    lead, annotator = manager_of(ours), theirs.hire()
    lead.join(theirs, "viewer")
    personal_link(theirs, theirs, annotator)

    assert ok(lead.get(f"{ours.home}/known-people"))["results"] == []
    for wanted in (annotator.id, 10**9):
        assert refused(add(lead, ours, wanted), 404, f"your projects have no annotator {wanted} ")


def test_a_desk_ends_with_its_time_a_sign_out_or_a_removal(project, new_visitor, clock):
    annotator = project.hire()
    link = personal_link(project, project, annotator)
    person = new_visitor(link)
    assert refused(person.send("POST", "desks", annotator_id=annotator.id), 403, "CSRF")

    at_work = desk(person, project, annotator.id)
    at_work.take()
    clock.pass_(12 * 3600)
    assert refused(at_work.post("next-task"), 401, "expired")

    at_work = desk(person, project, annotator.id)
    at_work.take()
    ok(person.send("DELETE", "personal-session"))
    assert refused(at_work.post("next-task"), 401, "revoked")
    assert refused(person.send("GET", "personal-session"), 401)

    annotator.label()
    ok(project.send("DELETE", annotator.path))
    person = new_visitor(link)
    assert [(each["state"], each["owed"]) for each in person.projects().values()] == [
        ("ended", "1.00")
    ]
    assert refused(person.ask_for_desk(annotator.id), 409, "ended")


def test_a_person_is_deleted_with_their_last_project(new_project, new_visitor, server):
    before = count_persons(server)
    first, second = new_project(), new_project()
    annotator = first.hire()
    person = new_visitor(personal_link(first, first, annotator))
    second.hire(same_as=annotator.id)

    with server.database.write() as db:
        persons.unlink(db, annotator.id)
    assert person.projects().keys() == {second.id}

    ok(second.send("DELETE"), 202)
    assert count_persons(server) == before
    assert refused(person.send("GET", "personal-session"), 401)


def test_an_address_needs_single_sign_on(project):
    adding = project.post("annotators", name="a", price="1", email="a@example.org")
    assert refused(adding, 409, "no single sign-on")
    assert refused(project.post("/single-sign-on", next=""), 409, "no single sign-on")
