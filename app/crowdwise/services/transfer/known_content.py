"""Items that the project already has under another id."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection, select

from crowdwise.db.tables import ITEMS_IN_ORDER, Item, Project
from crowdwise.formats.importing.entries import Entries, Fields
from crowdwise.formats.importing.intake import Intake
from crowdwise.formats.importing.prediction_rows import Model
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.services.projects import items

Entry = TypeVar("Entry", bound=BaseModel)

_TABLES = """
    CREATE TABLE given (position INTEGER PRIMARY KEY, name TEXT UNIQUE, digest BLOB);
    CREATE TABLE stored (position INTEGER PRIMARY KEY, name TEXT UNIQUE, digest BLOB);
"""
# An item that this file edits is about to have other content.
_TWINS = """
    SELECT position, name, owner FROM (
        SELECT position, name, (
            SELECT stored.name FROM stored LEFT JOIN given AS edit ON edit.name = stored.name
            WHERE stored.digest = given.digest AND coalesce(edit.digest = stored.digest, 1)
            ORDER BY stored.position LIMIT 1
        ) AS owner
        FROM given WHERE name NOT IN (SELECT name FROM stored)
    ) WHERE owner IS NOT NULL ORDER BY position
"""


class Twin(NamedTuple):
    position: int
    """Among the file's items."""
    name: str
    owner: str
    """The id of the project's oldest item with the same content."""


def _scratch() -> closing[sqlite3.Connection]:
    """A database in a temporary file, for looking up more names than memory should hold."""
    return closing(sqlite3.connect(""))


def find(db: Connection, project: Project, intake: Intake) -> Sequence[Twin]:
    """Among the file's new ids."""
    if not project.item_count or not intake.has_content:
        return ()
    query = select(Item.name, *(getattr(Item, field) for field in items.CONTENT))
    query = query.where(Item.project_id == project.id, ITEMS_IN_ORDER).order_by(Item.id)
    given = ((at, e.id, _digest(items.stored_form(e))) for at, e in enumerate(intake.items))
    with _scratch() as scratch:
        scratch.executescript(_TABLES)
        scratch.executemany("INSERT INTO given VALUES (?, ?, ?)", given)
        rows = db.execute(query.execution_options(yield_per=1000))
        stored = ((row.name, _digest(row._asdict())) for row in rows)
        scratch.executemany("INSERT INTO stored VALUES (NULL, ?, ?)", stored)
        scratch.execute("CREATE INDEX by_content ON stored (digest)")
        return Spool(scratch.execute(_TWINS)).map(Twin._make)


def _digest(content: Mapping[str, Any]) -> bytes | None:
    if items.is_empty(content):
        return None
    parts = [content[field] or None for field in items.CONTENT]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=bytes.hex).encode()).digest()


def noted(intake: Intake, twins: Sequence[Twin], *, matched: bool) -> Intake:
    if not twins:
        return intake
    place, owner = intake.item_places[twins[0].position], twins[0].owner
    outcome = (
        "They are taken for those items."
        if matched
        else "They count as new items, unless you match items by their content (`match_content`)."
    )
    note = (
        f"{len(twins):,} item(s) have content that the project already has under another id: "
        f"{place} is the same as {owner!r}. {outcome}"
    )
    return intake.with_note(note)


def matched(intake: Intake, twins: Sequence[Twin]) -> Intake:
    """The file with the project's ids. Where rows then coincide, the one that had it counts."""
    if not twins:
        return intake
    with _scratch() as scratch:
        scratch.execute("CREATE TABLE twins (name TEXT PRIMARY KEY, owner TEXT)")
        scratch.executemany("INSERT INTO twins VALUES (?, ?)", (twin[1:] for twin in twins))

        def owner(name: str) -> str | None:
            found = scratch.execute("SELECT owner FROM twins WHERE name = ?", [name]).fetchone()
            return str(found[0]) if found else None

        entries, places = _renamed(intake.items, intake.item_places, owner, "id")
        answers, answer_places = _renamed(
            intake.answers, intake.answer_places, owner, "item_id", "annotator"
        )
        models = [
            Model(each.name, *_renamed(each.predictions, each.places, owner, "item_id"))
            for each in intake.models
        ]
    return replace(
        intake,
        items=entries,
        item_places=places,
        answers=answers,
        answer_places=answer_places,
        models=models,
    )


def _renamed(
    entries: Entries[Entry], places: Chunks[str], owner: Callable[[str], str | None], *key: str
) -> tuple[Entries[Entry], Chunks[str]]:
    """One entry for each `key`, whose first field is the item's id."""

    def moved(fields: Fields, place: str) -> tuple[Fields, str, bool]:
        name = owner(fields[key[0]])
        return (fields | {key[0]: name}, place, True) if name else (fields, place, False)

    def chosen(group: Iterator[tuple[int, int, tuple[Fields, str, bool]]]) -> tuple[Fields, str]:
        _, _, (fields, place, _) = next(group)
        for _, _, (other, where, is_moved) in group:
            fields, place = (fields, place) if is_moved else (other, where)
        return fields, place

    rows = Spool(map(moved, entries.records, places))
    groups = Groups(map(itemgetter(*key), rows.map(itemgetter(0))))
    kept = Spool(map(chosen, groups.of(rows)))
    return entries.with_records(kept.map(itemgetter(0))), kept.map(itemgetter(1))
