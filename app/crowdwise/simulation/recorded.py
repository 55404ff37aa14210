"""Replays a recorded crowd: each annotator can be asked only what they once answered."""

from collections.abc import Collection, Sequence
from decimal import Decimal
from pathlib import Path

from crowdwise.errors import InvalidError
from crowdwise.formats.reading.tables import Table, read_table
from crowdwise.schemas.questions import Kind
from crowdwise.simulation import labels
from crowdwise.simulation.crowd import Crowd, Member
from crowdwise.simulation.dataset import Dataset, read_items, unique_names

DEFAULT_PRICE = Decimal("0.05")
_ITEM_COLUMN = ("item", "item_id", "id")


def read_recording(
    folder: Path,
    price: Decimal = DEFAULT_PRICE,
    truth_column: str = "truth",
    kind: Kind = "choice",
    classes: Sequence[str] = (),
) -> tuple[Dataset, Crowd]:
    """Reads items.csv, answers.csv and, if it is there, truth.csv."""
    item_table = read_table(folder / "items.csv")
    item_table.require("id")
    items = read_items(
        item_table, leave_out=[item_table.find(truth_column) or truth_column], kind=kind
    )
    item_ids = {item.id for item in items}
    answers = _read_answers(read_table(folder / "answers.csv"), item_ids, kind)
    truth_file = folder / "truth.csv"
    truth = {}
    if truth_file.exists():
        truth = read_truth(read_table(truth_file), truth_column, item_ids, kind)
    written = set(truth.values()).union(*(given.values() for given in answers.values()))
    classes = list(classes or labels.classes_in(written, kind))
    if len(classes) < 2:
        raise InvalidError(f"{folder}: the answers need at least two classes")
    members = [
        Member(
            name, price, labels.checked(given, kind, classes).__getitem__, list(given), len(given)
        )
        for name, given in sorted(answers.items())
    ]
    truth = labels.checked(truth, kind, classes)
    return Dataset(folder.resolve().name, classes, items, truth, kind=kind), Crowd(members)


def _read_answers(table: Table, item_ids: Collection[str], kind: Kind) -> dict[str, dict[str, str]]:
    """Labels by annotator, then by item."""
    items = table.names(table.require(*_ITEM_COLUMN))
    _check_known(table, items, item_ids)
    annotators = table.names(table.require("annotator"))
    said = labels.read(table, table.require("label", *labels.kind_of(kind).usual_columns), kind)
    answers: dict[str, dict[str, str]] = {}
    for row, (item, annotator, label) in enumerate(zip(items, annotators, said, strict=True)):
        earlier = answers.setdefault(annotator, {}).setdefault(item, label)
        if earlier != label:
            cause = f"{annotator!r} has already answered {earlier!r} to {item!r}; keep one answer"
            raise table.fault(row, cause)
    return answers


def read_truth(table: Table, column: str, item_ids: Collection[str], kind: Kind) -> dict[str, str]:
    items = unique_names(table, table.require(*_ITEM_COLUMN))
    _check_known(table, items, item_ids)
    written = zip(items, table.texts(table.require(column)), strict=True)
    blank_is_known = not labels.kind_of(kind).exclusive
    return {item: (label or "").strip() for item, label in written if label or blank_is_known}


def _check_known(table: Table, items: list[str], item_ids: Collection[str]) -> None:
    for row, item in enumerate(items):
        if item not in item_ids:
            raise table.fault(row, f"the item {item!r} is not in items.csv")
