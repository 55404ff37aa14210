"""The exports of Toloka, Mechanical Turk and doccano."""

from pathlib import PurePath
from typing import cast

from crowdwise.formats.importing.layouts import item_roles
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan, Roles, answer_roles
from crowdwise.formats.reading.grid import is_blank
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import NAMES, folded
from crowdwise.schemas.imports import ImportOptions, Role

_DOCCANO_LABELS = ("label", "labels", "cats", "entities")
_COMMENTS = ("comment", "comments", "feedback")


def is_toloka(table: Table) -> bool:
    return bool(_prefixed(table, "INPUT:") and _prefixed(table, "OUTPUT:"))


def is_mturk(table: Table) -> bool:
    return bool(table.find("HITId") and table.find("WorkerId"))


def is_from_platform(table: Table) -> bool:
    return is_toloka(table) or is_mturk(table) or is_doccano(table)


def is_doccano(table: Table) -> bool:
    label = table.find(*_DOCCANO_LABELS)
    if not label or not table.find("text", "data") or table.find(*NAMES["annotator"]):
        return False
    return "Comments" in table.columns or any(isinstance(c, list) for c in table.cells(label))


def toloka(table: Table, chosen: Roles, options: ImportOptions) -> ColumnPlan:
    outputs = _prefixed(table, "OUTPUT:")
    roles = _task_roles(table, "INPUT:")
    roles |= answer_roles(table, _answered(table, outputs), chosen, options)
    asked = [outputs[c] for c, role in (roles | chosen).items() if role == "label" and c in outputs]
    roles |= _present(
        table,
        id="ASSIGNMENT:task_id",
        annotator="ASSIGNMENT:worker_id",
        gold=f"GOLDEN:{asked[0] if asked else ''}",
    )
    return ColumnPlan("toloka", table, roles).without_answers(
        table.find("ASSIGNMENT:status"),
        ("rejected", "skipped", "expired"),
        "answers from rejected or unfinished assignments",
    )


def mturk(table: Table, chosen: Roles, options: ImportOptions) -> ColumnPlan:
    questions = _answered(table, _prefixed(table, "Answer."))
    roles = _task_roles(table, "Input.") | answer_roles(table, questions, chosen, options)
    roles |= _present(table, id="HITId", annotator="WorkerId")
    plan = ColumnPlan("mturk", table, roles)
    plan = plan.without_answers(table.find("AssignmentStatus"), ["rejected"], "rejected answers")
    # A requester rejects work by writing the reason in this column.
    reject = table.find("Reject")
    reasons = {folded(text) for text in table.texts(reject) if text} if reject else set()
    return plan.without_answers(reject, reasons, "answers marked for rejection")


def doccano(table: Table, chosen: Roles, options: ImportOptions) -> ColumnPlan:
    roles = item_roles.recognise(table) | _present(table, ignore="Comments")
    roles |= _present(table, text="data") if "text" not in roles.values() else {}
    if "label" not in chosen.values():
        roles[table.require(*_DOCCANO_LABELS)] = "label"
    if user := table.find("user", *NAMES["annotator"]):
        return ColumnPlan("doccano", table, roles | {user: "annotator"})
    # doccano writes a file for each user, named after them.
    annotator = options.annotator or PurePath(table.name).stem[:200]
    note = f"The annotator is taken to be {annotator!r}. The option `annotator` sets the name."
    return ColumnPlan("doccano", table, roles, [] if options.annotator else [note], annotator)


def _prefixed(table: Table, prefix: str) -> dict[str, str]:
    """The columns with this prefix, and their names without it."""
    start = len(prefix)
    return {c: c[start:] for c in table.columns if c[:start].lower() == prefix.lower()}


def _answered(table: Table, columns: dict[str, str]) -> list[str]:
    """A box for comments is the question only if there is no other."""
    filled = [c for c in columns if not all(map(is_blank, table.cells(c)))]
    return [c for c in filled if folded(columns[c]) not in _COMMENTS] or filled or list(columns)


def _task_roles(table: Table, prefix: str) -> Roles:
    """Whatever is not an input is the platform's bookkeeping."""
    inputs = _prefixed(table, prefix)
    ignored: Roles = {column: "ignore" for column in table.columns if column not in inputs}
    return ignored | item_roles.shown(table, inputs)


def _present(table: Table, **names: str) -> Roles:
    found = {table.find(name): cast(Role, role) for role, name in names.items()}
    return {column: role for column, role in found.items() if column}
