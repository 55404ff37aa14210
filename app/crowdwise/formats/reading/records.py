"""JSON and JSON Lines."""

import json
import re
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from crowdwise.errors import InvalidError, RefusalError
from crowdwise.formats.reading import limits
from crowdwise.formats.reading.decoding import Text
from crowdwise.formats.reading.grid import Cell, Grid, Row, without_nan
from crowdwise.formats.reading.json_values import Values
from crowdwise.formats.reading.spool import Spool
from crowdwise.formats.reading.vocabulary import GROUPS, folded
from crowdwise.progress import Report

_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{"\]])')
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_CHARACTERS_SAMPLED = 100_000
_UNTOUCHED = frozenset({str, int, bool, type(None)})
_NESTED = frozenset({list, dict})
_ENVELOPES = ("items", "answers", "data", "records", "rows", "tasks", "results")

Record = dict[str, Cell]


def looks_like_json(text: Text, name: str) -> bool:
    if _START.match(start := text.start(_CHARACTERS_SAMPLED)):
        return True
    # Broken JSON is better refused as JSON than read as a table.
    claims = name.lower().endswith((".json", ".jsonl", ".ndjson"))
    return claims and start[:1000].lstrip().startswith(("[", "{", "/", "`", "#"))


def read_json(text: Text, name: str, report: Report) -> Grid:
    values = Values(text.blocks(report), name)
    unit, entries = _entries(iter(values), name)
    mended = array("q")

    def records() -> Iterator[tuple[int, Record]]:
        for line, entry in entries:
            try:
                record = _record(entry, f"{name}, {unit} {line}")
            except RefusalError:
                # Broken JSON further on is the likelier cause.
                deque(entries, maxlen=0)
                raise
            if values.has_surrogates and (whole := _with_whole_characters(record)):
                record = whole
                mended.append(line)
            if record:
                yield line, record

    grid = grid_of(name, unit, records())
    if not mended:
        return grid
    note = (
        f"{len(mended):,} {unit}(s) have half of an emoji, as when a text is cut short; the first "
        f"is {unit} {mended[0]}. The half was replaced by \ufffd."
    )
    return replace(grid, notes=[note])


def _entries(values: Iterator[tuple[int, Any]], name: str) -> tuple[str, Iterator[tuple[int, Any]]]:
    """What their numbers count, and the entries."""
    top = list(islice(values, 2))
    if len(top) == 1 and (listed := _sole_list(top[0][1], name)) is not None:
        limits.check_shape(name, len(listed), 0)
        return "record", enumerate(listed, 1)
    for _, value in top:
        if isinstance(value, dict):
            value |= {key: list(each) for key, each in value.items() if isinstance(each, Spool)}
    return "line", chain(top, values)


def _with_whole_characters(record: Record) -> Record | None:
    """JavaScript and Java cut a text in UTF-16, where an emoji is two units. None if none was."""
    whole, count = _SURROGATE.subn("\ufffd", json.dumps(record, ensure_ascii=False))
    return json.loads(whole) if count else None


def grid_of(name: str, unit: str, records: Iterable[tuple[int, Record]]) -> Grid:
    keys: Record = {}

    def noting_keys() -> Iterator[tuple[int, Record]]:
        for each in records:
            if len(keys) <= limits.MAX_COLUMNS:
                keys.update(each[1])
            yield each

    kept, columns = Spool(noting_keys()), list(keys)
    limits.check_shape(name, len(kept), len(columns))
    rows = kept.map(lambda each: Row(each[0], list(map(each[1].get, columns))))
    return Grid(name, rows, unit, columns, typed=True)


def spread(record: Record) -> Record:
    """The members of `features` and `extra` become the columns `features.x` and `extra.x`."""
    if _UNTOUCHED.issuperset(map(type, record.values())):
        return record
    for key in [key for key, cell in record.items() if isinstance(cell, dict)]:
        if folded(key) in GROUPS:
            record |= {f"{key}.{member}": cell for member, cell in record.pop(key).items()}
    return {key: without_nan(cell) for key, cell in record.items()}


def _sole_list(value: Any, name: str) -> Sequence[Any] | None:
    """The records of a file that is one list, bare or in an envelope."""
    if not isinstance(value, dict):
        return value if isinstance(value, list | Spool) else None
    if not {"id", "text", "label"} & value.keys():
        lists = [key for key, member in value.items() if isinstance(member, list | Spool)]
        wrapped = [key for key in lists if key in _ENVELOPES or len(value) == 1]
        if len(wrapped) > 1:
            raise InvalidError(f"{name} has the lists {wrapped}; put each in a file of its own")
        if wrapped:
            records: Sequence[Any] = value[wrapped[0]]
            return records
    are_nested = value and all(isinstance(each, list | Spool | dict) for each in value.values())
    if are_nested and not {"annotations", "data", "features", "vector"} & value.keys():
        raise InvalidError(
            f"{name} is not a list of records; write an object for each row, as pandas does "
            "with orient='records'"
        )
    return None


def _record(entry: Any, place: str) -> Record:
    if isinstance(entry, str):
        return {"text": entry}
    if not isinstance(entry, dict):
        raise InvalidError(f'{place}: each record must be an object, like {{"text": "Hello"}}')
    if _NESTED.isdisjoint(map(type, entry.values())):
        return spread(entry)
    level: list[Any] = [entry]
    for _ in range(limits.MAX_NESTING):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [member for each in members for member in each if isinstance(member, list | dict)]
        if not level:
            return spread(entry)
    raise limits.nested_too_deeply(place)
