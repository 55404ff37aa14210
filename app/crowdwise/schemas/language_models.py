import json
import re
from typing import Annotated, Any, Self

import httpx2
from pydantic import AfterValidator, Field, JsonValue, model_validator

from crowdwise.schemas.common import (
    Amount,
    Endpoint,
    ItemId,
    Money,
    Name,
    Reply,
    Request,
    example,
    left_out_when_null,
)
from crowdwise.schemas.questions import Value

TRIAL_ITEMS = 3
LIMIT_NAMES = ("max_completion_tokens", "max_tokens")
NO_PRICE = "give a price for each call, which may be 0, or prompt_price and completion_price both"
_OURS = {"model", "messages", "stream", "n"}
_LONGEST_PARAMETERS = 50_000
_SECRET = re.compile(r"key|token|secret|password|^sig|^code$", re.IGNORECASE)


def _without_secret(url: str) -> str:
    if any(map(_SECRET.search, httpx2.URL(url).params)):
        raise ValueError("the address may not hold a key; the operator sets CROWDWISE_LLM_KEYS")
    return url


def _sendable(parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if taken := sorted(parameters.keys() & _OURS):
        raise ValueError(f"{taken[0]!r} cannot be set here")
    try:
        text = json.dumps(parameters, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        raise ValueError("JSON has no NaN, infinity or half a character") from None
    if len(text) > _LONGEST_PARAMETERS:
        raise ValueError(f"they may take at most {_LONGEST_PARAMETERS:,} bytes as JSON")
    if rb"\u0000" in text.replace(rb"\\", b""):
        raise ValueError("text may not contain the NUL character")
    return parameters


class LanguageModel(Request):
    base_url: Annotated[Endpoint, AfterValidator(_without_secret)]
    """Of an OpenAI-compatible API, as in https://HOST/v1. The operator must allow its host."""
    model: Name
    concurrency: Annotated[int, Field(ge=1, le=16, strict=True)] = 4
    """The most calls at once."""
    parameters: Annotated[dict[Name, Any], Field(max_length=20), AfterValidator(_sendable)] = Field(
        default={}
    )
    """Any JSON, sent with each call in place of crowdwise's own choice. A null leaves one out."""
    prompt_price: Money | None = None
    """For a million tokens. With both prices, a call is charged by the tokens that it used."""
    completion_price: Money | None = None

    @model_validator(mode="after")
    def _has_a_highest_cost(self) -> Self:
        if (self.prompt_price is None) != (self.completion_price is None):
            raise ValueError("give both prompt_price and completion_price or neither")
        given = [self.parameters[name] for name in LIMIT_NAMES if name in self.parameters]
        limits = [each for each in given if each is not None]
        sound = limits and all(type(each) is int and 0 < each < 10**7 for each in limits)
        if self.prompt_price is not None and given and not sound:
            raise ValueError(
                "with prices by the token, max_tokens or max_completion_tokens must be a positive "
                "whole number, so that a call's cost has a limit"
            )
        return self


class ModelStatus(Reply):
    base_url: str
    model: str
    concurrency: int
    parameters: dict[str, bool | int | float | str | None]
    """Without objects and lists, which earlier clients refuse here."""
    all_parameters: dict[str, Any] = Field(default={})
    adjustments: dict[str, Any] = Field(default={})
    """What crowdwise has changed in its own choice of parameters, to suit the endpoint."""
    prompt_price: Amount | None = None
    completion_price: Amount | None = None
    prompt_tokens: int
    """As the endpoint reported them."""
    completion_tokens: int
    unusable_replies: int
    """Calls that were charged and gave no answer."""
    fault: str | None
    """Why the latest call failed, if it did."""

    def settings(self) -> dict[str, Any]:
        """The fields of its `LanguageModel`, to change and send back."""
        fields = self.model_dump(include=set(LanguageModel.model_fields))
        return fields | {"parameters": self.parameters | self.all_parameters}


class TrialCreate(Request):
    model_config = example(llm={"base_url": "http://127.0.0.1:11434/v1", "model": "small"}, price=0)

    llm: LanguageModel
    price: Money | None = None
    """Of a call. Not needed with prices by the token."""
    item_ids: Annotated[list[ItemId], Field(min_length=1, max_length=TRIAL_ITEMS)] | None = None
    """By default, three are drawn, gold first."""

    @model_validator(mode="after")
    def _has_a_price(self) -> Self:
        if self.price is None and self.llm.prompt_price is None:
            raise ValueError(NO_PRICE)
        return self


class TrialCall(Reply):
    item_id: str
    text: str | None
    """The start of the item's text."""
    gold: str | None
    gold_values: dict[str, Value] | None = left_out_when_null()
    reply: str
    """The start of what the model said."""
    label: str | None
    values: dict[str, Value] | None = left_out_when_null()
    """By question, unless the project was made with `classes`. Candidates keep their order."""
    probability: float | None
    """The model's own, where the endpoint gives it."""
    fault: str | None
    """Why there is no answer."""
    prompt_tokens: int
    completion_tokens: int
    cost: Amount


class Trial(Reply):
    """The `result` of a trial's job."""

    calls: list[TrialCall]
    """One for each item, unless a fault of the set-up or the budget ended the trial early."""
    cost: Amount
    """Charged to the budget."""
    cost_of_all_items: Amount | None
    """Of asking about each item once, at the mean cost of the calls that gave a class."""
    adjustments: dict[str, Any]
