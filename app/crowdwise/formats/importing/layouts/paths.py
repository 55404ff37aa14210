"""Reaches the values inside JSON's objects, as columns such as `fields.text`.

A path goes through a list to each of its members, and so gives a list; a number picks one.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from crowdwise.errors import TooLargeError
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan
from crowdwise.formats.reading import limits
from crowdwise.formats.reading.grid import Cell, Row, cell_text, is_blank, unpacked, without_nan
from crowdwise.formats.reading.spool import Chunks, by_column
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import folded
from crowdwise.schemas.imports import ImportOptions

Steps = tuple[str, ...]
_ROWS_SAMPLED = 200
_UNFINISHED = ("discarded", "draft", "rejected", "skipped")
_LEFT_OUT = "discarded or unfinished answers"


def leaves(cell: Cell) -> Iterator[Steps]:
    """The paths to all that is not an object."""
    if isinstance(cell, dict):
        for key, member in cell.items():
            yield from ((key, *steps) for steps in leaves(member))
    elif isinstance(cell, list) and cell and isinstance(cell[0], dict):
        for member in cell:
            yield from leaves(member)
    elif cell is not None and cell != []:
        yield ()


def at(cell: Cell, steps: Steps) -> Cell:
    if not steps:
        return without_nan(cell)
    if isinstance(cell, dict):
        return at(cell.get(steps[0]), steps[1:])
    if not isinstance(cell, list):
        return None
    if steps[0].isdecimal() and len(steps[0]) < 10:
        return at(cell[int(steps[0])], steps[1:]) if int(steps[0]) < len(cell) else None
    return [at(member, steps) for member in cell]


def members(table: Table, column: str) -> dict[str, Chunks[Cell]]:
    """By path. Empty unless the column holds objects."""
    cells = table.cells(column).map(unpacked)
    try:
        found = dict.fromkeys(steps for cell in cells for steps in leaves(cell))
    except RecursionError as error:
        raise limits.nested_too_deeply(f"{table.name}, column {column!r}") from error
    if not any(found):
        return {}
    limits.check_shape(table.name, len(cells), len(found))
    inside = by_column(([at(cell, steps) for steps in found] for cell in cells), len(found))
    return {".".join((column, *steps)): own for steps, own in zip(found, inside, strict=True)}


def opened(table: Table, options: ImportOptions, columns: Iterable[str] = ()) -> Table:
    """With the members of these columns in their place, and of any that a role's path starts at."""
    wanted = [path for path in options.roles if not table.find(path)]
    roots = {path: root for path in wanted if (root := _root(table, path))}
    asked = table.columns if options.unnest else [*columns, *roots.values()]
    inside = {column: found for column in dict.fromkeys(asked) if (found := members(table, column))}
    added = {path: cells for found in inside.values() for path, cells in found.items()}
    known = {folded(path) for path in added}
    for path, root in roots.items():
        steps = tuple(path[len(root) + 1 :].split("."))
        cells = table.spooled(at(unpacked(cell), steps) for cell in table.cells(root))
        if folded(path) not in known and any(map(_holds_something, cells)):
            added[path] = cells
    if not added:
        return table
    spent = [column for column in inside if column not in (*options.roles, *added)]
    own = set(table.columns) - set(inside)
    return table.with_columns({c: cells for c, cells in added.items() if c not in own}, spent)


def sampled(table: Table, columns: list[str]) -> Table:
    """The top of the table with only these columns, opened where they hold objects."""
    top = table.with_rows(islice(table.rows, _ROWS_SAMPLED))
    found: dict[str, Chunks[Cell]] = {}
    for column in columns:
        with suppress(TooLargeError):
            inside = members(top, column)
            found |= inside if inside else {column: top.cells(column)}
    usable = [path for path in found if len(path) <= 200][: limits.MAX_COLUMNS]
    return top.with_columns({path: found[path] for path in usable}, set(top.columns))


def _root(table: Table, path: str) -> str | None:
    return max((c for c in table.columns if path.startswith(f"{c}.")), key=len, default=None)


def _holds_something(cell: Cell) -> bool:
    return any(map(_holds_something, cell)) if isinstance(cell, list) else cell is not None


def one_answer_a_row(plan: ColumnPlan) -> ColumnPlan:
    """Where a row has a list of annotators and a list of their labels."""
    table, annotator, label = plan.table, plan.column("annotator"), plan.column("label")
    if not (annotator and label) or plan.void or plan.verbatim:
        return plan
    if not any(isinstance(unpacked(cell), list) for cell in table.cells(annotator)):
        return plan
    if len(set(plan.authors.values())) > 1:
        return _one_annotator_a_row(plan, annotator)
    parent = annotator.rpartition(".")[0]
    beside = [c for c in table.columns if parent and c.startswith(f"{parent}.")]
    positions = list(map(table.columns.index, (annotator, *plan.columns("label"), *beside)))
    rows = (each for at, row in enumerate(table.rows) for each in _split(table, at, row, positions))
    plan = replace(plan, table=table.with_rows(rows))
    return plan.without_answers(_status(table, annotator), _UNFINISHED, _LEFT_OUT)


def _status(table: Table, annotator: str) -> str | None:
    parent = annotator.rpartition(".")[0]
    return table.find(f"{parent}.status") if parent else None


def _one_annotator_a_row(plan: ColumnPlan, annotator: str) -> ColumnPlan:
    """Where each question has its own list of annotators."""
    table, at = plan.table, plan.table.columns.index
    lists = [
        [at(column) for column in (who, label, _status(table, who)) if column]
        for label, who in plan.authors.items()
    ]
    void: list[int] = []

    def rows() -> Iterator[Row]:
        count = 0
        for index, row in enumerate(table.rows):
            shared = [None if place in listed else c for place, c in enumerate(row.cells)]
            people: dict[str, list[Cell]] = {}
            unfinished = set()
            for who, label, *status in lists:
                for _, each in _split(table, index, row, [who, label, *status]):
                    if not is_blank(name := each[who]):
                        own = people.setdefault(cell_text(name), list(shared))
                        own[at(annotator)], own[label] = name, each[label]
                        if status and folded(cell_text(each[status[0]])) in _UNFINISHED:
                            unfinished.add(cell_text(name))
            void.extend(count + n for n, name in enumerate(people) if name in unfinished)
            count += len(people) or 1
            yield from (Row(row.line, own) for own in people.values() or [shared])

    listed = set(chain.from_iterable(lists))
    return replace(plan, table=table.with_rows(rows())).without_rows(void, _LEFT_OUT)


def _split(table: Table, index: int, row: Row, positions: Sequence[int]) -> Iterator[Row]:
    """The first two positions are the annotators' and the labels'."""
    line, cells = row
    lists = {place: unpacked(cells[place]) for place in positions}
    names, labels = lists[positions[0]], lists[positions[1]]
    if not (isinstance(names, list) and isinstance(labels, list)):
        yield row
        return
    if len(names) != len(labels):
        raise table.fault(index, f"there are {len(names)} annotator(s) and {len(labels)} label(s)")
    alike = {p: own for p, own in lists.items() if isinstance(own, list) and len(own) == len(names)}
    for each in zip(*(own or [None] for own in alike.values()), strict=True):
        said = dict(zip(alike, each, strict=True))
        yield Row(line, [said.get(place, cell) for place, cell in enumerate(cells)])
