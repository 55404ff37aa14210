"""An item's texts in SQL: the columns that `whole_text` reads, and searching them."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import JSON, ColumnElement, column, exists, or_
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from crowdwise.db.tables import Item
from crowdwise.schemas.contents import TEXT_LISTS

_LISTS = [getattr(Item, name) for name in TEXT_LISTS]
COLUMNS = (Item.text, *_LISTS)
HAS_ANY = or_(Item.text != "", *(each.is_not(None) for each in _LISTS))


class _Entries(FunctionElement[Any]):
    """Of a JSON list, as rows with a `value`."""

    name = "entries"
    inherit_cache = True


@compiles(_Entries)
def _entries(element: _Entries, compiler: SQLCompiler, **options: Any) -> str:
    function = "json_each" if compiler.dialect.name == "sqlite" else "json_array_elements"
    return f"{function}({compiler.process(element.clauses, **options)})"


def containing(part: str) -> ColumnElement[bool]:
    """In any case. Searching the JSON as text would also find its keys and its escapes."""
    return or_(Item.text.icontains(part, autoescape=True), *_in_lists(part))


def _in_lists(part: str) -> Iterator[ColumnElement[bool]]:
    for stored, key in zip(_LISTS, TEXT_LISTS.values(), strict=True):
        entry = _Entries(stored).table_valued(column("value", JSON))
        found = entry.c.value[key].as_string().icontains(part, autoescape=True)
        yield stored.is_not(None) & exists().select_from(entry).where(found)
