"""Decides a table's layout and roles. The user's options override what is detected."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.layouts import (
    foreknowledge,
    known_tools,
    label_studio,
    paths,
    plain,
    platforms,
    prediction_roles,
    question_columns,
    several_a_row,
    surveys,
    unpivoting,
)
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan, Roles, which_one
from crowdwise.formats.reading.doubts import UnclearError
from crowdwise.formats.reading.header import INDEX_COLUMN
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import LIKE_TRUTH, folded, listed
from crowdwise.questions.form import Form
from crowdwise.schemas.imports import ImportOptions, Layout, Role

_PLANNERS = {
    "items": plain.items,
    "long": plain.long,
    "wide": plain.wide,
    "survey": surveys.plan,
    "doccano": platforms.doccano,
    "toloka": platforms.toloka,
    "mturk": platforms.mturk,
}
_SINGLE: tuple[Role, ...] = (
    *("id", "image", "tags", "priority", "annotator"),
    *("messages", "audio", "format"),
)
_ONE_A_QUESTION: tuple[Role, ...] = ("gold", "label")
_GIVES_AWAY: tuple[Role, ...] = ("feature", "answers")


_Informed = Callable[..., tuple[Table, ImportOptions]]


def choose(
    table: Table,
    options: ImportOptions,
    form: Form | None,
    plainly: bool = False,
    every: bool = False,
) -> ColumnPlan:
    """`plainly` takes the rows and columns as they stand, and looks for none of `known_tools`.

    `every` gives the role `label` to all that looks like a question, where there is no form yet.
    """
    informed = partial(foreknowledge.applied, options=options, form=form, every=every)
    is_detected = options.layout is None and label_studio.is_label_studio(table)
    are_tasks = not plainly and label_studio.are_bare_tasks(table, options)
    if is_detected or are_tasks or options.layout == "label-studio":
        table, kinds = label_studio.flattened(table)
        table, told = informed(paths.opened(table, options), from_tool=kinds != {})
        chosen = _chosen(table, told)
        plan = label_studio.plan(table, kinds, chosen, told)
    elif plainly:
        table, told = informed(prediction_roles.spread(table, options), from_tool=False)
        chosen = _chosen(table, told)
        plan = _plainly_planned(table, chosen, told)
    else:
        plan, chosen = _planned(prediction_roles.spread(table, options), options, informed)
    plan = _completed(plan, chosen, options)
    _check_single_roles(plan, _SINGLE)
    if plan.is_survey:
        _check_survey(plan)
        plan = unpivoting.by_item(plan)
    if form and not form.is_plain:
        plan = question_columns.assigned(plan, form, options)
    for own in () if every else [plan.about(name) for name in plan.questions.values()] or [plan]:
        _check_single_roles(own, _ONE_A_QUESTION)
    if plan.layout == "label-studio" and not every:
        plan = label_studio.with_ground_truths(plan)
    _check(plan)
    return plan if plainly else paths.one_answer_a_row(plan)


def _planned(table: Table, options: ImportOptions, informed: _Informed) -> tuple[ColumnPlan, Roles]:
    table, export = surveys.without_further_headings(table)
    tool = known_tools.recognise(table, options)
    nested = [column for column in tool.nested if column in table.columns] if tool else []
    filed = table = paths.opened(table, options, nested)
    if options.layout in (None, "mturk") and platforms.is_mturk(table):
        table = several_a_row.in_mturk(table, options)
    elif options.layout in (None, "long") and not tool and options.other_columns != "answers":
        table = several_a_row.in_plain(table, options)
    is_as_filed = table is filed
    table, options = informed(table, from_tool=bool(tool))
    chosen = _chosen(table, options)
    if tool:
        return known_tools.plan(tool, table, chosen, options), chosen
    if export and (plan := surveys.of_export(table, export, chosen, options)):
        return plan, chosen
    if surveys.is_survey(table, chosen, options):
        return surveys.plan(table, chosen, options), chosen
    plan = _plainly_planned(table, chosen, options)
    if not is_as_filed and plan.layout == "long":
        plan = replace(plan, guessed=[c for c in plan.columns("label") if c not in chosen])
    return plan, chosen


def _plainly_planned(table: Table, chosen: Roles, options: ImportOptions) -> ColumnPlan:
    return _PLANNERS[options.layout or _layout(table, chosen, options)](table, chosen, options)


def _chosen(table: Table, options: ImportOptions) -> Roles:
    return {table.require(column): role for column, role in options.roles.items()}


def _layout(table: Table, chosen: Roles, options: ImportOptions) -> Layout:
    if platforms.is_toloka(table):
        return "toloka"
    if platforms.is_mturk(table):
        return "mturk"
    if "answers" in (*chosen.values(), options.other_columns):
        return "wide"
    if platforms.is_doccano(table):
        return "doccano"
    if plain.is_long(table, chosen, options):
        return "long"
    return "wide" if plain.is_wide(table, chosen) else "items"


def _completed(plan: ColumnPlan, chosen: Roles, options: ImportOptions) -> ColumnPlan:
    """A role that the user has given is no longer recognised by name."""
    replaced = set(chosen.values()) & {*_SINGLE, *_ONE_A_QUESTION, "text", "vector"}
    roles: Roles = {c: "extra" if role in replaced else role for c, role in plan.roles.items()}
    roles |= chosen
    roles |= _predictions(plan.table, roles, chosen, options)
    other: Role = options.other_columns
    if plan.layout == "wide" and "answers" not in roles.values():
        other = "answers"
    notes = list(plan.notes)
    for column in plan.table.columns:
        if column not in roles:
            is_truth = folded(column.removeprefix("Input.").removeprefix("INPUT:")) in LIKE_TRUTH
            is_held_back = other in _GIVES_AWAY and (is_truth or column == INDEX_COLUMN)
            roles[column] = "extra" if is_held_back else other
            if is_truth and roles[column] == "extra":
                notes.append(
                    f"The column {column!r} is kept as extra, hidden from annotators and the "
                    "model. If it holds true classes, give it the role `gold`."
                )
    annotator = plan.annotator or options.annotator
    return replace(plan, roles=roles, notes=notes, annotator=annotator, chosen=chosen)


def _predictions(table: Table, roles: Roles, chosen: Roles, options: ImportOptions) -> Roles:
    if not prediction_roles.are_asked_for(options):
        return {}
    unused = (column for column in table.columns if roles.get(column) in (None, "extra", "ignore"))
    found = prediction_roles.recognise(table, chosen, [c for c in unused if c not in chosen])
    if prediction_roles.ROLES.isdisjoint((found | chosen).values()):
        raise InvalidError(
            f"{table.name} has no column of predictions for the model {options.model!r}; give the "
            f"role `prediction` to one of {listed(table.columns)}"
        )
    return found


def _check_single_roles(plan: ColumnPlan, roles: tuple[Role, ...]) -> None:
    name = plan.table.name
    for role in roles:
        if len(columns := plan.columns(role)) > 1:
            raise InvalidError(f"{name}: {listed(columns)} have the role `{role}`; only one may")


def _check(plan: ColumnPlan) -> None:
    name = plan.table.name
    foreign: tuple[Role, ...] = ("label", "annotator") if plan.layout == "wide" else ("answers",)
    for column in plan.columns(*foreign, *(("label",) if plan.layout == "items" else ())):
        role = plan.roles[column]
        raise InvalidError(f"{name}: the layout {plan.layout} has no role `{role}` for {column!r}")
    if plan.layout == "long" and not (plan.column("label") or plan.tool):
        raise UnclearError(
            f"{name} has no column of labels; give the role `label` to one of "
            + listed(plan.table.columns),
            "question",
            "Which column has the answers?",
            which_one(plan.columns("extra"), "label"),
        )
    if plan.column("label") and not (plan.column("annotator") or plan.annotator):
        raise InvalidError(
            f"{name} does not say who answered; give a column the role `annotator`, or set the "
            "option `annotator`. If these are true classes, give them the role `gold`"
        )


def _check_survey(plan: ColumnPlan) -> None:
    for column in plan.chosen:
        if (role := plan.roles[column]) not in surveys.ROLES:
            raise InvalidError(f"{plan.table.name}: a survey has no role `{role}` for {column!r}")
    if not plan.columns("answers"):
        raise InvalidError(f"{plan.table.name} has no column of answers; give some that role")
