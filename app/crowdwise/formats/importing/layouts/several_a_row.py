"""Gives each answer a row of its own, where numbered columns hold several."""

import re
from collections.abc import Iterable

from crowdwise.formats.importing.layouts import paths, unpivoting
from crowdwise.formats.importing.layouts.unpivoting import Series
from crowdwise.formats.reading.doubts import Unsure
from crowdwise.formats.reading.grid import is_blank, unpacked
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import NAMES, folded, listed
from crowdwise.schemas.imports import ImportOptions

_ALL_ANSWERS = "Answer.taskAnswers"
_CONTENT = (*NAMES["id"], *NAMES["text"], *NAMES["image"])
# A radio button with a name of its own is written as `yes`, `yes.on` or `yes.yes`.
_OWN_NAME = re.compile(r"([^.]+)(\.on|\.\1)?")


def in_mturk(table: Table, options: ImportOptions) -> Table:
    """A column that has been given a role is left as it is."""
    chosen = {table.find(column) for column in options.roles}
    if _ALL_ANSWERS in table.columns and _ALL_ANSWERS not in chosen:
        table = _with_form_fields(table)
    answers = [c for c in _starting("Answer.", table.columns) if c not in chosen]
    table = unpivoting.ticked(table, answers, _question_and_class)
    answered = [c for c in table.columns if not all(map(is_blank, table.cells(c)))]
    series = _alike(table, answered, options, _starting("Answer.", answered))
    if not (inputs := _starting("Input.", series)):
        return table
    each = _unpivoted(table, series, inputs, _starting("Answer.", series))
    key = each.require("HITId")
    if own := next((stem for stem in inputs if folded(stem[6:]) in NAMES["id"]), None):
        return each.with_columns({key: each.cells(own)}, [own])
    return unpivoting.with_own_ids(each, key, _starting("Input.", each.columns))


def in_plain(table: Table, options: ImportOptions) -> Table:
    """Such as `annotator_1, label_1, annotator_2, label_2`, or `text_1, label_1` and so on."""
    series = unpivoting.series_among(table.columns)
    labels = [stem for stem in series if folded(stem) in NAMES["label"]]
    series = _alike(table, table.columns, options, series[labels[0]] if labels else [])
    people = [stem for stem in series if folded(stem) in NAMES["annotator"]]
    inputs = [stem for stem in series if folded(stem) in _CONTENT]
    if people and not inputs:
        return unpivoting.by_number(table, series)
    if not (inputs and (people or options.annotator or table.find(*NAMES["annotator"]))):
        return table
    each = _unpivoted(table, series, inputs, labels)
    key = table.find(*NAMES["id"])
    has_ids = any(folded(stem) in NAMES["id"] for stem in inputs)
    return unpivoting.with_own_ids(each, key, inputs) if key and not has_ids else each


def _starting(prefix: str, columns: Iterable[str]) -> list[str]:
    return [column for column in columns if column.lower().startswith(prefix.lower())]


def _alike(table: Table, columns: list[str], options: ImportOptions, answers: list[str]) -> Series:
    """The series that are as long as the answers', if none of their columns has a role."""
    count = max(map(len, unpivoting.series_among(answers).values()), default=0)
    series = {s: own for s, own in unpivoting.series_among(columns).items() if len(own) == count}
    chosen = {table.find(column) for column in options.roles}
    is_taken = any(stem in table.columns or chosen & set(own) for stem, own in series.items())
    return {} if is_taken else series


def _unpivoted(table: Table, series: Series, inputs: list[str], answers: list[str]) -> Table:
    questions = series[answers[0]]
    doubt = Unsure(
        "items in a row",
        f"Each row was read as {len(questions)} items ({listed(series[inputs[0]], 3)}), with an "
        f"answer to each ({listed(questions, 3)}). Is that right?",
        "If they are questions about one item, give one of them the role `label`.",
        {"Yes": {}} | {f"No, it is one item: use {c}": {"roles": {c: "label"}} for c in questions},
    )
    return unpivoting.by_number(table, series, inputs).with_note(doubt)


def _with_form_fields(table: Table) -> Table:
    """Newer forms put all of their fields in one cell, as JSON."""
    forms = table.cells(_ALL_ANSWERS).map(unpacked)
    forms = forms.map(lambda form: form[0] if isinstance(form, list) and len(form) == 1 else form)
    fields = paths.members(table.with_columns({"Answer": forms}), "Answer")
    is_one_each = all(len(list(paths.leaves(form))) < 2 for form in forms)
    return table if is_one_each else table.with_columns(fields, [_ALL_ANSWERS])


def _question_and_class(column: str) -> tuple[str, str]:
    field = column.partition(".")[2]
    if own := _OWN_NAME.fullmatch(field):
        return "Answer.choice", own[1]
    question, _, name = field.partition(".")
    return f"Answer.{question}", name
