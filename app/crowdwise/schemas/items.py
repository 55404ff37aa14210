from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    PlainValidator,
    StringConstraints,
    TypeAdapter,
    model_validator,
)

from crowdwise.schemas.answers import Answer
from crowdwise.schemas.common import (
    MAX_BATCH,
    MAX_COUNT,
    MAX_ID,
    Added,
    Count,
    ItemId,
    Name,
    OnChange,
    Reply,
    Request,
    Storable,
    Tags,
    example,
    left_out_when_null,
    unchanged,
)
from crowdwise.schemas.contents import Candidates, Fields, MediaUrl, Messages, Text, TextFormat
from crowdwise.schemas.predictions import ModelKind, ModelPrediction
from crowdwise.schemas.questions import Gold, QuestionLabel, Said, Value

MAX_FEATURES = 5000
MAX_VECTOR_WIDTH = 8192
# Variances of larger numbers overflow.
MAX_FEATURE_MAGNITUDE = 1e100

FeatureValue = bool | int | float | str | None
_text: TypeAdapter[str] = TypeAdapter(Text)


def _feature_value(value: object) -> FeatureValue:
    # One plain message, where a union would give one for each member.
    if isinstance(value, str):
        return _text.validate_python(value)
    if value is None or (isinstance(value, int | float) and abs(value) <= MAX_FEATURE_MAGNITUDE):
        return value
    raise ValueError("a feature is text, null, or a finite number between -1e100 and 1e100")


Features = Annotated[
    dict[
        Name,
        Annotated[
            FeatureValue, PlainValidator(_feature_value, json_schema_input_type=FeatureValue)
        ],
    ],
    Field(max_length=MAX_FEATURES),
]


Digest = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]
# Stored in single precision, in which squares of larger numbers overflow.
Vector = Annotated[
    list[Annotated[float, Field(ge=-1e15, le=1e15, strict=True)]],
    Field(min_length=1, max_length=MAX_VECTOR_WIDTH),
]
Priority = Annotated[int, Field(ge=-MAX_COUNT, le=MAX_COUNT, strict=True)]
LabelSource = Literal["gold", "review", "crowd", "knowledge_base", "model", "none"]
ConfidenceBasis = Literal["unchecked", "calibrated", "gold"]
ItemOrder = Literal["added", "confidence", "-confidence"]
ItemAction = Literal[
    "withdraw", "put_back", "reopen", "reopen_outdated", "undo_reopen", "tag", "untag", "prioritise"
]
ItemStatus = Literal[
    "unasked", "with_annotator", "answered", "settled", "full", "gold", "withdrawn"
]


class Content(Request):
    text: Text | None = None
    features: Features | None = None
    """Named numbers, categories and nulls."""
    image_url: MediaUrl | None = None
    """Annotators' browsers load it. The server does so only from hosts that its operator allows.
    Like `audio_url`, it may be `s3://BUCKET/KEY`, in a bucket that the operator allows."""
    picture: Digest | None = None
    """The `digest` of a picture uploaded to this project."""
    vector: Vector | None = None
    """Your own embedding, of one length throughout the project. Annotators do not see it."""
    fields: Fields | None = left_out_when_null()
    messages: Messages | None = left_out_when_null()
    candidates: Candidates | None = left_out_when_null()
    """The two texts that a question of the kind `pair` compares."""
    audio_url: MediaUrl | None = left_out_when_null()
    text_format: TextFormat | None = left_out_when_null()
    """How `text`, `messages` and `candidates` are shown. Null: plain."""

    @model_validator(mode="after")
    def _one_picture(self) -> Self:
        if self.image_url and self.picture:
            raise ValueError("give image_url or picture, not both")
        return self


class ItemCreate(Content):
    id: ItemId
    gold: Gold | None = None
    """The true class, where it is known; or true values by question, for all or for some."""
    tags: Tags = Field(default=[])
    priority: Priority = 0
    """Higher goes first."""
    extra: Features | None = None
    """Kept and exported. Neither annotators nor the model see it."""


class ItemBatch(Request):
    model_config = example(
        items=[
            {"id": "mail/1", "text": "You have won a cruise", "gold": "spam"},
            {"id": "mail/2", "text": "Lunch at noon?", "features": {"links": 0}, "priority": 1},
        ]
    )

    items: list[ItemCreate] = Field(max_length=MAX_BATCH)
    on_change: OnChange = "refuse"
    """For a known id with other values. update takes those that are given, and keeps the rest
    and the answers. skip leaves the item as it is."""


class ItemsAdded(Added):
    updated: int | None = left_out_when_null()
    """With `on_change: update`, the known items that changed."""
    skipped: int | None = left_out_when_null()
    """With `on_change: skip`, the known items that differ."""


class ItemUpdate(Request):
    model_config = example(priority=5, tags=["urgent"])

    gold: Gold | None = None
    tags: Tags = unchanged()
    priority: Priority = unchanged()
    withdrawn: bool = unchanged()
    """A withdrawn item is not offered, learned from or exported. Its answers stay paid."""


class Withdrawal(Request):
    model_config = example(item_ids=["mail/1"])

    item_ids: list[ItemId] = Field(max_length=MAX_BATCH)
    withdrawn: bool = True
    """False puts them back."""


class Withdrawn(Reply):
    changed: int


class Item(Reply):
    id: str
    text: str | None
    features: dict[str, FeatureValue] | None
    image_url: str | None
    """As it was given, or the path on this server of an uploaded picture."""
    picture: str | None
    vector: list[float] | None
    extra: dict[str, FeatureValue] | None
    fields: Fields | None = left_out_when_null()
    messages: Messages | None = left_out_when_null()
    candidates: Candidates | None = left_out_when_null()
    audio_url: str | None = left_out_when_null()
    text_format: TextFormat | None = left_out_when_null()
    withdrawn: bool
    erased: bool = False
    state: ItemStatus
    """settled: at the target confidence. full: no place is left for another answer."""
    disputed: bool
    """People's live answers differ."""
    gold: str | None
    gold_values: dict[str, Value] | None = left_out_when_null()
    """The gold by question, in a project that has `labels`."""
    reviewed_by: str | None
    """The reviewer who decided it. Null for a manager's decision."""
    tags: list[str]
    priority: int
    label: str | None
    """Null for tags, and with several questions."""
    labels: dict[str, QuestionLabel] | None = left_out_when_null()
    """By question, unless the project was made with `classes`."""
    confidence: float | None
    """With several questions, that of the least sure of the required ones."""
    confidence_basis: ConfidenceBasis | None = None
    """unchecked: the model's own, which is usually too high. calibrated: by random verdicts."""
    source: LabelSource
    model_kind: ModelKind | None = None
    """Where `source` is `model`, the kind that gave the label."""
    overruled: bool = False
    """People have answered, and none of them chose the label."""
    overruled_because: str | None = None
    """Why, in plain words."""
    tied: bool
    """Another class is exactly as likely as `label`."""
    probabilities: dict[str, float] | None
    answer_count: int
    """Live answers, bought or imported. The knowledge base's copies are not counted."""


class ItemFilter(Request):
    """Items that meet every condition that is given."""

    search: Annotated[str, StringConstraints(max_length=500), Storable] | None = None
    """A part of the id or the text, in any case."""
    label: Name | None = None
    """Has this class, or this tag among others."""
    question: Name | None = None
    """The one that `label` is about. Null: the first."""
    state: ItemStatus | None = None
    source: LabelSource | None = None
    tag: Name | None = None
    annotator_id: Annotated[int, Field(ge=0, le=MAX_ID)] | None = None
    """Has a live answer from them."""
    disputed: bool | None = None
    overruled: bool | None = None
    flagged: bool | None = None
    """Has a flag that is not resolved."""
    max_confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    outdated: bool | None = None
    """Has a live answer that was bought under earlier instructions."""
    reopened: bool | None = None
    """Has an answer that was set aside by reopening."""
    import_id: Annotated[int, Field(ge=0, le=MAX_ID)] | None = None
    """Was added by this import."""


class ItemCount(Reply):
    count: int


class BulkAction(Request):
    model_config = example(action="tag", tag="unsure", where={"max_confidence": 0.6})

    action: ItemAction
    """reopen sets the answers aside, still paid, so that people are asked again; reopen_outdated,
    only those bought under earlier instructions. Both pass over gold and withdrawn items."""
    where: ItemFilter | None = None
    """`{}` is every item."""
    item_ids: list[ItemId] | None = Field(default=None, max_length=MAX_BATCH)
    expected_count: Count | None = None
    """Nothing is done unless exactly this many items are chosen."""
    tag: Name | None = None
    priority: Priority | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.where is None and self.item_ids is None:
            raise ValueError("choose the items with where or item_ids")
        if self.action in ("tag", "untag") and self.tag is None:
            raise ValueError("this action needs a tag")
        if self.action == "prioritise" and self.priority is None:
            raise ValueError("this action needs a priority")
        return self


class BulkOutcome(Reply):
    matched: int
    changed: int


class ItemDetail(Item):
    answers: list[Answer]
    """The live answers."""
    predictions: list[ModelPrediction] = Field(default=[])
    """What each imported model says."""


class ReviewDecision(Said):
    model_config = example(item_id="mail/2", label="ham")

    item_id: ItemId


class PredictionRequest(Request):
    model_config = example(items=[{"text": "Claim your prize today"}])

    items: list[Content] = Field(max_length=MAX_BATCH)


class Prediction(Reply):
    label: str | None
    """Null for tags, and with several questions."""
    probabilities: dict[str, float] | None
    labels: dict[str, QuestionLabel] | None = left_out_when_null()
    """By question, unless the project was made with `classes`."""


class Predictions(Reply):
    predictions: list[Prediction]
