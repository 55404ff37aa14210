"""Tables whose rows hold several answers, or spread one over several columns."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, repeat

from crowdwise.formats.importing.layouts.column_plan import ColumnPlan, Roles
from crowdwise.formats.reading import limits
from crowdwise.formats.reading.grid import Row, cell_text, is_blank
from crowdwise.formats.reading.groups import Groups, in_order
from crowdwise.formats.reading.spool import Chunks
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import ANSWER_TIME

# For each name without its number, the columns that have one, in the order of their numbers.
Series = dict[str, list[str]]
_NUMBERED = re.compile(r"(.*?)[\s_-]?([0-9]{1,4})(\D*)")
_LONGEST_CODE = 15


def by_item(plan: ColumnPlan) -> ColumnPlan:
    """A survey has a row for each annotator, and each column of `answers` is an item."""
    table, items, who = plan.table, plan.columns("answers"), plan.column("annotator")
    names = plan.names(who) if who else [None] * len(table.rows)
    when = table.find(*ANSWER_TIME)
    times = table.cells(when) if when else [None] * len(table.rows)
    # A heading such as Q7 refers to an item. A longer one is the item.
    are_texts = 2 * sum(len(c) > _LONGEST_CODE or c.count(" ") > 1 for c in items) > len(items)

    def rows_of(item: str) -> Iterator[Row]:
        about = [item[:500], plan.texts.get(item) or (item if are_texts else None)]
        said = enumerate(zip(table.rows.lines, names, table.cells(item), times, strict=True))
        rows = (
            Row(line, [*about, name or f"respondent {index + 1}", label, time])
            for index, (line, name, label, time) in said
            if not is_blank(label) and index not in plan.void
        )
        return chain([next(rows, Row(table.rows.lines[0], [*about, None, None, None]))], rows)

    roles: Roles = {"item": "id", "text": "text", "annotator": "annotator", "answer": "label"}
    roles |= {"text": "text" if plan.texts or are_texts else "ignore", "answered_at": "ignore"}
    note = f"Each row is one annotator's, and each of {len(items):,} columns is an item."
    return replace(
        plan,
        layout="long",
        table=table.with_rows(chain.from_iterable(map(rows_of, items)), list(roles)),
        roles=roles,
        notes=[*plan.notes, note],
        void=(),
        guessed=["answer"] if plan.guessed else [],
        as_filed=plan,
    )


def series_among(columns: Iterable[str]) -> Series:
    """Such as `text_1`, `text_2`. Their numbers must run on."""
    numbered: dict[str, dict[int, str]] = {}
    for column in columns:
        if found := _NUMBERED.fullmatch(column[:200]):
            numbered.setdefault(found[1] + found[3], {})[int(found[2])] = column
    return {
        stem: [own[number] for number in sorted(own)]
        for stem, own in numbered.items()
        if stem and len(own) == max(own) - min(own) + 1 > 1
    }


def by_number(table: Table, series: Series, unless_blank: Iterable[str] = ()) -> Table:
    """A row for each number, but those in which all of the series `unless_blank` are blank."""
    numbered = {column for columns in series.values() for column in columns}
    shared = [at for at, column in enumerate(table.columns) if column not in numbered]
    slots = [list(map(table.columns.index, slot)) for slot in zip(*series.values(), strict=True)]
    needed = [list(series).index(stem) for stem in unless_blank]
    limits.check_shape(table.name, len(table.rows) * len(slots), len(shared) + len(series))
    rows = (
        Row(line, [cells[at] for at in (*shared, *slot)])
        for line, cells in table.rows
        for slot in slots
        if not (needed and all(is_blank(cells[slot[at]]) for at in needed))
    )
    each = table.with_rows(rows, [*(table.columns[at] for at in shared), *series])
    return each if each.rows else table


def with_own_ids(table: Table, key: str, inputs: Iterable[str]) -> Table:
    """Items that shared a row's `key` get it numbered. One that recurs keeps its first id."""
    items = Groups(zip(*map(table.texts, inputs), strict=True))
    keys = table.texts(key).kept(items.are_first)
    ids = map("{}-{}".format, keys, Groups(keys).numbers())
    groups = zip(ids, items.of(repeat(None)), strict=True)
    by_row = in_order((row, item_id) for item_id, rows in groups for _, row, _ in rows)
    return table.with_columns({key: (item_id for _, item_id in by_row)})


def ticked(table: Table, columns: list[str], split: Callable[[str], tuple[str, str]]) -> Table:
    """Makes one column of each question's true-or-false ones. `split` gives question and class."""
    questions: dict[str, dict[str, Chunks[bool]]] = {}
    sources: dict[str, list[str]] = {}
    for column in columns:
        texts = table.cells(column).map(lambda cell: cell_text(cell).strip().lower())
        if any(texts) and all(text in ("true", "false", "") for text in texts):
            question, name = split(column)
            questions.setdefault(question, {})[name] = texts.map(lambda text: text == "true")
            sources.setdefault(question, []).append(column)
    added = {
        question: table.spooled(
            [name for name, is_on in zip(boxes, row, strict=True) if is_on]
            for row in zip(*boxes.values(), strict=True)
        )
        for question, boxes in questions.items()
        if len(boxes) > 1 and question not in table.columns
    }
    spent = [column for question in added for column in sources[question]]
    return table.with_columns(added, spent) if added else table
