"""What an item can show besides one text, its features and a picture."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints

from crowdwise.schemas.common import Name, Reply, Request, Storable, example

MAX_FIELDS = 50
MAX_MESSAGES = 500
IN_BUCKET = "s3://"
# An item's lists of texts, each with the key under which an entry has its text.
TEXT_LISTS = {"fields": "text", "messages": "content", "candidates": "text"}

Text = Annotated[str, StringConstraints(max_length=1_000_000), Storable]
TextFormat = Literal["plain", "markdown", "code"]


def _media_address(url: str) -> str:
    if url.startswith(IN_BUCKET):
        if not (re.fullmatch(r"s3://[\w.-]+/.+", url) and url.isprintable()):
            raise ValueError("must name a bucket and a file, as in s3://BUCKET/KEY")
        return url
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable():
        raise ValueError("must be a web address that starts with http:// or https://, or s3://")
    return url


MediaUrl = Annotated[str, StringConstraints(max_length=8000), AfterValidator(_media_address)]


class TextField(Request):
    """A text that is shown apart, under its name."""

    name: Name
    text: Text
    format: TextFormat = "plain"


class Message(Request):
    """A turn of a chat."""

    role: Name
    content: Text


class Candidate(Request):
    system: Name
    """What made it. Nobody who answers or judges is told."""
    text: Text


Fields = Annotated[list[TextField], Field(max_length=MAX_FIELDS)]
Messages = Annotated[list[Message], Field(max_length=MAX_MESSAGES)]
Candidates = Annotated[list[Candidate], Field(min_length=2, max_length=2)]


def whole_text(item: Any) -> str | None:
    """All that there is to read of an item, whether it is a shape or a stored row."""
    return "\n\n".join(filter(None, _texts(item))) or item.text


def _texts(item: Any) -> Iterator[str | None]:
    yield item.text
    for name, key in TEXT_LISTS.items():
        for entry in getattr(item, name) or ():
            yield dict(entry)[key]


class RenderRequest(Request):
    model_config = example(texts=[{"name": "reply", "text": "**Yes**", "format": "markdown"}])

    texts: list[TextField] = Field(max_length=MAX_FIELDS + MAX_MESSAGES + 3)


class Rendered(Reply):
    html: list[str]
