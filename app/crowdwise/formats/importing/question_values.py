"""The values in every question's columns, and what a row says to all of them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat

from crowdwise.errors import InvalidError
from crowdwise.formats.importing import label_cells
from crowdwise.formats.importing.class_names import Label, Labels, read_cells, read_labels
from crowdwise.formats.importing.layouts.column_plan import CONTENT, ColumnPlan
from crowdwise.formats.reading.grid import Cell, is_blank
from crowdwise.formats.reading.spool import Chunks
from crowdwise.formats.reading.vocabulary import listed
from crowdwise.questions.base import Question
from crowdwise.questions.choice import Choice
from crowdwise.questions.form import Form
from crowdwise.schemas.imports import ImportOptions
from crowdwise.schemas.questions import Value


def read_values(
    plan: ColumnPlan, form: Form | None, options: ImportOptions
) -> tuple[Labels, list[str]]:
    """And notes. Without a form, any label is taken for a class."""
    if form is None:
        return read_labels(plan, Choice, None, options.class_names, options.no_answer)
    classes = form.all_classes
    if strangers := [name for name in options.class_names.values() if name not in classes]:
        raise InvalidError(f"class_names: {strangers[0]!r} is not one of {listed(classes)}")
    labels: Labels = {}
    notes = []
    for asked in form.asked:
        own = plan.about(asked.name)
        if not isinstance(asked, Question):
            labels |= {c: _texts(plan, c) for c in own.columns("label", "answers", "gold")}
            continue
        renamed = {old: new for old, new in options.class_names.items() if new in asked.classes}
        found, more = read_labels(own, type(asked), asked.classes, renamed, options.no_answer)
        labels |= found
        notes += more
    for question in (each for each in form.questions if not each.exclusive):
        for column in plan.about(question.name).columns("label", "gold", "prediction"):
            labels[column] = _with_empty_tags(plan, form, question, column, labels)
    return labels, list(dict.fromkeys(notes))


def _texts(plan: ColumnPlan, column: str) -> Chunks[Label | None]:
    def read(row: int, cell: Cell) -> str | None:
        text = label_cells.free_text(cell, plan.layout == "label-studio")
        return None if row in plan.void and plan.roles[column] != "gold" else text

    return read_cells(plan, column, read)


def _with_empty_tags(
    plan: ColumnPlan, form: Form, question: Question, column: str, labels: Labels
) -> Chunks[Label | None]:
    """With () where a blank cell says that no tag fits, and is not a gap."""
    role = plan.roles[column]
    # These tell none from no answer themselves.
    is_exact = plan.verbatim or plan.tool or plan.layout == "label-studio"
    if plan.layout == "doccano" or (is_exact and not (role == "label" and question.required)):
        return labels[column]
    beside = [labels[other] for other in plan.columns(role) if other != column]
    counts: Iterable[object]
    if role != "label":
        counts = repeat(plan.layout == "items" and not plan.columns(*CONTENT))
    elif any(each.required and each.exclusive for each in form.questions):
        counts = repeat(False)
    else:
        counts = plan.names(who) if (who := plan.column("annotator")) else repeat(plan.annotator)
    void = plan.void if role == "label" else ()
    rows = enumerate(zip(labels[column], plan.table.cells(column), counts, *beside, strict=False))
    return plan.table.spooled(
        () if is_blank(cell) and row not in void and any(signs) else label
        for row, (label, cell, *signs) in rows
    )


def as_value(label: Label) -> Value:
    return label if isinstance(label, str) else list(label)


def by_row(
    plan: ColumnPlan, labels: Labels, columns: Sequence[str]
) -> Iterator[str | dict[str, Value] | None]:
    """What these columns say, as the API takes it: a class, or values by question."""
    if not plan.questions:
        return (label if isinstance(label, str) else None for label in labels[columns[0]])
    names = [plan.questions[column] for column in columns]
    return (
        {name: as_value(x) for name, x in zip(names, row, strict=True) if x is not None} or None
        for row in zip(*(labels[column] for column in columns), strict=True)
    )
