"""Items, with their true classes kept apart from them."""

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from sklearn.datasets import load_digits

from crowdwise.errors import InvalidError
from crowdwise.formats.pictures.decoding import digest_of
from crowdwise.formats.reading.tables import Table, read_table
from crowdwise.questions.base import Question
from crowdwise.questions.form import Form
from crowdwise.schemas.common import first_cause
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.questions import USUAL_NAME, Kind
from crowdwise.simulation import labels

_CANDIDATES = (("system_a", "answer_a"), ("system_b", "answer_b"))


@dataclass(frozen=True)
class Dataset:
    """It has one question. Every label is in words, as in a table: tags are joined by `;`."""

    name: str
    classes: list[str]
    items: Sequence[ItemCreate]
    """What the service is given: content only."""
    truth: Mapping[str, str]
    """By item id. A recorded crowd's data may lack some or all."""
    pictures: Sequence[Path] = ()
    """The files whose digests the items name."""
    kind: Kind = "choice"

    @cached_property
    def question(self) -> Question:
        return labels.kind_of(self.kind)(USUAL_NAME, tuple(self.classes))

    @property
    def asked(self) -> dict[str, Any]:
        """The fields of a new project that say what it asks."""
        asked = {"name": USUAL_NAME, "kind": self.kind, "classes": self.classes}
        form = Form([asked | {"required": True, "prompt": ""}])
        return {"classes": self.classes} if form.is_plain else {"questions": [asked]}

    def label_in(self, row: Mapping[str, Any]) -> str | None:
        """Of a row of exported labels."""
        value = decided(row)["label"]
        return None if value is None else self.question.words(self.question.code(value))

    def choose_gold(self, share: float, seed: int) -> list[str]:
        """The ids of a random share of the items whose class is known."""
        known = [item.id for item in self.items if item.id in self.truth]
        return random.Random(f"gold {seed}").sample(known, round(share * len(known)))


def decided(row: Mapping[str, Any]) -> Any:
    """The part of a row of exported labels that has `label` and `confidence`."""
    return row["labels"][USUAL_NAME] if "labels" in row else row


def read_dataset(
    path: Path, truth_column: str = "truth", kind: Kind = "choice", classes: Sequence[str] = ()
) -> Dataset:
    """A row for each item: its true class, optionally `id`, `text` and `file`, and any features.

    `file` is a picture's path from the table's folder.
    """
    table = read_table(path)
    truth_column = table.require(truth_column)
    written = labels.read(table, truth_column, kind)
    classes = list(classes or labels.classes_in(written, kind))
    if len(classes) < 2:
        raise InvalidError(f"{path}: the column {truth_column!r} needs at least two classes")
    file_column = table.find("file")
    items = read_items(table, leave_out=[truth_column, file_column], kind=kind)
    files = [path.parent / name for name in table.names(file_column)] if file_column else []
    for row, (item, file) in enumerate(zip(items, files, strict=False)):
        if not file.is_file():
            raise table.fault(row, f"there is no picture {file}")
        item.picture = digest_of(file.read_bytes())
    truth = {item.id: label for item, label in zip(items, written, strict=True)}
    return Dataset(path.stem, classes, items, labels.checked(truth, kind, classes), files, kind)


def read_items(table: Table, leave_out: Collection[str | None], kind: Kind) -> list[ItemCreate]:
    """Without an `id` column the rows are numbered from 1."""
    compares = labels.kind_of(kind).compares
    sides = [[table.require(name) for name in side] for side in _CANDIDATES if compares]
    id_column, text_column = (
        None if column in leave_out else column
        for column in (table.find("id"), table.find("text", *["prompt"] * compares))
    )
    # As features, these two would hand the router the answers.
    not_features = {id_column, text_column, table.find("truth"), table.find("gold"), *leave_out}
    not_features.update(*sides)
    shown = [(table.names(system), table.texts(text)) for system, text in sides]
    features = {name: table.values(name) for name in table.columns if name not in not_features}
    count = len(table.rows)
    ids = unique_names(table, id_column) if id_column else [str(row + 1) for row in range(count)]
    texts = table.texts(text_column) if text_column else [None] * count
    items = []
    for row in range(count):
        named = {name: values[row] for name, values in features.items()}
        pair = [{"system": system[row], "text": text[row] or ""} for system, text in shown]
        content = {"text": texts[row], "features": named or None, "candidates": pair or None}
        try:
            items.append(ItemCreate.model_validate({"id": ids[row], **content}))
        except ValidationError as error:
            raise table.fault(row, first_cause(error)) from error
    return items


def unique_names(table: Table, column: str) -> list[str]:
    first_rows: dict[str, int] = {}
    for row, name in enumerate(table.names(column)):
        if first_rows.setdefault(name, row) != row:
            first = table.where(first_rows[name])
            raise table.fault(row, f"the {column} {name!r} is already on {first}")
    return list(first_rows)


def handwritten_digits() -> Dataset:
    """The 1,797 images of 8 by 8 pixels that ship with scikit-learn."""
    digits = load_digits()
    items = [
        ItemCreate(id=f"digit-{row}", features=dict(zip(digits.feature_names, pixels, strict=True)))
        for row, pixels in enumerate(digits.data.astype(int).tolist())
    ]
    truth = {item.id: str(digit) for item, digit in zip(items, digits.target, strict=True)}
    return Dataset("handwritten digits", sorted(set(truth.values())), items, truth)
