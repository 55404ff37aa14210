"""Recognises the columns that describe an item."""

import re
from collections.abc import Callable, Sequence
from itertools import filterfalse, islice

from crowdwise.formats.importing.layouts.column_plan import Roles
from crowdwise.formats.reading.grid import Cell, cell_text, is_blank, unpacked
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import GROUPS, MAYBE_IMAGE, NAMES, folded
from crowdwise.schemas.imports import Role

_PICTURE = re.compile(r"\S.*\.(jpe?g|png|gif|webp|bmp|tiff?|avif)(\?\S*)?\s*", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"\s*[+-]?[0-9]+([.,]0+)?\s*")
_CELLS_SAMPLED = 200
_LONGEST_CLASS = 30


def recognise(table: Table, id_names: Sequence[str] = NAMES["id"], verbatim: bool = False) -> Roles:
    roles: Roles = {}
    for column in table.columns:
        prefix, dot, _ = column.partition(".")
        role = GROUPS.get(prefix if verbatim else folded(prefix))
        if role and (dot or all(map(is_blank, table.cells(column)))):
            roles[column] = role if dot else "ignore"
    found: dict[Role, str | None] = {
        "id": table.find(*id_names),
        "text": table.find(*NAMES["text"]),
        "gold": table.find(*NAMES["gold"]),
        "tags": table.find(*NAMES["tags"]),
        # These names have other meanings too, so the cells must suit.
        "image": table.find(*NAMES["image"][:2])
        or _suited(table, (*NAMES["image"], *MAYBE_IMAGE), _is_picture),
        "priority": _suited(table, NAMES["priority"], _is_whole_number),
        "vector": _suited(table, NAMES["vector"], _is_vector),
    }
    return roles | {column: role for role, column in found.items() if column}


def shown(table: Table, inputs: dict[str, str]) -> Roles:
    """The text and picture among the fields that a tool showed. `inputs` has their bare names."""
    roles: Roles = {}
    for column, name in inputs.items():
        if folded(name) in NAMES["image"] or mostly(table, column, _is_picture):
            roles |= {} if "image" in roles.values() else {column: "image"}
        elif folded(name) in NAMES["text"] or len(inputs) == 1:
            roles[column] = "text"
    return roles


def varying(table: Table, key: str, columns: Sequence[str]) -> list[str]:
    """Those that differ among the rows of one item, as only answers do."""
    items = table.texts(key)
    count = Groups(items).count
    return [c for c in columns if Groups(zip(items, table.texts(c), strict=True)).count > count]


def could_be_classes(table: Table, column: str) -> bool:
    texts = table.texts(column)
    return any(texts) and all(len(t) <= _LONGEST_CLASS and t.count(" ") < 2 for t in texts if t)


def _suited(table: Table, names: Sequence[str], suits: Callable[[Cell], bool]) -> str | None:
    columns = filter(None, map(table.find, names))
    return next((column for column in columns if mostly(table, column, suits)), None)


def mostly(table: Table, column: str, suits: Callable[[Cell], bool]) -> bool:
    filled = list(islice(filterfalse(is_blank, table.cells(column)), _CELLS_SAMPLED))
    # A few unsuitable cells do not change the role: they are refused later, with their row.
    return 2 * sum(map(suits, filled)) > len(filled)


def _is_picture(cell: Cell) -> bool:
    return isinstance(cell, str) and len(cell) < 8000 and bool(_PICTURE.fullmatch(cell.strip()))


def _is_whole_number(cell: Cell) -> bool:
    return bool(_WHOLE_NUMBER.fullmatch(cell_text(cell)))


def _is_vector(cell: Cell) -> bool:
    return isinstance(unpacked(cell), list) or cell_text(cell).lstrip().startswith("[")
