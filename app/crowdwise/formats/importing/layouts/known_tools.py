"""Exports that are tables of answers under other names: one entry for each tool."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

from crowdwise.formats.importing.layouts import item_roles
from crowdwise.formats.importing.layouts.column_plan import CONTENT, ColumnPlan, Roles, which_one
from crowdwise.formats.reading.doubts import Unsure
from crowdwise.formats.reading.grid import Cell, CodeName, cell_text, is_blank, unpacked
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import ANSWERED_ITEM, NAMES, folded
from crowdwise.schemas.imports import ImportOptions

_BUTTONS = {"accept", "reject", "ignore"}


@dataclass(frozen=True)
class Tool:
    name: str
    wrote: Callable[[Table], object]
    bookkeeping: str
    """A pattern for the columns to leave out."""
    questions: Callable[[Table, list[str]], list[str]]
    """Those of the remaining columns that hold answers."""
    annotator: tuple[str, ...]
    """The first that the table has. {} is the question's column, and {stem} that less `.value`."""
    id: tuple[str, ...] = ("id",)
    gold: str = ""
    void: tuple[str, tuple[str, ...], str] = ("", (), "")
    """A column, the cells in it that cancel a row's answer, and what to call those answers."""
    nested: tuple[str, ...] = ()


def _has(*columns: str) -> Callable[[Table], bool]:
    return lambda table: set(columns) <= {column.lower() for column in table.columns}


def _matching(pattern: str) -> Callable[[Table, list[str]], list[str]]:
    return lambda _, columns: [column for column in columns if re.fullmatch(pattern, column)]


def _is_prodigy(table: Table) -> bool:
    if "answer" not in table.columns:
        return False
    texts = table.texts("answer")
    are_buttons = (folded(text) in _BUTTONS for text in texts if text)
    if {"_input_hash", "_task_hash"} & set(table.columns):
        return any(are_buttons)
    return bool({"label", "accept"} & set(table.columns)) and all(are_buttons) and any(texts)


def _prodigy_questions(table: Table, _: list[str]) -> list[str]:
    """With no label on offer, the button is the answer, unless it only submitted spans."""
    column = table.require("accept", "label", "answer")
    return [] if column == "answer" and "spans" in table.columns else [column]


def _crowdflower_questions(table: Table, columns: list[str]) -> list[str]:
    """Its inputs and answers are not marked. An answer has a gold column, or varies in a unit."""
    varying = item_roles.varying(table, table.require("_unit_id"), columns)
    marked = [c for c in columns if c in varying or table.find(f"{c}_gold")]
    return marked or [c for c in columns if item_roles.could_be_classes(table, c)]


PRODIGY = Tool(
    "Prodigy",
    _is_prodigy,
    bookkeeping="_.*|options|config|tokens|versions|sessions",
    questions=_prodigy_questions,
    # Its exports are often tidied into tables, so the usual names count too.
    annotator=("_annotator_id", "_session_id", *NAMES["annotator"]),
    id=ANSWERED_ITEM,
    void=("answer", ("reject", "ignore"), "answers in rejected or ignored tasks"),
)
_TOOLS = (
    PRODIGY,
    Tool(
        "CrowdFlower",
        _has("_unit_id", "_worker_id"),
        bookkeeping="_.*|orig__.*|.*_gold(_reason)?",
        questions=_crowdflower_questions,
        annotator=("_worker_id",),
        id=("_unit_id",),
        gold="{}_gold",
        void=("_tainted", ("true",), "tainted judgments"),
    ),
    Tool(
        "Argilla",
        _has("fields", "responses"),
        bookkeeping=r"_server_id|status|fields|responses|metadata|suggestions|vectors(\..*)?"
        r"|responses\.(.*\.)?(user_id|status)",
        questions=_matching(r"responses\..*\.value"),
        annotator=("{stem}.user_id", "responses.user_id"),
        nested=("fields", "responses", "metadata", "suggestions", "vectors"),
    ),
    Tool(
        "Argilla",
        lambda table: any(column.endswith(".responses.users") for column in table.columns),
        bookkeeping=r"_server_id|status|(inserted|updated)_at|.*\.responses\.(users|status)",
        questions=_matching(r".*\.responses"),
        annotator=("{}.users",),
    ),
    Tool(
        "Argilla",
        _has("annotation", "annotation_agent"),
        bookkeeping="status|inputs|multi_label|explanation|metrics|vectors|event_timestamp",
        questions=_matching("annotation"),
        annotator=("annotation_agent",),
        void=("status", ("discarded",), "discarded answers"),
    ),
)


def recognise(table: Table, options: ImportOptions) -> Tool | None:
    if options.layout not in (None, "long"):
        return None
    return next((tool for tool in _TOOLS if tool.wrote(table)), None)


def plan(tool: Tool, table: Table, chosen: Roles, options: ImportOptions) -> ColumnPlan:
    roles: Roles = {c: "ignore" for c in table.columns if re.fullmatch(tool.bookkeeping, c.lower())}
    roles |= {c: r for c, r in item_roles.recognise(table, ()).items() if c not in roles}
    if key := table.find(*tool.id):
        roles[key] = "id"
    questions = tool.questions(table, [column for column in table.columns if column not in roles])
    roles |= dict.fromkeys(questions, "ignore")
    notes = [f"The file was read as an export from {tool.name}."]
    labels = [column for column, role in chosen.items() if role == "label"]
    free = [column for column in questions if column not in chosen]
    if not labels and len(free) > 1 and not options.detect_all:
        notes.append(_several_questions(free))
    else:
        labels = labels or free
    authors = {label: who for label in labels if (who := _author(tool, table, label))}
    for label in labels:
        gold = tool.gold and table.find(tool.gold.format(label))
        roles |= {label: "label", gold: "gold"} if gold else {label: "label"}
    roles |= {authors[labels[0]]: "annotator"} if labels and labels[0] in authors else {}
    unused = [c for c in table.columns if c not in roles | chosen and c != tool.void[0]]
    if (set(CONTENT) - {"candidate"}).isdisjoint((roles | chosen).values()):
        roles |= _shown(table, unused)
    found = ColumnPlan("long", table, roles, notes, tool=tool.name, authors=authors)
    found = replace(found, guessed=[c for c in found.columns("label", "gold") if c not in chosen])
    if tool is PRODIGY:
        return _for_prodigy(_signed(found, options), chosen, next(iter(labels), None))
    return found.without_answers(table.find(tool.void[0]) if tool.void[0] else None, *tool.void[1:])


def _author(tool: Tool, table: Table, label: str) -> str | None:
    stem = label.removesuffix(".value")
    return table.find(*(each.format(label, stem=stem) for each in tool.annotator))


def _shown(table: Table, columns: list[str]) -> Roles:
    """Argilla shows all of its `fields`."""
    fields = {c: c.removeprefix("fields.") for c in columns if c.startswith("fields.")}
    texts: Roles = dict.fromkeys(fields, "text")
    return texts | item_roles.shown(table, fields or {column: column for column in columns})


def _several_questions(columns: list[str]) -> Unsure:
    return Unsure(
        "question",
        "The file may answer several questions. Which should be read?",
        f"No answers were; give the role `label` to one of {', '.join(map(repr, columns[:12]))}.",
        {"None of them": {}} | which_one(columns, "label"),
    )


def _signed(plan: ColumnPlan, options: ImportOptions) -> ColumnPlan:
    """Prodigy names an annotator only in a named session."""
    column = plan.column("annotator")
    if options.annotator or (column and all(plan.names(column))):
        return plan
    name = PurePath(plan.table.name).stem[:200]
    note = f"Unnamed answers are taken to be by {name!r}. The option `annotator` sets the name."
    return replace(plan, annotator=name, notes=[*plan.notes, note])


def _for_prodigy(plan: ColumnPlan, chosen: Roles, label: str | None) -> ColumnPlan:
    """Its `answer` is the button that was pressed. Only `accept` confirms a task's label."""
    table, roles = plan.table, plan.roles
    if not plan.columns("id", *CONTENT) and "_input_hash" in table.columns:
        roles = roles | {"_input_hash": "id"}
    if label == "answer":
        # The label on offer is then part of what was asked.
        is_offered = "label" in table.columns and Groups(table.texts("label")).count > 1
        roles = roles | {"label": "feature"} if is_offered else roles
        return replace(plan, roles=roles).without_answers("answer", ["ignore"], "ignored tasks")
    plan = replace(plan, roles=roles | {"answer": "ignore"}).without_answers(*PRODIGY.void)
    said = {"accept": table.spooled(_accepted(table))} if "accept" in table.columns else {}
    for column in (c for c, role in chosen.items() if role == "gold"):
        cells = said.get(column) or table.cells(column)
        if column in ("accept", "label"):
            said[column] = table.spooled(
                None if at in plan.void else c for at, c in enumerate(cells)
            )
    rejected = sum(folded(text or "") == "reject" for text in table.texts("answer"))
    doubts = [_rejections(rejected)] if rejected and label == "label" else []
    return replace(plan, table=table.with_columns(said), notes=[*plan.notes, *doubts])


def _accepted(table: Table) -> Iterator[Cell]:
    """The chosen options, by their text where their ids are only numbers."""
    for row in table.rows:
        task = dict(zip(table.columns, row.cells, strict=True))
        ids, options = unpacked(task["accept"]), unpacked(task.get("options"))
        texts = {
            each["id"]: each["text"]
            for each in (options if isinstance(options, list) else ())
            if isinstance(each, dict) and isinstance(each.get("id"), int) and each.get("text")
        }
        if isinstance(ids, list) and ids:
            known = (i for i in ids if isinstance(i, int) and i in texts)
            yield [CodeName(cell_text(texts[i]), i) for i in known] or ids
        else:
            yield task.get("label") if is_blank(options) else None


def _rejections(count: int) -> Unsure:
    return Unsure(
        "rejections",
        f"{count:,} label(s) were rejected. That says what an item is not, so only the accepted "
        "ones were read as answers. Is that right?",
        "For a yes-or-no project, give `answer` the role `label`, and use `class_names` to say "
        "which classes accept and reject stand for.",
        {
            "Yes, read only the accepted labels": {},
            "No, the classes are accept and reject": {"roles": {"answer": "label"}},
        },
    )
