"""Gives each question one column, where a file packs several into one or spreads one over many."""

import re
from functools import partial
from itertools import starmap

from crowdwise.formats.importing.layouts import paths, question_columns
from crowdwise.formats.reading.grid import Cell, cell_text, is_blank, unpacked
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import folded
from crowdwise.questions.base import Question
from crowdwise.schemas.imports import ImportOptions

_YES = {"1", "1.0", "true", "yes", "y", "x", "✓", "checked"}
_NO = {"0", "0.0", "false", "no", "n", "", "unchecked"}
_BY_QUESTION = ("values", "labels", "gold")


def opened(table: Table, options: ImportOptions) -> tuple[Table, ImportOptions]:
    """Objects by question, as the API and our JSON Lines have them. A role passes to the parts."""
    for column in (column for column in _BY_QUESTION if column in table.columns):
        cells = table.cells(column).map(lambda cell: None if is_blank(cell) else unpacked(cell))
        are_objects = all(isinstance(cell, dict | None) for cell in cells)
        if not are_objects or all(cell is None for cell in cells):
            continue
        parts, sure = {}, {}
        for name in dict.fromkeys(name for cell in cells for name in cell or ()):
            own = table.spooled(paths.at(cell, (name,)) for cell in cells)
            if any(isinstance(cell, dict) for cell in own):
                parts[f"{column}.{name}.label"] = own.map(partial(paths.at, steps=("label",)))
                sure[f"{column}.{name}.confidence"] = own.map(
                    partial(paths.at, steps=("confidence",))
                )
            else:
                parts[f"{column}.{name}"] = own
        table = table.with_columns(parts | sure, [column])
        options = _passed_on(options, [column], list(parts))
    return table, options


def with_whole_rankings(table: Table) -> Table:
    """Argilla's rankings are lists of objects, which come apart when the responses are opened."""

    def zipped(values: Cell, ranks: Cell) -> Cell:
        if isinstance(values, list) and isinstance(ranks, list):
            return list(map(zipped, values, ranks))
        return values and {"value": values, "rank": ranks}

    for column in table.columns:
        parts = [f"{(stem := column.removesuffix('.rank'))}.value", column]
        if column.endswith(".value.rank") and parts[0] in table.columns:
            table = table.with_columns({stem: map(zipped, *map(table.cells, parts))}, parts)
    return table


def is_ticked(table: Table, column: str) -> bool:
    return all(cell_text(cell).strip().lower() in _YES | _NO for cell in table.cells(column))


def with_ticks_joined(
    table: Table, options: ImportOptions, question: Question
) -> tuple[Table, ImportOptions]:
    """From a yes-or-no column for each tag, such as `bug`, `topics.bug` or `Topics [bug]`."""
    names = [question.name, *(c for c, name in options.questions.items() if name == question.name)]
    own = any(question_columns.own_column(table, name) for name in names)
    tags = {folded(tag): tag for tag in question.classes}
    stems = "|".join(re.escape(folded(name)) for name in names)
    prefixed = re.compile(rf"(?:{stems})[ .:/\[]+(.+?)\]?")
    boxes = {}
    for column in table.columns:
        found = prefixed.fullmatch(folded(column))
        tag = (found and tags.get(found[1])) or tags.get(folded(column))
        if tag and options.roles.get(column) in (None, "label", "gold", "prediction"):
            boxes[column] = tag
    if own or len(boxes) < min(2, len(tags)):
        return table, options

    def ticks(row: int, cells: tuple[Cell, ...]) -> list[str] | None:
        texts = [cell_text(cell).strip().lower() for cell in cells]
        for column, text in zip(boxes, texts, strict=True):
            if text not in _YES | _NO:
                cause = f"{text[:40]!r} in the column {column!r} is neither yes nor no"
                raise table.fault(row, f"{cause}; if it is no tag's, give it the role `extra`")
        ticked = [tag for tag, text in zip(boxes.values(), texts, strict=True) if text in _YES]
        return ticked if any(texts) else None

    said = starmap(ticks, enumerate(zip(*map(table.cells, boxes), strict=True)))
    joined = f"label.{question.name}" if question.name in table.columns else question.name
    return table.with_columns({joined: said}, boxes), _passed_on(options, list(boxes), [joined])


def _passed_on(options: ImportOptions, spent: list[str], heirs: list[str]) -> ImportOptions:
    roles = {column: role for column, role in options.roles.items() if column not in spent}
    for role in (options.roles[column] for column in spent if column in options.roles):
        roles = dict.fromkeys(heirs, role) | roles
    return options.model_copy(update={"roles": roles})
