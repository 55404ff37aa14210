"""Label Studio's exports: JSON, with annotations inside tasks, and the flat CSV and JSON-MIN."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, repeat
from typing import Any

from crowdwise.formats.importing.layouts import item_roles
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan, Roles, answer_roles
from crowdwise.formats.reading.grid import Cell, cell_text, is_blank
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.records import Record, grid_of, spread
from crowdwise.formats.reading.spool import Spool
from crowdwise.formats.reading.tables import Table
from crowdwise.formats.reading.vocabulary import folded
from crowdwise.schemas.imports import ImportOptions

_BOOKKEEPING = ("annotation id", "created at", "updated at", "lead time", "agreement")
_RESULT = re.compile(r'\[?\{"(choices|rating|selected|taxonomy|number)"')
_CANCELLED = "was_cancelled"
_IS_GOLD = "is_ground_truth"
_TASK_MEMBERS = {"id", "data", "meta", "inner_id", "project", "created_at", "updated_at"}
# Controls whose answer is not a class. They count as the question only if there is no other.
_MARKS = ("labels", "relation", "rectanglelabels", "polygonlabels")
_ASIDES = ("textarea", *_MARKS)


def is_label_studio(table: Table) -> bool:
    has_work = not {"annotations", "completions", "predictions"}.isdisjoint(table.columns)
    return _is_flat(table) or (has_work and _is_nested(table))


def are_bare_tasks(table: Table, options: ImportOptions) -> bool:
    """Tasks that nobody has answered yet, unless the options say how to read them."""
    is_told = any(path.partition(".")[0] in table.columns for path in options.roles if path != "id")
    if is_told or options.unnest or options.layout or not _is_nested(table):
        return False
    is_bare = set(table.columns) <= _TASK_MEMBERS or "total_annotations" in table.columns
    return is_bare and all(isinstance(cell, dict) for cell in table.cells("data"))


def flattened(table: Table) -> tuple[Table, dict[str, str] | None]:
    """A row for each annotation, and the kind of each control where the file tells them."""
    if _is_flat(table) or not _is_nested(table):
        return table, None
    kinds: dict[str, str] = {}
    is_id_shared = _are_ids_shared(table)

    def records() -> Iterator[tuple[int, Record]]:
        for index, (line, task) in enumerate(_tasks(table)):
            if is_id_shared and _has_own_id(task["data"]):
                task["data"]["data.id"] = task["data"].pop("id")
            try:
                yield from ((line, record) for record in _records(task, kinds))
            except (AttributeError, KeyError, TypeError) as error:
                raise table.fault(index, "this is not a task as Label Studio writes it") from error

    grid = grid_of(table.name, table.unit, records())
    flat = table.with_rows(grid.rows, grid.columns)
    note = "The `id` in the tasks' data does not tell them apart, and is kept as 'data.id'."
    return flat.with_note(note) if is_id_shared else flat, kinds


def _tasks(table: Table) -> Iterator[tuple[int, dict[str, Any]]]:
    return ((line, dict(zip(table.columns, cells, strict=True))) for line, cells in table.rows)


def _has_own_id(data: Cell) -> bool:
    return isinstance(data, dict) and "id" in data


def _are_ids_shared(table: Table) -> bool:
    """An `id` in a task's data is its owner's name for it, unless other data has the same."""
    datas = table.cells("data")
    if not any(map(_has_own_id, datas)):
        return False
    ids = table.cells("id") if "id" in table.columns else repeat(None)
    keys = Spool(
        data["id"] if _has_own_id(data) else key for data, key in zip(datas, ids, strict=False)
    )
    if any(is_blank(key) or isinstance(key, list | dict) for key in keys):
        return True
    groups = Groups(map(cell_text, keys))
    pairs = (pair for rows in groups.of(datas) for pair in pairwise(data for *_, data in rows))
    return bool(groups.repeats) and any(one != other for one, other in pairs)


def plan(
    table: Table, kinds: dict[str, str] | None, chosen: Roles, options: ImportOptions
) -> ColumnPlan:
    roles = item_roles.recognise(table)
    roles |= {c: "ignore" for c in table.columns if folded(c) in (*_BOOKKEEPING, "was cancelled")}
    roles |= {_IS_GOLD: "ignore"} if _IS_GOLD in table.columns else {}
    if annotator := table.find("annotator"):
        roles[annotator] = "annotator"
    others = [column for column in table.columns if column not in roles]
    controls = kinds or {}
    if kinds is None:
        likely = _likely_questions(table, others, options)
        kinds = dict.fromkeys(likely or others, "choices")
        # With nothing to go by, the user must say.
        options = options if likely else options.model_copy(update={"detect_all": False})
    if kinds:
        asides = _MARKS if options.detect_all else _ASIDES
        questions = [column for column, kind in kinds.items() if kind not in asides] or list(kinds)
        roles |= dict.fromkeys(kinds, "ignore")
        roles |= answer_roles(table, questions, chosen, options)
    if not {"text", "image"} & set(roles.values()):
        roles |= item_roles.shown(table, {c: c for c in others if c not in roles | chosen})
    found = ColumnPlan("label-studio", table, roles, controls=controls)
    return found.without_answers(table.find(_CANCELLED), ["true"], "cancelled annotations")


def with_ground_truths(plan: ColumnPlan) -> ColumnPlan:
    """A ground truth is not also its author's answer, which would be marked against itself."""
    table, labels = plan.table, plan.columns("label")
    if not labels or _IS_GOLD not in table.columns:
        return plan
    questions, gold = dict(plan.questions), dict[str, Sequence[Cell]]()
    for label in labels:
        name = questions.get(label)
        own = (plan.about(name) if name else plan).column("gold")
        column = own or (f"gold.{name}" if name else "gold")
        gold[column] = table.cells(column) if column in table.columns else [None] * len(table.rows)
        questions |= {column: name} if name else {}
    taken, disputed, unsigned = _ground_truths(plan, list(gold.values()))
    for column, label in zip(list(gold), labels, strict=False):
        both = enumerate(zip(gold[column], table.cells(label), strict=True))
        gold[column] = table.spooled(said if row in taken else own for row, (own, said) in both)
    void = {*plan.void, *taken, *unsigned}
    notes = [f"{len(taken):,} ground truth annotation(s) were read as gold."] if taken else []
    if disputed:
        notes.append(
            f"{len(disputed):,} task(s) have ground truths that differ, which were read as "
            f"ordinary answers; the first is on {table.where(disputed[0])}."
        )
    roles: Roles = dict.fromkeys(gold, "gold")
    return replace(
        plan,
        table=table.with_columns(gold),
        roles=roles | plan.roles,
        questions=questions,
        notes=[*plan.notes, *notes],
        void=void,
    )


def _ground_truths(
    plan: ColumnPlan, gold: list[Sequence[Cell]]
) -> tuple[set[int], list[int], list[int]]:
    """The rows that become gold, the first of each task's that differ, and those with no author."""
    table, key = plan.table, plan.column("id")
    columns = zip(
        table.cells(_IS_GOLD),
        table.texts(key) if key else table.rows.lines.map(str),
        zip(*map(table.cells, plan.columns("label")), strict=True),
        zip(*gold, strict=True),
        table.cells("annotator"),
        strict=True,
    )
    truths = Spool(
        (item_id, row, cell_text(list(said)), all(map(is_blank, own)), bool(author))
        for row, (is_gold, item_id, said, own, author) in enumerate(columns)
        if is_gold and not all(map(is_blank, said)) and row not in plan.void
    )
    taken, disputed = set[int](), []
    for group in Groups(item_id for item_id, *_ in truths).of(truths):
        _, rows, said, lack_gold, _ = zip(*(truth for *_, truth in group), strict=True)
        if len(set(said)) > 1:
            disputed.append(rows[0])
        # Where the task's own data has gold, that stands.
        elif lack_gold[0]:
            taken.update(rows)
    return taken, disputed, [row for _, row, *_, is_signed in truths if not is_signed]


def _is_flat(table: Table) -> bool:
    return bool(table.find("annotation_id") and table.find("lead_time"))


def _is_nested(table: Table) -> bool:
    return "data" in table.columns and isinstance(table.cells("data")[0], dict)


def _likely_questions(table: Table, columns: list[str], options: ImportOptions) -> list[str]:
    """The flat formats do not tell a task's data from its answers."""
    varying = item_roles.varying(table, table.require("id"), columns)
    if not options.detect_all:
        return varying
    # A task's data is the same in all of its rows, and is seldom wrapped as a result is.
    wrapped = [c for c in columns if any(map(_RESULT.match, map(cell_text, table.cells(c))))]
    short = [
        c for c in columns if wrapped and not varying and item_roles.could_be_classes(table, c)
    ]
    return [c for c in columns if c in (*varying, *wrapped, *short)]


def _records(task: dict[str, Any], kinds: dict[str, str]) -> Iterator[Record]:
    """Adds the column and kind of each question that it meets to `kinds`."""
    data = spread(dict(task["data"]))
    item = ({"id": task["id"]} if task.get("id") is not None else {}) | data
    annotations = task.get("annotations") or task.get("completions") or []
    for annotation in annotations:
        results = annotation.get("result") or []
        answers: dict[str, list[Cell]] = {}
        for result in results:
            name = result.get("from_name") or result["type"]
            column = f"answer.{name}" if name in data or name in ("id", "annotator") else name
            kinds[column] = result["type"]
            answers.setdefault(column, []).append(_value(result))
        author = _author(annotation, results)
        truth = {_IS_GOLD: True} if annotation.get("ground_truth") else {}
        time = annotation.get("updated_at") or annotation.get("created_at")
        cancelled = bool(annotation.get(_CANCELLED) or annotation.get("skipped"))
        about = {"annotator": author, "updated_at": time, _CANCELLED: cancelled}
        yield item | about | truth | answers
    if not annotations:
        yield item


def _value(result: dict[str, Any]) -> Cell:
    value = result.get("value") or {}
    # Any further member marks out a span or a region.
    return next(iter(value.values())) if len(value) == 1 and "taxonomy" not in value else value


def _author(annotation: dict[str, Any], results: list[dict[str, Any]]) -> str | None:
    """Our export puts the annotator's name in the result, which Label Studio preserves."""
    names = [(result.get("meta") or {}).get("annotator") for result in results]
    user = annotation.get("completed_by")
    names += [user.get("email"), user.get("id")] if isinstance(user, dict) else [user]
    return next((cell_text(name) for name in names if not is_blank(name)), None)
