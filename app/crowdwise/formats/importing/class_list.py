"""A file of classes: one on each line, or a table that may describe them too."""

from pathlib import Path

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.class_names import spelling_key
from crowdwise.formats.reading.decoding import read_text
from crowdwise.formats.reading.tables import load_table
from crowdwise.formats.reading.vocabulary import listed
from crowdwise.schemas.imports import ImportOptions

# `text` is the column of a JSON list of strings.
_NAME = ("class", "class name", "name", "label", "category", "intent", "text")
_DESCRIPTION = ("description", "definition", "meaning")


def read_classes(path: Path, encoding: str | None = None) -> tuple[dict[str, str], list[str]]:
    """Each class with its description, which may be empty; and notes."""
    if path.suffix.lower() in ("", ".txt"):
        text, notes = read_text(path, encoding)
        lines = enumerate(map(str.strip, text.splitlines()), 1)
        found = [(f"{path.name}, line {number}", line, "") for number, line in lines if line]
    else:
        found, notes = _from_table(path, encoding)
    first: dict[str, str] = {}
    for place, name, _ in found:
        if (key := spelling_key(name)) in first:
            raise InvalidError(
                f"{place}: {name!r} is listed twice, the first time as {first[key]!r}"
            )
        first[key] = name
    return {name: description for _, name, description in found}, notes


def _from_table(path: Path, encoding: str | None) -> tuple[list[tuple[str, str, str]], list[str]]:
    table = load_table(path, path.name, ImportOptions(encoding=encoding))
    if not (column := table.find(*_NAME)):
        raise InvalidError(
            f"{path.name} has no column `class`, only {listed(table.columns)}; name it so, or "
            "list the classes in a .txt file, one on each line"
        )
    described = table.find(*_DESCRIPTION)
    descriptions = table.texts(described) if described else [None] * len(table.rows)
    pairs = enumerate(zip(table.names(column), descriptions, strict=True))
    return [
        (table.place(row), name, (text or "").strip()) for row, (name, text) in pairs
    ], table.notes
