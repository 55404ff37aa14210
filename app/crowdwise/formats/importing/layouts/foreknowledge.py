"""Gives roles from what the project asks, as if the user had, before a layout is chosen."""

import re
from collections.abc import Collection
from dataclasses import replace

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.layouts import (
    content_roles,
    item_roles,
    plain,
    platforms,
    question_columns,
    question_shapes,
)
from crowdwise.formats.importing.layouts.column_plan import Roles
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import ANSWER_TIME, ANSWERED_ITEM, NAMES, folded, listed
from crowdwise.questions.form import Form
from crowdwise.questions.pair import Pair
from crowdwise.schemas.imports import ImportOptions

_ABOUT_THE_ANSWER = re.compile(r"(.* )?(id|time|date|at|ms|seconds|duration|confidence|price)")


def applied(
    table: Table, options: ImportOptions, form: Form | None, every: bool, from_tool: bool
) -> tuple[Table, ImportOptions]:
    """`every` takes whatever looks like a question for one. `detect_all` comes back as that."""
    asks = form if form and not form.is_plain else None
    if strangers := set(options.questions.values()) - {q.name for q in form.asked} if form else ():
        raise InvalidError(f"questions: the project asks nothing named {listed(strangers)}")
    if not (asks or options.detect_all):
        return table, options
    if asks or every:
        table, options = question_shapes.opened(question_shapes.with_whole_rankings(table), options)
    for question in asks.questions if asks else ():
        if not question.exclusive:
            table, options = question_shapes.with_ticks_joined(table, options, question)
    roles = {table.require(column): role for column, role in options.roles.items()}
    if not plain.is_label_export(table):
        roles |= content_roles.recognise(table, roles, every or bool(asks and asks.compares))
        roles |= content_roles.prompt(table, roles)
    from_tool = from_tool or platforms.is_from_platform(table)
    who = table.find(*NAMES["annotator"])
    is_signed = (who and who not in roles) or {"annotator", "label"} & set(roles.values())
    are_answers = bool(from_tool or is_signed or options.annotator)
    if asks:
        found, notes = question_columns.recognise(table, asks, roles, options, are_answers)
        roles |= found
        table = replace(table, notes=[*table.notes, *notes])
    elif every:
        golds = (c for c in table.columns if c.startswith("gold.") and c not in roles)
        roles |= dict.fromkeys(golds, "gold")
        if are_answers and not from_tool and "label" not in roles.values():
            roles |= dict.fromkeys(_likely_questions(table, roles), "label")
    return table, options.model_copy(update={"roles": roles, "detect_all": every})


def _likely_questions(table: Table, roles: Roles) -> Collection[str]:
    """In a table of answers, they differ among one item's rows."""
    known = item_roles.recognise(table, ANSWERED_ITEM) | roles
    ours = (*NAMES["annotator"], *ANSWER_TIME)
    free = [
        column
        for column in table.columns
        if column not in roles and known.get(column) in (None, "tags", "priority")
        if folded(column) not in ours
    ]
    if plain.is_answer_export(table):
        return [column for column in free if column not in plain.ANSWER_DETAILS]
    if table.find(*NAMES["label"]) and not table.find("rating"):
        return []
    free = [column for column in free if not _ABOUT_THE_ANSWER.fullmatch(folded(column))]
    key = next((c for wanted in ("id", "text") for c, role in known.items() if role == wanted), "")
    varying = item_roles.varying(table, key, free) if key else []
    usual = (*Pair.usual_columns, "rating")
    return [c for c in free if c in varying or folded(c) in usual or c.startswith("values.")]
