"""Finds each question's columns by their names, in a project that was made with `questions`."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from crowdwise.formats.importing.layouts import item_roles, plain, prediction_roles
from crowdwise.formats.importing.layouts.column_plan import CONTENT, VALUES, ColumnPlan, Roles
from crowdwise.formats.reading.doubts import UnclearError, Unsure
from crowdwise.formats.reading.grid import is_blank
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import ANSWERED_ITEM, NAMES, folded, listed
from crowdwise.questions.base import Asked
from crowdwise.questions.form import Form
from crowdwise.schemas.imports import ImportOptions, Role

# {} is the question's name. The earlier one wins, and the other tools' come first.
_OWN = (
    *("answer.{}", "OUTPUT:{}", "responses.values.{}.value", "responses.{}.value", "{}.responses"),
    *("values.{}", "labels.{}.label", "labels.{}", "label.{}", "{}"),
)
_BESIDE: dict[Role, tuple[str, ...]] = {
    "gold": ("gold.{}", "gold_{}", "{}_gold", "GOLDEN:{}"),
    "prediction": ("prediction.{}", "predicted_{}", "{}_prediction"),
    "confidence": ("label.{}_confidence", "{}_confidence", "labels.{}.confidence"),
}
_NAMINGS = [
    re.compile(re.escape(naming).replace(r"\{\}", "(.+)"), re.IGNORECASE | re.DOTALL)
    for naming in (*(each for some in _BESIDE.values() for each in some), *_OWN)
]
_NEVER_A_QUESTIONS = (*ANSWERED_ITEM, *NAMES["text"], *NAMES["image"][:2], *NAMES["annotator"])


def name_in(column: str) -> str:
    """`topics`, for a column such as `gold.topics` or `topics.responses`."""
    return next((found[1] for each in _NAMINGS if (found := each.fullmatch(column))), column)


def own_column(table: Table, name: str) -> str | None:
    is_ours = plain.is_label_export(table) or plain.is_answer_export(table)
    namings = _OWN[:-1] if folded(name) in _NEVER_A_QUESTIONS and not is_ours else _OWN
    return table.find(*(naming.format(name) for naming in namings))


def recognise(
    table: Table, form: Form, chosen: Roles, options: ImportOptions, are_answers: bool
) -> tuple[Roles, list[str]]:
    """The roles, and notes. A question's own column has answers, predictions or else gold."""
    predicts = prediction_roles.are_asked_for(options)
    role: Role = "label" if are_answers else "prediction" if predicts else "gold"
    told = {(_question_of(c, form, options), given) for c, given in chosen.items()}
    asked = list(form.asked if are_answers else form.questions)
    owned = {own_column(table, each.name) for each in asked}
    roles: Roles = {}
    for question in form.questions:
        for beside, namings in _BESIDE.items():
            column = table.find(*(naming.format(question.name) for naming in namings))
            is_wanted = (predicts or beside == "gold") and (question.name, beside) not in told
            if column and column not in owned and is_wanted:
                roles[column] = beside
                told.add((question.name, beside))
    settled = {name for name, given in told if given == role}
    if predicts:
        roles |= dict.fromkeys(filter(prediction_roles.class_of, table.columns), "confidence")
    is_lone_told = None in settled and len(form.questions) == 1
    if is_lone_told or (role == "gold" and (plain.is_label_export(table))):
        asked = [each for each in asked if each not in form.questions]
    is_about_labels = role != "gold" or not _has_content(table, chosen)
    own = [
        own_column(table, each.name) or (is_about_labels and _usual(table, form, each, owned))
        for each in asked
        if each.name not in settled
    ]
    for column in _mapped(table, chosen, options):
        if _is_gold(column):
            roles[column] = "gold"
        else:
            own.append(column)
    found = [column for column in own if column and column not in roles | chosen]
    roles = {c: r for c, r in roles.items() if c not in chosen} | dict.fromkeys(found, role)
    return roles, [_doubt(found)] if found and role == "gold" else []


def _mapped(table: Table, chosen: Roles, options: ImportOptions) -> list[str]:
    """The columns in the option `questions`, but for those that get their role in other ways."""
    has_people = "answers" in (*chosen.values(), options.other_columns) or plain.is_wide(table, {})
    columns = filter(None, map(table.find, options.questions))
    if has_people or options.layout in ("wide", "survey"):
        return list(filter(_is_gold, columns))
    return [c for c in columns if not prediction_roles.is_named_as_confidence(c)]


def _is_gold(column: str) -> bool:
    namings = (naming.format(name_in(column)) for naming in _BESIDE["gold"])
    return folded(column) in (*NAMES["gold"], *map(folded, namings))


def _has_content(table: Table, chosen: Roles) -> bool:
    return not set(CONTENT).isdisjoint((item_roles.recognise(table) | chosen).values())


def _usual(table: Table, form: Form, asked: Asked, owned: Collection[str | None]) -> str | None:
    """Such as `winner`, where there is just one question that it could be for."""
    names = (*(NAMES["label"] if form.questions == [asked] else ()), *asked.usual_columns)
    is_alone = sum(each.kind == asked.kind for each in form.asked) == 1
    column = table.find(*names) if is_alone else None
    return None if column in owned else column


def _doubt(columns: list[str]) -> Unsure:
    return Unsure(
        "gold",
        f"The values in {listed(columns)} were read as gold, the known truth. Is that right?",
        "If they are a model's, set the option `model`; if someone's answers, `annotator`; and "
        "otherwise give them the role `extra`.",
        {
            "Yes": {},
            "No, they are a model's predictions": {"roles": dict.fromkeys(columns, "prediction")},
            "No, keep them hidden": {"roles": dict.fromkeys(columns, "extra")},
        },
    )


def _question_of(column: str, form: Form, options: ImportOptions) -> str | None:
    names = {folded(each.name): each.name for each in form.asked}
    names |= {each.name: each.name for each in form.asked}
    for name in _names_in(column, options):
        if found := names.get(name) or names.get(folded(name)):
            return found
    return None


def _names_in(column: str, options: ImportOptions) -> Iterator[str]:
    yield from (name for c, name in options.questions.items() if folded(c) == folded(column))
    if tail := prediction_roles.class_of(column):
        yield from (tail[:at] for at, letter in enumerate(tail) if letter == ".")
    else:
        yield from (column, name_in(column), column.rpartition(".")[2])


def assigned(plan: ColumnPlan, form: Form, options: ImportOptions) -> ColumnPlan:
    """With a question for every column of values."""
    named = {column: _question_of(column, form, options) for column in plan.columns(*VALUES)}
    questions = {column: name for column, name in named.items() if name}
    unused: Roles = {}
    for column in (column for column, name in named.items() if not name):
        role = plan.roles[column]
        taken = {name for c, name in named.items() if plan.roles[c] == role}
        free = [each for each in form.questions or form.asked if each.name not in taken]
        usual = [each for each in free if folded(column) in each.usual_columns]
        if len(fitting := usual or free) == 1:
            questions[column] = fitting[0].name
        elif all(map(is_blank, plan.table.cells(column))):
            unused[column] = "ignore"
        else:
            raise UnclearError(
                f"{plan.table.name}: the column {column!r} is named after none of the questions "
                f"({listed(each.name for each in form.asked)}); say which it is about with the "
                "option `questions`, or give it the role `extra`",
                f"question of {column}",
                f"Which question is {column!r} about?",
                {each.name: {"questions": {column: each.name}} for each in fitting}
                | {"None of them": {"roles": {column: "extra"}}},
            )
    return replace(plan, roles=plan.roles | unused, questions=questions)
