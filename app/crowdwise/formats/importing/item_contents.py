"""Each row's named fields, chat, audio and candidates."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, repeat
from typing import Any

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan
from crowdwise.formats.importing.layouts.content_roles import in_order, is_chat
from crowdwise.formats.reading.grid import Cell, cell_text, is_blank, unpacked
from crowdwise.formats.reading.spool import Spool
from crowdwise.formats.reading.vocabulary import listed
from crowdwise.schemas.contents import TextFormat


def read_contents(plan: ColumnPlan, text_format: TextFormat | None) -> dict[str, Sequence[Any]]:
    """By an item's field, and by row. `ItemCreate` checks them."""
    chat, audio, formats = plan.column("messages"), plan.column("audio"), plan.column("format")
    usual = text_format if plan.columns("text", "messages", "candidate") else None
    return {
        "fields": Spool(_fields(plan, text_format or "plain")),
        "messages": plan.table.cells(chat).map(_turns) if chat else (),
        "audio_url": plan.names(audio) if audio else (),
        "candidates": _candidates(plan),
        "text_format": plan.names(formats).map(lambda own: own.lower() if own else usual)
        if formats
        else plan.table.rows.lines.map(lambda _: usual)
        if usual
        else (),
    }


def _fields(plan: ColumnPlan, text_format: TextFormat) -> Iterator[list[Any]]:
    """A column for each, or a column `fields` with lists as the API has them."""
    keys = plan.keys("field")
    for cells in zip(*map(plan.table.cells, keys), strict=True):
        fields = []
        for (column, name), cell in zip(keys.items(), cells, strict=True):
            if column.rpartition(".")[2] == "fields" and isinstance(own := unpacked(cell), list):
                fields += own
            elif not is_blank(cell):
                fields.append({"name": name, "text": cell_text(cell), "format": text_format})
        yield fields


def _turns(cell: Cell) -> Cell:
    """As OpenAI or ShareGPT write them."""
    if is_blank(cell) or not is_chat(cell):
        return None if is_blank(cell) else cell
    return [
        {
            "role": turn.get("role", turn.get("from")),
            "content": _words(turn.get("content", turn.get("value"))),
        }
        for turn in unpacked(cell)
    ]


def _words(content: Cell) -> str:
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text", part) if isinstance(part, dict) else part for part in parts)
    return "\n\n".join(map(cell_text, texts))


def _candidates(plan: ColumnPlan) -> Sequence[Any]:
    table, keys = plan.table, plan.keys("candidate")
    texts, systems = in_order(list(keys)), in_order(plan.columns("system"))
    if len(texts) == 1 and not systems:
        lists = table.cells(texts[0]).map(lambda cell: None if is_blank(cell) else unpacked(cell))
        if all(isinstance(cell, list | None) for cell in lists):
            return lists
    if not (texts or systems):
        return []
    if len(texts) != 2 or len(systems) not in (0, 2):
        raise InvalidError(
            f"{table.name}: a pair needs two columns with the role `candidate`, and two or none "
            f"with `system`; these have them: {listed(texts + systems)}"
        )
    # Without systems, each column is one.
    names: list[Iterable[str | None]] = [plan.names(c) for c in systems]
    names = names or [repeat(keys[column].removeprefix("fields.")) for column in texts]

    def pair(row: int, cells: tuple[Cell, ...], own: tuple[str | None, ...]) -> Any:
        if all(map(is_blank, cells)) and not (systems and any(own)):
            return None
        if None in own:
            raise table.fault(row, f"the column {systems[own.index(None)]!r} names no system")
        return [{"system": s, "text": _text(c)} for s, c in zip(own, cells, strict=True)]

    sides = zip(*map(table.cells, texts), strict=True)
    return Spool(map(pair, count(), sides, zip(*names, strict=True)))


def _text(cell: Cell) -> str:
    """Each side may be a whole chat."""
    if isinstance(cell, list) and is_chat(cell):
        return "\n\n".join(f"{turn['role']}: {turn['content']}" for turn in _turns(cell) or ())
    return cell_text(cell)
