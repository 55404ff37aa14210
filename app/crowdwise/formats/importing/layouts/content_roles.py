"""Recognises chats, audio, named fields, and the two candidates of a comparison."""

import re
from collections.abc import Collection

from crowdwise.formats.importing.layouts.column_plan import Roles
from crowdwise.formats.importing.layouts.item_roles import mostly
from crowdwise.formats.reading.grid import Cell, cell_text, unpacked
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import folded
from crowdwise.schemas.imports import Role

ADDRESSES = ("http://", "https://", "s3://")
_INPUT = re.compile(r"^(fields\.|input[.:])")
_CANDIDATE = "answer|response|reply|output|completion|candidate|summary|translation|conversation"
_SIDED: dict[Role, str] = {"candidate": f"{_CANDIDATE}|text", "system": "system|model|generator"}
_SIDES = {"a": 0, "1": 0, "left": 0, "b": 1, "2": 1, "right": 1, "c": 2, "3": 2}
_PROMPT = ("prompt", "question", "instruction", "query", "input")


def recognise(table: Table, chosen: Roles, compares: bool) -> Roles:
    """Among the columns, and for the roles, that have not been chosen."""
    free = {column: _bare(column) for column in table.columns if column not in chosen}
    roles: Roles = {}
    for column, name in free.items():
        if name in ("messages", "conversation", "chat") and mostly(table, column, is_chat):
            roles[column] = "messages"
        elif name in ("audio", "audio url") and mostly(table, column, _is_address):
            roles[column] = "audio"
        elif name == "fields" and mostly(table, column, lambda cell: _lists(cell, "name")):
            roles[column] = "field"
        elif name == "candidates" and mostly(table, column, lambda cell: _lists(cell, "system")):
            roles[column] = "candidate"
        elif name == "text format":
            roles[column] = "format"
    for role, nouns in _SIDED.items() if compares else ():
        if role == "candidate" or "candidate" in (roles | chosen).values():
            roles |= dict.fromkeys(_both_sides(free, nouns), role)
    firsts = {role: column for column, role in reversed(roles.items()) if role not in _SIDED}
    kept = (c for c, role in roles.items() if firsts.get(role, c) == c)
    return {column: roles[column] for column in kept if roles[column] not in chosen.values()}


def prompt(table: Table, chosen: Roles) -> Roles:
    """What two candidates reply to is the item's text."""
    if "candidate" not in chosen.values() or "text" in chosen.values() or table.find("text"):
        return {}
    column = table.find(*_PROMPT)
    return {column: "text"} if column and column not in chosen else {}


def in_order(columns: list[str]) -> list[str]:
    """By the side in their names, or else as the file has them."""
    sides = [_side(_bare(column), ".*?") for column in columns]
    return columns[::-1] if sides == [1, 0] else columns


def is_chat(cell: Cell) -> bool:
    return _lists(cell, "role") or _lists(cell, "from")


def _bare(column: str) -> str:
    return _INPUT.sub("", folded(column))


def _side(name: str, noun: str) -> int | None:
    sides = "|".join(_SIDES)
    found = re.fullmatch(rf"{noun} ?({sides})|({sides}) {noun}|model ({sides}) {noun}", name)
    return _SIDES[next(filter(None, found.groups()))] if found else None


def _both_sides(names: dict[str, str], nouns: str) -> Collection[str]:
    """With a third, they are the options of a quiz."""
    for noun in nouns.split("|"):
        sides = {c: side for c, name in names.items() if (side := _side(name, noun)) is not None}
        if sorted(sides.values()) == [0, 1]:
            return sides
    return ()


def _lists(cell: Cell, member: str) -> bool:
    entries = unpacked(cell)
    return isinstance(entries, list) and all(isinstance(e, dict) and member in e for e in entries)


def _is_address(cell: Cell) -> bool:
    return cell_text(cell).strip().lower().startswith(ADDRESSES)
