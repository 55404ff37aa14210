"""Plain tables: of items, of answers (long), or with a column for each annotator (wide)."""

import re
from itertools import chain, pairwise, takewhile

from crowdwise.errors import InvalidError
from crowdwise.formats.importing.layouts import item_roles
from crowdwise.formats.importing.layouts.column_plan import CONTENT, ColumnPlan, Roles
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import ANSWERED_ITEM, NAMES, folded, listed
from crowdwise.schemas.imports import ImportOptions

_ONE_ANNOTATOR = re.compile(r"(annotator|worker|rater|coder|labell?er|judge)( ?[0-9]+| [a-z])")
_RESULTS = ("confidence", "source", "answer_count", "tied")
ANSWER_DETAILS = ("price", "source", "answered_at", "merged_from", "model")
# What follows `confidence_basis` in an export of labels.
_LATER_CONTENT: Roles = {
    **{"fields": "field", "messages": "messages", "audio_url": "audio", "text_format": "format"},
    **{"system_a": "system", "candidate_a": "candidate", "candidates": "candidate"},
    **{"system_b": "system", "candidate_b": "candidate"},
}


def is_label_export(table: Table) -> bool:
    has_labels = "label" in table.columns or "confidence_basis" in table.columns
    return has_labels and {"id", *_RESULTS} <= set(table.columns)


def is_answer_export(table: Table) -> bool:
    return {"item_id", *ANSWER_DETAILS[:3]} <= set(table.columns)


def is_long(table: Table, chosen: Roles, options: ImportOptions) -> bool:
    if {"label", "annotator"} & set(chosen.values()):
        return True
    annotator, label = table.find(*NAMES["annotator"]), table.find(*NAMES["label"])
    has_annotator = options.annotator or (annotator and annotator not in chosen)
    return bool(has_annotator and label and label not in chosen)


def is_wide(table: Table, chosen: Roles) -> bool:
    return len(set(_annotator_columns(table)) - set(chosen)) > 1


def items(table: Table, chosen: Roles, options: ImportOptions) -> ColumnPlan:
    is_export = is_label_export(table)
    roles = item_roles.recognise(table, verbatim=is_export)
    if not is_export:
        return ColumnPlan("items", table, roles)
    results = [
        c for c in table.columns if c in (*_RESULTS, "label") or c.startswith("probability.")
    ]
    results += _of_questions(table.columns)
    results += [c for before, c in pairwise(table.columns) if _is_model_kind(before, c)]
    filed = [column for column in table.columns if not column.startswith(("gold.", "labels."))]
    later = list(takewhile(lambda c: _last_step(c) in _LATER_CONTENT, reversed(filed)))
    if _last_step(last := filed[-1 - len(later)]) == "confidence_basis":
        results.append(last)
        roles |= {column: _LATER_CONTENT[_last_step(column)] for column in later}
    note = (
        "This is an export of labels. Its results (`label`, `confidence` and so on) are left out "
        "unless given a role, such as `gold` for `label`."
    )
    ours: Roles = dict.fromkeys(results, "ignore")
    ours |= {"priority": "priority"} if "priority" in table.columns else {}
    for role in ("tags", "priority"):
        # A question has taken the name.
        if role in results and f"item.{role}" in table.columns:
            ours |= {role: "ignore", f"item.{role}": role}
    roles |= ours
    notes = [note, *_note_on_unmarked(table, roles | chosen, options)]
    return ColumnPlan("items", table, roles, notes, verbatim=True)


def _last_step(column: str) -> str:
    return column.rpartition(".")[2]


def _of_questions(columns: list[str]) -> list[str]:
    """In a table, each one's label and confidence come between `id` and `confidence`."""
    between = columns[columns.index("id") + 1 : columns.index("confidence")]
    if between and all(column.endswith("_confidence") for column in between[1::2] or [""]):
        return between
    return [] if "label" in columns else [c for c in columns if c.partition(".")[0] == "labels"]


def _is_model_kind(before: str, column: str) -> bool:
    """The user's own columns come before `priority`, and may have the same name."""
    return before in ("priority", "item.priority") and _last_step(column) == "model_kind"


def _note_on_unmarked(table: Table, roles: Roles, options: ImportOptions) -> list[str]:
    unmarked = [column for column in table.columns if column not in roles]
    note = (
        f"An export does not say which columns were features. Kept as extra: {listed(unmarked)}. "
        "Give the role `feature` to any that annotators and the model should see."
    )
    return [note] if unmarked and options.other_columns == "extra" else []


def long(table: Table, chosen: Roles, options: ImportOptions) -> ColumnPlan:
    roles = item_roles.recognise(table, ANSWERED_ITEM)
    if annotator := table.find(*NAMES["annotator"], "user", "user id"):
        roles[annotator] = "annotator"
    if label := table.find(*NAMES["label"]):
        roles[label] = "label"
    if not is_answer_export(table):
        return ColumnPlan("long", table, roles)
    roles |= {column: "ignore" for column in ANSWER_DETAILS if column in table.columns}
    plan = ColumnPlan("long", table, roles, verbatim=True)
    return plan.without_answers("source", ["knowledge base"], "copies made by the knowledge base")


def wide(table: Table, chosen: Roles, options: ImportOptions) -> ColumnPlan:
    roles = item_roles.recognise(table, ANSWERED_ITEM)
    if {"id", *CONTENT}.isdisjoint((roles | chosen).values()) and "answers" not in chosen.values():
        roles |= _stand_in_for_id(table, [c for c in table.columns if c not in roles | chosen])
    if "answers" in chosen.values() or options.other_columns == "answers":
        return ColumnPlan("wide", table, roles)
    others = [column for column in table.columns if column not in roles | chosen]
    if not others:
        raise InvalidError(f"{table.name} has no column of answers; give some the role `answers`")
    return ColumnPlan("wide", table, roles | dict.fromkeys(_annotator_columns(table), "answers"))


def _stand_in_for_id(table: Table, columns: list[str]) -> Roles:
    """Columns that never repeat themselves or another are no annotators'. The first names items."""
    cells = {column: table.texts(column) for column in columns}

    def is_own(column: str) -> bool:
        if not all(cells[column]) or Groups(cells[column]).repeats:
            return False
        others = (set(some) for c in columns if c != column for some in cells[c].chunks())
        firsts = Groups(chain(cells[column], chain.from_iterable(others))).firsts
        return bool((firsts[len(table.rows) :] >= len(table.rows)).all())

    own = list(filter(is_own, columns))
    if not own or len(columns) - len(own) < 2:
        return {}
    roles: Roles = dict.fromkeys(own, "extra")
    return roles | {own[0]: "text" if any(" " in (x or "") for x in cells[own[0]]) else "id"}


def _annotator_columns(table: Table) -> list[str]:
    return [column for column in table.columns if _ONE_ANNOTATOR.fullmatch(folded(column))]
