"""Recognises the columns that hold a model's predictions.

Such columns are extras unless the caller asks for predictions, by a role or by naming the model.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from crowdwise.formats.importing.layouts.column_plan import Roles
from crowdwise.formats.reading.grid import Cell, Rows, cell_text, is_blank, unpacked
from crowdwise.formats.reading.spool import Chunks, by_column
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import called, folded
from crowdwise.schemas.classes import MAX_CLASSES
from crowdwise.schemas.imports import ImportOptions, Role

ROLES: frozenset[Role] = frozenset({"prediction", "confidence"})
_PREDICTED = (
    *("prediction", "predicted", "predicted label", "predicted class", "pred", "y pred"),
    *("model label", "model prediction"),
)
_LABEL = ("label", "class")
_CONFIDENCE = ("confidence", "confidence (%)", "conf", "probability", "prob", "proba", "score")
_BY_CLASS = ("probability", "probabilities")
_FRACTION = re.compile(r"-?[0-9]*[.,][0-9]*[1-9][0-9]*")
_CHANCE = re.compile(r"(([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?)\s*(%?)")


def class_of(column: str) -> str | None:
    """The class whose probability a column such as `probability.spam` holds."""
    group, _, name = column.partition(".")
    return name if name.strip() and folded(group) in _BY_CLASS else None


def is_named_as_confidence(column: str) -> bool:
    return bool(class_of(column)) or folded(column) in _CONFIDENCE[:-1]


def number_in(cell: Cell) -> tuple[float, bool] | None:
    """The number, and whether it has a percent sign. None passes 100, so a comma is decimal."""
    found = _CHANCE.fullmatch(unicodedata.normalize("NFKC", cell_text(cell)).strip())
    return (float(found[1].replace(",", ".")), bool(found[4])) if found else None


def are_asked_for(options: ImportOptions) -> bool:
    return bool(options.model) or not ROLES.isdisjoint(options.roles.values())


def spread(table: Table, options: ImportOptions) -> Table:
    """Makes a column for each class of one that holds objects, such as {"spam": 0.9}."""
    free = [column for column in table.columns if column not in options.roles]
    column = called(free, *_BY_CLASS) if are_asked_for(options) else None
    if column is None:
        return table
    cells: Chunks[Cell] = table.cells(column).map(lambda c: {} if is_blank(c) else unpacked(c))
    if not all(isinstance(cell, dict) for cell in cells):
        return table
    if not (classes := _few(name for each in cells for name in each)):
        return table
    at, kept = table.columns.index(column), table.rows.columns
    columns = [*table.columns[:at], *(f"{column}.{c}" for c in classes), *table.columns[at + 1 :]]
    chances = by_column((list(map(each.get, classes)) for each in cells), len(classes))
    rows = Rows(table.rows.lines, [*kept[:at], *chances, *kept[at + 1 :]])
    return replace(table, columns=columns, rows=rows)


def _few(names: Iterable[str]) -> list[str]:
    """Each once. Empty if they are more than a project can have classes."""
    found: dict[str, None] = {}
    for name in names:
        found[name] = None
        if len(found) > MAX_CLASSES:
            return []
    return list(found)


def recognise(table: Table, chosen: Roles, free: list[str]) -> Roles:
    """Among the `free` columns, those of the roles that have not been chosen."""
    roles: Roles = {}
    if "prediction" not in chosen.values() and (label := called(free, *_PREDICTED, *_LABEL)):
        roles[label] = "prediction"
    if "confidence" not in chosen.values():
        roles |= dict.fromkeys(filter(class_of, free), "confidence")
        numeric = [c for c in free if folded(c) in _CONFIDENCE and _mostly_numbers(table, c)]
        if confidence := called(numeric, *_CONFIDENCE):
            roles[confidence] = "confidence"
    return roles


def likely(table: Table, extras: list[str]) -> str | None:
    """The column that holds predictions by its looks, in a file that was not said to have any."""
    column = called(extras, *_PREDICTED, *(_LABEL if any(map(class_of, extras)) else ()))
    if column is None:
        return None
    values = _few(filter(None, table.texts(column)))
    return column if values and not any(map(_FRACTION.fullmatch, values)) else None


def _mostly_numbers(table: Table, column: str) -> bool:
    return sum(1 if number_in(c) else -1 for c in table.cells(column) if not is_blank(c)) >= 0
