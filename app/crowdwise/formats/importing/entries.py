"""A file's items, answers or predictions, kept on disk."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from operator import methodcaller
from types import GenericAlias
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from crowdwise.errors import InvalidError
from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.progress import Report
from crowdwise.schemas.common import first_cause

Entry = TypeVar("Entry", bound=BaseModel)
Fields = dict[str, Any]


class Entries(Chunks[Entry]):
    """Stored as their fields, which are much quicker to load and to look through than shapes."""

    def __init__(self, make: Callable[[Fields], Entry], records: Iterable[Fields]) -> None:
        self._make = make
        self.records = records if isinstance(records, Chunks) else Spool(records)
        shapes = self.records.map(make)
        super().__init__(shapes._ends, shapes._load)

    def field(self, name: str) -> Chunks[Any]:
        """None where it was not given."""
        return self.records.map(methodcaller("get", name))

    def with_records(self, records: Iterable[Fields]) -> "Entries[Entry]":
        return Entries(self._make, records)

    def kept(self, flags: bytes | bytearray) -> "Entries[Entry]":
        return self.with_records(self.records.kept(flags))

    def followed_by(self, others: Iterable["Entries[Entry]"]) -> "Entries[Entry]":
        return self.with_records(chain(self.records, *(each.records for each in others)))


def checked(
    shape: type[Entry],
    records: Iterable[Fields],
    places: Sequence[str],
    report: Report = lambda done: None,
) -> Entries[Entry]:
    """Refuses the first with a field that is not valid. The fields must suit one another."""
    validate = shape.__pydantic_validator__.validate_python

    def check(start: int, chunk: list[Fields]) -> None:
        report(start / len(places))
        for position, record in () if _are_valid(shape, chunk) else enumerate(chunk, start):
            try:
                validate(record)
            except ValidationError as error:
                raise InvalidError(f"{places[position]}: {first_cause(error)}") from error

    return Entries(validate, Spool(records, check=check))


def columns(shape: type[BaseModel], records: list[Fields]) -> dict[str, list[Any]]:
    """The values that their shapes would have, for the fields that any of them gives."""
    given = {name: shape.model_fields[name].default for name in set(chain.from_iterable(records))}
    return {
        name: _column(shape, name).validate_python([each.get(name, usual) for each in records])
        for name, usual in given.items()
    }


def _are_valid(shape: type[BaseModel], records: list[Fields]) -> bool:
    """A field at a time, which is ten times as quick as making the shapes."""
    try:
        for name in set(chain.from_iterable(records)):
            _column(shape, name).validate_python([each[name] for each in records if name in each])
    except ValidationError:
        return False
    return True


@cache
def _column(shape: type[BaseModel], name: str) -> TypeAdapter[Any]:
    kind: Any = GenericAlias(list, shape.model_fields[name].rebuild_annotation())
    return TypeAdapter(kind, config=shape.model_config)
