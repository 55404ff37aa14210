"""The questions that a file seems to be for, before there is a project."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from crowdwise.errors import RefusalError
from crowdwise.formats.importing import label_cells
from crowdwise.formats.importing.class_names import Labels, names_in, read_labels, spelling_key
from crowdwise.formats.importing.layouts import question_columns, question_shapes
from crowdwise.formats.importing.layouts.column_plan import VALUES, ColumnPlan, Roles
from crowdwise.formats.reading.grid import Cell, cell_text, is_blank, unpacked
from crowdwise.formats.reading.groups import Groups
from crowdwise.formats.reading.spool import Spool
from crowdwise.formats.reading.vocabulary import NAMES, folded
from crowdwise.questions.base import Question as Aggregated
from crowdwise.questions.choice import Choice
from crowdwise.questions.pair import Pair
from crowdwise.questions.rating import Rating
from crowdwise.questions.tags import Tags
from crowdwise.schemas.imports import ImportOptions
from crowdwise.schemas.questions import MAX_QUESTIONS, SIDES, USUAL_NAME, Question

_SCALE = re.compile(r".*\b(rating|score|stars|grade|severity|quality|relevance|urgency)\b.*")
_REMARK = re.compile(r".*\b(why|comments?|notes?|reasons?|explanation|feedback|rationale)\b.*")
_TOP_OF_SCALE = 10
_USUAL_STARS = 5
_WORDS_IN_A_REMARK = 4


def propose(plan: ColumnPlan, options: ImportOptions) -> list[Question]:
    """From a plan with every likely question. Empty where it has one choice, or nothing."""
    groups: dict[str, list[str]] = {}
    for column in plan.columns("label", "answers", "gold", "prediction"):
        name = options.questions.get(column) or question_columns.name_in(column)
        is_nameless = (
            plan.roles[column] in ("answers", "prediction") or folded(column) in NAMES["gold"]
        )
        if not all(map(is_blank, plan.table.cells(column))):
            groups.setdefault("" if is_nameless else name, []).append(column)
    if "" in groups:
        groups.setdefault(next(filter(None, groups), USUAL_NAME), []).extend(groups.pop(""))
    ticked = _ticked(plan, groups)
    found = [
        _question(_only(plan, columns), name, options, len(groups) > 1)
        for name, columns in groups.items()
        if name not in ticked
    ]
    if ticked:
        found.append(_ticks(ticked, {each.name for each in found}))
    if not found and _has_candidates(plan):
        found = [Question(name="better", kind="pair", classes=list(SIDES), required=True)]
    found = [each for each in found if each.classes or not each.required]
    is_plain = [each.kind for each in found] in ([Choice.kind], ["text"])
    return [] if is_plain else found[:MAX_QUESTIONS]


def _has_candidates(plan: ColumnPlan) -> bool:
    """`text_1` and `text_2` are as likely to be classified together."""
    columns = plan.columns("candidate")
    return bool(columns and (plan.columns("system") or "text" not in folded(columns[0])))


def _only(plan: ColumnPlan, columns: list[str]) -> ColumnPlan:
    values = plan.columns(*VALUES)
    others: Roles = {column: "ignore" for column in values if column not in columns}
    return replace(plan, roles=plan.roles | others)


def _ticked(plan: ColumnPlan, groups: dict[str, list[str]]) -> list[str]:
    names = [
        n for n, own in groups.items() if own == [n] and question_shapes.is_ticked(plan.table, n)
    ]
    return names if len(names) > 1 and plan.layout != "label-studio" else []


def _ticks(columns: list[str], taken: set[str]) -> Question:
    parts = [re.fullmatch(r"(.+?) ?[.:\[] ?(.+?)\]?", column) for column in columns]
    if all(parts) and len({each[1] for each in parts if each}) == 1:
        name, tags = next(each[1] for each in parts if each), [each[2] for each in parts if each]
    else:
        name, tags = "ticks" if "tags" in taken else "tags", columns
    return Question(name=name, kind="tags", classes=tags, required=True)


def _question(plan: ColumnPlan, name: str, options: ImportOptions, among_others: bool) -> Question:
    columns = plan.columns("label", "answers", "gold", "prediction")
    cells = Spool(x for column in columns for x in plan.table.cells(column) if not is_blank(x))
    control = plan.controls.get(columns[0])

    def classes(kind: type[Aggregated]) -> list[str] | None:
        known = SIDES if kind.fixed_classes else None
        try:
            labels, _ = read_labels(plan, kind, known, options.class_names, options.no_answer)
        except RefusalError:
            return None
        return _named(labels)

    if control == "textarea" or (among_others and not control and _is_remark(name, cells)):
        return Question(name=name, kind="text", classes=[], required=False)
    kind: type[Aggregated] = Choice
    # Other tools wrap a single class in a list too.
    is_listed = plan.verbatim and any(isinstance(unpacked(cell), list) for cell in cells)
    if plan.columns("candidate") and classes(Pair) is not None:
        kind, names = Pair, list(SIDES)
    elif (single := classes(Choice)) is None or is_listed or _are_joined(name, cells):
        labels, _ = read_labels(plan, Tags, None, options.class_names, options.no_answer)
        kind, names = Tags, _named(labels)
    else:
        is_starred = control == "rating" or any('"rating"' in cell_text(c) for c in cells[:1])
        may_be_scale = is_starred or among_others or _SCALE.fullmatch(folded(name))
        scale = _scale(single, _USUAL_STARS * is_starred) if may_be_scale else []
        kind, names = Rating if scale else Choice, scale or single
    required = not among_others or not kind.exclusive or _is_always_answered(plan)
    return Question(name=name, kind=kind.kind, classes=names, required=required)


def _named(labels: Labels) -> list[str]:
    return sorted({name for column in labels.values() for name in names_in(column)})


def _is_always_answered(plan: ColumnPlan) -> bool:
    who, label = plan.column("annotator"), plan.column("label")
    if not (who and label):
        return True
    rows = enumerate(zip(plan.names(who), plan.table.cells(label), strict=True))
    return not any(name and is_blank(cell) and row not in plan.void for row, (name, cell) in rows)


def _is_remark(name: str, cells: Sequence[Cell]) -> bool:
    texts = Spool(cell for cell in cells if isinstance(label_cells.as_list(cell), str))
    if 2 * len(texts) <= len(cells):
        return False
    is_wordy = fmean(len(text.split()) for text in texts) >= _WORDS_IN_A_REMARK
    is_varied = 2 * Groups(texts).count > len(texts)
    return is_varied and bool(
        _REMARK.fullmatch(folded(name)) or (is_wordy and not _are_joined(name, cells))
    )


def _are_joined(name: str, cells: Sequence[Cell]) -> bool:
    """Classes have commas too, so the parts must also turn up elsewhere."""
    if any(isinstance(each, list) and each[1:] for each in map(label_cells.as_list, cells)):
        return True
    separator = label_cells.separator_in(cells, lambda _: False)
    if not separator or folded(name) in Tags.usual_columns:
        return bool(separator) or folded(name) == "tags"
    texts = {spelling_key(cell_text(cell).replace(separator, "\0")) for cell in cells}
    parts = Counter(part.strip() for text in texts for part in text.split("\0"))
    joined = {part.strip() for text in texts if "\0" in text for part in text.split("\0")}
    if separator in ";|":
        return any(parts[part] > 1 for part in joined)
    return 2 * len(joined & texts) > len(joined)


def _scale(labels: list[str], least_top: int) -> list[str]:
    keys = list(map(spelling_key, labels))
    if not keys or not all(re.fullmatch("-?[0-9]{1,2}", key) for key in keys):
        return []
    low, top = min(1, *map(int, keys)), max(least_top, *map(int, keys))
    is_scale = top - low > 1 and max(top, -low) <= _TOP_OF_SCALE
    return [str(step) for step in range(low, top + 1)] if is_scale else []
