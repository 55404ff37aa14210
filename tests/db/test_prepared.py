"""The quick ways to the database store and read the same values as SQLAlchemy does."""

from datetime import UTC, date, datetime

import pytest
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from crowdwise.db import rows
from crowdwise.db.lists import among
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import Annotator, Item, Project
from crowdwise.services.common import lookup

AWKWARD = ["\\N", "a\tb\nc\r", "\\.", 'NULL, "x" {y}', "%s %(a)s ? $1", "007", "é🙂", "'; --", ""]


def typed(row):
    return {name: (value, type(value)) for name, value in row._asdict().items()}


def annotator(project, name, number):
    return {
        "project_id": project.id,
        "name": name,
        "price": 2**40 * number,
        "excluded_tags": [name],
        "paused": number % 2 == 0,
        "last_answer_day": date(2020, 2, 29) if number % 2 else None,
        "last_seen_at": datetime(2020, 1, 2, 3, 4, 5, number, UTC),
        "llm": {name: [1.5, None]} if number % 3 else None,
    }


@pytest.mark.parametrize("way", ["one by one", "inserted in bulk", "updated in bulk"])
def test_awkward_values_come_back_as_they_went_in(project, server, way):
    given = [annotator(project, name, number) for number, name in enumerate(AWKWARD)]
    theirs = select(Annotator).filter_by(project_id=project.id).order_by(Annotator.id)
    with server.database.write() as db:
        if way == "one by one":
            for values in given:
                rows.create(db, Annotator, **values)
        elif way == "inserted in bulk":
            rows.create_many(db, Annotator, given)
        else:
            ids = [rows.create(db, Annotator, project_id=project.id, name=n) for n in "abcdefghi"]
            rows.change_many(db, Annotator, ids, {k: [row[k] for row in given] for k in given[0]})

        stored = rows.every(db, theirs)
        assert [{name: getattr(row, name) for name in given[0]} for row in stored] == given
        assert [typed(rows.load(db, Annotator, row.id)) for row in stored] == [*map(typed, stored)]
        assert {(row.earned, row.removed) for row in stored} == {(0, False)}
        db.rollback()


def test_a_list_of_names_matches_those_names_alone(new_project, server):
    project = new_project()
    with server.database.write() as db:
        rows.create_many(db, Item, [{"project_id": project.id, "name": n} for n in [*AWKWARD, "7"]])
        named = Prepared(select(Item.name).where(among(Item.name, "names")))
        assert sorted(named.scalars(db, names=AWKWARD)) == sorted(AWKWARD)
        db.rollback()


@pytest.mark.parametrize("count", [1, 2])
def test_a_refusal_by_the_database_is_sqlalchemys_error(project, server, count):
    twin = {"project_id": project.id, "name": "0"}
    with pytest.raises(IntegrityError), server.database.write() as db:
        rows.create(db, Item, **twin) if count == 1 else rows.create_many(db, Item, [twin] * count)


def test_writes_beside_a_statement_each_keep_their_own_values(project, server):
    with server.database.write() as db:
        for number, name in enumerate(AWKWARD):
            given = annotator(project, name, number)
            renamed = rows.changing(Project, project.id, add={"budget": 1}, name=name)
            item = rows.creating(Item, project_id=project.id, name=name, text=f"{name}!")

            stored = rows.load(db, Annotator, rows.create(db, Annotator, renamed, item, **given))

            assert {column: getattr(stored, column) for column in given} == given
            assert db.scalar(select(Item.text).filter_by(name=name)) == f"{name}!"
            now = lookup.project(db, project.id)
            assert (now.name, now.budget) == (name, 100 * 10**6 + number + 1)
        db.rollback()


def test_two_writes_to_one_table_cannot_share_a_statement(project, server):
    more = rows.changing(Project, project.id, add={"budget": 1})
    with pytest.raises(ValueError, match="only once"), server.database.write() as db:
        rows.create(db, Item, more, more, project_id=project.id, name="new")
