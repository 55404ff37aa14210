"""Columns that hold a value for each of a project's questions, and one question's part of them.

The parts are joined by ";", so with one question the column is that question's own. Codes are
text because those of tags can pass 64 bits.
"""

from functools import lru_cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Dialect,
    Text,
    TypeDecorator,
    func,
    literal_column,
    type_coerce,
)

from crowdwise.questions.base import Question
from crowdwise.questions.form import Codes


class CodeText(TypeDecorator[int]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: Dialect) -> str | None:
        return None if value is None else str(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> int | None:
        return None if value is None else int(value)


def _joined(parts: tuple[float | None, ...]) -> str:
    return ";".join("" if part is None else str(part) for part in parts)


@lru_cache(4096)
def _codes(stored: str) -> Codes:
    return tuple(int(part) if part else None for part in stored.split(";"))


class CodesText(TypeDecorator[Codes]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Codes | None, dialect: Dialect) -> str | None:
        return None if value is None else _joined(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Codes | None:
        return None if value is None else _codes(value)


class NumbersText(TypeDecorator[tuple[float, ...]]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: tuple[float, ...] | None, dialect: Dialect) -> str | None:
        return None if value is None else _joined(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> tuple[float, ...] | None:
        return None if value is None else tuple(map(float, value.split(";")))


def split_part(text: str | None, separator: str, number: int) -> str | None:
    """PostgreSQL's function of this name, for SQLite."""
    return text and text.split(separator)[number - 1]


def part(column: Any, question: Question) -> ColumnElement[Any]:
    """Null where it is empty."""
    # With bound values, PostgreSQL would not see that a GROUP BY repeats what is selected.
    literals: list[Any] = [
        literal_column(each) for each in ("';'", str(question.position + 1), "''")
    ]
    return func.nullif(func.split_part(column, *literals[:2]), literals[2])


def code_in(column: Any, question: Question) -> ColumnElement[int]:
    return type_coerce(column if question.alone else part(column, question), CodeText)
