"""Takes the labels out of the lists, objects and joined texts that a cell may hold."""

import re
from collections.abc import Callable, Iterable, Iterator

from crowdwise.formats.reading.grid import Cell, cell_text, is_blank, unpacked
from crowdwise.formats.reading.vocabulary import listed
from crowdwise.schemas.questions import SIDES

STEP = " > "
# A column's tags are joined by the first of these that it has.
SEPARATORS = ";|\n,#"
_REGION_MEMBERS = {"start", "start_offset", "startOffset", "x", "points", "rle", "from_id"}
# As pandas writes a list into a CSV file.
_QUOTED = "'[^']*'|\"[^\"]*\""
_PYTHON_LIST = re.compile(rf"\[({_QUOTED}|[\s,])*\]")
_SPANS = (
    "these are span or region labels, which mark parts of an item; crowdwise labels a whole "
    "item, so export a classification project, or give this column the role `ignore`"
)
_MULTI_LABEL = (
    "this is a multi-label answer, and the question takes one class; keep one label, or make a "
    "project with a question of the kind `tags`"
)


class Path(str):
    """A class in a taxonomy, with those above it."""


def one_label(cell: Cell) -> str | None:
    if isinstance(cell, str):
        return cell if cell.strip() else None
    labels = list(_labels(cell))
    if labels[1:]:
        raise ValueError(_MULTI_LABEL)
    return labels[0] if labels else None


def _labels(cell: Cell) -> Iterator[str]:
    """Tools wrap labels in lists and objects, such as {"choices": ["spam"]}."""
    waiting = [cell]
    while waiting:
        cell = waiting.pop()
        if not isinstance(cell, list | dict):
            yield from () if is_blank(cell) else [cell_text(cell)]
            continue
        paths = cell.get("taxonomy") if isinstance(cell, dict) and len(cell) == 1 else None
        if paths and isinstance(paths, list) and all(isinstance(path, list) for path in paths):
            yield from filter(None, _ends(paths))
            continue
        members = list(cell.values()) if isinstance(cell, dict) else cell
        if _is_region(cell) or any(map(_is_region, members)):
            raise ValueError(_SPANS)
        if len(members) > 1 and isinstance(cell, dict):
            raise ValueError(f"several questions are answered ({listed(cell)}); keep one")
        waiting += reversed(members)


def _ends(paths: list[list[Cell]]) -> list[Path]:
    """Label Studio may list a choice's parents as choices too."""
    whole = dict.fromkeys(tuple(map(cell_text, path)) for path in paths)
    parents = {path[:length] for path in whole for length in range(len(path))}
    return [Path(STEP.join(path)) for path in whole if path not in parents]


def _is_region(cell: Cell) -> bool:
    if isinstance(cell, dict):
        return not _REGION_MEMBERS.isdisjoint(cell)
    return isinstance(cell, list) and list(map(type, cell)) == [int, int, str]


def as_list(cell: Cell) -> Cell:
    """The list or object that a text spells, or else the cell."""
    if isinstance(cell := unpacked(cell), str) and _PYTHON_LIST.fullmatch(cell.strip()):
        return [quoted[1:-1] for quoted in re.findall(_QUOTED, cell)]
    return cell


def separator_in(cells: Iterable[Cell], is_class: Callable[[str], bool]) -> str | None:
    found: set[str] = set()
    for text in (cell for cell in cells if isinstance(cell, str)):
        # C# is a name.
        new = [s for s in SEPARATORS if s not in found and s in text.strip("# ")]
        if new and isinstance(as_list(text), str) and not is_class(text):
            found.update(new)
    return next((s for s in SEPARATORS if s in found), None)


def tags(cell: Cell, separator: str | None, is_class: Callable[[str], bool]) -> list[str] | None:
    """None for a blank, which is not the same as an empty list."""
    if isinstance(cell, str) and is_class(cell):
        return [cell]
    if isinstance(cell := as_list(cell), list | dict):
        return list(_labels(cell))
    if is_blank(cell):
        return None
    found = []
    for part in _pieces(cell_text(cell), separator or SEPARATORS[0]):
        # People mix separators. Where only classes come of it, that leaves no doubt.
        ways = ([part], *(_pieces(part, other) for other in SEPARATORS + "/+"))
        found += next((way for way in ways if way and all(map(is_class, way))), [part])
    return found


def _pieces(text: str, separator: str) -> list[str]:
    return [piece.strip() for piece in text.split(separator) if piece.strip()]


def preferred(cell: Cell) -> str | None:
    """The first of a ranking of two, or a tie. Any other cell has one label."""
    cell = as_list(cell)
    while isinstance(cell, list) and len(cell) == 1:
        cell = cell[0]
    if cell == {"selected": "none"}:
        return None
    if not isinstance(cell, list) or not cell:
        return one_label(cell)
    if len(cell) > 2:
        raise ValueError(f"{len(cell)} things are ranked, and a pair compares two")
    if not all(isinstance(each, dict) and "value" in each for each in cell):
        return one_label(cell[0])
    ranked = [each for each in cell if isinstance(each.get("rank"), int | float)]
    if len({each["rank"] for each in ranked}) < len(ranked):
        return SIDES[-1]
    return one_label(min(ranked, key=lambda each: each["rank"])["value"]) if ranked else None


def free_text(cell: Cell, is_wrapped: bool) -> str | None:
    """Label Studio lists the texts that were entered in one box."""
    inner = unpacked(cell) if is_wrapped else cell
    if isinstance(inner, dict) and list(inner) == ["text"]:
        cell = inner
    return "\n".join(_labels(cell)) or None
