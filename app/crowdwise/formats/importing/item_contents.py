"""Each row's named fields, chat, audio and candidates."""

from typing import Any

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan
from crowdwise.formats.importing.layouts.content_roles import in_order, is_chat
from crowdwise.formats.reading.grid import Cell, cell_text, is_blank, unpacked
from crowdwise.formats.reading.vocabulary import listed
from crowdwise.schemas.contents import TextFormat


def read_contents(plan: ColumnPlan, text_format: TextFormat | None) -> dict[str, list[Any]]:
    """By an item's field, and by row. `ItemCreate` checks them."""
    chat, audio, formats = plan.column("messages"), plan.column("audio"), plan.column("format")
    has_texts = plan.columns("text", "messages", "candidate")
    usual = [text_format if has_texts else None] * len(plan.table.rows)
    return {
        "fields": _fields(plan, text_format or "plain"),
        "messages": list(map(_turns, plan.table.cells(chat))) if chat else [],
        "audio_url": plan.names(audio) if audio else [],
        "candidates": _candidates(plan),
        "text_format": [
            own.lower() if own else other
            for own, other in zip(plan.names(formats) if formats else usual, usual, strict=True)
        ],
    }


def _fields(plan: ColumnPlan, text_format: TextFormat) -> list[list[Any]]:
    """A column for each, or a column `fields` with lists as the API has them."""
    rows: list[list[Any]] = [[] for _ in plan.table.rows]
    for column, name in plan.keys("field").items():
        for fields, cell in zip(rows, plan.table.cells(column), strict=True):
            if column.rpartition(".")[2] == "fields" and isinstance(own := unpacked(cell), list):
                fields += own
            elif not is_blank(cell):
                fields.append({"name": name, "text": cell_text(cell), "format": text_format})
    return rows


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


def _candidates(plan: ColumnPlan) -> list[Any]:
    table, keys = plan.table, plan.keys("candidate")
    texts, systems = in_order(list(keys)), in_order(plan.columns("system"))
    if len(texts) == 1 and not systems:
        lists = [None if is_blank(cell) else unpacked(cell) for cell in table.cells(texts[0])]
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
    names = [plan.names(c) for c in systems] or [
        [keys[column].removeprefix("fields.")] * len(table.rows) for column in texts
    ]
    rows: list[Any] = []
    for row, cells in enumerate(zip(*map(table.cells, texts), strict=True)):
        own = [each[row] for each in names]
        if all(map(is_blank, cells)) and not (systems and any(own)):
            rows.append(None)
        elif None in own:
            raise table.fault(row, f"the column {systems[own.index(None)]!r} names no system")
        else:
            rows.append([{"system": s, "text": _text(c)} for s, c in zip(own, cells, strict=True)])
    return rows


def _text(cell: Cell) -> str:
    """Each side may be a whole chat."""
    if isinstance(cell, list) and is_chat(cell):
        return "\n\n".join(f"{turn['role']}: {turn['content']}" for turn in _turns(cell) or ())
    return cell_text(cell)
