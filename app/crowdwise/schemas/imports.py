from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from crowdwise.schemas.common import Added, Name, OnChange, Reply, Request, left_out_when_null
from crowdwise.schemas.contents import Candidate, Message, TextField, TextFormat
from crowdwise.schemas.items import FeatureValue
from crowdwise.schemas.predictions import PredictionsAdded
from crowdwise.schemas.questions import Question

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
    "prediction",
    "confidence",
    "extra",
    "ignore",
    # Released clients know none of these, so they are found only as `detect_all` says.
    "field",
    "messages",
    "audio",
    "candidate",
    "system",
    "format",
]


class ImportOptions(Request):
    """What is left out is worked out from the file."""

    layout: Layout | Literal["survey"] | None = None
    """`survey` has a row for each annotator and a column for each item."""
    roles: dict[Name, Role] = Field(default={}, max_length=10_000)
    """By column, or by a path into JSON such as `fields.text`. `answers` marks one annotator's
    column in a wide table, and one item's in a survey."""
    other_columns: Literal["extra", "feature", "answers", "ignore"] = "extra"
    """The role of every column that has no other."""
    sheet: Name | None = None
    encoding: Name | None = None
    header_row: Annotated[int, Field(ge=0)] | None = None
    """The line, or the sheet's row, that names the columns; 0 if none does."""
    quoted: bool | None = None
    """Whether a quote at the start of a cell opens it, as in CSV, or is only text."""
    unnest: bool | None = None
    """Makes a column of each value inside JSON's objects."""
    no_answer: list[Name] = Field(default=[], max_length=100)
    """Labels that stand for a gap, such as NA."""
    decimal: Literal[".", ","] | None = None
    annotator: Name | None = None
    """Whose answers these are, where the file does not say."""
    model: Name | None = None
    """The model whose predictions the file holds. With it, their columns are recognised by name."""
    on_change: OnChange = "refuse"
    """What to do where an item or an answer differs from the project's. With update or skip, a
    renamed or merged class is also known by its old name."""
    match_content: bool = False
    """Takes a new id for the project's item that has the same content."""
    class_names: dict[Name, Name] = Field(default={}, max_length=10_000)
    """The class that a label in the file stands for."""
    questions: dict[Name, Name] = Field(default={}, max_length=10_000)
    """By column, the question that it is about, where its name does not say."""
    text_format: TextFormat | None = None
    """How the items' texts are shown."""
    detect_all: bool = False
    """Recognises chats and audio too, as a project made with `questions` always does. Without a
    project, reads the file as one with the proposed `questions` would."""


class Column(Reply):
    name: str
    role: Role
    examples: list[FeatureValue]
    question: str | None = left_out_when_null()
    """The one that its values are for, unless the project was made with `classes`."""


class Sample(Reply):
    """What annotators would see of an item, cut short if it is very long."""

    id: str
    text: str | None
    features: dict[str, FeatureValue]
    image_url: str | None
    picture: str | None = None
    """A small copy of a picture that came with the file: WebP, in base64."""
    fields: list[TextField] | None = left_out_when_null()
    messages: list[Message] | None = left_out_when_null()
    candidates: list[Candidate] | None = left_out_when_null()
    audio_url: str | None = left_out_when_null()
    text_format: TextFormat | None = left_out_when_null()


class Tally(Reply):
    new: int
    same: int
    changed: int


class Change(Reply):
    place: str
    item_id: str
    field: str
    """Such as text, gold, features.NAME or answer."""
    annotator: str | None = None
    old: str
    """For a person to read, and cut short. Empty for nothing."""
    new: str


class Comparison(Reply):
    """A file beside what the project has."""

    items: Tally
    answers: Tally
    changed_fields: dict[str, int]
    """How many items differ in each field."""
    overwritten: int
    """Changed items that undoing an update would not put back."""
    kept_answers: int
    """Those that differ, and that a file may not replace. They are in no tally."""
    changes: list[Change]
    """The first few."""


class Reading(Reply):
    text: str
    options: dict[str, Any]
    """To add to those that were sent. Empty for the reading that was used."""


class Doubt(Reply):
    topic: str
    question: str
    readings: list[Reading]


class Preview(Reply):
    layout: Layout
    columns: list[Column]
    item_count: int
    answer_count: int
    annotator_count: int
    picture_count: int
    prediction_count: int = 0
    models: list[str] = Field(default=[])
    """The names that the predictions would be stored under."""
    suggested_roles: dict[str, Role] = Field(default={})
    """Roles that look right, and are not given unless you ask for them."""
    classes: list[str]
    """Those that the file's gold, answers and predictions name."""
    questions: list[Question] = Field(default=[])
    """Without a project: those that the file seems to be for, to make one with. A lone choice is
    named `label`, as `classes` would make it. A question may still lack classes."""
    notes: list[str]
    """What was assumed or left out."""
    doubts: list[Doubt] = Field(default=[])
    """The notes that need a person's decision, with the answers to choose from."""
    sample: Sample | None = None
    """The file's first item."""
    comparison: Comparison | None = None
    """Only in a project's preview, as are the next two."""
    known_content: int = 0
    """New ids whose content the project already has. See the option `match_content`."""
    unknown_labels: list[str] = Field(default=[])
    """They are not classes, so an import would fail. See the option `class_names`."""


class Imported(Reply):
    items: Added
    answers: Added
    predictions: PredictionsAdded = PredictionsAdded(added=0, replaced=0, duplicates=0)
    gold_added: int = 0
    """Items that the project had, and that had no gold until now."""
    updated: Comparison | None = None
    """What `on_change: update` found, and took over."""
    skipped: Comparison | None = None
    """What `on_change: skip` found, and left as it was."""
    columns: list[Column]
    notes: list[str]


class PastImport(Reply):
    id: int
    """That of its job."""
    name: str
    items: int
    """How many it added, as are the next three."""
    answers: int
    gold: int
    predictions: int
    overwritten: int
    """Items and predictions that it changed. An undo cannot bring back their earlier values."""
    created_at: datetime
    undone_at: datetime | None
