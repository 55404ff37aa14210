"""Turns a user's file into items and answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from crowdwise.formats.tables import read_table
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.imports import Column, ImportOptions, Layout, Preview
from crowdwise.schemas.items import ItemCreate


@dataclass(frozen=True)
class Intake:
    layout: Layout
    columns: list[Column]
    items: list[ItemCreate]
    item_places: list[str]
    has_content: bool
    picture_files: dict[str, str]
    answers: list[ImportedAnswer]
    answer_places: list[str]
    notes: list[str]

    def preview(self) -> Preview:
        return Preview(
            layout=self.layout,
            columns=self.columns,
            item_count=len(self.items),
            answer_count=len(self.answers),
            annotator_count=len({answer.annotator for answer in self.answers}),
            picture_count=len(self.picture_files),
            classes=sorted({item.gold for item in self.items if item.gold}),
            notes=self.notes,
        )


def read(
    path: Path,
    name: str,
    options: ImportOptions,
    classes: Sequence[str] | None = None,
    report: Callable[[float], None] = lambda done: None,
) -> Intake:
    table = replace(read_table(path), name=name)
    ids, texts = table.names(table.require("id")), table.texts(table.require("text"))
    items = [ItemCreate(id=item_id, text=text) for item_id, text in zip(ids, texts, strict=True)]
    places = [f"{name}, line {row.line}" for row in table.rows]
    return Intake("items", [], items, places, True, {}, [], [], [])
