"""What a project asks about each item, and the values that answer it."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    StringConstraints,
    TypeAdapter,
    model_validator,
)

from crowdwise.schemas.classes import MAX_CLASSES
from crowdwise.schemas.common import (
    Name,
    Reply,
    Request,
    Storable,
    example,
    left_out_when_null,
    unchanged,
)

MAX_QUESTIONS = 20
MAX_TEXT_VALUE = 20_000
# The one question of a project that was made with `classes`.
USUAL_NAME = "label"
SIDES = ("a", "b", "tie")

Kind = Literal["choice", "tags", "rating", "pair", "text"]
Value = str | list[str]
_text: TypeAdapter[str] = TypeAdapter(
    Annotated[str, StringConstraints(max_length=MAX_TEXT_VALUE), Storable]
)


def _value(given: object) -> Value:
    # One plain message, where a union would give one for each member.
    if isinstance(given, list) and len(given) <= MAX_CLASSES:
        return [_one(each) for each in given]
    return _one(given)


def _one(given: object) -> str:
    if type(given) not in (str, int):
        raise ValueError(f"give a class, a text, or a list of up to {MAX_CLASSES} tags")
    return _text.validate_python(str(given))


def distinct_classes(classes: list[str]) -> list[str]:
    for position, name in enumerate(classes):
        if name in classes[:position]:
            raise ValueError(f"the class {name!r} is listed twice")
    return classes


GivenValue = Annotated[Value, PlainValidator(_value, json_schema_input_type=Value)]
Values = Annotated[dict[Name, GivenValue | None], Field(max_length=MAX_QUESTIONS)]

_values: TypeAdapter[Values] = TypeAdapter(Values)


def _gold(given: object) -> Values | Value:
    return _values.validate_python(given) if isinstance(given, dict) else _value(given)


Gold = Annotated[Values | Value, PlainValidator(_gold, json_schema_input_type=Values | Value)]


Prompt = Annotated[str, StringConstraints(max_length=2000), Storable]


class QuestionCreate(Request):
    model_config = example(name="severity", kind="rating", classes=["low", "medium", "high"])

    name: Name
    kind: Kind
    """choice: one class. tags: any number of them. rating: one, from classes in rising order.
    pair: which of the item's two candidates is better. text: kept, and not aggregated."""
    classes: Annotated[
        list[Name], Field(max_length=MAX_CLASSES), AfterValidator(distinct_classes)
    ] = Field(default=[])
    required: bool = True
    prompt: Prompt = ""
    """What annotators read in place of the name."""


class QuestionUpdate(Request):
    model_config = example(prompt="How urgent is it?")

    prompt: Prompt = unchanged()
    required: bool = unchanged()


class Question(Reply):
    name: str
    kind: Kind
    classes: list[str]
    """For a pair: a, b and tie. For a text: none."""
    required: bool
    prompt: str = ""


class Said(Request):
    """An answer to all of an item's questions."""

    label: Name | None = None
    """The value, where the project has one question."""
    values: Values | None = left_out_when_null()
    """By question. One that is not required may be left out, or null."""

    @model_validator(mode="after")
    def _in_one_way(self) -> Self:
        if (self.label is None) == (self.values is None):
            raise ValueError("give a label or values" + ", not both" * (self.label is not None))
        return self

    @property
    def given(self) -> dict[str, Value | None] | str:
        return self.values if self.values is not None else self.label or ""


class QuestionLabel(Reply):
    label: Value | None
    confidence: float | None
    """For tags, the chance that every one of them is right, and that none is missing."""
    probabilities: dict[str, float] | None = None
    """For tags, each one's own."""
