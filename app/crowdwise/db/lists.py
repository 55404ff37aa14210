"""A list of values as one parameter, so that a prepared statement can take any number."""

import json
from collections.abc import Sequence
from typing import Any, cast

from sqlalchemy import BindParameter, ColumnElement, Dialect, Text, TypeDecorator, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class _AsJson(TypeDecorator[Sequence[int | str]]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Sequence[int | str] | None, dialect: Dialect) -> str:
        return json.dumps(value, ensure_ascii=False)


class _Members(FunctionElement[Any]):
    """The values in a JSON list, which are of the type of the second argument."""

    inherit_cache = True


@compiles(_Members, "sqlite")
def _members_on_sqlite(element: _Members, compiler: SQLCompiler, **options: Any) -> str:
    values, _ = element.clauses
    return f"IN (SELECT value FROM json_each({compiler.process(values, **options)}))"


@compiles(_Members, "postgresql")
def _members_on_postgres(element: _Members, compiler: SQLCompiler, **options: Any) -> str:
    values, like = element.clauses
    kind = like.type.compile(compiler.dialect)
    members = f"json_array_elements_text({compiler.process(values, **options)}::json)"
    return f"= ANY(ARRAY(SELECT {members})::{kind}[])"


def among(column: Any, name: str, given: Sequence[int | str] | None = None) -> ColumnElement[bool]:
    """`column IN` the list that is the parameter `name`, with one SQL text for every length."""
    values: BindParameter[Any] = bindparam(name, given, type_=_AsJson(), required=given is None)
    return cast(ColumnElement[bool], column.bool_op("")(_Members(values, column)))
