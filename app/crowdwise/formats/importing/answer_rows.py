"""The answers in a table: at most one for each annotator and item."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple

from crowdwise.formats.importing.class_names import Labels
from crowdwise.formats.importing.entries import Entries, Fields, checked
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan
from crowdwise.formats.importing.question_values import by_row
from crowdwise.formats.importing.times import read_times
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.formats.reading.vocabulary import ANSWER_TIME, called, folded, listed
from crowdwise.progress import Report
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.questions import Value

_AMBIGUOUS_TIMES = ("timestamp", "created at")


class _Said(NamedTuple):
    item_id: str
    annotator: str
    given: str | dict[str, Value]
    time: datetime | None
    line: int


@dataclass(frozen=True)
class Answers:
    answers: Entries[ImportedAnswer]
    places: Chunks[str]
    notes: list[str]


def build_answers(
    plan: ColumnPlan, ids: Chunks[str], same_id: Groups, labels: Labels, report: Report
) -> Answers:
    notes, times = _note_on_blanks(plan, labels), _times(plan)
    column = _answers_own_times(plan, same_id)
    said = Spool(_everything_said(plan, ids, labels, times))
    # Within a row, each answer is another annotator's.
    if same_id.repeats and (pairs := Groups(map(itemgetter(0, 1), said))).repeats:
        said = Spool(_one_each(plan, pairs.of(said), notes))
    people: dict[str, None] = {}

    def records() -> Iterator[Fields]:
        for item_id, annotator, given, time, _ in said:
            people[annotator] = None
            yield {
                "item_id": item_id,
                "annotator": annotator,
                "label": given if isinstance(given, str) else None,
                "values": None if isinstance(given, str) else given,
                "answered_at": time if column else None,
            }

    places = plan.table.places(Spool(map(itemgetter(-1), said)))
    answers = checked(ImportedAnswer, records(), places, report)
    notes += _note_on_unread_times(plan, column, times) + _note_on_namesakes(people)
    return Answers(answers, places, notes)


def _everything_said(
    plan: ColumnPlan, ids: Chunks[str], labels: Labels, times: Iterable[datetime | None]
) -> Iterator[tuple[Any, ...]]:
    """The members of `_Said`, since plain tuples are several times quicker to store."""
    lines = plan.table.rows.lines
    for annotator in plan.columns("answers"):
        own = zip(ids, repeat(annotator), by_row(plan, labels, [annotator]), times, lines)
        yield from filter(itemgetter(2), own)
    if columns := plan.columns("label"):
        names = (name or plan.annotator for name in _annotators(plan))
        rows = zip(ids, names, by_row(plan, labels, columns), times, lines, strict=False)
        for row, said in enumerate(rows):
            if said[2] and said[1]:
                yield said
            elif said[2]:
                cause = "this answer names no annotator; fill it in, or set the option `annotator`"
                raise plan.table.fault(row, cause)


def _annotators(plan: ColumnPlan) -> Iterable[str | None]:
    if not (column := plan.column("annotator")):
        return repeat(None, len(plan.table.rows))
    names = plan.names(column)
    if plan.verbatim:
        return names
    # ë as one character and as two is the same name. The file's first form of it is kept.
    forms: dict[str, str] = {}
    return (name and forms.setdefault(unicodedata.normalize("NFC", name), name) for name in names)


def _note_on_namesakes(people: Iterable[str]) -> list[str]:
    """They are not joined, since a platform's ids may differ only in case."""
    spellings: dict[str, list[str]] = {}
    for name in people:
        spellings.setdefault(folded(name).rstrip("."), []).append(name)
    alike = [name for names in spellings.values() if len(names) > 1 for name in names]
    note = f"Read as different annotators: {listed(alike)}. Spell each person's name in one way."
    return [note] if alike else []


def _note_on_blanks(plan: ColumnPlan, labels: Labels) -> list[str]:
    if not (columns := plan.columns("label")):
        return []
    rows = enumerate(zip(_annotators(plan), by_row(plan, labels, columns), strict=True))
    blank = Spool(row for row, (name, label) in rows if name and not label and row not in plan.void)
    if not blank:
        return []
    return [f"{len(blank):,} row(s) have no label, the first on {plan.table.where(blank[0])}."]


def _one_each(
    plan: ColumnPlan, groups: Iterable[Iterable[tuple[int, int, Any]]], notes: list[str]
) -> Iterator[tuple[Any, ...]]:
    """From the answers of each annotator to each item. `notes` is complete once this has ended."""
    repeated = undecided = 0
    again = differing = ""
    for rows in groups:
        group = [_Said._make(said) for _, _, said in rows]
        if group[1:]:
            places = [f"{plan.table.unit} {said.line}" for said in group[:2]]
            repeated, again = repeated + 1, again or places[1]
            if not (group := _latest(group)):
                undecided, differing = undecided + 1, differing or " and ".join(places)
        yield from map(tuple, group)
    notes.append(
        f"{repeated:,} time(s) an annotator answered an item again, first on {again}. "
        "Only the latest answer counts."
    )
    if undecided:
        notes.append(
            f"In {undecided:,} of these the answers differ and no time says which is the latest, "
            f"so all were left out: see {differing}."
        )


def _latest(group: list[_Said]) -> list[_Said]:
    """The latest answer, or none if they differ and their times do not settle which it is."""
    known = [said.time for said in group if said.time]
    if len(known) == len(group):
        latest = max(known)
        group = [said for said in group if said.time == latest]
    return group[:1] if all(said.given == group[0].given for said in group) else []


def _note_on_unread_times(
    plan: ColumnPlan, column: str | None, times: Iterable[datetime | None]
) -> list[str]:
    texts = plan.table.texts(column) if column else ()
    for row, (text, time) in enumerate(zip(texts, times, strict=False)):
        if text and not time:
            return [
                f"The time {text[:40]!r} in the column {column!r}, {plan.table.where(row)}, "
                "was not read; write it like 2024-01-31 14:05."
            ]
    return []


def _time_column(plan: ColumnPlan) -> str | None:
    if not plan.columns("label", "answers"):
        return None
    # Not `Table.find`, which would refuse a file for spelling a column in two ways.
    return called(plan.table.columns, *ANSWER_TIME)


def _answers_own_times(plan: ColumnPlan, same_id: Groups) -> str | None:
    """A `created_at` that all of an item's answers share is the item's."""
    column = _time_column(plan)
    if column and folded(column) in _AMBIGUOUS_TIMES and plan.roles[column] != "ignore":
        return None if plan.layout == "wide" or same_id.repeats else column
    return column


def _times(plan: ColumnPlan) -> Iterable[datetime | None]:
    column = _time_column(plan)
    return read_times(plan.table.texts(column)) if column else repeat(None)
