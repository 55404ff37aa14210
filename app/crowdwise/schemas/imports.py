from typing import Annotated, Literal

from pydantic import Field

from crowdwise.schemas.common import Added, Name, Reply, Request
from crowdwise.schemas.items import FeatureValue

Layout = Literal["items", "long", "wide", "label-studio", "doccano", "toloka", "mturk"]
Role = Literal[
    "id",
    "text",
    "feature",
    "image",
    "vector",
    "gold",
    "tags",
    "priority",
    "annotator",
    "label",
    "answers",
    "extra",
    "ignore",
]


class ImportOptions(Request):
    """What is left out is worked out from the file."""

    layout: Layout | None = None
    roles: dict[Name, Role] = Field(default={}, max_length=10_000)
    """By column. `answers` marks one annotator's column in a wide table."""
    other_columns: Literal["extra", "feature", "answers", "ignore"] = "extra"
    """The role of every column that has no other."""
    sheet: Name | None = None
    encoding: Name | None = None
    header_row: Annotated[int, Field(ge=1)] | None = None
    """The line, or the sheet's row, that names the columns."""
    decimal: Literal[".", ","] | None = None
    annotator: Name | None = None
    """Whose answers these are, where the file does not say."""


class Column(Reply):
    name: str
    role: Role
    examples: list[FeatureValue]


class Preview(Reply):
    layout: Layout
    columns: list[Column]
    item_count: int
    answer_count: int
    annotator_count: int
    picture_count: int
    classes: list[str]
    """Those that the file's gold and answers name."""
    notes: list[str]
    """What was assumed or left out."""


class Imported(Reply):
    items: Added
    answers: Added
    columns: list[Column]
    notes: list[str]
