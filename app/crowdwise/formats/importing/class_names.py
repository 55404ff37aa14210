"""From the cells that hold one question's labels to the classes that they name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from crowdwise.errors import InvalidError
from crowdwise.formats.importing import label_cells
from crowdwise.formats.importing.label_cells import STEP, Path
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan
from crowdwise.formats.importing.layouts.content_roles import in_order
from crowdwise.formats.importing.layouts.prediction_roles import class_of
from crowdwise.formats.reading.grid import Cell, CodeName, unpacked
from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.formats.reading.vocabulary import folded, listed
from crowdwise.questions.base import Question
from crowdwise.schemas.questions import SIDES

_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)[.,]0{1,2}")
# What joins the labels of one answer in a tool's CSV.
_JOINERS = {"mturk": "|", "doccano": "#", "CrowdFlower": "\n"}

# Tags are a tuple, which is empty where the answer is that none fits.
Label = str | tuple[str, ...]
# By column and row.
Labels = dict[str, Chunks[Label | None]]
_Reader = Callable[[int, Cell], Label | None]


class UnknownLabelsError(InvalidError):
    def __init__(self, message: str, labels: list[str], question: str | None) -> None:
        super().__init__(message)
        self.labels, self.question = labels, question


def names_in(labels: Iterable[Sequence[str] | None]) -> Iterator[str]:
    return (name for x in labels if x for name in ((x,) if isinstance(x, str) else x))


def read_labels(
    plan: ColumnPlan,
    kind: type[Question],
    classes: Sequence[str] | None,
    renamed: Mapping[str, str],
    gaps: Sequence[str],
) -> tuple[Labels, list[str]]:
    """The classes in each column that has some, and notes on respellings.

    A column of one class's probabilities has just that class.
    """
    columns = plan.columns("gold", "label", "answers", "prediction")
    written = {c: _written(plan, c, kind, [*(classes or ()), *renamed]) for c in columns}
    known = {spelling_key(name) for name in (*(classes or ()), *renamed)}
    written = _by_last_step(written, known) if plan.layout == "label-studio" else written
    if plan.table.gap and spelling_key(plan.table.gap) not in known:
        gaps = [*gaps, plan.table.gap]
    written, gap_notes = _without_gaps(written, gaps)
    for column in plan.columns("confidence"):
        if name := class_of(column):
            own = name.removeprefix(f"{plan.questions[column]}.") if plan.questions else name
            written[column] = Spool([own])
    counts = _counted(written)
    if classes is None:
        names = _commonest_spellings(counts) | _matches(counts, renamed)
    else:
        names = {label: usual for label in counts if (usual := kind.usual_spelling(label))}
        names |= _matches(counts, {**{name: name for name in classes}, **renamed})
    if unknown := counts.keys() - names.keys():
        raise _refusal(plan, written, unknown, classes or ())
    changed = [f"{old!r} as {new!r}" for old, new in names.items() if old.strip() != new.strip()]
    notes = [f"Labels were read as their class is spelled: {', '.join(changed[:5])}."]
    return _mapped(written, names), [*gap_notes, *(notes if changed else [])]


def _refusal(
    plan: ColumnPlan, written: Labels, unknown: Collection[str], classes: Sequence[str]
) -> UnknownLabelsError:
    column, row, label = next(
        (column, row, name)
        for column, labels in written.items()
        for row, label in enumerate(labels)
        for name in names_in([label])
        if name in unknown
    )
    cause = f"{label[:60]!r} in the column {column!r} is not one of the classes"
    return UnknownLabelsError(
        f"{plan.table.place(row)}: {cause}: {listed(classes)}. If it is another name for one, say "
        "which with the option `class_names`; if for none, list it in `no_answer`",
        sorted({each.strip() for each in unknown}),
        plan.questions.get(column),
    )


def _counted(written: Labels) -> Counter[str]:
    return Counter(names_in(chain.from_iterable(written.values())))


def _mapped(written: Labels, names: Mapping[str, str | None]) -> Labels:
    def mapped(label: Label | None) -> Label | None:
        if isinstance(label, str):
            return names.get(label, label)
        if not label:
            return label
        return tuple(sorted({new for old in label if (new := names.get(old, old))})) or None

    return {column: labels.map(mapped) for column, labels in written.items()}


def _without_gaps(written: Labels, gaps: Sequence[str]) -> tuple[Labels, list[str]]:
    keys, said = set(map(spelling_key, gaps)), _counted(written if gaps else {})
    if not (found := {label for label in said if spelling_key(label) in keys}):
        return written, []
    count = sum(said[label] for label in found)
    note = f"{count:,} cell(s) with {listed(sorted(found))} were read as no answer."
    return _mapped(written, dict.fromkeys(found)), [note]


def _by_last_step(written: Labels, known: Collection[str]) -> Labels:
    """A taxonomy's path is called by its end, unless that is ambiguous or the path is a class."""
    ends = Counter(label.rpartition(STEP)[2] for label in _counted(written))
    paths = {x for labels in written.values() for x in names_in(labels) if isinstance(x, Path)}
    names: dict[str, str] = {
        path: end
        for path in paths
        if ends[end := path.rpartition(STEP)[2]] == 1 and spelling_key(path) not in known
    }
    return _mapped(written, names)


def _written(
    plan: ColumnPlan, column: str, kind: type[Question], classes: Sequence[str]
) -> Chunks[Label | None]:
    of_one = _side_reader if kind.compares else _class_reader
    read = (of_one if kind.exclusive else _tags_reader)(plan, column, classes)
    void = plan.void if plan.roles[column] in ("label", "answers") else ()
    return read_cells(plan, column, lambda row, cell: None if row in void else read(row, cell))


def read_cells(plan: ColumnPlan, column: str, read: _Reader) -> Chunks[Label | None]:
    def labels() -> Iterator[Label | None]:
        for row, cell in enumerate(plan.table.cells(column)):
            try:
                yield read(row, cell)
            except ValueError as error:
                raise plan.table.fault(row, f"in the column {column!r}, {error}") from error

    return plan.table.spooled(labels())


def _class_reader(plan: ColumnPlan, column: str, classes: Sequence[str]) -> _Reader:
    is_from_tool = plan.tool or plan.layout not in ("items", "long", "wide")
    known = set(map(spelling_key, classes))
    joiner = _JOINERS.get(plan.tool or plan.layout) if plan.table.separator else None

    def read(_: int, cell: Cell) -> Label | None:
        if isinstance(cell, str) and is_from_tool and cell not in classes:
            cell = unpacked(cell)
            is_joined = joiner and isinstance(cell, str) and all(parts := cell.split(joiner))
            cell = parts if is_joined else cell
            # CrowdFlower lists every answer that passes a test question, so none is the truth.
            if is_joined and parts[1:] and plan.tool and plan.roles[column] == "gold":
                return None
        label = label_cells.one_label(cell)
        return label and _name_or_code(label, known)

    return read


def _tags_reader(plan: ColumnPlan, column: str, classes: Sequence[str]) -> _Reader:
    known = set(map(spelling_key, classes))

    def is_class(name: str) -> bool:
        return spelling_key(name) in known

    separator = label_cells.separator_in(plan.table.cells(column), is_class)

    def read(_: int, cell: Cell) -> Label | None:
        tags = label_cells.tags(cell, separator, is_class)
        # doccano lists the documents that someone never saw too, without labels.
        if tags is None or (not tags and plan.layout == "doccano"):
            return None
        return tuple(_name_or_code(tag, known) for tag in tags)

    return read


def _side_reader(plan: ColumnPlan, column: str, classes: Sequence[str]) -> _Reader:
    """The winner may be called by its system, or by its column."""
    keys = plan.keys("candidate")
    sides = {
        folded(keys[c].removeprefix("fields.")): side
        for c, side in zip(in_order(list(keys)), SIDES, strict=False)
    }
    systems = list(map(plan.names, in_order(plan.columns("system"))))

    def read(row: int, cell: Cell) -> Label | None:
        label = label_cells.preferred(cell)
        if not label or label in classes:
            return label
        own = [names[row] for names in systems]
        if own.count(label.strip()) == 1:
            return SIDES[own.index(label.strip())]
        return sides.get(folded(label), label)

    return read


def _name_or_code(label: str, known: Collection[str]) -> str:
    """A project may know a numbered class by its number."""
    if isinstance(label, CodeName) and spelling_key(label) not in known:
        return str(label.code) if str(label.code) in known else label
    return label


def spelling_key(label: str) -> str:
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    whole = _WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key


def _matches(labels: Iterable[str], classes: Mapping[str, str]) -> dict[str, str]:
    """`classes` has the class for each name. Leaves out a label that fits none, or several."""
    by_key: dict[str, list[str]] = {}
    for name in classes:
        by_key.setdefault(spelling_key(name), []).append(name)
    names = {}
    for label in labels:
        alike = by_key.get(spelling_key(label), [])
        exact = [name for name in (label, label.strip()) if name in alike]
        if exact or len({classes[name] for name in alike}) == 1:
            names[label] = classes[(exact or alike)[0]]
    return names


def _commonest_spellings(counts: Counter[str]) -> dict[str, str]:
    spellings: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], len(label.strip()), label)):
        spellings.setdefault(spelling_key(label), unicodedata.normalize("NFC", label.strip()))
    return {label: spellings[spelling_key(label)] for label in counts}
