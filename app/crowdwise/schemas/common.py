"""Field types and limits that every shape shares."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    ValidationError,
    WithJsonSchema,
)

MAX_BATCH = 10_000
MAX_COUNT = 1_000_000_000
MAX_ID = 2**63 - 1
MAX_TAGS = 100
MILLIONTHS = 1_000_000
EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


def _in_utc(time: datetime) -> datetime:
    if not EARLIEST <= time < LATEST:
        raise ValueError("give a time from 1970 to 9998")
    return time.astimezone(UTC)


Moment = Annotated[AwareDatetime, AfterValidator(_in_utc)]


def to_millionths(amount: Decimal) -> int:
    return int(amount * MILLIONTHS)


def from_millionths(millionths: int) -> Decimal:
    return Decimal(millionths) / MILLIONTHS


def optional_amount(millionths: int | None) -> Decimal | None:
    return None if millionths is None else from_millionths(millionths)


def in_seconds(milliseconds: int | None) -> float | None:
    return None if milliseconds is None else milliseconds / 1000


def format_money(amount: Decimal) -> str:
    """Two decimal places, or as many of the six as the amount needs."""
    whole, fraction = f"{amount:z.6f}".split(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def written(millionths: int) -> str:
    return format_money(from_millionths(millionths))


def path_step(name: str) -> str:
    """An id or a class as the last step of a path, where clients and proxies resolve . and .."""
    return f"-?name={name}" if name in (".", "..") else quote(name, safe="")


def first_cause(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = ".".join(str(step)[:40] for step in fault["loc"])
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}"


def _storable(text: str) -> str:
    # PostgreSQL refuses NUL and SQLite does not; refusing it here makes them alike.
    if "\0" in text:
        raise ValueError("text may not contain the NUL character")
    return text


def _not_blank(text: str) -> str:
    if text.isspace():
        raise ValueError("a name may not be blank")
    return text


def _whole_millionths(amount: Decimal) -> Decimal:
    if amount != round(amount, 6):
        raise ValueError("money has at most six decimal places")
    return round(amount, 6).normalize() + 0


def _plain_address(url: str) -> str:
    try:
        address = httpx2.URL(url)
        on_the_web = address.scheme in ("http", "https") and address.raw_host
        valid = on_the_web and (address.port or 0) < 2**16
    except (httpx2.InvalidURL, UnicodeError):
        valid = False
    if not valid or "#" in url:
        raise ValueError("give a web address that starts with http:// or https://, and has no #")
    if address.userinfo:
        raise ValueError("the address may not hold a user name or a password")
    return url


Storable = AfterValidator(_storable)
Name = Annotated[
    str, StringConstraints(min_length=1, max_length=200), Storable, AfterValidator(_not_blank)
]
ItemId = Annotated[str, StringConstraints(min_length=1, max_length=500), Storable]
Endpoint = Annotated[str, StringConstraints(max_length=2000), AfterValidator(_plain_address)]
Tags = Annotated[list[Name], Field(max_length=MAX_TAGS)]
RowId = Annotated[int, Field(ge=0, le=MAX_ID, strict=True)]
Count = Annotated[int, Field(ge=0, le=MAX_COUNT, strict=True)]
Probability = Annotated[float, Field(ge=0, le=1, strict=True)]
OnChange = Literal["refuse", "update", "skip"]

_MONEY_TEXT = {"type": "string", "pattern": r"^\d+(\.\d{1,6})?$", "examples": ["0.05"]}
Amount = Annotated[
    Decimal, PlainSerializer(format_money, when_used="json"), WithJsonSchema(_MONEY_TEXT)
]
SignedAmount = Annotated[Amount, WithJsonSchema(_MONEY_TEXT | {"pattern": r"^-?\d+(\.\d{1,6})?$"})]
Money = Annotated[
    Decimal,
    Field(ge=0, le=MAX_COUNT),
    AfterValidator(_whole_millionths),
    PlainSerializer(format_money, when_used="json"),
    WithJsonSchema({"anyOf": [_MONEY_TEXT, {"type": "number", "minimum": 0}]}),
]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Reply(BaseModel):
    """Ignores unknown fields, so that an older client reads a newer server."""

    model_config = ConfigDict(use_attribute_docstrings=True)


def example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


def _drop_default(schema: dict[str, Any]) -> None:
    schema.pop("default", None)


def unchanged() -> Any:
    """The default of a PATCH field that may be left out but may not be null."""
    return Field(default=None, json_schema_extra=_drop_default)


def left_out_when_null() -> Any:
    return Field(default=None, exclude_if=lambda value: value is None)


Entry = TypeVar("Entry")


class Page(Reply, Generic[Entry]):
    """Pass `next_cursor` as `cursor` to get the next page. It is null on the last one."""

    # Pydantic would look for each `Page[...]`'s source at the place that names it.
    model_config = ConfigDict(use_attribute_docstrings=False)

    results: list[Entry]
    next_cursor: int | None


class Added(Reply):
    added: int
    duplicates: int
    """Entries that were already there, unchanged."""


class Problem(Reply):
    detail: str
    """The cause."""
