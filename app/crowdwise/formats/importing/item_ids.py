"""Each row's item id: the file's own, or one derived from the row."""

import hashlib
import json
import re
from collections import Counter

from crowdwise.formats.importing.item_fields import Fields
from crowdwise.formats.importing.layouts.column_plan import CONTENT, ColumnPlan, which_one
from crowdwise.formats.reading.doubts import UnclearError
from crowdwise.formats.reading.grid import cell_text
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


def read_ids(plan: ColumnPlan, rows: list[Fields]) -> tuple[list[str], list[str]]:
    """The ids, and notes."""
    if column := plan.column("id"):
        return given_ids(plan, column), []
    note = "No column has the role `id`, so each item's id is derived from its content."
    if plan.layout == "wide" and not plan.columns(*CONTENT):
        note = "No column says which item a row is, so the ids are the rows' numbers, from 1."
        return [str(number) for number in range(1, len(rows) + 1)], [note]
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
        ids = [_digest(fields) for fields in rows]
        return _numbered(ids), [note, *_note_on_repeats(ids)]
    contents = [{name: row[name] for name in _CONTENT_FIELDS if name in row} for row in rows]
    if {} in contents:
        raise plan.table.fault(contents.index({}), "this answer has neither an id nor content")
    return list(map(_digest, contents)), [note]


def given_ids(plan: ColumnPlan, column: str) -> list[str]:
    ids = []
    for row, (cell, name) in enumerate(
        zip(plan.table.cells(column), plan.names(column), strict=True)
    ):
        if name is None:
            cause = "give every row an id, and remove any notes, units or totals"
            raise plan.table.fault(row, f"the column {column!r} is blank; {cause}")
        if isinstance(cell, list | dict):
            raise plan.table.fault(row, f"the column {column!r} holds a list or object, not an id")
        is_rounded = abs(cell) >= 1e15 if isinstance(cell, float) else _ROUNDED.fullmatch(name)
        if is_rounded and not plan.verbatim:
            cause = "is a number that has lost digits; store the ids as text"
            raise plan.table.fault(row, f"the id {name!r} {cause}")
        ids.append(name)
    return ids


def _digest(fields: Fields) -> str:
    """The same for a row whatever the format, and whatever the order of its columns."""
    texts = {
        name: {k: cell_text(v) for k, v in value.items()} if isinstance(value, dict) else value
        for name, value in fields.items()
    }
    return hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest()[:20]


def _numbered(ids: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in ids:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return numbered


def _note_on_repeats(ids: list[str]) -> list[str]:
    repeats = len(ids) - len(set(ids))
    note = f"{repeats:,} row(s) repeat an earlier one. Each is an item, with -2, -3 after its id."
    return [note] if repeats else []
