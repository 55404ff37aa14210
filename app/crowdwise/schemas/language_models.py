from typing import Annotated

from pydantic import AfterValidator, Field

from crowdwise.schemas.common import Endpoint, Name, Reply, Request

_OURS = {"model", "messages", "stream", "n"}


def _without_query(url: str) -> str:
    if "?" in url:
        raise ValueError("give the address that comes before /chat/completions, with no query")
    return url


def _not_ours(parameters: dict[str, object]) -> dict[str, object]:
    if taken := sorted(parameters.keys() & _OURS):
        raise ValueError(f"{taken[0]!r} cannot be set here")
    return parameters


class LanguageModel(Request):
    base_url: Annotated[Endpoint, AfterValidator(_without_query)]
    """Of an OpenAI-compatible API, as in https://HOST/v1. The operator must allow its host."""
    model: Name
    concurrency: Annotated[int, Field(ge=1, le=16, strict=True)] = 4
    """The most calls at once."""
    parameters: Annotated[
        dict[Name, bool | int | float | Name | None],
        Field(max_length=20),
        AfterValidator(_not_ours),
    ] = Field(default={})
    """Sent with each call, beside temperature 0 and max_tokens 256. A null leaves one out."""


class ModelStatus(Reply):
    base_url: str
    model: str
    concurrency: int
    parameters: dict[str, bool | int | float | str | None]
    prompt_tokens: int
    """As the endpoint reported them."""
    completion_tokens: int
    unusable_replies: int
    """Calls that were charged and gave no answer."""
    fault: str | None
    """Why the latest call failed, if it did."""
