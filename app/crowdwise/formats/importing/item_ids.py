"""Each row's item id: the file's own, or one derived from the row."""

import hashlib
import json
import re
from collections.abc import Iterable
from itertools import count

from crowdwise.formats.importing.entries import Fields
from crowdwise.formats.importing.layouts.column_plan import CONTENT, ColumnPlan, which_one
from crowdwise.formats.reading.doubts import UnclearError
from crowdwise.formats.reading.grid import Cell, cell_text
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.formats.reading.vocabulary import listed

_CONTENT_FIELDS = (
    "text",
    "features",
    "image",
    "vector",
    "fields",
    "messages",
    "audio_url",
    "candidates",
)
_ROUNDED = re.compile(r"[0-9][.,][0-9]+E\+[1-9][0-9]")


def read_ids(plan: ColumnPlan, rows: Iterable[Fields]) -> tuple[Chunks[str], list[str]]:
    """The ids, and notes."""
    if column := plan.column("id"):
        return given_ids(plan, column), []
    note = "No column has the role `id`, so each item's id is derived from its content."
    if plan.layout == "wide" and not plan.columns(*CONTENT):
        note = "No column says which item a row is, so the ids are the rows' numbers, from 1."
        return Spool(map(str, range(1, len(plan.table.rows) + 1))), [note]
    if plan.layout != "items" and not plan.columns(*CONTENT):
        raise UnclearError(
            f"{plan.table.name} does not say which item each answer is about; give the role `id` "
            f"or `text` to one of {listed(plan.table.columns)}",
            "item",
            "Which column says which item an answer is about?",
            which_one(plan.columns("extra"), "id", "{} is its id")
            | which_one(plan.columns("extra"), "text", "{} is its text"),
        )
    if plan.layout in ("items", "wide"):
        ids, notes = _numbered(Spool(map(_digest, rows)))
        return ids, [note, *notes]

    def of_content(row: int, fields: Fields) -> str:
        if not (content := {name: fields[name] for name in _CONTENT_FIELDS if name in fields}):
            raise plan.table.fault(row, "this answer has neither an id nor content")
        return _digest(content)

    return Spool(map(of_content, count(), rows)), [note]


def given_ids(plan: ColumnPlan, column: str) -> Chunks[str]:
    def checked(row: int, cell: Cell, name: str | None) -> str:
        if name is None:
            cause = "give every row an id, and remove any notes, units or totals"
            raise plan.table.fault(row, f"the column {column!r} is blank; {cause}")
        if isinstance(cell, (list, dict)):
            raise plan.table.fault(row, f"the column {column!r} holds a list or object, not an id")
        is_rounded = (
            abs(cell) >= 1e15
            if isinstance(cell, float)
            else "E+" in name and _ROUNDED.fullmatch(name)
        )
        if is_rounded and not plan.verbatim:
            cause = "is a number that has lost digits; store the ids as text"
            raise plan.table.fault(row, f"the id {name!r} {cause}")
        return name

    return Spool(map(checked, count(), plan.table.cells(column), plan.names(column)))


def _digest(fields: Fields) -> str:
    """The same for a row whatever the format, and whatever the order of its columns."""
    texts = {
        name: {k: cell_text(v) for k, v in value.items()} if isinstance(value, dict) else value
        for name, value in fields.items()
    }
    return hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest()[:20]


def _numbered(ids: Chunks[str]) -> tuple[Chunks[str], list[str]]:
    """And notes."""
    groups = Groups(ids)
    if not (repeats := groups.repeats):
        return ids, []
    note = f"{repeats:,} row(s) repeat an earlier one. Each is an item, with -2, -3 after its id."
    numbers = zip(ids, groups.numbers(), strict=True)
    return Spool(name if n == 1 else f"{name}-{n}" for name, n in numbers), [note]
