"""The answers in a table: at most one for each annotator and item."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pydantic import ValidationError

from crowdwise.formats.importing.class_names import Labels
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan
from crowdwise.formats.importing.question_values import by_row
from crowdwise.formats.importing.times import read_times
from crowdwise.formats.reading.vocabulary import ANSWER_TIME, folded, listed
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.common import first_cause
from crowdwise.schemas.questions import Value

_AMBIGUOUS_TIMES = ("timestamp", "created at")


class _Said(NamedTuple):
    row: int
    annotator: str
    given: str | dict[str, Value]


@dataclass
class Answers:
    answers: list[ImportedAnswer] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def build_answers(plan: ColumnPlan, ids: list[str], labels: Labels) -> Answers:
    built = Answers(notes=_note_on_blanks(plan, labels))
    times = _times(plan)
    column = _answers_own_times(plan, ids)
    for said in _one_each(plan, ids, labels, times, built.notes):
        try:
            answer = ImportedAnswer(
                item_id=ids[said.row],
                annotator=said.annotator,
                label=said.given if isinstance(said.given, str) else None,
                values=None if isinstance(said.given, str) else dict(said.given),
                answered_at=times[said.row] if column else None,
            )
        except ValidationError as error:
            raise plan.table.fault(said.row, first_cause(error)) from error
        built.answers.append(answer)
        built.places.append(plan.table.place(said.row))
    built.notes += _note_on_unread_times(plan, column, times) + _note_on_namesakes(built.answers)
    return built


def _everything_said(plan: ColumnPlan, labels: Labels) -> Iterator[_Said]:
    for annotator in plan.columns("answers"):
        own = enumerate(by_row(plan, labels, [annotator]))
        yield from (_Said(row, annotator, given) for row, given in own if given)
    if columns := plan.columns("label"):
        names = _annotators(plan)
        for row, label in enumerate(by_row(plan, labels, columns)):
            if label and (name := names[row] or plan.annotator):
                yield _Said(row, name, label)
            elif label:
                cause = "this answer names no annotator; fill it in, or set the option `annotator`"
                raise plan.table.fault(row, cause)


def _annotators(plan: ColumnPlan) -> list[str | None]:
    if not (column := plan.column("annotator")):
        return [None] * len(plan.table.rows)
    names = plan.names(column)
    if plan.verbatim:
        return names
    # ë as one character and as two is the same name. The file's first form of it is kept.
    forms: dict[str, str] = {}
    return [name and forms.setdefault(unicodedata.normalize("NFC", name), name) for name in names]


def _note_on_namesakes(answers: list[ImportedAnswer]) -> list[str]:
    """They are not joined, since a platform's ids may differ only in case."""
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(answer.annotator for answer in answers):
        spellings.setdefault(folded(name).rstrip("."), []).append(name)
    alike = [name for names in spellings.values() if len(names) > 1 for name in names]
    note = f"Read as different annotators: {listed(alike)}. Spell each person's name in one way."
    return [note] if alike else []


def _note_on_blanks(plan: ColumnPlan, labels: Labels) -> list[str]:
    if not (columns := plan.columns("label")):
        return []
    rows = enumerate(zip(_annotators(plan), by_row(plan, labels, columns), strict=True))
    blank = [row for row, (name, label) in rows if name and not label and row not in plan.void]
    if not blank:
        return []
    return [f"{len(blank):,} row(s) have no label, the first on {plan.table.where(blank[0])}."]


def _one_each(
    plan: ColumnPlan, ids: list[str], labels: Labels, times: list[datetime | None], notes: list[str]
) -> list[_Said]:
    groups: dict[tuple[str, str], list[_Said]] = {}
    for said in _everything_said(plan, labels):
        groups.setdefault((ids[said.row], said.annotator), []).append(said)
    repeated = [group for group in groups.values() if len(group) > 1]
    if repeated:
        first = plan.table.where(repeated[0][1].row)
        notes.append(
            f"{len(repeated):,} time(s) an annotator answered an item again, first on {first}. "
            "Only the latest answer counts."
        )
        undecided = [group for group in repeated if not _latest(group, times)]
        notes += _note_on_undecided(plan, undecided)
        for group in repeated:
            group[:] = _latest(group, times)
    return [said for group in groups.values() for said in group]


def _latest(group: list[_Said], times: list[datetime | None]) -> list[_Said]:
    """The latest answer, or none if they differ and their times do not settle which it is."""
    known = [time for said in group if (time := times[said.row])]
    if len(known) == len(group):
        group = [said for said in group if times[said.row] == max(known)]
    return group[:1] if all(said.given == group[0].given for said in group) else []


def _note_on_undecided(plan: ColumnPlan, groups: list[list[_Said]]) -> list[str]:
    if not groups:
        return []
    places = " and ".join(plan.table.where(said.row) for said in groups[0][:2])
    return [
        f"In {len(groups):,} of these the answers differ and no time says which is the latest, so "
        f"all were left out: see {places}."
    ]


def _note_on_unread_times(
    plan: ColumnPlan, column: str | None, times: list[datetime | None]
) -> list[str]:
    for row, text in enumerate(plan.table.texts(column) if column else ()):
        if text and not times[row]:
            return [
                f"The time {text[:40]!r} in the column {column!r}, {plan.table.where(row)}, "
                "was not read; write it like 2024-01-31 14:05."
            ]
    return []


def _time_column(plan: ColumnPlan) -> str | None:
    if not plan.columns("label", "answers"):
        return None
    # Not `Table.find`, which would refuse a file for spelling a column in two ways.
    by_name = {folded(column): column for column in reversed(plan.table.columns)}
    return next((by_name[name] for name in ANSWER_TIME if name in by_name), None)


def _answers_own_times(plan: ColumnPlan, ids: list[str]) -> str | None:
    """A `created_at` that all of an item's answers share is the item's."""
    column = _time_column(plan)
    if column and folded(column) in _AMBIGUOUS_TIMES and plan.roles[column] != "ignore":
        return None if plan.layout == "wide" or len(set(ids)) < len(ids) else column
    return column


def _times(plan: ColumnPlan) -> list[datetime | None]:
    column = _time_column(plan)
    return read_times(plan.table.texts(column)) if column else [None] * len(plan.table.rows)
