"""Predictions that a manager brings from a model of their own."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from crowdwise.schemas.classes import MAX_CLASSES
from crowdwise.schemas.common import (
    MAX_BATCH,
    Added,
    ItemId,
    Name,
    Probability,
    Reply,
    Request,
    example,
    left_out_when_null,
)
from crowdwise.schemas.questions import GivenValue, Value

MAX_MODELS = 20

ModelKind = Literal["classifier", "language_model", "imported"]


class ImportedPrediction(Request):
    item_id: ItemId
    question: Name | None = left_out_when_null()
    """Null where the project has only one."""
    label: GivenValue | None = None
    """With `probabilities` it may be left out, and is then the likeliest class."""
    confidence: Probability | None = None
    """The model's own probability for `label`."""
    probabilities: (
        Annotated[dict[Name, Probability], Field(min_length=1, max_length=MAX_CLASSES)] | None
    ) = None
    """By class. Classes that are left out share what is missing to 1. Tags each have their
    own, and one that is left out has 0."""

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.label is None and self.probabilities is None:
            raise ValueError("give a label or probabilities")
        if self.confidence is not None and self.probabilities is not None:
            raise ValueError("give a confidence or probabilities, not both")
        return self


class PredictionBatch(Request):
    model_config = example(
        model="filter-v2", predictions=[{"item_id": "mail/2", "label": "ham", "confidence": 0.85}]
    )

    model: Name
    """Any name. A model has one prediction for an item and a question: sending another
    replaces it."""
    predictions: list[ImportedPrediction] = Field(max_length=MAX_BATCH)


class PredictionsAdded(Added):
    replaced: int

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        return cls(**{name: sum(getattr(p, name) for p in parts) for name in cls.model_fields})


class ModelPrediction(Reply):
    model: str
    question: str | None = left_out_when_null()
    """Unless the project was made with `classes`."""
    label: Value
    confidence: float | None
    """As the model gave it, not calibrated."""


class ImportedModel(Reply):
    name: str
    prediction_count: int
    """Withdrawn items are not counted."""
    checked: int
    """Its items that have gold, a review or a person's answer."""
    agreed: int
    """Those of `checked` where the gold, or else most of the people, chose the predicted class.
    Doubtful items are checked first, so this share is usually under the model's accuracy."""


class ImportedModels(Reply):
    results: list[ImportedModel]
